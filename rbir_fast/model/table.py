"""Signatures as columns that kernels can scan. An image's position is its place in them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from rbir_fast.kernels.arrays import F32, I8, I64, U8, U16, Array, Bool
from rbir_fast.kernels.layout import Block
from rbir_fast.model.signature import starts_from

PER_REGION = ("vectors", "geometry", "concepts")


class Labeller(Protocol):
    """A model that names the concept of each region.

    Attributes:
        fingerprint: Differs between any two models that could give different labels.
        words: The concepts. Label i + 1 stands for words[i], and 0 for none of them.
    """

    @property
    def fingerprint(self) -> str: ...

    @property
    def words(self) -> Sequence[str]: ...

    def label(self, images: Block) -> U8:
        """Return (regions, 2): each region's label, and its confidence in 255ths."""


@dataclass(frozen=True)
class Table:
    """Columns that only ever grow at the end, so a table stays valid while a newer one is made.

    Attributes:
        rows: (n,) SQLite's row numbers, ascending.
        keys: (n, key size).
        palettes: (n, 41).
        embeddings: (n, embedding size), of length 1.
        starts: (n + 1,) where each image's regions begin in the columns below.
        vectors: (m, region size).
        geometry: (m, 7).
        concepts: (m, 2), as a `Labeller` gives them.
    """

    rows: I64
    keys: I8
    palettes: U8
    embeddings: F32
    starts: I64
    vectors: I8
    geometry: U16
    concepts: U8

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def block(self) -> Block:
        return self.keys, self.starts, self.vectors, self.geometry

    @property
    def columns(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def positions_of(self, rows: I64) -> I64:
        """Return the positions of those rows that the table holds."""
        positions = self.rows.searchsorted(rows)
        held: I64 = positions[self.rows.take(positions, mode="clip") == rows] if self else rows[:0]
        return held

    def mask_of(self, rows: I64) -> Bool:
        mask = np.zeros(len(self), bool)
        mask[self.positions_of(rows)] = True
        return mask

    def regions_of(self, position: int) -> slice:
        return slice(self.starts[position], self.starts[position + 1])

    def take(self, positions: I64) -> "Table":
        """Copy some images into a table of their own."""
        counts = self.starts[positions + 1] - self.starts[positions]
        starts = starts_from(counts)
        regions = np.repeat(self.starts[positions] - starts[:-1], counts) + np.arange(starts[-1])
        taken: dict[str, Array] = {
            name: column[regions if name in PER_REGION else positions]
            for name, column in self.columns.items()
        }
        taken["starts"] = starts
        return Table(**taken)
