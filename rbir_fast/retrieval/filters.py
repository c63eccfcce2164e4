"""Filters on metadata, folder and ids, as masks over a view's positions."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection
from typing import Any

import numpy as np

from rbir_fast import arguments
from rbir_fast.errors import ArgumentError
from rbir_fast.kernels.arrays import Bool
from rbir_fast.store.records import rows_of
from rbir_fast.store.values import paths_under, select_rows, to_blob, to_field
from rbir_fast.store.view import View

_COMPARISONS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
_OPERATORS = ("eq", "ne", "in", "exists", *_COMPARISONS)
_FIELD = "SELECT row FROM fields WHERE name = ?"


def matching(connection: Connection, view: View, where: Mapping[str, Any]) -> Bool:
    """Return the images whose metadata meets every condition."""
    if not isinstance(where, Mapping):
        raise ArgumentError(f"where must map field names to conditions, not {where!r}")
    mask = view.alive
    for name, condition in where.items():
        if not isinstance(name, str):
            raise ArgumentError(f"a field name must be a string, not {name!r}")
        tests = condition if isinstance(condition, Mapping) else {"in": condition}
        if not tests:
            raise ArgumentError(f"the condition on {name!r} is empty")
        for operator, operand in tests.items():
            arguments.one_of(
                f"the operator for {name!r} (write nested fields as a.b)", operator, _OPERATORS
            )
            mask = mask & _test(connection, view, to_blob(name), operator, operand)
    return mask


def inside(connection: Connection, view: View, folder: Any) -> Bool:
    query = "SELECT row FROM images WHERE path >= ? AND path < ?"
    return _mask(connection, view, query, *paths_under(arguments.absolute(folder)))


def among(connection: Connection, view: View, ids: Iterable[str]) -> Bool:
    """Ids that do not exist match nothing."""
    rows = rows_of(connection, [arguments.image_id(id) for id in arguments.several(ids)])
    return view.table.mask_of(np.fromiter(rows.values(), np.int64))


def _test(connection: Connection, view: View, name: bytes, operator: str, operand: Any) -> Bool:
    if operator == "exists":
        if not isinstance(operand, bool):
            raise ArgumentError(f"'exists' takes true or false, not {operand!r}")
        present = _mask(connection, view, _FIELD, name)
        return present if operand else ~present
    if operator in _COMPARISONS:
        bound = to_field(operand)
        if isinstance(bound, bytes):
            raise ArgumentError(f"{operator!r} compares with a number or text, not {operand!r}")
        # SQLite orders numbers before text, so each is compared with its own kind only.
        kind = "value >= '' AND value < x''" if isinstance(bound, str) else "value < ''"
        query = f"{_FIELD} AND {kind} AND value {_COMPARISONS[operator]} ?"
        return _mask(connection, view, query, name, bound)
    values = [operand] if isinstance(operand, Mapping) else arguments.several(operand)
    fields = [to_field(value) for value in values]
    equal = np.zeros(len(view.table), bool)
    for start in range(0, len(fields), 500):
        some = fields[start : start + 500]
        query = f"{_FIELD} AND value IN ({','.join('?' * len(some))})"
        equal |= _mask(connection, view, query, name, *some)
    return ~equal if operator == "ne" else equal


def _mask(connection: Connection, view: View, query: str, *parameters: Any) -> Bool:
    return view.remember(
        (query, parameters), lambda: view.table.mask_of(select_rows(connection, query, parameters))
    )
