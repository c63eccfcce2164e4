import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rbir_fast.kernels.projection import pack_vectors, project, reduce_keys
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


@given(st.integers(0, 9), st.sampled_from([64, 256, 448]), axes, seeds)
def test_reduced_keys_agree_with_numpy(count, size, axes, seed):
    random = np.random.default_rng(seed)
    keys, weights = random.integers(-127, 128, (count, size), np.int8), normal(random, axes, size)
    assert_allclose(reduce_keys(keys, weights), keys.astype(float) @ weights.T, atol=0.01)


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
