import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rbir_fast.kernels.nearest import nearest_centres, probe_lists, scan
from tests.kernels.inputs import seeds
from tests.kernels.twins import search as twin

lengths, spreads = st.sampled_from([1, 50, 64, 100, 128, 256, 448]), st.sampled_from([0, 1, 127])
shares = st.sampled_from([0, 0.5, 1])


def random_vectors(random, count, length, spread):
    return random.integers(-spread, spread + 1, (count, length), np.int8)


def test_scanning_by_hand():
    keys = np.int8([[127], [-127], [3], [-127], [-120]]).repeat(448, axis=1)
    allowed = np.array([True, True, True, True, False])
    assert scan(keys[1], keys, allowed, 0, 9).tolist() == [1, 3, 2, 0]
    assert scan(keys[1], keys, allowed, 2, 1).tolist() == [3]
    assert nearest_centres(keys, keys[:2])[0].tolist() == [0, 1, 0, 1, 1]


@given(st.integers(0, 90), lengths, spreads, shares, st.integers(0, 20), st.integers(1, 99), seeds)
def test_scanning_is_within_1_percent_of_sorting(count, length, spread, share, start, size, seed):
    random = np.random.default_rng(seed)
    vectors = random_vectors(random, count + 1, length, spread)
    key, keys, allowed = vectors[0], vectors[1:], random.random(count) < share
    rows = [row for row in range(start, count) if allowed[row]]
    found, expected = scan(key, keys, allowed, start, size), twin.nearest(key, keys, rows, size)
    assert len(set(found) & set(rows)) == len(found) == len(expected)
    distances = np.linalg.norm(keys.astype(float) - key, axis=1)
    assert_allclose(distances[found], distances[expected], rtol=0.01)


@given(st.integers(0, 30), st.integers(1, 9), lengths, spreads, seeds)
def test_nearest_centres_agree_with_sorting(count, lists, length, spread, seed):
    random = np.random.default_rng(seed)
    vectors, centres = (random_vectors(random, n, length, spread) for n in (count, lists))
    expected = [twin.nearest(vector, centres, range(lists), 1)[0] for vector in vectors]
    assert nearest_centres(vectors, centres)[0].tolist() == expected


@given(st.integers(1, 40), st.integers(1, 9), shares, st.integers(1, 12), st.integers(1, 50), seeds)
def test_probing_agrees_with_sorting(images, lists, share, probes, size, seed):
    random = np.random.default_rng(seed)
    parts, centres, vectors = (random_vectors(random, n, 64, 127) for n in (2, lists, 3 * images))
    homes, allowed = random.integers(lists, size=len(vectors)), random.random(images) < share
    regions = np.argsort(homes)
    starts = np.searchsorted(homes[regions], np.arange(lists + 1))
    members = vectors[regions], (regions // 3).astype(np.int32)
    expected = []
    for part in parts:
        near = scan(part, centres, np.ones(lists, bool), 0, probes)  # It chooses to within 1%.
        rows = [row for row in regions if homes[row] in near and allowed[row // 3]]
        expected += [row // 3 for row in twin.nearest(part, vectors, rows, size)]
    found = probe_lists(parts, (centres, starts, *members), allowed, probes, size)
    assert sorted(found) == sorted(expected)
