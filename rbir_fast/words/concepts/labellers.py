"""Which model names an index's regions: a shipped one, with the user's concepts laid over it."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.layout import Block
from rbir_fast.model.signature import Spec
from rbir_fast.model.table import Labeller
from rbir_fast.words.concepts.examples import check_concept_count
from rbir_fast.words.concepts.lessons import NO_CONCEPT, Lessons
from rbir_fast.words.concepts.network import Network
from rbir_fast.words.concepts.shipped import shipped_arrays
from rbir_fast.words.concepts.tree import ConceptTree, TreeLabeller, shipped_tree

_IMAGES_PER_PASS = 16384


class Silent:
    """For a descriptor that comes with no concepts."""

    fingerprint, words = "", ()

    def label(self, images: Block) -> U8:
        return np.zeros((images[1][-1] - images[1][0], 2), np.uint8)


class Overlay:
    """Where a taught concept applies, it replaces the label that the base model gave."""

    def __init__(self, base: Labeller, taught: Network) -> None:
        self._base, self._taught = base, taught
        self.words: Sequence[str] = [w for w in dict.fromkeys([*base.words, *taught.words]) if w]
        check_concept_count(len(self.words))
        labels = [(NO_CONCEPT, *self.words).index(word) for word in taught.words]
        self._labels = np.array([0, *labels], np.uint8)
        self.fingerprint = f"{base.fingerprint}+{taught.fingerprint}:{labels}"

    def label(self, images: Block) -> U8:
        keys, starts, vectors, geometry = images
        concepts = self._base.label(images)
        for first in range(0, len(keys), _IMAGES_PER_PASS):
            end = first + _IMAGES_PER_PASS
            taught = self._taught.label(
                (keys[first:end], starts[first : end + 1], vectors, geometry)
            )
            claimed = np.flatnonzero(taught[:, 0])
            taught[:, 0] = self._labels[taught[:, 0]]
            concepts[starts[first] - starts[0] + claimed] = taught[claimed]
        return concepts


def load_labeller(spec: Spec, shipped: Path | None, stored: bytes | None) -> Labeller:
    """Return the model for an index, given its "concepts" asset if it has one."""
    return labeller_of(shipped, Lessons.parse(stored, spec))


def labeller_of(shipped: Path | None, lessons: Lessons) -> Labeller:
    base = built_in(shipped)
    if lessons.tree and shipped:
        base = TreeLabeller(ConceptTree.from_dict(json.loads(lessons.tree)), shipped)
    return Overlay(base, lessons.network) if lessons.network else base


@functools.cache
def built_in(shipped: Path | None) -> Labeller:
    """Return a descriptor's network, or its tree if it has none."""
    if "words" in (arrays := shipped_arrays(shipped)):
        return Network.from_arrays(arrays)
    return TreeLabeller(shipped_tree(shipped), shipped) if arrays else Silent()
