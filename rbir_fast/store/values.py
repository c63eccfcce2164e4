"""How ids, paths and metadata are written in SQLite."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from rbir_fast.errors import ArgumentError, LimitError
from rbir_fast.kernels.arrays import I64
from rbir_fast.limits import Limits

Metadata = Mapping[str, Any]
_DEEPEST, _LONGEST_NAME = 32, 1024  # Each stored value repeats its dotted name.
_VARIABLES = 500  # Per statement, well inside SQLite's limit.


def to_blob(text: str) -> bytes:
    """Encode any string, also one that holds the undecodable bytes of a file name."""
    return text.encode("utf-8", "surrogatepass")


def from_blob(blob: bytes) -> str:
    return blob.decode("utf-8", "surrogatepass")


def paths_under(folder: str) -> tuple[bytes, bytes]:
    """Return the half-open range of the stored paths inside a folder."""
    stem = folder.rstrip(os.sep)
    return to_blob(stem + os.sep), to_blob(stem + chr(ord(os.sep) + 1))


def dump_metadata(metadata: Metadata, limits: Limits) -> str:
    if not isinstance(metadata, Mapping):
        raise ArgumentError(f"metadata must be a mapping, not {type(metadata).__name__}")
    limits.check("metadata_bytes", _least_bytes(metadata, limits.metadata_bytes, 0, 0))
    try:
        text = _ENCODER.encode(metadata)
    except (TypeError, ValueError, RecursionError) as error:
        raise ArgumentError(f"metadata must be JSON: {error}") from error
    limits.check("metadata_bytes", len(text))
    return text


def leaves(value: Any, name: str = "") -> Iterator[tuple[bytes, Any]]:
    """Yield the dotted name and the stored form of each value in parsed JSON.

    An object or an empty list gets a form that equals nothing, only to show that it exists.
    """
    if name and (isinstance(value, dict) or value == []):
        yield to_blob(name), b"{}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, name)
    else:
        yield to_blob(name), to_field(value)


def to_field(value: Any) -> int | float | str | bytes:
    """Return a plain JSON value as it is stored for filters.

    SQLite sorts numbers before text, and text before BLOBs. So true, false and null become BLOBs,
    which keeps them from equalling 1 and 0.
    """
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, bool):
        return json.dumps(value).encode()
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, int) and value.bit_length() > 63:
        return float(value) if value.bit_length() < 1024 else str(value).encode()
    if isinstance(value, int | float) and value == value:
        return value
    raise ArgumentError(f"a filter compares text, numbers, booleans or None, not {value!r}")


def select_in(
    connection: sqlite3.Connection, query: str, values: Sequence[Any], *before: Any
) -> list[Any]:
    """Run a query whose `IN ({})` stands for any number of values, after the `before` ones."""
    found: list[Any] = []
    for start in range(0, len(values), _VARIABLES):
        some = values[start : start + _VARIABLES]
        found += connection.execute(query.format(",".join("?" * len(some))), (*before, *some))
    return found


def select_rows(connection: sqlite3.Connection, query: str, parameters: Sequence[Any] = ()) -> I64:
    """Run a query that selects `row`. One string crosses to Python far faster than many tuples."""
    text = connection.execute(f"SELECT group_concat(row) FROM ({query})", parameters).fetchone()[0]
    return np.fromstring(text or "", np.int64, sep=",")


def _least_bytes(value: Any, enough: int, depth: int, name_length: int) -> int:
    """Return a lower bound on the size of a value as JSON, looking no further than `enough`."""
    if depth > _DEEPEST or name_length > _LONGEST_NAME:
        raise LimitError(
            f"metadata may nest {_DEEPEST} deep, with dotted names of {_LONGEST_NAME} characters"
        )
    if isinstance(value, (int, float)):
        return 1
    if isinstance(value, str):
        return len(value) + 2
    if isinstance(value, np.ndarray):
        return value.size
    size = 1
    if isinstance(value, Mapping | list | tuple):
        for key, inner in value.items() if isinstance(value, Mapping) else zip(repeat(""), value):
            length = len(str(key)) + 1
            size += length + _least_bytes(inner, enough - size, depth + 1, name_length + length)
            if size > enough:
                break
    return size


def _plain(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_ | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it holds a {type(value).__name__}")


_ENCODER = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_plain)
