"""Reading and writing the rows of single images, inside a transaction that the caller holds."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection, DatabaseError
from typing import Any, NamedTuple

import numpy as np
import xxhash

from rbir_fast.descriptors.signature import Signature, Spec
from rbir_fast.errors import NotFoundError, StoreError
from rbir_fast.kernels.regions import GEOMETRY_SIZE
from rbir_fast.store.database import read_state
from rbir_fast.store.values import from_blob, leaves, select_in, to_blob

REMOVALS_KEPT = 10_000
_SIGNATURE = "width, height, key, vectors, geometry, palette, outline, checksum"
_JOINED = "images JOIN signatures USING (row)"


@dataclass(frozen=True)
class Record:
    """A stored image. `tags` are the words that people gave it."""

    id: str
    path: str | None
    metadata: dict[str, Any]
    tags: list[str]
    signature: Signature = field(repr=False)

    @property
    def size(self) -> tuple[int, int]:
        return self.signature.size


class Entry(NamedTuple):
    """An image that is ready to be written.

    Attributes:
        stamp: The file's size and times, which show cheaply that it has not changed.
        digest: A hash of the content, which shows it for certain.
        metadata: JSON, or None to keep what is stored.
    """

    id: str
    signature: Signature
    path: str | None = None
    stamp: bytes | None = None
    digest: bytes | None = None
    metadata: str | None = None
    thumbnail: bytes | None = None


def put(connection: Connection, entries: Sequence[Entry]) -> int:
    """Write entries with distinct ids, and return how many were new or had new content."""
    ids = [to_blob(entry.id) for entry in entries]
    query = "SELECT id, row, digest FROM images WHERE id IN ({})"
    stored = {id: (row, digest) for id, row, digest in select_in(connection, query, ids)}
    last_row = first_row = read_state(connection).last_row
    rows, images, signatures, replaced = [], [], [], []
    for id, entry in zip(ids, entries, strict=True):
        row, digest = stored.get(id, (None, None))
        place = entry.path and to_blob(entry.path), entry.stamp
        if row is None or digest is None or digest != entry.digest:
            old, row, last_row = row, last_row + 1, last_row + 1
            content = entry.digest, *entry.signature.size
            signatures.append((row, *_pack(entry.signature)))
            if old is None:
                images.append((row, id, *place, *content, None))
            else:
                _renumber(connection, old, row, content)
                replaced.append(old)
        if id in stored:
            connection.execute("UPDATE images SET path = ?, stamp = ? WHERE row = ?", (*place, row))
        rows.append(row)
    _insert(connection, "images", images)
    _insert(connection, "signatures", signatures)
    for row, entry in zip(rows, entries, strict=True):
        if entry.metadata is not None:
            set_metadata(connection, row, entry.metadata)
        if entry.thumbnail is not None:
            connection.execute("REPLACE INTO thumbnails VALUES (?, ?)", (row, entry.thumbnail))
    connection.execute(
        "UPDATE state SET images = images + ?, last_row = ?", (len(images), last_row)
    )
    _log_removals(connection, replaced)
    return last_row - first_row


def remove(connection: Connection, ids: Sequence[str]) -> int:
    query = "DELETE FROM images WHERE id IN ({}) RETURNING row"
    rows = [row for (row,) in select_in(connection, query, [to_blob(id) for id in ids])]
    connection.execute("UPDATE state SET images = images - ?", (len(rows),))
    _log_removals(connection, rows)
    return len(rows)


def hand_on(connection: Connection, ids: Sequence[str]) -> None:
    """Copy these images' tags, and missing metadata, to the others that have the same content."""
    query = """
        SELECT old.row, old.metadata, new.row, new.id, new.metadata
        FROM images old JOIN images new USING (digest) WHERE old.id IN ({})
        AND (old.metadata NOT NULL OR EXISTS (SELECT 1 FROM tags WHERE row = old.row))
    """
    leaving = {to_blob(id) for id in ids}
    for old, metadata, new, id, own_metadata in select_in(connection, query, list(leaving)):
        if id not in leaving:
            copy = "INSERT OR IGNORE INTO tags SELECT ?, word, person FROM tags WHERE row = ?"
            connection.execute(copy, (new, old))
            if metadata and not own_metadata:
                set_metadata(connection, new, metadata)


def set_metadata(connection: Connection, row: int, metadata: str) -> None:
    connection.execute("UPDATE images SET metadata = ? WHERE row = ?", (metadata, row))
    connection.execute("DELETE FROM fields WHERE row = ?", (row,))
    fields = [(name, value, row) for name, value in leaves(json.loads(metadata))]
    connection.executemany("INSERT OR IGNORE INTO fields VALUES (?, ?, ?)", fields)


def locate(connection: Connection, id: str) -> tuple[int, tuple[int, int]]:
    """Return an image's row and its full size."""
    query = "SELECT row, width, height FROM images WHERE id = ?"
    found = connection.execute(query, (to_blob(id),)).fetchone()
    if found is None:
        raise NotFoundError(f"no image has the id {id!r}")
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


def get(connection: Connection, spec: Spec, id: str) -> Record:
    row = row_of(connection, id)
    path, metadata, *packed = connection.execute(
        f"SELECT path, metadata, {_SIGNATURE} FROM {_JOINED} WHERE row = ?", (row,)
    ).fetchone()
    tags = connection.execute("SELECT DISTINCT word FROM tags WHERE row = ? ORDER BY word", (row,))
    words = [word for (word,) in tags]
    signature = _unpack(spec, id, *packed)
    return Record(id, path and from_blob(path), json.loads(metadata or "{}"), words, signature)


