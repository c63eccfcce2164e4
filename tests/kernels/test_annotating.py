"""Each kernel and each shortcut of training, beside the obvious way to get the same result."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import mutual_info_score

from rbir_fast.kernels.annotating import fuzzy_memberships, view_distances, weigh
from rbir_fast.words.annotators import holistic_training, rules_training


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_view_distances(random):
    vectors, exemplars = (random.integers(-127, 128, (n, 40), dtype=np.int8) for n in (3, 37))
    found = view_distances(vectors, exemplars.T.copy(), np.array([0, 4, 40]))
    for view, part in enumerate([slice(0, 4), slice(4, 40)]):
        assert np.allclose(found[:, view], cdist(vectors[:, part], exemplars[:, part]) ** 2)


@pytest.mark.parametrize("exemplars", [2, 100])
def test_fuzzy_memberships(random, exemplars):
    distances = random.uniform(100, 300, (2, 3, exemplars)).astype(np.float32)
    distances[0, :, 0], distances[1, 0, 1] = np.inf, 0
    has = random.random((exemplars, 7)) < 0.4
    starts, words = np.r_[0, has.sum(axis=1).cumsum()], has.nonzero()[1].copy()
    found = fuzzy_memberships(distances, starts, words, 7)
    for place in np.ndindex(2, 3):
        nearest = distances[place].argsort()[:24]
        votes = (1 + distances[place][nearest].astype(float)) ** -6
        assert np.allclose(found[place], votes @ has[nearest] / votes.sum(), atol=1e-6)


def test_weigh(random):
    similarities = random.random((2, 77), np.float32)
    weights = random.integers(-32767, 32768, (5, 77), dtype=np.int16)
    assert np.allclose(weigh(similarities, weights), similarities @ weights.T, atol=1)


def test_leaving_one_out_needs_no_refit(random):
    points, targets = random.random((12, 3)), random.random((12, 2), np.float32)
    gram = np.exp(-cdist(points, points)).astype(np.float32)
    _, errors = holistic_training._exact_ridge(gram.copy(), targets)
    for out in range(12):
        rest = np.arange(12) != out
        ridged = gram[rest][:, rest] + holistic_training.RIDGE * np.eye(11)
        guess = gram[out, rest] @ np.linalg.solve(ridged, targets[rest])
        assert np.allclose(errors[out], targets[out] - guess, atol=1e-4)


def test_counting_by_bits(random):
    classes, conditions = random.random((9000, 6)) < 0.6, random.integers(6, size=(20, 3))
    expected = [classes[:, condition].all(axis=1).sum() for condition in conditions]
    assert rules_training._count(classes, conditions).tolist() == expected


def test_gain_is_mutual_information_in_bits():
    gains = rules_training._gain(np.array([8.0, 1.0]), np.array([20.0, 50.0]), 10, 100)
    nats = mutual_info_score(None, None, contingency=np.array([[8, 12], [2, 78]]))
    assert gains.tolist() == pytest.approx([nats / np.log(2), 0])
