"""The labelling and scoring kernels beside naive twins."""

import numpy as np
import pytest

import rbir_fast as rbir
from bench.internals import concepts_file
from rbir_fast.encoders.paper import from_vectors
from rbir_fast.kernels.labelling import region_features
from rbir_fast.kernels.scoring import ANYWHERE, best_scores, concept_scores
from rbir_fast.words.concepts.id3 import Leaf
from rbir_fast.words.concepts.network import Network
from rbir_fast.words.concepts.tree import TreeLabeller


def random_block(random, images=30, key_size=24, region_size=16):
    starts = np.cumsum([0, 32, *random.integers(1, 9, images - 1)])
    keys = random.integers(-127, 128, (images, key_size), np.int8)
    vectors = random.integers(-30, 31, (starts[-1], region_size), np.int8)
    return keys, starts, vectors, random.integers(1, 65536, (starts[-1], 7), np.uint16)


def naive_features(vector, geometry):
    area, *rest = geometry / 65535
    return [*vector / 128, area**0.5 - 0.5, *np.subtract(rest, 0.5), sum((vector / 128) ** 2) - 1]


def test_region_features():
    _, _, vectors, geometry = random_block(np.random.default_rng(0))
    expected = [naive_features(*region) for region in zip(vectors, geometry, strict=True)]
    np.testing.assert_allclose(region_features(vectors, geometry), expected, atol=1e-5)


@pytest.mark.parametrize(("hidden", "words"), [(1, 1), (5, 2), (32, 10)])
def test_network(hidden, words):
    random = np.random.default_rng(hidden)
    keys, starts, vectors, geometry = block = random_block(random)
    shapes = (hidden, 24), (hidden, 24), (hidden,), (words + 1, hidden), (words + 1,)
    of_key, of_region, offset, output, bias = layers = [random.normal(size=s) / 2 for s in shapes]
    network = Network.of([f"word {n}" for n in range(words)], *layers)
    found = network.label(block)
    for image, key in enumerate(keys):
        for region in range(starts[image], starts[image + 1]):
            own = naive_features(vectors[region], geometry[region])
            odds = np.exp(
                output @ np.maximum(of_key @ key / 128 + of_region @ own + offset, 0) + bias
            )
            assert found[region, 0] == odds.argmax()
            assert found[region, 1] == pytest.approx(255 * odds.max() / odds.sum(), abs=0.51)
    part = network.label((keys[3:7], starts[3:8], vectors, geometry))
    np.testing.assert_array_equal(part, found[starts[3] : starts[7]])
    assert network.label((keys[:0], starts[:1], vectors[:0], geometry[:0])).shape == (0, 2)


def naive_walk(tree, values, third):
    node, confidence = tree.root, 1
    while not isinstance(node, Leaf):
        outcome = third
        if node.attribute != "place":
            part = slice(0, 3) if node.attribute == "colour" else slice(3, 51)
            gaps = {
                word: sum((values[part] - tree.representatives[word][part]) ** 2)
                for words, _ in node.branches
                for word in words
            }
            outcome = min(gaps, key=gaps.get)
            spread = tree.spreads[node.attribute]
            members = {word: np.exp(-gap / spread**2) for word, gap in gaps.items()}
        outcomes, child = next(branch for branch in node.branches if outcome in branch[0])
        if node.attribute != "place":
            confidence *= sum(members[word] for word in outcomes) / sum(members.values())
        node = child
    return node.label + 1, 255 * confidence * node.purity


def test_tree(scenes):
    tree, signatures = rbir.concept_tree(), [rbir.describe(s, "paper") for s in scenes.values()]
    vectors = np.concatenate([signature.vectors for signature in signatures])
    geometry = np.concatenate([signature.geometry for signature in signatures])
    labeller, keys = TreeLabeller(tree, concepts_file("paper")), signatures[0].key[None]
    found = labeller.label((keys, np.array([0, len(vectors)]), vectors, geometry))
    thirds = (geometry[:, 6] / 65536 * 3).astype(int)
    expected = np.array(
        [naive_walk(tree, *r) for r in zip(from_vectors(vectors), thirds, strict=True)]
    )
    assert len(set(found[:, 0])) > 4
    np.testing.assert_array_equal(found[:, 0], expected[:, 0])
    np.testing.assert_allclose(found[:, 1], expected[:, 1], atol=2)
    part = labeller.label((keys, np.array([5, 9]), vectors, geometry))
    np.testing.assert_array_equal(part, found[5:9])


@pytest.mark.parametrize("third", [ANYWHERE, 0, 1, 2])
def test_concept_scores(third):
    random = np.random.default_rng(1)
    _, starts, vectors, geometry = random_block(random)
    geometry[:, 0] //= 32
    concepts = random.integers([0, 0], [3, 256], (len(vectors), 2)).astype(np.uint8)
    expected = []
    for image in range(len(starts) - 1):
        held = [
            (max(concepts[region, 1], 1) / 256, geometry[region, 0] / 65535)
            for region in range(starts[image], starts[image + 1])
            if concepts[region, 0] == 2
            and third in {ANYWHERE, int(geometry[region, 6] / 65536 * 3)}
        ]
        expected.append(
            max(held)[0] * sum(sure * area for sure, area in held) ** 0.25 if held else 0
        )
    found = concept_scores(concepts, starts, geometry, 2, third)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("k", [1, 7, 500])
def test_best_scores_put_the_earlier_first_among_equals(k):
    random = np.random.default_rng(k)
    scores, allowed = random.integers(1, 9, 200).astype(np.float32), random.random(200) < 0.6
    expected = sorted(np.flatnonzero(allowed), key=lambda position: -scores[position])[:k]
    assert best_scores(scores, allowed, k).tolist() == expected
