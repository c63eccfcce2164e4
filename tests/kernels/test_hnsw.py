import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from rbir_fast.store.graph import Graph
from tests.kernels.inputs import seeds
from tests.kernels.twins import search as twin

NO_LIMIT = 2**31


def clustered(count, seed=0):
    """Keys in 16 dimensions of 256, around 50 centres."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(50, 16))[np.arange(count) % 50] + random.normal(size=(count, 16))
    return np.int8((points @ random.normal(size=(16, 256)) * 4).clip(-127, 127))


def recall(graph, keys, allowed, breadth):
    squares = np.square(floats := keys.astype(np.float32)).sum(axis=1) + np.where(allowed, 0, 1e9)
    shares = []
    for key in keys[:: len(keys) // 100]:
        found = graph.nearest(key, keys, allowed, breadth, NO_LIMIT)[:10]
        gaps = squares - 2 * floats @ key
        shares.append(np.mean(gaps[found] <= np.sort(gaps)[9]))
    return np.mean(shares)


def test_searching_by_hand():
    keys = np.int8([[0], [100], [10], [10], [-50]]).repeat(64, axis=1)
    graph, allowed = Graph.build(keys, 1), np.array([True, True, False, True, True])
    assert graph.nearest(keys[2], keys, allowed, 3, NO_LIMIT).tolist() == [3, 0, 4]


@given(st.integers(1, 24), st.sampled_from([0, 1, 127]), st.sampled_from([0, 0.5, 1]), seeds)
def test_a_small_graph_agrees_with_sorting(count, spread, share, seed):
    random = np.random.default_rng(seed)
    vectors = random.integers(-spread, spread + 1, (count + 1, 70), np.int8)
    key, keys, allowed = vectors[0], vectors[1:], random.random(count) < share
    found = Graph.build(keys, 1).nearest(key, keys, allowed, 40, NO_LIMIT)
    assert found.tolist() == twin.nearest(key, keys, np.flatnonzero(allowed), 40)


def test_recall_holds_under_a_filter_and_beside_a_crowd_of_copies():
    keys = np.concatenate([clustered(3000), np.zeros((1000, 256), np.int8)])
    graph = Graph.build(keys, 1)
    assert recall(graph, keys, np.ones(len(keys), bool), 32) >= 0.99
    assert recall(graph, keys, np.arange(len(keys)) % 7 == 0, 32) >= 0.99
    assert not len(graph.nearest(keys[0], keys, np.zeros(len(keys), bool), 32, 100))


def test_a_graph_grows_and_does_not_depend_on_the_workers():
    keys = clustered(2000)
    earlier = Graph.build(keys[:500], 1)
    alone, shared = (Graph.build(keys, workers, earlier) for workers in (1, 3))
    assert_array_equal(alone.links, shared.links)
    assert recall(alone, keys, np.ones(len(keys), bool), 32) >= 0.99
