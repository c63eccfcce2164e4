"""Every picture that an index remembers: those present, those that wait, and their former files."""

import collections
import json
from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.layout import SKETCH_SIDE
from rbir_fast.model.errors import NotFoundError
from rbir_fast.model.items import Stamp, Waiting
from rbir_fast.model.signature import sketch_in
from rbir_fast.store import tags, writing
from rbir_fast.store.tags import THE_FILE, Words
from rbir_fast.store.values import (
    from_blob,
    insert,
    pack_stamp,
    paths_under,
    select_in,
    to_blob,
    unpack_stamp,
)

# Whether people have written anything about an image. An id of their own counts, as does a sidecar.
_WORDED = f"""(
    id IS NOT path OR coalesce(length(metadata), 0) > 2
    OR EXISTS (SELECT 1 FROM tags WHERE row = images.row AND person != '{THE_FILE}')
    OR EXISTS (SELECT 1 FROM rejections WHERE row = images.row)
    OR coalesce(json_type(facts, '$.layers[1]'), 'null') != 'null'
)"""
_KNOWN = "row, id, path, stamp, digest, look"
_OF_TABLE = {"images": f"{_KNOWN}, {_WORDED}, 0", "waiting": f"{_KNOWN}, worded, 1"}
_WAITING = "id, path, stamp, digest, inode, look, worded, sketch, palette, words"


class Known(NamedTuple):
    """A picture, and its file as it was last seen."""

    row: int
    id: str
    path: str
    stamp: Stamp | None
    digest: bytes | None
    look: int | None
    worded: bool
    waits: bool

    @property
    def has_own_id(self) -> bool:
        return self.id != self.path


_Leaving = collections.namedtuple(
    "_Leaving", "row id path stamp digest inode look worded sketch palette"
)


class Remains(NamedTuple):
    """What is kept of a picture's look, even while it waits."""

    sketch: U8
    palette: U8


def known_by(connection: Connection, column: str, values: Sequence[Any]) -> list[Known]:
    """Return the pictures of files with these rows, paths, digests, inodes or looks."""
    found = []
    for table, columns in _OF_TABLE.items():
        query = f"SELECT {columns} FROM {table} WHERE {column} IN ({{}}) AND +path NOT NULL"
        found += [_known(*row) for row in select_in(connection, query, _stored(values))]
    return found


def present_under(connection: Connection, folder: str) -> list[Known]:
    query = f"SELECT {_OF_TABLE['images']} FROM images WHERE path >= ? AND path < ?"
    return [_known(*row) for row in connection.execute(query, paths_under(folder))]


def any_known_by(connection: Connection, column: str, values: Sequence[Any]) -> set[Any]:
    """Return the values that some picture has, in a time that does not grow with their copies."""
    tables = [*_OF_TABLE, "former_files"] if column == "digest" else _OF_TABLE
    tests = " OR ".join(f"EXISTS (SELECT 1 FROM {t} WHERE {column} = column1)" for t in tables)
    found, stored = set(), _stored(values)
    for start in range(0, len(stored), 256):
        some = stored[start : start + 256]
        query = f"SELECT column1 FROM (VALUES {','.join(['(?)'] * len(some))}) WHERE {tests}"
        found |= {value for (value,) in connection.execute(query, some)}
    return set(map(from_blob, found)) if column == "path" else found


def former_files(connection: Connection, digests: Sequence[bytes]) -> list[Known]:
    """Return pictures as they were in the files that they were taken to have left."""
    query = "SELECT row, path, stamp, digest FROM former_files WHERE digest IN ({})"
    return [
        Known(row, "", from_blob(path), unpack_stamp(stamp), digest, None, True, False)
        for row, path, stamp, digest in select_in(connection, query, digests)
    ]


def remember_files(connection: Connection, left: Sequence[Known]) -> None:
    words = words_of(connection, [one.row for one in left])
    files = [
        (one.row, to_blob(one.path), pack_stamp(one.stamp), one.digest, json.dumps(words[one.row]))
        for one in left
        if one.stamp
    ]
    connection.executemany("REPLACE INTO former_files VALUES (?, ?, ?, ?, ?)", files)


def take_former_file(connection: Connection, file: Known) -> Words | None:
    """Forget a file that has come back, and return the words that it had."""
    query = "DELETE FROM former_files WHERE row = ? AND path = ? RETURNING words"
    found = connection.execute(query, (file.row, to_blob(file.path))).fetchall()
    return Words(*json.loads(found[0][0])) if found else None


def sketch_of(connection: Connection, known: Known) -> Remains:
    table, column = ("waiting", "sketch") if known.waits else ("signatures", "outline")
    query = f"SELECT {column}, palette FROM {table} WHERE row = ?"
    outline, palette = connection.execute(query, (known.row,)).fetchone()
    return Remains(sketch_in(outline), np.frombuffer(palette, np.uint8))


