import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rbir_fast.kernels.layout import MAX_REGIONS
from rbir_fast.kernels.planes import hsv_planes
from rbir_fast.kernels.quantise import quantise
from rbir_fast.kernels.regions import OUTSIDE, WHOLE, dominant_colours, keep_regions, palette_record
from tests.kernels.inputs import every_picture, patches, planes_of, seeds, sides
from tests.kernels.twins import regions as twin
from tests.kernels.twins.planes import split_planes


def test_keeping_by_hand():
    labels, boxes, geometry, outline = keep_regions(
        np.uint8([[7, 7, 9, 9], [7, 7, 255, 255]]), 0.03
    )
    assert labels.tolist() == [[0, 0, 1, 1], [0, 0, 3, 3]]
    assert boxes.tolist() == [[0, 0, 2, 2], [2, 0, 4, 1]]
    assert_allclose(geometry / WHOLE * 4, [[2, 0, 0, 2, 4, 1, 2], [1, 2, 0, 4, 2, 3, 1]], atol=1e-4)
    assert outline.tolist() == [2, 4, 0, 2, 1, 2, 0, 2, 3, 2]


@given(sides, sides, st.integers(1, 64), st.sampled_from([0, 0.01, 0.5, 1]), seeds)
@example(192, 192, 1, 1, 0)
@example(192, 192, 254, 1, 0)
def test_keeping_agrees_with_its_twin(height, width, count, visible, seed):
    labels = patches((height // 2, width // 2), count, seed)
    hidden = np.random.default_rng(seed).random(labels.shape) >= visible
    hidden[-1, -1] = False
    labels[hidden] = OUTSIDE
    found, expected = keep_regions(labels, 0.03), twin.keep_regions(labels)
    for exact in (0, 1, 3):
        assert_array_equal(found[exact], expected[exact])
    assert_allclose(found[2], WHOLE * expected[2], atol=1, rtol=0)


def test_equal_small_regions_never_exceed_what_the_solver_holds():
    labels = np.arange(64, dtype=np.uint8).reshape(8, 8)
    kept, boxes, *_ = keep_regions(labels, 0.03)
    assert len(boxes) == MAX_REGIONS
    assert_array_equal(kept, twin.keep_regions(labels)[0])


def test_the_dominant_colour_by_hand():
    # Two reds on either side of hue 0 outvote a blue, and average to red instead of cyan.
    rgb = planes_of(np.uint8([[[255, 30, 0], [255, 0, 30], [0, 0, 255], [51, 51, 51]]]))
    colours = dominant_colours(*hsv_planes(rgb), np.uint8([[0, 0, 0, 1]]), 2)
    assert_allclose(colours, [[1, 0.5, 1], [0.5, 0.5, 0.2]], atol=1e-6)


@every_picture
def test_dominant_colours_agree_with_their_twin(pixels):
    hsv, bins = hsv_planes(split_planes(pixels)[1])
    labels = patches(bins.shape, 5, 0)
    expected = [twin.dominant_colour(hsv, bins, labels == label) for label in range(3)]
    assert_allclose(dominant_colours(hsv, bins, labels, 3), expected, atol=1e-5)


def test_the_palette_by_hand():
    table = np.float32([[0.2, 1, 2, 3, 0, 0, 0, 51, 0, 0], [0.8, 4, 5, 6, 0, 0, 0, 50, 99, 99]])
    record = palette_record(np.uint8([[0, 1, 1, 1, 1]]), table)
    # Two of the five pixels each have three neighbours of the other class.
    assert record.tolist() == [204, 4, 5, 6, 3, 51, 1, 2, 3, 4, *[0] * 30, round(255 * 34 / 40)]


@every_picture
def test_the_palette_agrees_with_its_twin(pixels):
    classes, table = quantise(split_planes(pixels)[1])
    for shown in (classes, np.where(patches(classes.shape, 3, 0), classes, np.uint8(OUTSIDE))):
        assert_array_equal(palette_record(shown, table), twin.palette_record(shown, table))
