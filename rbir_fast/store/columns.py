"""What filters read, kept in memory so that a new filter costs no more than a known one.

A column is read once, and follows later writes in layers. Each layer holds the images edited since
the one below, and replaces what is said of them there. Layers of like size are read again as one,
so there are few of them, and a write costs little on average.
"""

import bisect
from collections.abc import Callable, Hashable, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from rbir_fast.kernels.arrays import F32, I64, Bool
from rbir_fast.kernels.scoring import mark, raise_scores
from rbir_fast.model.metadata import Field
from rbir_fast.model.signature import starts_from
from rbir_fast.store.values import (
    distinct,
    from_blob,
    parse_rows,
    paths_under,
    select_in,
    select_rows,
    to_blob,
)
from rbir_fast.store.view import View

Span = tuple[Field | None, Field | None, bool, bool]  # Low, high, and whether each is included.
_COLUMNS_KEPT = 256
_FEW = 256  # Up to this many matches, asking SQLite is cheaper than reading a column.
_KINDS = {int: 0, float: 0, str: 1, bytes: 2}  # As SQLite orders them.
_ALL = np.empty(0, np.int64)


class Layer(NamedTuple):
    """What was true of the `edited` positions at a version. The first layer has all images."""

    version: int
    edited: I64
    content: Any


def with_field(connection: Connection, view: View, name: str, spans: Sequence[Span]) -> Bool:
    """Return the images with a value of that field in any of the spans."""
    return _between(connection, view, ("fields", "value", "name = ?", to_blob(name)), spans)


def in_folder(connection: Connection, view: View, folder: str) -> Bool:
    source = "images", "path", "path NOT NULL AND ?", 1
    return _between(connection, view, source, [(*paths_under(folder), True, False)])


def field_names(connection: Connection) -> list[str]:
    return [from_blob(name) for name in distinct(connection, "fields", "name")]


def has_field(connection: Connection, name: str) -> bool:
    query = "SELECT 1 FROM fields WHERE name = ? LIMIT 1"
    return bool(connection.execute(query, (to_blob(name),)).fetchall())


def values_of(connection: Connection, name: str, rows: Sequence[int]) -> dict[int, Field]:
    """Return the least value of a field in each row that has one. Null is no value."""
    query = """
        SELECT row, min(value) FROM fields INDEXED BY fields_by_row
        WHERE name = ? AND value NOT IN (?, ?) AND row IN ({}) GROUP BY row
    """
    return dict(select_in(connection, query, rows, to_blob(name), b"null", b"{}"))


def word_layers(connection: Connection, view: View, table: str, word: str) -> list[Layer]:
    """Return the positions that have a word in "tags" or "predictions", with their scores."""

    def read(since: int) -> tuple[I64, Any]:
        score = "1" if table == "tags" else "score"
        query = f"SELECT group_concat(row), group_concat({score}) FROM {_edited(table, since)}"
        rows, scores = connection.execute(f"{query} word = ?", (word,)).fetchone()
        positions = view.table.positions_of(parse_rows(rows))
        return positions, np.fromstring(scores or "", np.float32, sep=",")

    return layers_of(connection, view, (table, word), read)


def raise_to(scores: F32, layers: Sequence[Layer], factor: float = 1.0) -> None:
    """Raise scores to those of layers whose content is positions and their own scores."""
    superseded = np.zeros(len(scores), bool)
    for _, edited, (positions, values) in reversed(layers):
        raise_scores(scores, positions, values, factor, superseded)
        mark(superseded, edited, True)


def layers_of(
    connection: Connection, view: View, key: Hashable, read: Callable[[int], Any]
) -> list[Layer]:
    """Bring a column up to a view. `read` gets the version to go on from, or -1 for everything."""
    known: list[Layer] = view.columns.pop(key, [])
    layers = [layer for layer in known if layer.version <= view.version]
    while not layers or layers[-1].version < view.version:
        since = layers[-1].version if layers else -1
        edited = edited_since(connection, view, since) if layers else _ALL
        if layers and 2 * len(edited) > (len(layers[-1].edited) or view.count):
            layers.pop()
        elif layers and not len(edited):
            layers[-1] = layers[-1]._replace(version=view.version)
        else:
            layers.append(Layer(view.version, edited, read(since)))
    # Another thread may have a later view.
    view.columns[key] = known if known and known[-1].version > view.version else layers
    for stale in list(view.columns)[:-_COLUMNS_KEPT] if not known else ():
        view.columns.pop(stale, None)
    return layers


def edited_since(connection: Connection, view: View, version: int) -> I64:
    def select() -> I64:
        rows = select_rows(connection, "SELECT row FROM images WHERE edited > ?", (version,))
        return view.table.positions_of(rows)

    return view.remember(("edited", version), select)


def _between(
    connection: Connection, view: View, source: tuple[str, str, str, Any], spans: Sequence[Span]
) -> Bool:
    """`source` is a table, its column of values, and a condition with its parameter."""
    table, column, condition, parameter = source

    def read(since: int) -> tuple[list[Field], I64, I64]:
        query = f"SELECT {column}, count(*), group_concat(row) FROM {_edited(table, since)}"
        found = connection.execute(f"{query} {condition} GROUP BY 1 ORDER BY 1", (parameter,))
        values, counts, rows = list(zip(*found, strict=True)) or ((), (), ())
        positions = view.table.positions_of(parse_rows(",".join(rows)))
        return list(values), starts_from(counts), positions

    if source not in view.columns and (rows := _few(connection, source, spans)) is not None:
        return view.table.mask_of(rows)
    mask = np.zeros(len(view.table), bool)
    for _, edited, (values, starts, positions) in layers_of(connection, view, source, read):
        mark(mask, edited, False)
        for low, high, with_low, with_high in spans:
            first = 0 if low is None else _place(values, low, after=not with_low)
            end = len(values) if high is None else _place(values, high, after=with_high)
            mark(mask, positions[starts[first] : starts[end]], True)
    return mask


def _few(connection: Connection, source: tuple[Any, ...], spans: Sequence[Span]) -> I64 | None:
    """Return the matching rows, unless there are many."""
    table, column, condition, parameter = source
    found = _ALL
    for low, high, with_low, with_high in spans[: _FEW + 1]:
        bounds = {">=" if with_low else ">": low, "<=" if with_high else "<": high}
        given = {sign: bound for sign, bound in bounds.items() if bound is not None}
        tests = "".join(f" AND {column} {sign} ?" for sign in given)
        query = f"SELECT row FROM {table} WHERE {condition}{tests} LIMIT {_FEW + 1}"
        found = np.append(found, select_rows(connection, query, (parameter, *given.values())))
        if max(len(found), len(spans)) > _FEW:
            return None
    return found


def _edited(table: str, since: int) -> str:
    """Start a query on the rows edited since a version. The join's order makes it start there."""
    if since < 0:
        return f"{table} WHERE"
    joined = "" if table == "images" else f"CROSS JOIN {table} USING (row)"
    return f"images {joined} WHERE edited > {since} AND +"


def _place(values: list[Field], value: Field, after: bool) -> int:
    search = bisect.bisect_right if after else bisect.bisect_left
    return search(values, (_KINDS[type(value)], value), key=lambda own: (_KINDS[type(own)], own))
