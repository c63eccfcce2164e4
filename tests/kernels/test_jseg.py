import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rbir_fast.kernels.growing import MAX_SEEDS, find_seeds, grow, levels_of
from rbir_fast.kernels.j_image import j_image
from rbir_fast.kernels.jseg import segment_pixels
from rbir_fast.kernels.merging import MERGE_BELOW, merge_regions
from rbir_fast.kernels.quantise import quantise
from tests.kernels.inputs import every_picture, patches, picture, seeds
from tests.kernels.twins import jseg as twin
from tests.kernels.twins import planes

shapes = st.tuples(st.integers(4, 24), st.integers(4, 24))


def random_bytes(limit, shape, seed):
    return np.random.default_rng(seed).integers(limit, size=shape, dtype=np.uint8)


def test_j_by_hand():
    # Beside the border, a 3 x 3 window has S_T = 12 and S_W = 2 + 5.5.
    assert_allclose(j_image(np.uint8([[0, 0, 1, 1]]), 2, 1), [[0, 0.6, 0.6, 0]], rtol=1e-6)


@every_picture
def test_j_agrees_with_its_definition(pixels):
    classes, table = quantise(planes.split_planes(pixels)[1])
    for radius in (2, 4):
        assert_allclose(
            j_image(classes, len(table), radius), twin.j_image(classes, radius), atol=1e-5
        )


@given(shapes, st.integers(1, 8), st.integers(1, 5), seeds)
def test_j_at_every_radius(shape, colours, radius, seed):
    classes = patches(shape, colours, seed)
    assert_allclose(j_image(classes, colours, radius), twin.j_image(classes, radius), atol=1e-5)


def test_levels_span_j():
    assert levels_of(np.float32([[0, 0.5, 2]])).tolist() == [[0, 31, 63]]
    j = np.linspace(0, 2, 1000, dtype=np.float32)[None]
    assert_array_equal(levels_of(j), twin.levels_of(j))


def test_seeds_by_hand():
    # The first two valleys stay apart below the ceiling. The last is too small.
    found, count = find_seeds(np.uint8([[0, 0, 3, 1, 1, 9, 0]]), 3, 2)
    assert (found.tolist(), count) == ([[1, 1, 1, 2, 2, 0, 0]], 2)


@given(shapes, st.sampled_from([1, 2, 5, 64]), st.integers(0, 63), st.integers(1, 8), seeds)
def test_seeds_agree_with_their_twin(shape, depth, ceiling, min_size, seed):
    arguments = random_bytes(depth, shape, seed), ceiling, min_size
    (found, count), (expected, expected_count) = find_seeds(*arguments), twin.find_seeds(*arguments)
    assert count == expected_count
    assert_array_equal(found, expected)


def test_more_valleys_than_labels():
    levels = random_bytes(64, (48, 48), 0)
    found, count = find_seeds(levels, 63, 2)
    assert count == MAX_SEEDS
    assert_array_equal(found, twin.find_seeds(levels, 63, 2)[0])
    relief = random_bytes(64, (96, 96), 1)
    labels = grow(found, relief)
    assert_array_equal(labels, twin.grow(found, relief))
    flat = np.zeros(labels.shape, np.float32)
    assert not merge_regions(labels, count, np.zeros_like(labels), 1, flat).any()


def test_growth_stops_at_the_ridge():
    levels = np.uint8([[0, 0, 1, 1, 1, 9, 0, 0]] * 2)
    assert grow(np.uint8([[1, 0, 0, 2]]), levels).tolist() == [[1, 1, 1, 1, 1, 2, 2, 2]] * 2


@given(shapes, st.sampled_from([1, 2, 5, 64]), st.integers(1, 9), seeds)
def test_growth_agrees_with_its_twin(shape, depth, count, seed):
    starts = (1 + patches(shape, count, seed)) * (random_bytes(8, shape, seed) == 0)
    starts[-1, -1] = 1
    levels = random_bytes(depth, np.multiply(shape, 2), seed)
    assert_array_equal(grow(starts, levels), twin.grow(starts, levels))


@pytest.mark.parametrize(("j", "expected"), [(0.4, [1, 1, 0, 0, 0, 0]), (0.6, [0, 0, 1, 1, 2, 2])])
def test_merging_by_hand(j, expected):
    # The like pair costs 0.3 * (1/6) ** 0.35 * j ** 1.5: 0.041 at the first j, 0.074 at the second.
    labels, classes = np.uint8([[1, 1, 2, 2, 3, 3]]), np.uint8([[0, 0, 1, 1, 1, 1]])
    assert merge_regions(labels, 3, classes, 2, np.full((1, 6), j, np.float32)).tolist() == [
        expected
    ]


@settings(max_examples=300)
@given(shapes, st.integers(2, 16), st.integers(1, 8), st.sampled_from([0, 0.4, 0.7, 1, 2]), seeds)
def test_merging_agrees_with_its_twin(shape, count, colours, top, seed):
    labels, classes = 1 + patches(shape, count, seed), patches(shape, colours, seed + 1)
    j = np.random.default_rng(seed).uniform(0, top, shape).astype(np.float32)
    found = merge_regions(labels, count, classes, colours, j)
    assert_array_equal(found, twin.merge_regions(labels, classes, j, MERGE_BELOW))


def test_two_colours_are_cut_where_they_meet():
    labels = segment_pixels(picture("two colours", (64, 96)))[3]
    assert labels.tolist() == [[0] * 24 + [1] * 24] * 32


@pytest.mark.parametrize("kind", ["black", "white", "stripes", "checkers"])
def test_an_even_texture_is_one_region(kind):
    assert not segment_pixels(picture(kind, (128, 192)))[3].any()


@every_picture
def test_segmentation_agrees_with_its_twin(pixels):
    _, rgb, _, labels = segment_pixels(pixels)
    assert_array_equal(labels, twin.jseg(quantise(rgb)[0], planes.contrast(rgb), MERGE_BELOW))
