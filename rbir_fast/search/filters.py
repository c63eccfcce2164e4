"""Filters, as masks over a view's positions."""

import difflib
import functools
import operator
from collections.abc import Sequence
from sqlite3 import Connection

import numpy as np

from rbir_fast.kernels.arrays import F32, Bool
from rbir_fast.model.errors import NotFoundError
from rbir_fast.model.metadata import Field
from rbir_fast.model.request import Filters
from rbir_fast.model.where import Condition, Where
from rbir_fast.search import keywords
from rbir_fast.store import columns, records
from rbir_fast.store.columns import Span
from rbir_fast.store.view import View


def select(connection: Connection, view: View, filters: Filters) -> tuple[Bool, list[F32]]:
    """Return the images that pass the filters, and all images' scores for each keyword."""
    allowed, scores = view.alive, []
    if filters.where:
        allowed = allowed & _meeting(connection, view, filters.where, filters.lenient)
    if folder := filters.folder:
        inside = functools.partial(columns.in_folder, connection, view, folder)
        allowed = allowed & view.remember(("folder", folder), inside)
    if filters.ids is not None:
        allowed = allowed & _among(connection, view, filters.ids)
    if filters.exclude_ids:
        allowed = allowed & ~_among(connection, view, filters.exclude_ids)
    for term in filters.keywords:
        present, score = keywords.evaluate(connection, view, term, filters.source)
        if not (filters.lenient or present.any()):
            require_known("keyword", term[0], keywords.vocabulary(connection, view))
        allowed = allowed & present
        scores.append(score)
    for term in filters.exclude:
        allowed = allowed & ~keywords.evaluate(connection, view, term, filters.source)[0]
    return allowed, scores


def with_values(connection: Connection, view: View, name: str, values: Sequence[Field]) -> Bool:
    return columns.with_field(connection, view, name, [(v, v, True, True) for v in values])


def require_field(connection: Connection, view: View, name: str) -> None:
    """An empty index can say nothing of what is a typing error."""
    if not view.remember(("has", name), lambda: columns.has_field(connection, name)) and view.count:
        require_known("field", name, columns.field_names(connection))


def require_known(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name[:100], known[:10_000], n=3, cutoff=0)
        hint = f"the nearest are {', '.join(nearest)}" if nearest else "there are none yet"
        raise NotFoundError(f"unknown {kind} {name!r}; {hint}")


def _meeting(connection: Connection, view: View, where: Where, lenient: bool) -> Bool:
    def test(condition: Condition) -> Bool:
        def compute() -> Bool:
            found = columns.with_field(connection, view, condition.name, _spans(condition))
            return ~found if condition.negated else found

        return view.remember(condition, compute)

    def all_of(conditions: Sequence[Condition]) -> Bool:
        return functools.reduce(operator.and_, map(test, conditions)) if conditions else view.alive

    for name in () if lenient else sorted(where.fields):
        require_field(connection, view, name)
    clauses = (functools.reduce(operator.or_, map(all_of, clause)) for clause in where.clauses)
    met: Bool = functools.reduce(operator.and_, clauses)
    return met


def _spans(condition: Condition) -> list[Span]:
    if condition.operator == "exists":
        return [(None, None, True, True)]
    if condition.operator == "in":
        return [(value, value, True, True) for value in condition.operands]
    # Numbers sort before text, and text before the rest. Each compares with its own kind only.
    (bound,), included = condition.operands, condition.operator.endswith("e")
    first, beyond = ("", b"") if isinstance(bound, str) else (None, "")
    if condition.operator.startswith("lt"):
        return [(first, bound, True, included)]
    return [(bound, beyond, included, False)]


def _among(connection: Connection, view: View, ids: Sequence[str]) -> Bool:
    """Ids that do not exist match nothing."""
    return view.table.mask_of(np.fromiter(records.rows_of(connection, ids).values(), np.int64))
