import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rbir_fast.kernels.quantise import MAX_COLOURS, quantise
from tests.kernels.inputs import every_picture, picture, planes_of
from tests.kernels.twins import quantise as twin
from tests.kernels.twins.planes import split_planes


def test_black_white_and_a_near_white_by_hand():
    classes, table = quantise(planes_of(np.uint8([[[0] * 3, [255] * 3, [255] * 3, [240] * 3]])))
    black, white = classes[0, :2]
    assert classes.tolist() == [[black, white, white, white]]
    assert_allclose(table[black], [0.25] + [0] * 9, atol=1e-3)
    assert_allclose(table[white, :4], [0.75, 250, 250, 250])


def test_luv_agrees_with_its_formula():
    colours = list(itertools.product([0, 1, 20, 21, 50, 128, 255], repeat=3))
    found = [quantise(np.uint8(colour).reshape(3, 1, 1))[1][0, 4:7] for colour in colours]
    assert_allclose(found, twin.luv(colours), atol=0.02)
    assert found[-1][0] == pytest.approx(100)


@every_picture
def test_the_table_describes_the_classes(pixels):
    rgb = split_planes(pixels)[1]
    classes, table = quantise(rgb)
    assert len(table) == len(np.unique(classes)) <= MAX_COLOURS
    assert_allclose(table, twin.table(rgb, classes), rtol=1e-3, atol=0.05)


@every_picture
def test_classes_agree_with_lloyds_algorithm_on_every_pixel(pixels):
    rgb = split_planes(pixels)[1]
    found, expected = quantise(rgb)[0], twin.classes(rgb)
    pairs = np.zeros((MAX_COLOURS, MAX_COLOURS))
    np.add.at(pairs, (found, expected), 1 / found.size)
    # Single precision can tip a colour that lies midway between two classes.
    assert min(pairs.max(axis=0).sum(), pairs.max(axis=1).sum()) > 0.99


def test_more_pixels_than_cells():
    rgb = planes_of(picture("noise", (400, 500)))
    classes, table = quantise(rgb)
    assert_allclose(table, twin.table(rgb, classes), rtol=1e-3, atol=0.05)
