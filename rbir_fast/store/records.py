"""Reading the rows of single images, inside a transaction that the caller holds."""

import os
from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from rbir_fast.kernels.arrays import I64
from rbir_fast.model.errors import NotFoundError
from rbir_fast.model.hit import Details, predictions_in, tags_in
from rbir_fast.model.items import Entry, Record, Stamp
from rbir_fast.model.metadata import shown_metadata
from rbir_fast.model.signature import Signature, Size, Spec
from rbir_fast.store import signatures
from rbir_fast.store.database import Database
from rbir_fast.store.values import from_blob, select_in, select_rows, to_blob, unpack_stamp

_JOINED = "images JOIN signatures USING (row)"
_DETAILS = """
    SELECT row, id, path, width, height, metadata, facts,
        (SELECT group_concat(word, char(10)) FROM tags WHERE row = images.row),
        (SELECT group_concat(score || ' ' || word, char(10))
            FROM predictions WHERE row = images.row)
    FROM images WHERE row IN ({})
"""
IDS_PER_PAGE = 4096


class Stored(NamedTuple):
    """What shows whether an item would change anything."""

    row: int
    path: str | None
    stamp: Stamp | None
    digest: bytes | None
    metadata: str | None
    facts: str | None


def locate(connection: Connection, id: str) -> tuple[int, Size]:
    """Return an image's row and its full size."""
    query = "SELECT row, width, height FROM images WHERE id = ?"
    found = connection.execute(query, (to_blob(id),)).fetchone()
    if found is None:
        hint = ": a file's id is its absolute path" if os.path.isfile(id) and id[0] != "/" else ""  # noqa: PTH113
        raise NotFoundError(f"no image has the id {id!r}{hint}")
    return found[0], found[1:]


def row_of(connection: Connection, id: str) -> int:
    return locate(connection, id)[0]


def rows_of(connection: Connection, ids: Sequence[str]) -> dict[str, int]:
    """Return the rows of those ids that exist."""
    query = "SELECT id, row FROM images WHERE id IN ({})"
    found = select_in(connection, query, [to_blob(id) for id in ids])
    return {from_blob(id): row for id, row in found}


def ids_of(connection: Connection, rows: Sequence[int]) -> dict[int, str]:
    found = select_in(connection, "SELECT row, id FROM images WHERE row IN ({})", rows)
    return {row: from_blob(id) for row, id in found}


def ids_after(connection: Connection, after: str, limit: int) -> dict[str, int]:
    """Return the next ids in sorted order, with their rows."""
    query = "SELECT id, row FROM images WHERE id > ? ORDER BY id LIMIT ?"
    return {from_blob(id): row for id, row in connection.execute(query, (to_blob(after), limit))}


def id_pages(database: Database) -> Iterator[dict[str, int]]:
    """Yield all ids with their rows. No transaction is open while the caller works on a page."""
    after = ""
    while True:
        with database.read() as connection:
            page = ids_after(connection, after, IDS_PER_PAGE)
        if not page:
            return
        after = next(reversed(page))
        yield page


def paths_by_id(connection: Connection) -> Iterator[tuple[str, str | None]]:
    for id, path in connection.execute("SELECT id, path FROM images"):
        yield from_blob(id), path and from_blob(path)


def all_rows(connection: Connection) -> I64:
    return select_rows(connection, "SELECT row FROM images ORDER BY row")


def stored(connection: Connection, names: Sequence[str], by: str = "id") -> dict[str, Stored]:
    """Look images up by their "id" or their "path"."""
    query = (
        f"SELECT {by}, row, path, stamp, digest, metadata, facts FROM images WHERE {by} IN ({{}})"
    )
    return {
        from_blob(name): Stored(row, path and from_blob(path), unpack_stamp(stamp), *rest)
        for name, row, path, stamp, *rest in select_in(connection, query, [*map(to_blob, names)])
    }


def details(connection: Connection, rows: Sequence[int]) -> dict[int, Details]:
    found, new = {}, tuple.__new__  # Searches spend a tenth of their time here.
    for row, id, path, *rest in select_in(connection, _DETAILS, rows):
        name = id.decode("utf-8", "surrogatepass")
        found[row] = new(Details, (name, name if path == id else path and from_blob(path), *rest))
    return found


def signature_of(connection: Connection, spec: Spec, id: str) -> Signature:
    query = f"SELECT {signatures.COLUMNS} FROM {_JOINED} WHERE row = ?"
    return signatures.unpack(
        spec, id, *connection.execute(query, (row_of(connection, id),)).fetchone()
    )


def get(connection: Connection, spec: Spec, id: str) -> Record:
    (found,) = details(connection, [row_of(connection, id)]).values()
    metadata, signature = (
        shown_metadata(found.metadata, found.facts),
        signature_of(connection, spec, id),
    )
    return Record(id, found.path, metadata, tags_in(found), signature, predictions_in(found))


def picture_of(connection: Connection, id: str) -> bytes | str | None:
    """Return an image's thumbnail, or else its path."""
    query = "SELECT jpeg, path FROM images LEFT JOIN thumbnails USING (row) WHERE row = ?"
    jpeg, path = connection.execute(query, (row_of(connection, id),)).fetchone()
    return bytes(jpeg) if jpeg else path and from_blob(path)


def entries_of(connection: Connection, spec: Spec, rows: Sequence[int]) -> dict[int, Entry]:
    """Return stored images in the form in which they can be written elsewhere."""
    query = f"""
        SELECT row, id, path, stamp, digest, metadata, facts, jpeg, {signatures.COLUMNS}
        FROM {_JOINED} LEFT JOIN thumbnails USING (row) WHERE row IN ({{}})
    """
    entries = {}
    for row, id, path, stamp, *rest in select_in(connection, query, rows):
        signature = signatures.unpack(spec, name := from_blob(id), *rest[4:])
        place = path and from_blob(path), unpack_stamp(stamp)
        entries[row] = Entry(name, signature, *place, *rest[:4])
    return entries


def signatures_by_digest(
    connection: Connection, spec: Spec, digests: Sequence[bytes]
) -> dict[bytes, Signature]:
    query = f"""
        SELECT digest, {signatures.COLUMNS} FROM {_JOINED} WHERE row IN (
            SELECT (SELECT row FROM images WHERE digest = wanted.value)
            FROM (SELECT column1 AS value FROM (VALUES {",".join(["(?)"] * len(digests))})) wanted
        )
    """
    return {
        digest: signatures.unpack(spec, "", *values)
        for digest, *values in (connection.execute(query, digests) if digests else ())
        if signatures.is_sound(values[2:])
    }


def embeddings_of(connection: Connection, rows: Sequence[int]) -> dict[int, bytes]:
    query = "SELECT row, embedding FROM signatures WHERE row IN ({})"
    return dict(select_in(connection, query, rows))
