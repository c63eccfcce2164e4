"""Mining association rules across the tables of features and tags, and validating them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas
import scipy.special
from mlxtend.frequent_patterns import fpgrowth
from sklearn.tree import DecisionTreeClassifier

from rbir_fast.kernels.arrays import F32, F64, I64, Bool
from rbir_fast.model.errors import ModelError
from rbir_fast.words.annotators.aspects import Aspects
from rbir_fast.words.annotators.corpus import Corpus
from rbir_fast.words.annotators.feature_classes import classes_of
from rbir_fast.words.annotators.rules import ALWAYS, Rules, with_always

FOLDS = 4  # Three parts to learn from, and one to validate on.
LONGEST_CONDITION = 3
LEAST_FREQUENCY = 0.01  # Of a condition among the images.
CANDIDATES = 48  # Rules per word that a tree chooses from.
LEAVES = 12
LEAST_LIFT = 1.5
SMOOTHING = 10  # Confidence is pulled to the word's frequency as if by this many more images.
RARE_WORD_BOOST = 0.7
_CHI_SQUARED = 3.84  # With one degree of freedom, chance exceeds this one time in twenty.
_MINED_IMAGES, _TREE_IMAGES = 10_000, 2_000  # Samples that bound the cost. Counts stay exact.
_BATCH = 8192


@dataclass(frozen=True)
class _FeatureIndex:
    """Attributes:
    classes: (images, classes).
    conditions: (c, 3) frequent sets of classes, commonest first.
    counts: How many images meet each.
    """

    classes: Bool
    conditions: I64
    counts: F64

    @classmethod
    def of(cls, corpus: Corpus, random: np.random.Generator) -> "_FeatureIndex":
        pieces = np.split(corpus.features.palettes, range(_BATCH, len(corpus), _BATCH))
        classes = np.concatenate([with_always(classes_of(piece)) for piece in pieces])
        sample = classes[random.permutation(len(classes))[:_MINED_IMAGES], :ALWAYS]
        least = max(LEAST_FREQUENCY, 1.5 / len(sample))
        mined = fpgrowth(pandas.DataFrame(sample), min(least, 1), max_len=LONGEST_CONDITION)
        supports = dict(zip(mined["itemsets"], mined["support"], strict=True))
        # A class that rules out no further image only makes a condition longer.
        padded = [
            (*sorted(items), *[ALWAYS] * (LONGEST_CONDITION - len(items)))
            for items, support in supports.items()
            if all(supports.get(items - {item}, 1) > support for item in items)
        ]
        conditions = np.array(sorted(padded), np.int64).reshape(-1, LONGEST_CONDITION)
        counts = _count(classes, conditions)
        order = np.lexsort([(conditions != ALWAYS).sum(axis=1), -counts])
        return cls(classes, conditions[order], counts[order])

    def count(self, images: I64, agreement: F32) -> F64:
        """Return how many of some images meet each condition, each counting by its agreement."""
        counts = np.zeros(len(self.conditions))
        for share in np.unique(agreement):
            counts += share * _count(self.classes[images[agreement == share]], self.conditions)
        return counts


def train_rules(corpus: Corpus, _: Aspects) -> Rules:
    random, size = np.random.default_rng(0), len(corpus)
    index = _FeatureIndex.of(corpus, random)
    least_gain = _CHI_SQUARED / (2 * size * math.log(2))
    typical = np.exp(np.mean(np.log([len(images) for images in corpus.images])))
    smoothing = min(SMOOTHING, size / 20)
    words, conditions, measures, strengths = [], [], [], []
    for word, images, agreement in zip(corpus.words, corpus.images, corpus.agreement, strict=True):
        kept, together = _validated(index, images, agreement, random)
        total, meeting = agreement.sum(), index.counts[kept]
        gains = _gain(together, meeting, total, size)
        if not (gains >= least_gain).any():
            continue
        chances = (together + smoothing * total / size) / (meeting + smoothing)
        odds = scipy.special.logit(chances.clip(max=0.99))
        strength = scipy.special.expit(odds + RARE_WORD_BOOST * np.log(typical / len(images)))
        order = np.argsort(-strength, kind="stable")
        words.append(word)
        conditions.append(index.conditions[kept][order])
        measures.append(np.column_stack([together / size, together / meeting, gains])[order])
        strengths.append(strength[order])
    if not words:
        raise ModelError(
            f"no rule from colours to a word held up on {size} tagged images: "
            'tag more of them, or train "holistic"'
        )
    return Rules(
        np.array(words),
        np.cumsum([0, *map(len, conditions)]),
        np.concatenate(conditions),
        np.concatenate(measures).astype(np.float32),
        np.array(least_gain, np.float32),
        np.concatenate(strengths).astype(np.float32),
    )


def _validated(
    index: _FeatureIndex, images: I64, agreement: F32, random: np.random.Generator
) -> tuple[I64, F64]:
    """Return the conditions that hold up for a word, and how many of its images meet each.

    In each fold a tree picks among the rules that three quarters of the word's images suggest.
    Those that it splits on are labelled, if the fourth quarter bears them out.
    """
    size, total = len(index.classes), agreement.sum()
    others = random.choice(size, min(size, _TREE_IMAGES), replace=False)
    others = others[~np.isin(others, images)]
    folds = random.permutation(len(images)) % FOLDS
    counts = [index.count(images[folds == f], agreement[folds == f]) for f in range(FOLDS)]
    together, labelled = np.sum(counts, axis=0), np.zeros(len(index.conditions), bool)
    for fold in range(min(FOLDS, len(images)) if len(images) > 1 and len(others) else 0):
        seen, unseen_total = together - counts[fold], agreement[folds == fold].sum()
        gains = _gain(seen, index.counts - counts[fold], total - unseen_total, size - unseen_total)
        candidates = np.argsort(-gains, kind="stable")[: min(CANDIDATES, np.count_nonzero(gains))]
        if not len(candidates):
            continue
        own = random.permutation(images[folds != fold])[:_TREE_IMAGES]
        sample = np.r_[own, others]
        attributes = index.classes[sample][:, index.conditions[candidates]].all(axis=2)
        tree = DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=LEAVES, class_weight="balanced", random_state=0
        ).fit(attributes, np.arange(len(sample)) < len(own))
        chosen = candidates[tree.feature_importances_ > 0]
        labelled[chosen] |= _holds_up(
            counts[fold][chosen] / unseen_total, (index.counts - together)[chosen] / (size - total)
        )
    return np.flatnonzero(labelled), together[labelled]


def _holds_up(among_unseen: F64, among_others: F64) -> Bool:
    """Compare a condition's frequency in held-out images with the word, and in those without."""
    return among_unseen > LEAST_LIFT * among_others


