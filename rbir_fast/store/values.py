"""How values are written in SQLite, and how many are passed at once."""

import os
import struct
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

import numpy as np
import xxhash

from rbir_fast.kernels.arrays import I64
from rbir_fast.model.items import Stamp

_VARIABLES = 500  # Per statement, well inside SQLite's limit.
_STAMP = struct.Struct("<5q")


def to_blob(text: str) -> bytes:
    """Encode any string, also one that holds the undecodable bytes of a file name."""
    return text.encode("utf-8", "surrogatepass")


def from_blob(blob: bytes) -> str:
    return blob.decode("utf-8", "surrogatepass")


def pack_stamp(stamp: Stamp | None) -> bytes | None:
    return _STAMP.pack(*stamp) if stamp else None


def unpack_stamp(blob: bytes | None) -> Stamp | None:
    """Format 1 kept only the size and the times."""
    return Stamp._make(_STAMP.unpack(blob.ljust(_STAMP.size, b"\0"))) if blob else None


def look_of(width: int, height: int, palette: bytes, outline: bytes) -> int:
    """Hash what a picture looks like, which an edit to its file's comments or tags leaves alone."""
    return xxhash.xxh3_64_intdigest(b"%d %d %b%b" % (width, height, palette, outline)) >> 1


def paths_under(folder: str) -> tuple[bytes, bytes]:
    """Return the half-open range of the stored paths inside a folder."""
    stem = folder.rstrip(os.sep)
    return to_blob(stem + os.sep), to_blob(stem + chr(ord(os.sep) + 1))


def select_in(connection: Connection, query: str, values: Sequence[Any], *before: Any) -> list[Any]:
    """Run a query whose `IN ({})` stands for any number of values, after the `before` ones."""
    found: list[Any] = []
    for start in range(0, len(values), _VARIABLES):
        some = values[start : start + _VARIABLES]
        found += connection.execute(query.format(",".join("?" * len(some))), (*before, *some))
    return found


def select_rows(connection: Connection, query: str, parameters: Sequence[Any] = ()) -> I64:
    """Run a query that selects `row`. One string crosses to Python far faster than many tuples."""
    (text,) = connection.execute(f"SELECT group_concat(row) FROM ({query})", parameters).fetchone()
    return parse_rows(text)


def parse_rows(text: str | None) -> I64:
    return np.fromstring(text or "", np.int64, sep=",")


def insert(connection: Connection, into: str, rows: Sequence[Sequence[Any]]) -> None:
    """Insert many rows per statement, since each statement has to win the GIL back."""
    for start in range(0, len(rows), 64):
        some = rows[start : start + 64]
        marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        values = [value for row in some for value in row]
        connection.execute(f"INSERT INTO {into} VALUES {marks} ON CONFLICT DO NOTHING", values)


def distinct(connection: Connection, table: str, column: str) -> list[Any]:
    """Hop along an index from value to value, where DISTINCT would read every row."""
    query = f"""
        WITH RECURSIVE hops(hop) AS (
            SELECT min({column}) FROM {table} UNION ALL
            SELECT (SELECT min({column}) FROM {table} WHERE {column} > hop)
            FROM hops WHERE hop NOT NULL
        ) SELECT hop FROM hops WHERE hop NOT NULL
    """
    return [value for (value,) in connection.execute(query)]
