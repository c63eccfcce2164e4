"""Learning the fuzzy-ID3 tree of Liu, Zhang, Lu and Ma (2005), section 3.2.

A region takes the branch of the class whose representative (mean) feature is nearest, so features
are never discretised. Colour and texture are tried in order of their entropy. A class that is
right more than 70% of the time becomes a leaf; the others go down with the classes that they are
confused with. Spatial location comes last.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rbir_fast.kernels.arrays import F64, I64, Array
from rbir_fast.kernels.labelling import COLOUR_SIZE, TEXTURE_SIZE
from rbir_fast.model.options import PLACES

ATTRIBUTES = {
    "colour": slice(0, COLOUR_SIZE),
    "texture": slice(COLOUR_SIZE, COLOUR_SIZE + TEXTURE_SIZE),
}
SUCCESS = 0.7


@dataclass(frozen=True)
class Leaf:
    """`purity` estimates how many of the regions that come here are of this class."""

    label: int
    purity: float


@dataclass(frozen=True)
class Split:
    """A test of "colour", "texture" or "place", and the outcomes that lead down each branch.

    An outcome is the class with the nearest representative, or else an index of PLACES.
    """

    attribute: str
    branches: tuple[tuple[tuple[int, ...], "Split | Leaf"], ...]


def entropy(confusion: Array) -> float:
    """Equation 2: the mean of -log2 P[i], where P[i] is how often class i is recognised.

    A class that is never right counts as half a sample right, to keep attributes comparable.
    """
    right = np.maximum(np.diagonal(confusion), 0.5)
    return float(np.mean(np.log2(confusion.sum(axis=1) / right)))


class Learner:
    """Takes (n, 51) features, (n,) places and (n,) labels, which use every number from 0 up."""

    def __init__(self, features: Array, places: I64, labels: I64) -> None:
        self._places, self._labels, self._counts = places, labels, np.bincount(labels)
        self.classes = list(range(len(self._counts)))
        self.representatives: F64 = np.stack(
            [features[labels == label].mean(axis=0, dtype=float) for label in self.classes]
        )
        self._distances = {
            name: np.stack(
                [np.square(features[:, part] - r[part]).sum(axis=1) for r in self.representatives],
                axis=1,
            )
            for name, part in ATTRIBUTES.items()
        }

    def spread(self, attribute: str) -> float:
        """Return how far a sample typically lies from its own representative."""
        own = self._distances[attribute][np.arange(len(self._labels)), self._labels]
        return max(float(np.sqrt(own.mean())), 0.05)

    def confusion(self, attribute: str, classes: Sequence[int]) -> I64:
        """Count how often each of the classes (rows) is taken for each (columns)."""
        nearest = self._nearest(attribute, classes)
        return np.stack(
            [
                np.bincount(nearest[self._labels == c], minlength=len(self.classes))[classes]
                for c in classes
            ]
        )

    def grow(self) -> Split | Leaf:
        return self._grow(self.classes, list(ATTRIBUTES), np.ones(len(self._labels), bool))

    def _grow(self, classes: list[int], unused: list[str], arrived: Array) -> Split | Leaf:
        """All the samples of `classes` shape a node. Those that `arrived` measure its purity."""
        if len(classes) == 1:
            return self._leaf(classes[0], arrived)
        if not unused:
            return self._by_place(classes, arrived)
        confusions = {name: self.confusion(name, classes) for name in unused}
        attribute = min(unused, key=lambda name: entropy(confusions[name]))
        rest = [name for name in unused if name != attribute]
        groups = [[classes[i] for i in group] for group in _groups(confusions[attribute])]
        if len(groups) == 1:
            return self._grow(classes, rest, arrived)
        nearest = self._nearest(attribute, classes)
        branches = (
            (tuple(group), self._grow(group, rest, arrived & np.isin(nearest, group)))
            for group in groups
        )
        return Split(attribute, tuple(branches))

    def _by_place(self, classes: list[int], arrived: Array) -> Split | Leaf:
        """Give each third to the class that is most often there, and a tie to the commonest."""
        winners = []
        for third in range(len(PLACES)):
            there = np.bincount(self._labels[self._places == third], minlength=len(self.classes))
            ranks = {c: (there[c] / self._counts[c], self._counts[c]) for c in classes}
            winners.append(max(ranks, key=ranks.__getitem__))
        branches = []
        for winner in dict.fromkeys(winners):
            thirds = tuple(third for third, label in enumerate(winners) if label == winner)
            branches.append((thirds, self._leaf(winner, arrived & np.isin(self._places, thirds))))
        return Split("place", tuple(branches)) if len(branches) > 1 else branches[0][1]

    def _leaf(self, label: int, arrived: Array) -> Leaf:
        right = np.count_nonzero(self._labels[arrived] == label)
        return Leaf(label, float((right + 1) / (np.count_nonzero(arrived) + 2)))

    def _nearest(self, attribute: str, classes: Sequence[int]) -> I64:
        nearest: I64 = np.array(classes)[self._distances[attribute][:, classes].argmin(axis=1)]
        return nearest


def _groups(confusion: I64) -> list[list[int]]:
    """Leave each successful class alone, and join each other to the one it is most confused with.

    That partner is another unsuccessful class where it can be. Otherwise the class was lost to a
    successful one, which goes down with it so that the next attribute can win it back.
    """
    rates = confusion / confusion.sum(axis=1, keepdims=True)
    failed = np.diagonal(rates) <= SUCCESS
    np.fill_diagonal(rates, 0)
    group = np.arange(len(rates))
    for label in np.flatnonzero(failed):
        among_failed = (rates[label] + rates[:, label]) * failed
        partner = (among_failed if among_failed.any() else rates[label]).argmax()
        group[group == group[partner]] = group[label]
    return [np.flatnonzero(group == leader).tolist() for leader in dict.fromkeys(group.tolist())]
