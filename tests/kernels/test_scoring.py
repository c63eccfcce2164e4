import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rbir_fast.kernels.scoring import ANYWHERE, best_scores, concept_scores
from tests.kernels.inputs import seeds
from tests.kernels.twins.search import concept_score


def test_concept_scores_by_hand():
    # Half sure of an eighth of the image: 1/2 * (1/16) ** (1/4).
    concepts, geometry = np.uint8([[2, 255], [1, 128]]), np.full((2, 7), 8192, np.uint16)
    for third, expected in ((ANYWHERE, 0.25), (0, 0.25), (2, 0)):
        scores = concept_scores(concepts, np.arange(3), geometry, 1, third)
        assert_allclose(scores, [0, expected], atol=1e-5)


@given(st.lists(st.integers(1, 8), max_size=20), st.sampled_from([None, 0, 1, 2]), seeds)
def test_concept_scores_agree_with_their_twin(counts, third, seed):
    random, starts = np.random.default_rng(seed), np.cumsum([0, *counts])
    words, sure = random.integers(3, size=starts[-1]), random.choice([0, 1, 99, 255], starts[-1])
    concepts = np.column_stack([words, sure]).astype(np.uint8)
    geometry = random.integers(1, 8192, (starts[-1], 7), np.uint16)
    geometry[:, -1] = random.choice([0, 21845, 21846, 43690, 43691, 65535], starts[-1])
    images = itertools.pairwise(starts)
    expected = [concept_score(concepts[a:b], geometry[a:b], 1, third) for a, b in images]
    found = concept_scores(concepts, starts, geometry, 1, ANYWHERE if third is None else third)
    assert_allclose(found, expected, rtol=1e-5)


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=40), st.integers(1, 50))
def test_best_scores_agree_with_a_stable_sort(rows, k):
    scores, allowed = np.float32([row[0] for row in rows]), np.bool_([row[1] for row in rows])
    expected = [row for row in np.argsort(-scores, kind="stable") if allowed[row]][:k]
    assert best_scores(scores, allowed, k).tolist() == expected