def _count(classes: Bool, conditions: I64) -> F64:
    """Count the images that meet each condition, as the bits that its classes have in common."""
    counts = np.zeros(len(conditions))
    for start in range(0, len(classes), _BATCH):
        bits = np.packbits(classes[start : start + _BATCH].T, axis=1)
        words = np.ascontiguousarray(np.pad(bits, [(0, 0), (0, -bits.shape[1] % 8)])).view(
            np.uint64
        )
        counts += np.bitwise_count(np.bitwise_and.reduce(words[conditions.T])).sum(axis=1)
    return counts


def _gain(together: F64, meeting: F64, having: float, size: float) -> F64:
    """Return each condition's information gain for a word in bits, or 0 if it speaks against it."""

    def entropy(yes: F64 | float, count: F64 | float) -> F64:
        no = np.maximum(np.subtract(count, yes), 0)
        total: F64 = scipy.special.entr(yes) + scipy.special.entr(no) - scipy.special.entr(count)
        return total

    gains, likelier = np.zeros(len(together)), together * size > meeting * having
    inside, count = together[likelier], meeting[likelier]
    outside = np.maximum(having - inside, 0), np.maximum(size - count, 0)
    gains[likelier] = entropy(having, size) - entropy(inside, count) - entropy(*outside)
    gains /= size * math.log(2)
    return np.maximum(gains, 0, out=gains)
