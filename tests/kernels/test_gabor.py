import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy import signal

from bench.datasets import corel
from bench.internals import scene_of
from rbir_fast.encoders import paper
from rbir_fast.encoders.gabor import BANDS, borrow_bank
from rbir_fast.imaging.scene import load_picture
from rbir_fast.kernels import gabor
from tests.kernels.inputs import every_picture, patches, picture, seeds, sides
from tests.kernels.twins import gabor as twin


def noise(size, seed):
    return np.random.default_rng(seed).normal(size=2 * size).astype(np.float32).view(np.complex64)


def regions_of(pixels):
    """Yield each region's fast moments, and its moments by full-size filtering."""
    scene = scene_of(pixels)
    for label, box in enumerate(scene.boxes):
        moments = np.empty((2, BANDS), np.float32)
        paper.measure_texture(scene.grey, scene.labels, label, box, moments)
        yield moments, twin.texture(scene.grey, np.kron(scene.labels == label, np.ones((2, 2))) > 0)


def relative_errors(pictures):
    """Return the median, 99th percentile and worst error of the means and of the variances.

    The descriptor adds 0.1 to a mean and 0.01 to a variance, so errors are relative to those sums.
    The worst are the variances of small regions at the coarsest scale, which has few samples there.
    `pytest -rP` shows the figures.
    """
    fast, full = np.stack([pair for pixels in pictures for pair in regions_of(pixels)], axis=1)
    errors = abs(fast - full) / (full + np.array([[0.1], [0.01]]))
    summary = np.percentile(errors, [50, 99, 100], axis=(0, 2)).T
    print(f"{len(errors)} regions; means {summary[0].round(4)}, variances {summary[1].round(4)}")
    return summary


def test_the_twin_has_the_papers_widths_and_convolves():
    assert_allclose(twin.deviations(0.4), [1.405, 1.854], atol=1e-3)
    plane = noise(32 * 64, 0).real.reshape(32, 64)
    direct = signal.convolve2d(plane, twin.spatial_kernel(1, 2), "same", "wrap")
    assert_allclose(twin.magnitudes(plane)[6 + 2], abs(direct), atol=1e-5)


