import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rbir_fast.kernels.probing import fits, key_terms, raise_terms
from tests.kernels.inputs import seeds
from tests.kernels.twins.probing import fit

counts = st.lists(st.integers(1, 33), min_size=1, max_size=9)
sizes = st.sampled_from([4, 12, 64, 132])


def made(counts, size, seed):
    """Return weights for the context and the regions, a block, and some positions in it."""
    random, starts = np.random.default_rng(seed), np.cumsum([0, *counts])
    keys = random.integers(-127, 128, (len(counts), 8 + size), np.int8)
    vectors = random.integers(-127, 128, (starts[-1], size), np.int8)
    block = keys, starts, vectors, np.ones((len(vectors), 7), np.uint16)
    weights = (random.normal(size=length).astype(np.float32) for length in (8, size))
    return *weights, block, np.flatnonzero(random.random(len(counts)) < 0.7)


def test_a_fit_by_hand():
    vectors, geometry = np.int8([[1, 0], [0, 3]]), np.ones((2, 7), np.uint16)
    block = np.int8([[2, 9, 9]]), np.array([0, 2]), vectors, geometry
    assert fits(np.float32([5]), np.float32([-1, -2]), block, np.array([0])).tolist() == [9]


@given(counts, sizes, seeds)
def test_fits_agree_with_their_twin(counts, size, seed):
    context, region, block, positions = made(counts, size, seed)
    keys, starts, vectors, _ = block
    expected = [fit(context, region, keys[p], vectors[slice(*starts[p:][:2])]) for p in positions]
    assert_allclose(fits(context, region, block, positions), expected, atol=0.01)


@given(counts, sizes, seeds)
def test_key_terms_are_the_fit_of_the_mean_region(counts, size, seed):
    context, region, (keys, *_), positions = made(counts, size, seed)
    expected = np.full(len(keys), -np.inf)
    expected[positions] = [fit(context, region, keys[p], keys[p : p + 1, 8:]) for p in positions]
    assert_allclose(key_terms(context, region, keys, positions).sum(axis=0), expected, atol=0.01)


@given(counts, sizes, seeds)
def test_terms_rise_to_the_best_member_of_the_chosen_lists(counts, size, seed):
    _, region, (_, starts, vectors, _), chosen = made(counts, size, seed)
    owners = np.arange(len(vectors), dtype=np.int32) % 5
    terms, expected = np.zeros(5, np.float32), np.zeros(5)
    for member in itertools.chain(*(range(*starts[number:][:2]) for number in chosen)):
        expected[owners[member]] = max(expected[owners[member]], vectors[member] @ region)
    raise_terms(region, (starts, vectors, owners), chosen, terms)
    assert_allclose(terms, expected, atol=0.01)
