"""Which model names an index's regions: a shipped one, with the user's concepts laid over it."""

import functools
import json
from collections.abc import Sequence

import numpy as np

from rbir_fast.concepts.examples import check_concept_count
from rbir_fast.concepts.lessons import NO_CONCEPT, Lessons
from rbir_fast.concepts.network import Network
from rbir_fast.concepts.shipped import shipped_arrays
from rbir_fast.concepts.tree import ConceptTree, TreeLabeller, shipped_tree
from rbir_fast.descriptors.signature import Spec
from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.ranking import Block
from rbir_fast.store.table import Labeller

_IMAGES_PER_PASS = 16384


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


def load_labeller(spec: Spec, stored: bytes | None) -> Labeller:
    """Return the model for an index, given its "concepts" asset if it has one."""
    return _built_in(spec.name) if stored is None else labeller_of(spec, Lessons.parse(stored))


def labeller_of(spec: Spec, lessons: Lessons) -> Labeller:
    base = _built_in(spec.name)
    if lessons.tree:
        base = TreeLabeller(ConceptTree.from_dict(json.loads(lessons.tree)), spec.name)
    return Overlay(base, lessons.network) if lessons.network else base


@functools.cache
def _built_in(descriptor: str) -> Labeller:
    if descriptor == "paper":
        return TreeLabeller(shipped_tree(descriptor), descriptor)
    return Network.from_arrays(shipped_arrays(descriptor))
