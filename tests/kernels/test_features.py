import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from rbir_fast.encoders.gabor import borrow_bank
from rbir_fast.kernels.features import raw_features
from rbir_fast.kernels.patterns import (
    HISTOGRAM_SIZE,
    HISTOGRAMS,
    colour_sums,
    count_patterns,
    opponent_planes,
)
from rbir_fast.kernels.planes import hsv_planes
from tests.kernels.inputs import every_picture, patches, picture
from tests.kernels.twins import features as twin
from tests.kernels.twins.planes import split_planes


def test_opponent_colours_by_hand():
    pixels = (
        np.uint8([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [9, 9, 9]]]).repeat(2, 0).repeat(2, 1)
    )
    assert opponent_planes(*split_planes(pixels))[:, 0].tolist() == [
        [77, 149, 29, 9],
        [255, 0, 128, 128],
        [64, 64, 255, 128],
    ]


def test_a_white_image_fills_one_known_bin_of_each_histogram():
    grey, rgb = split_planes(picture("white", (192, 192)))
    labels = np.zeros((96, 96), np.uint8)
    (counts,) = count_patterns(grey, opponent_planes(grey, rgb), hsv_planes(rgb)[1], labels, 1)
    histograms = np.split(counts, np.cumsum(list(HISTOGRAMS.values()))[:-1])
    filled = [np.flatnonzero(histogram).tolist() for histogram in histograms]
    assert filled == [[3], [], [60], [90], [122], [122], *[[0, 59]] * 4]
    assert set(counts.tolist()) == {0, labels.size}


@every_picture
def test_counts_and_sums_agree_with_their_twins(pixels):
    grey, rgb = split_planes(pixels)
    opponent, bins = opponent_planes(grey, rgb), hsv_planes(rgb)[1]
    assert_array_equal(opponent, twin.opponent_planes(grey, rgb))
    labels = patches(bins.shape, 3, 0)
    counts, sums = count_patterns(grey, opponent, bins, labels, 4), colour_sums(opponent, labels, 4)
    for label in range(4):
        assert_array_equal(counts[label], twin.histograms(grey, opponent, bins, labels == label))
        colours = opponent[:, labels == label].astype(int)
        assert sums[label].tolist() == [*colours.sum(axis=1), *np.square(colours).sum(axis=1)]


@every_picture
def test_raw_features_agree_with_their_twin(pixels):
    grey, rgb = split_planes(pixels)
    opponent = twin.opponent_planes(grey, rgb)
    # Three regions, of which one misses every sample of the bank; small regions; hidden pixels.
    labels = 1 + patches(rgb.shape[1:], 4, 0)
    labels[1, 1] = 0
    with borrow_bank((96, 96)) as bank:
        bank.plane[:] = picture("noise", (96, 96))[..., 0]
        bank.run()
        filtered = bank.responses.copy(), bank.starts, bank.shapes
    found = raw_features((grey, rgb, opponent), labels, 3, filtered)
    expected = twin.raw_features(grey, opponent, *hsv_planes(rgb), labels, 3, filtered)
    for rows, expected_rows in zip(found, expected, strict=True):
        # In single precision, a deviation near 0 is mostly the root of a rounding error.
        near_zero = np.isclose(expected_rows, np.log(0.2), atol=0.3) | (abs(expected_rows) < 0.05)
        assert_allclose(rows, expected_rows, atol=0.025)
        assert_allclose(rows[~near_zero], expected_rows[~near_zero], atol=1e-3)
        assert_allclose(rows[:, :HISTOGRAM_SIZE], expected_rows[:, :HISTOGRAM_SIZE], atol=1e-6)
