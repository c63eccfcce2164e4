"""Signatures as columns that kernels can scan. An image's position is its place in them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from sqlite3 import Connection
from typing import Protocol

import numpy as np

from rbir_fast.descriptors.signature import Spec
from rbir_fast.errors import StoreError
from rbir_fast.kernels.arrays import I8, I64, U8, U16, Array, Bool
from rbir_fast.kernels.emd import MAX_REGIONS
from rbir_fast.kernels.ranking import Block
from rbir_fast.kernels.regions import AREA, GEOMETRY_SIZE, PALETTE_SIZE

_ROWS_PER_READ = 8192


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
        starts: (n + 1,) where each image's regions begin in the columns below.
        vectors: (m, region size).
        geometry: (m, 7).
        concepts: (m, 2), as a `Labeller` gives them.
    """

    rows: I64
    keys: I8
    palettes: U8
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
        positions = np.searchsorted(self.rows, rows)
        inside = positions < len(self)
        held: I64 = positions[inside][self.rows[positions[inside]] == rows[inside]]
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
        per_image = (column[positions] for column in (self.rows, self.keys, self.palettes))
        per_region = (column[regions] for column in (self.vectors, self.geometry, self.concepts))
        return Table(*per_image, starts, *per_region)  # type: ignore[call-arg, arg-type]


class GrowingTable:
    """A table, and the spare room behind each of its columns."""

    def __init__(self, table: Table, buffers: Mapping[str, Array] | None = None) -> None:
        self.table = table
        self._buffers = dict(buffers or table.columns)

    def append(self, more: Table) -> None:
        additions = more.columns | {"starts": more.starts[1:] + self.table.starts[-1]}
        grown = {}
        for name, column in self.table.columns.items():
            buffer, size = self._buffers[name], len(column) + len(additions[name])
            if size > len(buffer):
                # Pages that are never written take no memory.
                buffer = self._buffers[name] = np.empty((2 * size, *column.shape[1:]), column.dtype)
                buffer[: len(column)] = column
            buffer[len(column) : size] = additions[name]
            grown[name] = buffer[:size]
        self.table = Table(**grown)

    def relabel(self, labeller: Labeller) -> None:
        self._buffers["concepts"] = labeller.label(self.table.block)
        self.table = Table(**self.table.columns | {"concepts": self._buffers["concepts"]})


def starts_from(counts: Sequence[int] | I64) -> I64:
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def read_tables(
    connection: Connection, spec: Spec, labeller: Labeller, after_row: int
) -> Iterator[Table]:
    """Yield the signatures that were written after a row, in pieces."""
    query = "SELECT row, key, palette, vectors, geometry FROM signatures WHERE row > ? ORDER BY row"
    cursor = connection.execute(query, (after_row,))
    while batch := cursor.fetchmany(_ROWS_PER_READ):
        try:
            rows, palettes, block = _parse(spec, batch)
        except (TypeError, ValueError) as error:
            raise StoreError("the index holds a damaged signature: run `rbir check`") from error
        keys, starts, vectors, geometry = block
        yield Table(rows, keys, palettes, starts, vectors, geometry, labeller.label(block))


def empty_table(spec: Spec) -> Table:
    rows, palettes, (keys, starts, vectors, geometry) = _parse(spec, [])
    return Table(rows, keys, palettes, starts, vectors, geometry, np.empty((0, 2), np.uint8))


def _parse(
    spec: Spec, batch: list[tuple[int, bytes, bytes, bytes, bytes]]
) -> tuple[I64, U8, Block]:
    def column(field: int, dtype: type, *shape: int) -> Array:
        joined = bytearray().join([found[field] for found in batch])  # type: ignore[misc]
        return np.frombuffer(joined, dtype).reshape(shape)

    counts = np.array([len(found[3]) for found in batch], np.int64) // spec.region_size
    starts = starts_from(counts)
    geometry = column(4, np.uint16, starts[-1], GEOMETRY_SIZE)
    if not (counts.all() and (counts <= MAX_REGIONS).all() and geometry[:, AREA].all()):
        raise ValueError("an image has no regions, too many, or an empty one")
    keys = column(1, np.int8, len(batch), spec.key_size)
    vectors = column(3, np.int8, starts[-1], spec.region_size)
    rows = np.array([found[0] for found in batch], np.int64)
    return rows, column(2, np.uint8, len(batch), PALETTE_SIZE), (keys, starts, vectors, geometry)