def set_aside(connection: Connection, rows: Sequence[int]) -> None:
    """Take images out, and keep their words until the pictures come back."""
    insert(connection, f"waiting (row, {_WAITING})", as_waiting(connection, rows))
    writing.remove(connection, rows)


def as_waiting(connection: Connection, rows: Sequence[int]) -> list[tuple[Any, ...]]:
    """Return what has to be kept of those images that have words.

    One without words is kept too if a copy of it has some, so that it cannot return as that copy.
    """
    query = f"""
        SELECT row, id, path, stamp, digest, inode, look, {_WORDED},
            substr(outline, -{SKETCH_SIDE**2}), palette
        FROM images JOIN signatures USING (row) WHERE row IN ({{}})
    """
    leaving = list(map(_Leaving._make, select_in(connection, query, rows)))
    digests = list({one.digest for one in leaving if not one.worded})
    telling = {known.digest for known in known_by(connection, "digest", digests) if known.worded}
    kept = [one for one in leaving if one.worded or one.digest in telling]
    words = tags.words_of(connection, [one.row for one in kept])
    return [(*one, json.dumps(words[one.row])) for one in kept]


def words_of(connection: Connection, rows: Sequence[int]) -> dict[int, Words]:
    """Return the words of pictures, whether they are present or wait."""
    found = select_in(connection, "SELECT row, words FROM waiting WHERE row IN ({})", rows)
    return tags.words_of(connection, rows) | {row: Words(*json.loads(w)) for row, w in found}


def waiting_under(connection: Connection, ids: Sequence[str], own: bool) -> list[tuple[str, int]]:
    """Return the ids and rows of what waits under these ids, oldest first."""
    query = f"SELECT id, row FROM waiting WHERE id IN ({{}}) {'AND id IS NOT path' if own else ''}"
    found = select_in(connection, query, _stored(ids))
    return sorted(((from_blob(id), row) for id, row in found), key=lambda pair: pair[1])


def list_waiting(connection: Connection, rows: Sequence[int] | None = None) -> list[Waiting]:
    listed, query = [], "SELECT row, id, path, words FROM waiting WHERE worded"
    some = None if rows is None else select_in(connection, query + " AND row IN ({})", rows)
    for row, id, path, text in connection.execute(query) if some is None else some:
        words = Words(*json.loads(text))
        said = json.loads(words.metadata or "{}"), sorted({word for word, _ in words.tags})
        listed.append(Waiting(row, from_blob(id), path and from_blob(path), *said))
    return listed


def back_already(connection: Connection) -> list[tuple[int, str]]:
    """Return the numbers and ids of the pictures that wait although their very image is here."""
    query = "SELECT waiting.row, id FROM waiting JOIN images USING (id, digest) WHERE worded"
    return [(row, from_blob(id)) for row, id in connection.execute(query)]


def count_waiting(connection: Connection) -> int:
    count: int = connection.execute("SELECT count(*) FROM waiting WHERE worded").fetchone()[0]
    return count


def end_waiting(connection: Connection, successors: Mapping[int, int]) -> None:
    """Let the rows of pictures that have come back take over from those under which they waited."""
    query = "UPDATE OR REPLACE former_files SET row = ? WHERE row = ?"
    connection.executemany(query, [(new, old) for old, new in successors.items()])
    forget(connection, list(successors))


def purge(connection: Connection, rows: Sequence[int] | None) -> int:
    """Forget some or all of the pictures that wait, and count those with words."""
    waiting = dict(connection.execute("SELECT row, worded FROM waiting"))
    if unknown := set(rows or ()) - waiting.keys():
        raise NotFoundError(f"nothing waits under the number {min(unknown)}")
    forget(connection, chosen := list(waiting if rows is None else set(rows)))
    return sum(waiting[row] for row in chosen)


def forget(connection: Connection, rows: Sequence[int]) -> None:
    """Destroy what is remembered of rows that are not in the index."""
    for table in ("former_files", "waiting"):
        select_in(connection, f"DELETE FROM {table} WHERE row IN ({{}})", rows)


def read_waiting(connection: Connection) -> list[tuple[Any, ...]]:
    """Return all that waits, for `add_waiting` on another index."""
    return connection.execute(f"SELECT {_WAITING} FROM waiting ORDER BY row").fetchall()


def add_waiting(connection: Connection, pictures: Sequence[tuple[Any, ...]]) -> None:
    own = set(read_waiting(connection))
    new = [picture for picture in pictures if picture not in own]
    query = "UPDATE state SET last_row = last_row + ? RETURNING last_row"
    ((last,),) = connection.execute(query, (len(new),)).fetchall()
    rows = [(row, *picture) for row, picture in enumerate(new, last - len(new) + 1)]
    insert(connection, f"waiting (row, {_WAITING})", rows)


def _known(row: int, id: bytes, path: bytes, stamp: bytes | None, *rest: Any) -> Known:
    return Known(row, from_blob(id), from_blob(path), unpack_stamp(stamp), *rest)


def _stored(values: Sequence[Any]) -> list[Any]:
    return [to_blob(value) if isinstance(value, str) else value for value in values]
