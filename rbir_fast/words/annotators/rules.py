"""The annotator of More and Mishra: association rules from colour features to words."""

from dataclasses import dataclass

import numpy as np

from rbir_fast.kernels.arrays import F32, I64, Array, Bool
from rbir_fast.model.reports import Rule
from rbir_fast.words.annotators.aspects import Aspects
from rbir_fast.words.annotators.corpus import Features
from rbir_fast.words.annotators.feature_classes import NAMES, classes_of

ALWAYS = len(NAMES)  # The class of every image, which pads the shorter conditions.
FURTHER_RULES = 0.3  # A word's rules overlap, so those after the strongest count this much.


@dataclass(frozen=True)
class Rules:
    """Rules that held up, grouped by word, and strongest first within a word.

    Attributes:
        words: Those that have a rule.
        starts: (words + 1,) where each word's rules begin.
        conditions: (rules, 3) numbers of feature classes.
        measures: (rules, 3) support, confidence and gain.
        least_gain: The V of the paper's test "gain >= V".
        strengths: Each rule's confidence, smoothed, and raised if its word is rare.
    """

    words: Array
    starts: I64
    conditions: I64
    measures: F32
    least_gain: F32
    strengths: F32

    def scores(self, _: Aspects, features: Features) -> tuple[F32, Bool]:
        """Return each word's score, (n, words), and which rules fired, (n, rules)."""
        classes = with_always(classes_of(features.palettes))
        fired = classes[:, self.conditions].all(axis=2) & (self.measures[:, 2] >= self.least_gain)
        doubts = fired * np.log1p(-self.strengths)
        strongest = np.minimum.reduceat(doubts, self.starts[:-1], axis=1)
        further = np.add.reduceat(doubts, self.starts[:-1], axis=1) - strongest
        return -np.expm1(strongest + FURTHER_RULES * further), fired

    def rule(self, fired: Bool, word: int) -> Rule:
        """Return the strongest of a word's rules that fired for one image."""
        number = self.starts[word] + fired[self.starts[word] : self.starts[word + 1]].argmax()
        names = tuple(NAMES[feature] for feature in self.conditions[number] if feature != ALWAYS)
        return Rule(names, *self.measures[number].tolist())

    def is_consistent(self, _: Aspects) -> bool:
        return (
            len(self.starts) == len(self.words) + 1
            and len(self.conditions) == len(self.measures) == len(self.strengths) == self.starts[-1]
            and bool((self.conditions <= ALWAYS).all())
        )


def with_always(classes: Bool) -> Bool:
    return np.column_stack([classes, np.ones(len(classes), bool)])
