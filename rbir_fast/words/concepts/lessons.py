"""What an index has been taught, as its "concepts" asset holds it."""

import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rbir_fast.kernels.arrays import I64, Array, Bool
from rbir_fast.kernels.layout import GEOMETRY_SIZE
from rbir_fast.model.errors import StoreError
from rbir_fast.model.signature import Spec
from rbir_fast.store.assets import pack_arrays, unpack_arrays
from rbir_fast.words.concepts.examples import Marked
from rbir_fast.words.concepts.network import Network
from rbir_fast.words.concepts.taught import Regions, fit_taught

NO_CONCEPT = ""  # The word of an example that shows no concept.


@dataclass(frozen=True)
class Lessons:
    """The examples are kept beside the model, so that teaching can go on or be taken back.

    Attributes:
        regions: Every region that was taught, oldest first.
        words: The concept of each.
        calls: The call of `teach` that brought each, counted from 1.
        files: The file that each came from, or "".
        network: Fitted to them, or None if there are none.
        tree: The JSON of a tree that replaces the descriptor's own model, or "".
    """

    regions: Regions
    words: Array
    calls: I64
    files: Array
    network: Network | None = None
    tree: str = ""

    @classmethod
    def empty(cls, spec: Spec) -> "Lessons":
        shapes = (spec.key_size, np.int8), (spec.region_size, np.int8), (GEOMETRY_SIZE, np.uint16)
        regions = Regions(*(np.empty((0, size), kind) for size, kind in shapes))
        return cls(regions, np.empty(0, str), np.empty(0, np.int64), np.empty(0, str))

    @classmethod
    def parse(cls, content: bytes | None, spec: Spec) -> "Lessons":
        if content is None:
            return cls.empty(spec)
        try:
            arrays = unpack_arrays(content)
            regions = Regions(*(arrays[name] for name in Regions._fields))
            network = Network.from_arrays(arrays) if len(arrays["calls"]) else None
            files = arrays.get("files", np.full(len(arrays["calls"]), ""))  # Format 1 had none.
            about = arrays["taught"], arrays["calls"], files
            return cls(regions, *about, network, str(arrays["tree"]))
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise StoreError("the taught concepts are damaged: `rbir teach --reset`") from error

    def dump(self) -> bytes:
        arrays = {"taught": self.words, "calls": self.calls, "files": self.files}
        arrays["tree"] = np.array(self.tree)
        fitted = self.network.as_arrays() if self.network else {}
        return pack_arrays(self.regions._asdict() | arrays | fitted)

    def extended(self, marked: Sequence[Marked]) -> "Lessons":
        """Add the regions of one call."""
        rows = [(s.key, s.vectors[region], s.geometry[region]) for _, s, region, _ in marked]
        regions = Regions._make(map(np.array, zip(*rows, strict=True)))
        words = np.array([one.concept or NO_CONCEPT for one in marked])
        files = np.array([one.file for one in marked])
        return self.joined(Lessons(regions, words, np.ones(len(marked), np.int64), files))

    def joined(self, later: "Lessons") -> "Lessons":
        """Add later calls, and take their tree if there is none yet."""
        pairs: Iterable[Any] = zip(self.regions, later.regions, strict=True)
        return Lessons(
            Regions._make(map(np.concatenate, pairs)),
            np.append(self.words, later.words),
            np.append(self.calls, self.calls.max(initial=0) + later.calls),
            np.append(self.files, later.files),
            tree=self.tree or later.tree,
        )

    def only(self, kept: Bool | I64) -> "Lessons":
        regions = Regions._make(column[kept] for column in self.regions)
        return Lessons(
            regions, self.words[kept], self.calls[kept], self.files[kept], tree=self.tree
        )

    def current(self) -> "Lessons":
        """Keep the last word for each region that was taught more than once."""
        last = {b"".join(row): number for number, row in enumerate(zip(*self.regions, strict=True))}
        return self.only(np.array(sorted(last.values()), np.int64))

    def refitted(self, background: Regions, shipped: Path | None) -> "Lessons":
        current, network = self.current(), None
        if len(current.words):
            network = fit_taught(current.regions, current.words.tolist(), background, shipped)
        return replace(self, network=network)
