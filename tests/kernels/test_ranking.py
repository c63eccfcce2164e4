import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from rbir_fast.kernels.layout import MAX_REGIONS
from rbir_fast.kernels.ranking import match, rank
from tests.kernels.inputs import seeds
from tests.kernels.twins.search import image_distance

layouts = st.sampled_from([(0, 64), (192, 64), (320, 128)])


def random_images(random, count, layout, spread):
    """Images lie near one line, where bounds are tight. A small spread gives many ties."""
    context_size, region_size = layout
    line, images = random.choice([-1, 1], region_size), []
    for regions in random.choice([1, 1, 2, 3, 6, 9, MAX_REGIONS], count):
        context = random.integers(-1, 2, context_size) * random.integers(spread // 8 + 1)
        vectors = random.integers(-spread, spread + 1, (regions, 1)) * line
        vectors += random.integers(-(spread // 9), spread // 9 + 1, vectors.shape)
        areas = random.integers(1, random.choice([2, 65535 // regions]), regions)
        images.append((context, vectors, areas))
    return images


def block_of(images):
    keys = [[*context, *np.average(vectors, 0, areas)] for context, vectors, areas in images]
    _, vectors, areas = zip(*images, strict=True)
    geometry = np.zeros((sum(map(len, areas)), 7), np.uint16)
    geometry[:, 0] = np.concatenate(areas)
    starts = np.cumsum([0, *map(len, areas)])
    return np.rint(keys).astype(np.int8), starts, np.vstack(vectors).astype(np.int8), geometry


def on_a_line(context, places, areas):
    axis = np.eye(64, dtype=int)[0]
    return context * axis, np.outer(places, axis), np.array(areas)


def test_ranking_by_hand():
    example = block_of([on_a_line(0, [0, 8], [3, 1])])
    images = block_of(
        [on_a_line(5, [0, 8], [3, 1]), on_a_line(0, [0], [9]), on_a_line(0, [8, 0], [1, 1])]
    )

    def ranked(partial, limit):
        found = rank(example, images, partial, np.array([2, 1, 0]), 3, limit)
        return [column.tolist() for column in found]

    assert ranked(False, np.inf) == [[2, 2, 5], [1, 2, 0]]
    assert ranked(False, 2.0) == [[2, 2], [1, 2]]
    assert ranked(False, 1.99) == [[], []]
    assert ranked(True, np.inf) == [[0, 0, 2], [0, 2, 1]]
    assert ranked(True, 0.0) == [[0, 0], [0, 2]]


@settings(max_examples=100)
@given(layouts, st.sampled_from([0, 1, 9, 114]), st.integers(1, 3), st.booleans(), seeds)
def test_ranking_equals_brute_force(layout, spread, count, partial, seed):
    random = np.random.default_rng(seed)
    examples, images = (random_images(random, n, layout, spread) for n in (count, 16))
    images += [*images[:4], examples[0]]
    truth = np.mean([[image_distance(a, b, partial) for b in images] for a in examples], axis=0)
    candidates = random.permutation(len(images))[: random.choice([0, 1, 15, 21, 21])]
    blocks = block_of(examples), block_of(images)

    # With room for every candidate and no limit, nothing can be pruned.
    distances, positions = rank(*blocks, partial, candidates, 30, np.inf)
    assert sorted(positions) == sorted(candidates)
    assert_allclose(distances, truth[positions], rtol=1e-6, atol=1e-5)
    everything = sorted(zip(distances.tolist(), positions.tolist(), strict=True))
    for limit in (np.inf, 0.0, *distances[::4].tolist()):
        for k in (1, 2, 7, 30):
            found = zip(*rank(*blocks, partial, candidates, k, limit), strict=True)
            assert list(found) == [hit for hit in everything if hit[0] <= limit][:k]


@given(layouts, st.sampled_from([0, 1, 114]), st.booleans(), seeds)
def test_matches_are_optimal_flows(layout, spread, partial, seed):
    images = random_images(np.random.default_rng(seed), 3, layout, spread)
    costs, flows = match(block_of(images), 1, block_of(images), 2, partial)
    (context, vectors, areas), (_, other_vectors, other_areas) = images[1:]
    shares = flows / flows.sum()
    assert_allclose(costs, cdist(vectors, other_vectors), rtol=1e-6)
    assert_allclose(shares.sum(axis=1), areas / areas.sum())
    if not partial:
        assert_allclose(shares.sum(axis=0), other_areas / other_areas.sum())
    expected = image_distance(images[1], (context, other_vectors, other_areas), partial)
    assert (shares * costs).sum() == pytest.approx(expected, rel=1e-6, abs=1e-5)
