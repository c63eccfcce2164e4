import numpy as np
from numpy.testing import assert_array_equal

from rbir_fast.kernels import planes
from rbir_fast.kernels.jit import kernel
from tests.kernels.inputs import every_picture, planes_of
from tests.kernels.twins import planes as twin

contrast = kernel(planes.contrast)


def colours_as_planes(*colours):
    return planes_of(np.array([colours], np.uint8))


def test_splitting_by_hand():
    pixels = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 0]]], np.uint8)
    pixels.flags.writeable = False
    grey, rgb = planes.split_planes(pixels)
    assert grey.tolist() == [[77, 149], [29, 226]]
    assert rgb.ravel().tolist() == [128, 128, 64]


@every_picture
def test_splitting_agrees_with_its_twin(pixels):
    for found, expected in zip(planes.split_planes(pixels), twin.split_planes(pixels), strict=True):
        assert_array_equal(found, expected)


def test_hsv_by_hand():
    rgb = colours_as_planes([255, 0, 0], [0, 255, 255], [0, 0, 100], [128, 128, 128], [0, 0, 0])
    hsv, bins = planes.hsv_planes(rgb)
    assert hsv[:, 0].tolist() == [
        [0, 128, 171, 0, 0],
        [255, 255, 255, 0, 0],
        [255, 255, 100, 128, 0],
    ]
    assert bins.tolist() == [[15, 5 * 16 + 15, 7 * 16 + 13, 2, 0]]


def test_hsv_agrees_with_colorsys_all_over_the_cube():
    levels = np.r_[0:4, 4:252:7, 252:256].astype(np.uint8)
    rgb = np.array(np.meshgrid(levels, levels, levels)).reshape(3, len(levels), -1)
    hsv, bins = planes.hsv_planes(rgb)
    errors = hsv - twin.hsv(rgb)
    errors[0] = (errors[0] + 128) % 256 - 128
    assert abs(errors).max() < 0.501
    assert_array_equal(bins, twin.hsv_bins(hsv))


def test_reds_on_both_sides_of_zero_share_a_bin():
    hsv, bins = planes.hsv_planes(colours_as_planes([255, 30, 0], [255, 0, 30]))
    assert hsv[0].tolist() == [[5, 251]]
    assert bins.tolist() == [[15, 15]]


def test_contrast_by_hand():
    rgb = colours_as_planes([0, 0, 0], [0, 0, 0], [90, 30, 0], [90, 30, 0])
    assert contrast(rgb).tolist() == [[0, 40, 40, 0]]


@every_picture
def test_contrast_agrees_with_its_twin(pixels):
    assert_array_equal(contrast(planes_of(pixels)), twin.contrast(planes_of(pixels)))
