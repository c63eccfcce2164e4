"""Putting images in, renaming them and taking them out, inside the caller's transaction."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import Any

from rbir_fast.model import facts
from rbir_fast.model.items import Entry, Stamp
from rbir_fast.model.metadata import leaves, merge_metadata, shown_metadata, without_facts
from rbir_fast.model.signature import Signature
from rbir_fast.store import records, signatures, tags
from rbir_fast.store.database import read_state
from rbir_fast.store.records import Stored
from rbir_fast.store.tags import Words
from rbir_fast.store.values import insert, look_of, pack_stamp, select_in, to_blob

REMOVALS_KEPT = 10_000
_COLUMNS = "row, id, path, stamp, inode, digest, look, width, height, metadata, facts, edited"
_NOTHING = Stored(0, None, None, None, None, None)


def look(signature: Signature) -> int:
    return look_of(*signature.size, signature.palette.tobytes(), signature.outline)


def metadata_after(given: str | None, before: str | None, merging: bool) -> str | None:
    """Return the JSON that an image has once it has been given some, or None."""
    after = merge_metadata(before, given) if merging else before if given is None else given
    return before if (after or "{}") == (before or "{}") else after


def outcome_of(entry: Entry, old: Stored | None, merging: bool = False) -> str:
    """Say whether an entry would count as "added", "replaced", "updated" or "unchanged"."""
    if old is None or old.digest is None or old.digest != entry.digest:
        return "added" if old is None else "replaced"
    told = facts.after(entry.facts, old.facts)
    after = entry.path, metadata_after(entry.metadata, old.metadata, merging), told
    return "unchanged" if after == (old.path, old.metadata, old.facts) else "updated"


def put(
    connection: Connection,
    entries: Sequence[Entry],
    inherited: Sequence[Mapping[str, Words]],
    merging: bool = False,
) -> dict[str, tuple[int, str]]:
    """Write entries with distinct ids, and return the row and the outcome of each.

    An id that exists keeps its words. It also gets those that it has in any of `inherited`.
    """
    found, state = records.stored(connection, [e.id for e in entries]), read_state(connection)
    last_row, results, replaced = state.last_row, {}, []
    rows: dict[str, list[Any]] = {"images": [], "signatures": [], "fields": [], "thumbnails": []}
    keywords = []
    for entry in entries:
        old = found.get(entry.id, _NOTHING)
        if entry.unread_sidecar and old.digest == entry.digest:
            entry = entry._replace(facts=old.facts)
        words = next((some[entry.id] for some in inherited if entry.id in some), None)
        known_facts = old.facts if old.row or not words else words.facts
        entry = entry._replace(facts=facts.after(entry.facts, known_facts))
        outcome, row = outcome_of(entry, found.get(entry.id), merging), old.row
        if outcome in {"added", "replaced"}:
            row = last_row = last_row + 1
            rows["signatures"].append((row, *signatures.pack(entry.signature)))
        before = merge_metadata(words and words.metadata, old.metadata)
        given = entry.metadata and without_facts(entry.metadata, entry.facts)
        metadata = metadata_after(given, before, merging)
        seen = look(entry.signature) if entry.path else None
        content = entry.digest, seen, *entry.signature.size, metadata, entry.facts, state.version
        values = row, to_blob(entry.id), *_place(entry.path, entry.stamp), *content
        if old.row:
            _rewrite(connection, old.row, values)
            replaced += [old.row] if row != old.row else []
        else:
            rows["images"].append(values)
        rows["fields"] += _fields(row, metadata, entry.facts)
        rows["thumbnails"] += [(row, entry.thumbnail)] if entry.thumbnail else []
        keywords += [(row, known_facts, entry.facts)] if known_facts != entry.facts else []
        results[entry.id] = row, outcome
    columns = {"images": f"({_COLUMNS})", "signatures": f"(row, {signatures.PARTS})"}
    for table, some in rows.items():
        insert(connection, f"{table} {columns.get(table, '')}", some)
    for bequests in inherited:
        tags.give(connection, {results[id][0]: words for id, words in bequests.items()})
    for row, earlier, later in keywords:
        tags.follow_keywords(connection, row, earlier, later)
    counts = Counter(outcome for _, outcome in results.values())["added"], last_row
    connection.execute("UPDATE state SET images = images + ?, last_row = ?", counts)
    _log_removals(connection, replaced)
    return results


def move(connection: Connection, moves: Mapping[int, tuple[str, str, Stamp | None]]) -> None:
    """Give rows a new id, path and stamp. They may swap ids."""
    aside = [(b"\xff%d" % row, row) for row in moves]  # No id starts with this byte.
    connection.executemany("UPDATE images SET id = ? WHERE row = ?", aside)
    query = "UPDATE images SET id = ?, path = ?, stamp = ?, inode = ? WHERE row = ?"
    values = [(to_blob(id), *_place(path, stamp), row) for row, (id, path, stamp) in moves.items()]
    connection.executemany(query, values)
    tags.touch(connection, list(moves))


def remove(connection: Connection, rows: Sequence[int]) -> int:
    query = "DELETE FROM images WHERE row IN ({}) RETURNING row"
    removed = [row for (row,) in select_in(connection, query, rows)]
    connection.execute("UPDATE state SET images = images - ?", (len(removed),))
    _log_removals(connection, removed)
    return len(removed)


def set_metadata(connection: Connection, id: str, metadata: str) -> None:
    row = records.row_of(connection, id)
    (told,) = connection.execute("SELECT facts FROM images WHERE row = ?", (row,)).fetchone()
    metadata = without_facts(metadata, told)
    connection.execute("UPDATE images SET metadata = ? WHERE row = ?", (metadata, row))
    connection.execute("DELETE FROM fields WHERE row = ?", (row,))
    insert(connection, "fields", _fields(row, metadata, told))
    tags.touch(connection, [row])


def _rewrite(connection: Connection, old: int, values: tuple[Any, ...]) -> None:
    """Under a new row, drop what came from the old pixels. What people wrote follows the image."""
    stale = ["signatures", "thumbnails", "predictions"] if values[0] != old else []
    for table in ["fields", *stale]:
        connection.execute(f"DELETE FROM {table} WHERE row = ?", (old,))
    marks = ",".join("?" * len(values))
    connection.execute(f"UPDATE images SET ({_COLUMNS}) = ({marks}) WHERE row = ?", (*values, old))
    connection.execute("UPDATE former_files SET row = ? WHERE row = ?", (values[0], old))


def _place(path: str | None, stamp: Stamp | None) -> tuple[Any, ...]:
    return path and to_blob(path), pack_stamp(stamp), (stamp and stamp.inode) or None


def _fields(row: int, metadata: str | None, told: str | None) -> list[tuple[Any, ...]]:
    if not (metadata or told):
        return []
    shown = shown_metadata(metadata, told) if told else json.loads(metadata or "")
    return [(to_blob(name), value, row) for name, value in leaves(shown)]


def _log_removals(connection: Connection, rows: Sequence[int]) -> None:
    if rows:
        last = read_state(connection).last_removal + len(rows)
        insert(connection, "removals", list(enumerate(rows, last - len(rows) + 1))[-REMOVALS_KEPT:])
        connection.execute("DELETE FROM removals WHERE number <= ?", (last - REMOVALS_KEPT,))
        connection.execute("UPDATE state SET last_removal = ?", (last,))
