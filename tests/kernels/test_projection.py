import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rbir_fast.kernels.projection import pack_vectors, project, spread
from tests.kernels.inputs import seeds

axes = st.sampled_from([4, 24, 64])


def normal(random, *shape):
    return random.standard_normal(shape, np.float32)


def test_projection_by_hand():
    features, weights = np.float32([[3, 1], [0, -3]]), np.eye(4, 2, dtype=np.float32)
    found = project(features, weights, np.float32([0, 3, 0, 0]), 10.0)
    assert_allclose(found, [[6, 8, 0, 0], [0, 0, 0, 0]], atol=1e-5)


@given(st.integers(0, 9), st.integers(1, 1600), axes, seeds)
def test_projection_agrees_with_numpy(count, size, axes, seed):
    random = np.random.default_rng(seed)
    features, weights = normal(random, count, size), normal(random, axes, size)
    offset = normal(random, axes)
    expected = features.astype(float) @ weights.T + offset
    expected *= 128 / np.linalg.norm(expected, axis=1, keepdims=True)
    assert_allclose(project(features, weights, offset, 128.0), expected, atol=1e-3)


@given(st.integers(1, 1600), st.sampled_from([1e-30, 1, 1e30]), seeds)
def test_spreading_keeps_angles_at_any_scale(size, scale, seed):
    vectors = normal(np.random.default_rng(seed), 5, size)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    turned = spread(vectors * np.float32(scale), 1.0)
    assert turned.shape == (5, -(-size // 64) * 64)
    assert_allclose(turned @ turned.T, units @ units.T, atol=1e-5)


@pytest.mark.parametrize("size", [64, 100, 384, 512, 768, 4096])
def test_spreading_leaves_no_value_standing_out(size):
    lopsided = np.vstack([np.eye(size, dtype=np.float32), np.ones((1, size), np.float32)])
    turned = spread(lopsided, 1.0)
    assert np.quantile(np.abs(turned), 0.999) < 4.5 / np.sqrt(turned.shape[1])


def test_packing_by_hand():
    geometry = np.uint16([[3] * 7, [1] * 7])
    key, vectors = pack_vectors(np.float32([-300, 1.6]), np.float32([[0.4], [999]]), geometry)
    assert (key.tolist(), vectors.tolist()) == ([-127, 2, 32], [[0], [127]])


@given(st.sampled_from([0, 192]), st.integers(1, 33), st.sampled_from([0, 1, 100]), seeds)
def test_packing_agrees_with_numpy(context_size, count, spread, seed):
    random = np.random.default_rng(seed)
    context, regions = spread * normal(random, context_size), spread * normal(random, count, 64)
    geometry = random.integers(1, 65536, (count, 7), np.uint16)
    key, vectors = pack_vectors(context, regions, geometry)
    assert_array_equal(vectors, np.rint(regions).clip(-127, 127))
    assert_array_equal(key[:context_size], np.rint(context).clip(-127, 127))
    mean = np.average(vectors.astype(float), 0, geometry[:, 0])
    assert_allclose(key[context_size:], mean, atol=0.5001, rtol=0)
