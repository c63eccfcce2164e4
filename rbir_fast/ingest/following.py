"""Following files that are gone or have moved, and the words that wait for them."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

from rbir_fast.ingest.identity import File, is_same_picture
from rbir_fast.ingest.jobs import stamp_of
from rbir_fast.ingest.settling import Examine
from rbir_fast.model.errors import ArgumentError, NotFoundError
from rbir_fast.model.metadata import merge_metadata
from rbir_fast.model.reports import Pruned
from rbir_fast.store import pictures, records, tags, writing
from rbir_fast.store.collection import Collection
from rbir_fast.store.database import Database

_NEVER_SEEN = -1  # The change time of a file that `relocate` did not find in its new place.


def prune(collection: Collection, root: str, force: bool) -> Pruned:
    """Set aside the images whose files are gone, unless they may only be out of reach."""
    if not (force or _holds_a_file(root)):
        raise NotFoundError(f"{root} is missing or empty, so nothing was pruned: is it mounted?")
    with collection.database.read() as connection:
        stored = pictures.present_under(connection, root)
    doubt_about, gone, left = functools.cache(_doubt_about), {}, {}
    for one in (one for one in stored if _is_gone(one.path)):
        if one.stamp and one.stamp.changed == _NEVER_SEEN:
            doubt = "it was relocated to a place where its file has not been seen"
        else:
            doubt = doubt_about(
                one.path if os.path.lexists(one.path) else os.path.dirname(one.path)
            )
        if doubt and not force:
            left[one.id] = doubt
        else:
            gone[one.row] = one
    if gone:
        with collection.database.write() as connection:
            # Another process may have followed some of them meanwhile.
            now = pictures.known_by(connection, "row", list(gone))
            rows = {one.row for one in now if one.path == gone[one.row].path and not one.waits}
            pictures.set_aside(connection, list(rows))
        gone = {row: one for row, one in gone.items() if row in rows}
        collection.after_removing(len(gone))
    return Pruned((one.id for one in gone.values()), left)


def relocate(database: Database, examine: Examine, old: str, new: str) -> int:
    """Point images at another folder, except where another picture has their name in it."""
    before, after = old.rstrip(os.sep) + os.sep, new.rstrip(os.sep) + os.sep
    if not os.path.isdir(after):
        raise NotFoundError(f"the folder {after} does not exist")
    with database.read() as connection:
        targets = {
            one: after + one.path.removeprefix(before)
            for one in pictures.present_under(connection, before)
        }
    stamps = {path: stamp_of(path) for path in targets.values()}
    sizes = {path: stamp.size for path, stamp in stamps.items() if stamp}
    others = examine(
        [
            p
            for one, p in targets.items()
            if one.stamp and sizes.get(p, one.stamp.size) != one.stamp.size
        ]
    )
    with database.write() as connection:
        moves, sketch_of = {}, functools.partial(pictures.sketch_of, connection)
        for one in targets.keys() & pictures.present_under(connection, before):
            path, stamp = targets[one], one.stamp
            if path not in others or is_same_picture(one, File.of(others[path]), sketch_of):
                stamp = stamp and stamp._replace(
                    changed=max(stamp.changed, 0) if stamps[path] else _NEVER_SEEN
                )
                moves[one.row] = one.id if one.has_own_id else path, path, stamp
        taken = records.rows_of(connection, [id for id, _, _ in moves.values()])
        if clashes := sorted(id for id, row in taken.items() if row not in moves):
            raise ArgumentError(f"{clashes[0]} is already in the index, so nothing was moved")
        pictures.remember_files(
            connection, [one for one in targets if one.row in moves and one.worded]
        )
        writing.move(connection, moves)
    return len(moves)


def remove(collection: Collection, ids: Sequence[str], rows: Sequence[int] = ()) -> int:
    """Destroy images with all their words, and any that wait under an id which no image has."""
    with collection.database.write() as connection:
        present = records.rows_of(connection, ids)
        waiting = pictures.waiting_under(
            connection, [id for id in ids if id not in present], own=False
        )
        removed = writing.remove(connection, doomed := [*present.values(), *rows])
        pictures.forget(connection, [*doomed, *(row for _, row in waiting)])
    collection.after_removing(removed)
    return removed


def restore(connection: Connection, number: int, id: str) -> None:
    """Give the words that wait under a number to an image. Its own metadata wins."""
    row = records.row_of(connection, id)
    if not pictures.list_waiting(connection, [number]):
        raise NotFoundError(f"nothing waits under the number {number}")
    words = pictures.words_of(connection, [number, row])
    given = [(word, "" if by == tags.THE_FILE else by) for word, by in words[number].tags]
    tags.give(connection, {row: words[number]._replace(tags=given, predictions=[])})
    metadata = merge_metadata(words[number].metadata, words[row].metadata)
    writing.set_metadata(connection, id, metadata or "{}")
    pictures.forget(connection, [number])


def _doubt_about(path: str) -> str:
    """Say why what was under a path may only be unmounted. The nearest thing that exists tells."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    if not os.path.exists(path):
        return f"{path} is a link to something that is not there"
    is_empty = os.path.isdir(path) and not _holds_a_file(path)
    return f"{path} is empty, so it may be a mount point" if is_empty else ""


def _holds_a_file(folder: str) -> bool:
    return any(not name.startswith(".") for _, _, names in os.walk(folder) for name in names)


def _is_gone(path: str) -> bool:
    """A file that merely cannot be read, as on a failing disk, is not gone."""
    try:
        Path(path).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
