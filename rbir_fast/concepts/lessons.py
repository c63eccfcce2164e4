"""What an index has been taught, as its "concepts" asset holds it."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rbir_fast.concepts.examples import Marked
from rbir_fast.concepts.network import Network
from rbir_fast.concepts.taught import Regions, fit_taught
from rbir_fast.descriptors.signature import Spec
from rbir_fast.errors import StoreError
from rbir_fast.kernels.arrays import I64, Array, Bool
from rbir_fast.kernels.regions import GEOMETRY_SIZE
from rbir_fast.store.assets import pack_arrays, unpack_arrays

NO_CONCEPT = ""  # The word of an example that shows no concept.


@dataclass(frozen=True)
class Lessons:
    """The examples are kept beside the model, so that teaching can go on or be taken back.

    Attributes:
        regions: Every region that was taught, oldest first.
        words: The concept of each.
        calls: The call of `teach` that brought each, counted from 1.
        network: Fitted to them, or None if there are none.
        tree: The JSON of a tree that replaces the descriptor's own model, or "".
    """

    regions: Regions
    words: Array
    calls: I64
    network: Network | None = None
    tree: str = ""

    @classmethod
    def empty(cls, spec: Spec) -> "Lessons":
        shapes = (spec.key_size, np.int8), (spec.region_size, np.int8), (GEOMETRY_SIZE, np.uint16)
        regions = Regions(*(np.empty((0, size), kind) for size, kind in shapes))
        return cls(regions, np.empty(0, str), np.empty(0, np.int64))

    @classmethod
    def parse(cls, content: bytes) -> "Lessons":
        try:
            arrays = unpack_arrays(content)
            regions = Regions(*(arrays[name] for name in Regions._fields))
            network = Network.from_arrays(arrays) if len(arrays["calls"]) else None
            return cls(regions, arrays["taught"], arrays["calls"], network, str(arrays["tree"]))
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise StoreError("the taught concepts are damaged: `rbir teach --reset`") from error

    def dump(self) -> bytes:
        arrays = {"taught": self.words, "calls": self.calls, "tree": np.array(self.tree)}
        fitted = self.network.as_arrays() if self.network else {}
        return pack_arrays(self.regions._asdict() | arrays | fitted)

    def extended(self, marked: Sequence[Marked]) -> "Lessons":
        """Add the regions of one call."""
        rows = [(s.key, s.vectors[region], s.geometry[region]) for _, s, region in marked]
        before: Sequence[Array] = self.regions
        columns = zip(before, zip(*rows, strict=True), strict=True)
        return replace(
            self,
            regions=Regions(*(np.append(old, new, axis=0) for old, new in columns)),
            words=np.append(self.words, [word or NO_CONCEPT for word, _, _ in marked]),
            calls=np.append(self.calls, np.full(len(marked), self.calls.max(initial=0) + 1)),
        )

    def only(self, kept: Bool | I64) -> "Lessons":
        regions = Regions._make(column[kept] for column in self.regions)
        return replace(self, regions=regions, words=self.words[kept], calls=self.calls[kept])

    def current(self) -> "Lessons":
        """Keep the last word for each region that was taught more than once."""
        last = {b"".join(row): number for number, row in enumerate(zip(*self.regions, strict=True))}
        return self.only(np.array(sorted(last.values()), np.int64))

    def refitted(self, background: Regions, descriptor: str) -> "Lessons":
        current, network = self.current(), None
        if len(current.words):
            network = fit_taught(current.regions, current.words.tolist(), background, descriptor)
        return replace(self, network=network)
