"""How well a labeller does on a split."""

import numpy as np

from bench.concepts import data
from bench.concepts.data import KEYWORDS, WORDS
from rbir_fast.kernels.scoring import ANYWHERE, concept_scores
from rbir_fast.model.signature import block_of


def concepts_of(labeller, signature):
    words = (None, *labeller.words)
    return [words[label] for label in labeller.label(block_of([signature]))[:, 0]]


def accuracies(labeller, samples, signatures):
    """Return the share of each concept's samples that get it. None counts as wrong."""
    right = {word: [] for word in WORDS}
    for sample in samples:
        signature = signatures[sample.path]
        found = concepts_of(labeller, signature)[sample.region(signature)]
        right[sample.concept].append(found == sample.concept)
    return {word: np.mean(outcomes) for word, outcomes in right.items()}


def none_rate(labeller, scenes, signatures):
    """Return how many get None, of the regions that are mostly road, building or object."""
    outcomes = []
    for scene in scenes:
        signature = signatures[scene]
        other = data.shares(signature, data.stanford_classes(scene), len(WORDS) + 2)[:, 0] > 0.5
        outcomes += [word is None for word in np.array(concepts_of(labeller, signature))[other]]
    return np.mean(outcomes)


def share_named(labeller, signatures):
    """Return the share of images in which any region gets a concept."""
    return np.mean([any(concepts_of(labeller, signature)) for signature in signatures])


def keyword_precisions(labeller, photographs, signatures, k):
    """Rank as a keyword search does, but with no index. Places left empty count as wrong."""
    block = block_of([signatures[photograph.path] for photograph in photographs])
    concepts, found = labeller.label(block), {}
    for word, keywords in KEYWORDS.items():
        scores = concept_scores(
            concepts, block[1], block[3], labeller.words.index(word) + 1, ANYWHERE
        )
        best = [i for i in np.argsort(-scores, kind="stable")[:k] if scores[i] > 0]
        found[word] = sum(bool(keywords & set(photographs[i].words374)) for i in best) / k
    return found


def mean(per_concept):
    return np.mean(list(per_concept.values()))
