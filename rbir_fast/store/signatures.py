"""Signatures as rows of SQLite."""

from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any

import numpy as np
import xxhash

from rbir_fast.kernels.arrays import Array
from rbir_fast.kernels.layout import AREA, GEOMETRY_SIZE, MAX_REGIONS, PALETTE_SIZE
from rbir_fast.model.errors import StoreError
from rbir_fast.model.signature import Signature, Spec, starts_from, unit_rows
from rbir_fast.model.table import Labeller, Table

PARTS = "key, vectors, geometry, palette, outline, embedding, checksum"
COLUMNS = f"width, height, {PARTS}"
_ROWS_PER_READ = 8192


def pack(signature: Signature) -> tuple[bytes, ...]:
    """Return the values of PARTS."""
    arrays = signature.key, signature.vectors, signature.geometry, signature.palette
    parts = [
        *(array.tobytes() for array in arrays),
        signature.outline,
        signature.embedding.tobytes(),
    ]
    return *parts, xxhash.xxh32_digest(b"".join(parts))


def is_sound(parts: Sequence[Any]) -> bool:
    """Check the values of PARTS against their checksum."""
    whole = all(isinstance(part, bytes) for part in parts)
    return whole and bool(xxhash.xxh32_digest(b"".join(parts[:-1])) == parts[-1])


def unpack(spec: Spec, id: str, width: int, height: int, *parts: bytes) -> Signature:
    """Take the values of COLUMNS."""
    if not is_sound(parts):
        raise StoreError(f"the stored signature of {id!r} is damaged: remove it and add it again")
    key, vectors, packed_geometry, palette, outline, embedding, _ = parts
    geometry = np.frombuffer(bytearray(packed_geometry), np.uint16).reshape(-1, GEOMETRY_SIZE)
    return Signature(
        spec.name,
        spec.version,
        (width, height),
        np.frombuffer(bytearray(key), np.int8),
        np.frombuffer(bytearray(vectors), np.int8).reshape(len(geometry), -1),
        geometry,
        np.frombuffer(bytearray(palette), np.uint8),
        outline,
        np.frombuffer(bytearray(embedding), np.float32),
    )


def read_tables(
    connection: Connection, spec: Spec, labeller: Labeller, after_row: int
) -> Iterator[Table]:
    """Yield the signatures that were written after a row, in pieces."""
    query = """
        SELECT row, key, palette, embedding, vectors, geometry FROM signatures
        WHERE row > ? ORDER BY row
    """
    cursor = connection.execute(query, (after_row,))
    while batch := cursor.fetchmany(_ROWS_PER_READ):
        try:
            table = table_of(spec, batch, labeller)
        except (TypeError, ValueError) as error:
            raise StoreError("the index holds a damaged signature: run `rbir check`") from error
        yield table


def table_of(spec: Spec, batch: list[tuple[Any, ...]], labeller: Labeller | None = None) -> Table:
    def column(field: int, dtype: type, *shape: int) -> Array:
        return np.frombuffer(bytearray().join([row[field] for row in batch]), dtype).reshape(shape)

    counts = np.array([len(row[5]) for row in batch], np.int64) // (2 * GEOMETRY_SIZE)
    starts = starts_from(counts)
    geometry = column(5, np.uint16, starts[-1], GEOMETRY_SIZE)
    if not (counts.all() and (counts <= MAX_REGIONS).all() and geometry[:, AREA].all()):
        raise ValueError("an image has no regions, too many, or an empty one")
    keys = column(1, np.int8, len(batch), spec.key_size)
    vectors = column(4, np.int8, starts[-1], spec.region_size)
    return Table(
        np.array([row[0] for row in batch], np.int64),
        keys,
        column(2, np.uint8, len(batch), PALETTE_SIZE),
        unit_rows(column(3, np.float32, len(batch), spec.embedding_size)),
        starts,
        vectors,
        geometry,
        labeller.label((keys, starts, vectors, geometry)) if labeller else np.empty((0, 2), "B"),
    )
