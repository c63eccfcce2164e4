import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbir_fast.kernels.ward import merge_patches
from tests.kernels.inputs import seeds
from tests.kernels.twins.probing import ward


def labels_of(points, columns, count):
    return merge_patches(np.float32(points @ points.T), columns, count)


def test_a_small_object_outlasts_large_ones_that_are_alike():
    points = np.array([[0, 0, 1, 1], [0, 9, 1, 1], [0, 0, 1, 1]]).reshape(-1, 1)
    assert labels_of(points, 4, 2).tolist() == [0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0]


def test_the_ends_of_rows_do_not_touch():
    assert len(set(labels_of(np.array([[0], [9], [9], [30]]), 2, 3)[1:3])) == 2


@pytest.mark.parametrize("value", [0, 1, np.nan])
def test_equal_patches_still_give_every_label(value):
    assert set(labels_of(np.full((196, 2), value), 14, 16)) == set(range(16))


@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 16), seeds)
def test_merging_agrees_with_its_twin(rows, columns, count, seed):
    points = np.random.default_rng(seed).normal(size=(rows * columns, 3))
    labels, groups = labels_of(points, columns, count), ward(points, columns, count)
    assert [np.flatnonzero(labels == n).tolist() for n in range(labels.max() + 1)] == groups
