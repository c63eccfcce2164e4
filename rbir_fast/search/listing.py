"""An index's images in bulk: their ids, their vectors and their records."""

from sqlite3 import Connection
from typing import Any

import numpy as np

from rbir_fast.kernels.arrays import F32
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.hit import tags_in
from rbir_fast.model.metadata import shown_metadata
from rbir_fast.model.request import Filters
from rbir_fast.model.signature import STEP
from rbir_fast.search import keywords
from rbir_fast.search.filters import require_known, select
from rbir_fast.search.frames import frame_of
from rbir_fast.store import records
from rbir_fast.store.collection import Collection
from rbir_fast.store.view import View


def rows_passing(connection: Connection, view: View, filters: Filters) -> list[int]:
    rows: list[int] = view.table.rows[select(connection, view, filters)[0]].tolist()
    return rows


def rows_to_remove(connection: Connection, view: View, filters: Filters) -> list[int]:
    """Refuse the slips that would let every image pass."""
    if filters.where and filters.where.passes_all and not filters.replace(where=None).narrows:
        raise ArgumentError("an empty condition would remove every image: pass their ids")
    if filters.exclude and not filters.lenient:
        known = keywords.vocabulary(connection, view)
        for word, _ in filters.exclude:
            require_known("keyword", word, known)
    return rows_passing(connection, view, filters)


def ids(collection: Collection, filters: Filters, after: str, limit: int) -> list[str]:
    """Return ids in sorted order."""
    if not filters.narrows:
        with collection.database.read() as connection:
            return list(records.ids_after(connection, after, limit))

    def read(connection: Connection, view: View) -> list[str]:
        allowed, found, last = select(connection, view, filters)[0], list[str](), after
        passing = int(np.count_nonzero(allowed))
        if passing * passing <= limit * view.count:  # Then sorting them all reads fewer rows.
            named = records.ids_of(connection, view.table.rows[allowed].tolist()).values()
            return sorted(id for id in named if id > after)[:limit]
        while len(found) < limit and (page := records.ids_after(connection, last, 4 * limit)):
            positions = view.table.positions_of(np.fromiter(page.values(), np.int64))
            found += [id for id, passes in zip(page, allowed[positions], strict=True) if passes]
            last = next(reversed(page))
        return found[:limit]

    return collection.read(read)


def vectors(collection: Collection, filters: Filters) -> tuple[list[str], F32]:
    """Return ids in sorted order, and each one's embedding, or else its key."""

    def read(connection: Connection, view: View) -> tuple[list[str], F32]:
        named = records.ids_of(connection, rows_passing(connection, view, filters))
        rows = sorted(named, key=named.__getitem__)
        if size := collection.spec.embedding_size:
            packed = records.embeddings_of(connection, rows)
            matrix = np.frombuffer(bytearray().join(map(packed.pop, rows)), np.float32).reshape(
                -1, size
            )
        else:
            matrix = view.table.keys[view.table.rows.searchsorted(rows)] * np.float32(STEP)
        return [named[row] for row in rows], matrix

    return collection.read(read)


def frame(collection: Collection, filters: Filters) -> Any:
    found = collection.read(lambda c, view: records.details(c, rows_passing(c, view, filters)))
    rows = (
        (
            one.id,
            one.path,
            (one.width, one.height),
            tags_in(one),
            shown_metadata(one.metadata, one.facts),
        )
        for one in sorted(found.values())
    )
    return frame_of(("id", "path", "size", "tags", "metadata"), rows)