@pytest.mark.parametrize("band", range(BANDS))
def test_a_grating_excites_its_own_band_by_half_its_amplitude(band):
    wave = 0.4 / 2 ** (band // 6) * np.exp(1j * np.pi * (band % 6) / 6)
    y, x = np.indices((128, 128))
    with borrow_bank((128, 128)) as bank:
        cycles = round(128 * wave.real) * x + round(128 * wave.imag) * y
        bank.plane[:] = 100 + 40 * np.cos(2 * np.pi * cycles / 128)
        bank.run()
        means = [abs(values).mean() for values in np.split(bank.responses, bank.starts[1:-1])]
    assert np.argmax(means) == band
    assert means[band] == pytest.approx(20, rel=0.06)


def test_moments_agree_with_full_size_filtering_on_drawn_scenes():
    errors = relative_errors(picture("scene", (128, 192), seed) for seed in range(12))
    assert_array_less(errors, [[0.007, 0.065, 0.1], [0.02, 0.4, 0.8]])


def test_moments_agree_with_full_size_filtering_on_photographs(data):
    errors = relative_errors(load_picture(one.path).pixels for one in corel()[::100])
    assert_array_less(errors, [[0.006, 0.05, 0.15], [0.035, 0.8, 3]])


@given(sides, sides, st.integers(1, 9), seeds)
def test_the_extended_rectangle_agrees_with_its_twin(height, width, count, seed):
    grey = picture("noise", (height, width), seed)[..., 0].copy()
    labels = patches((height // 2, width // 2), count, seed)
    ys, xs = np.nonzero(labels == count - 1)
    box = np.int32([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])
    inside = np.kron(labels == count - 1, np.ones((2, 2))) > 0
    expected = twin.extended_rectangle(grey, inside)
    plane = np.ones(expected.shape, np.complex64)
    assert gabor.extend_region(grey, labels, count - 1, box, plane) == inside.sum()
    assert_allclose(plane, expected, atol=1e-4)


def test_the_extended_rectangle_by_hand():
    grey, plane = np.uint8([[9, 9, 1, 3], [9, 9, 5, 7]]), np.ones((2, 3), np.complex64)
    assert gabor.extend_region(grey, np.uint8([[0, 1]]), 1, np.int32([1, 0, 2, 1]), plane) == 4
    assert plane.tolist() == [[-3, -1, 0], [1, 3, 0]]


def test_mirroring_by_hand():
    plane = np.empty((1, 8), np.complex64)
    gabor.mirror_image(np.uint8([[1, 2, 3, 4]]), plane)
    assert plane.tolist() == [[1, 2, 3, 4, 4, 3, 2, 1]]


@given(st.tuples(*[st.integers(1, 96)] * 2), st.tuples(*[st.integers(0, 47)] * 2))
def test_mirroring_agrees_with_its_twin(shape, margins):
    grey = picture("noise", shape)[..., 0].copy()
    plane = np.empty(np.add(shape, margins), np.complex64)
    gabor.mirror_image(grey, plane)
    assert_array_equal(plane, twin.mirror_image(grey, plane.shape))


def test_filters_touch_only_their_targets():
    bands, taps = np.ones(3, np.complex64), (np.uint32([1, 1]), np.uint32([2, 0]))
    gabor.apply_filters(np.complex64([9, 2 - 4j]), *taps, np.float32([0.5, 2]), bands)
    assert bands.tolist() == [4 - 8j, 1, 1 - 2j]


def largest_moments(responses, starts, share):
    moments = np.empty((2, len(starts) - 1), np.float32)
    gabor.largest_moments(np.complex64(responses), np.uint32(starts), share, moments)
    return moments


def test_largest_moments_by_hand():
    moments = largest_moments([3 + 4j, 0, 1, -7, 2, 2j, 2, 2, 0, 0], [0, 4, 8, 10], 0.5)
    assert_allclose(moments, [[6, 2, 0], [1, 0, 0]], atol=0.06)


@given(st.sampled_from([16, 64, 1024, 16384]), st.integers(1, 16), seeds)
def test_largest_moments_agree_with_sorting(size, sixteenths, seed):
    responses = noise(size, seed)
    mean, variance = largest_moments(responses, [0, size], sixteenths / 16)[:, 0]
    expected = twin.largest_moments(abs(responses), size * sixteenths // 16)
    # The cut is known to 1/256 of this bound.
    error = float(abs(responses).mean()) * 16 / sixteenths / 256
    assert mean == pytest.approx(expected[0], abs=error)
    assert np.sqrt(variance) == pytest.approx(np.sqrt(expected[1]), abs=error)


@given(sides, sides, seeds)
def test_pooling_agrees_with_its_twin(height, width, seed):
    labels, sums = patches((height // 2, width // 2), 4, seed), np.zeros((4, 3, BANDS), np.float32)
    with borrow_bank(tuple(32 if side <= 16 else 96 for side in labels.shape)) as bank:
        filtered = noise(bank.responses.size, seed), bank.starts, bank.shapes
    gabor.pool_responses(*filtered, labels, sums)
    for label in range(4):
        bands = twin.pooled(*filtered, labels == label)
        expected = [[np.sum(band**power) for band in bands] for power in range(3)]
        assert_allclose(sums[label], expected, rtol=1e-4)


@every_picture
def test_paper_features_lie_between_0_and_1(pixels):
    scene = scene_of(pixels)
    values = paper.features(scene)
    assert values.shape == (len(scene.boxes), 51)
    assert 0 <= values.min() <= values.max() <= 1


def test_reds_on_both_sides_of_hue_0_are_close():
    warm, cool, orange = (
        paper.features(scene_of(np.full((32, 32, 3), colour, np.uint8)))
        for colour in ([255, 12, 0], [255, 0, 12], [255, 128, 0])
    )
    assert 0 < np.linalg.norm(warm - cool) < 0.06 < 0.2 < np.linalg.norm(warm - orange)