def picture_of(connection: Connection, id: str) -> bytes | str | None:
    """Return an image's thumbnail, or else its path."""
    query = "SELECT jpeg, path FROM images LEFT JOIN thumbnails USING (row) WHERE row = ?"
    jpeg, path = connection.execute(query, (row_of(connection, id),)).fetchone()
    return bytes(jpeg) if jpeg else path and from_blob(path)


def tags_of(connection: Connection, ids: Sequence[str]) -> list[tuple[str, str, str]]:
    """Return the given tags of some images, each as (id, word, person)."""
    query = "SELECT id, word, person FROM images JOIN tags USING (row) WHERE id IN ({})"
    found = select_in(connection, query, [to_blob(id) for id in ids])
    return [(from_blob(id), word, person) for id, word, person in found]


def put_tags(connection: Connection, tags: Iterable[tuple[str, str, str]]) -> None:
    """Add tags in the form of `tags_of`. Those of ids that do not exist are passed over."""
    query = "INSERT OR IGNORE INTO tags SELECT row, ?, ? FROM images WHERE id = ?"
    connection.executemany(query, ((word, person, to_blob(id)) for id, word, person in tags))


def entries_of(connection: Connection, spec: Spec, ids: Sequence[str]) -> list[Entry]:
    """Return stored images in the form in which they can be written elsewhere."""
    query = f"""
        SELECT id, path, stamp, digest, metadata, jpeg, {_SIGNATURE}
        FROM {_JOINED} LEFT JOIN thumbnails USING (row) WHERE id IN ({{}})
    """
    entries = []
    for id, path, *rest in select_in(connection, query, [to_blob(id) for id in ids]):
        signature = _unpack(spec, from_blob(id), *rest[4:])
        entries.append(Entry(from_blob(id), signature, path and from_blob(path), *rest[:4]))
    return entries


def signatures_by_digest(
    connection: Connection, spec: Spec, digests: Sequence[bytes]
) -> dict[bytes, Signature]:
    query = f"""
        SELECT digest, id, {_SIGNATURE} FROM {_JOINED} WHERE row IN (
            SELECT (SELECT row FROM images WHERE digest = wanted.value)
            FROM (SELECT column1 AS value FROM (VALUES {",".join(["(?)"] * len(digests))})) wanted
        )
    """
    found = connection.execute(query, digests) if digests else ()
    return {
        digest: _unpack(spec, from_blob(id), *packed)
        for digest, id, *packed in found
        if _checksum(packed[2:-1]) == packed[-1]
    }


def problems(connection: Connection) -> list[str]:
    """Verify every page and every signature."""
    try:
        found = [line for (line,) in connection.execute("PRAGMA integrity_check")]
    except DatabaseError as error:
        found = [str(error)]
    if found != ["ok"]:
        return [f"damaged database: {line}" for line in found]
    found = [f"damaged signature: {id}" for id in _damaged_ids(connection)]
    (count,) = connection.execute("SELECT count(*) FROM images").fetchone()
    if count != read_state(connection).images:
        found.append("the stored count of images is wrong")
    if connection.execute("PRAGMA foreign_key_check").fetchall():
        found.append("some rows belong to no image")
    return found


def _damaged_ids(connection: Connection) -> list[str]:
    """Return the images whose signature is missing or does not match its checksum."""
    found = connection.execute(
        f"SELECT id, {_SIGNATURE} FROM images LEFT JOIN signatures USING (row)"
    )
    return [
        from_blob(id)
        for id, _, _, *parts, checksum in found
        if checksum is None or _checksum(parts) != checksum
    ]


def _renumber(connection: Connection, old: int, new: int, content: tuple[Any, ...]) -> None:
    """Drop what came from the old pixels. Metadata and given tags follow the image."""
    for table in ("signatures", "thumbnails", "predictions"):
        connection.execute(f"DELETE FROM {table} WHERE row = ?", (old,))
    query = "UPDATE images SET row = ?, digest = ?, width = ?, height = ? WHERE row = ?"
    connection.execute(query, (new, *content, old))


def _insert(connection: Connection, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert many rows per statement, since each statement has to win the GIL back."""
    for start in range(0, len(rows), 64):
        some = rows[start : start + 64]
        marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        connection.execute(f"INSERT INTO {table} VALUES {marks}", [v for row in some for v in row])


def _log_removals(connection: Connection, rows: Sequence[int]) -> None:
    if rows:
        last = read_state(connection).last_removal + len(rows)
        _insert(
            connection, "removals", list(enumerate(rows, last - len(rows) + 1))[-REMOVALS_KEPT:]
        )
        connection.execute("DELETE FROM removals WHERE number <= ?", (last - REMOVALS_KEPT,))
        connection.execute("UPDATE state SET last_removal = ?", (last,))


def _pack(signature: Signature) -> tuple[bytes, ...]:
    arrays = signature.key, signature.vectors, signature.geometry, signature.palette
    parts = [*(array.tobytes() for array in arrays), signature.outline]
    return *parts, _checksum(parts)


def _unpack(spec: Spec, id: str, width: int, height: int, *packed: bytes) -> Signature:
    key, vectors, geometry, palette, outline, checksum = packed
    if _checksum(packed[:-1]) != checksum:
        raise StoreError(f"the stored signature of {id!r} is damaged: remove it and add it again")
    return Signature(
        spec.name,
        spec.version,
        (width, height),
        np.frombuffer(key, np.int8).copy(),
        np.frombuffer(vectors, np.int8).reshape(-1, spec.region_size).copy(),
        np.frombuffer(geometry, np.uint16).reshape(-1, GEOMETRY_SIZE).copy(),
        np.frombuffer(palette, np.uint8).copy(),
        outline,
    )


def _checksum(parts: Sequence[bytes]) -> bytes:
    return xxhash.xxh32_digest(b"".join(parts))
