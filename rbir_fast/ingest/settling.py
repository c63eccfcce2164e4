"""Writing analysed images, so that every picture keeps what people wrote about it."""

import collections
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from rbir_fast.imaging.files import is_same_file
from rbir_fast.ingest.identity import File, Matching, is_same_picture, very_file
from rbir_fast.ingest.jobs import stamp_of
from rbir_fast.model import facts
from rbir_fast.model.items import Entry
from rbir_fast.store import pictures, records, writing
from rbir_fast.store.database import Database
from rbir_fast.store.pictures import Known
from rbir_fast.store.tags import Words

Examine = Callable[[Sequence[str]], dict[str, Entry]]  # Analyses files that are not being added.
_MOST_HELD = 20_000


class Settled(NamedTuple):
    """What became of an entry: the field of `AddReport` that counts it, and its images' rows."""

    outcome: str
    rows: Sequence[int] = ()
    reason: str = ""


def put_by_id(
    connection: Connection,
    entries: Sequence[Entry],
    merging: bool = False,
    inherited: Mapping[str, Words] | None = None,
    own_ids: bool = True,
) -> dict[str, Settled]:
    """Write entries under the ids that they have. Words that wait under such an id come back."""
    waiting = dict(pictures.waiting_under(connection, [entry.id for entry in entries], own_ids))
    present = records.rows_of(connection, list(waiting))
    returning = {id: row for id, row in waiting.items() if id not in present}
    words = {id: w._replace(predictions=[]) for id, w in _words(connection, returning).items()}
    written = writing.put(connection, entries, [words, inherited or {}], merging)
    pictures.end_waiting(connection, {row: written[id][0] for id, row in returning.items()})
    return {id: Settled(outcome, [row]) for id, (row, outcome) in written.items()}


class Settler:
    """Writes at once what is beyond doubt. Other files are held, to be weighed together."""

    def __init__(self, database: Database, examine: Examine, merging: bool) -> None:
        self._database, self._examine, self._merging = database, examine, merging
        self._held: dict[str, File] = {}

    def __call__(self, entries: list[Entry], settle_all: bool) -> dict[str, Settled]:
        settled = {}
        if entries:
            with self._database.write() as connection:
                settled = put_by_id(connection, self._certain(connection, entries), self._merging)
        if self._held and (settle_all or len(self._held) >= _MOST_HELD):
            files, self._held = self._held, {}
            settled |= self._settle(files)
        return settled

    def _certain(self, connection: Connection, entries: list[Entry]) -> list[Entry]:
        """Those under an id of the caller's, in the same file as before, or like nothing known."""
        certain, new = [], []
        stored = records.stored(
            connection, [entry.id for entry in entries if entry.id == entry.path]
        )
        for entry in entries:
            old = stored.get(entry.id)
            if entry.id != entry.path or (old and (old.path != entry.id or _is_kept(old, entry))):
                certain.append(entry)
            else:
                new.append(File.of(entry))
        clues = _clues(new)
        known = {
            column: pictures.any_known_by(connection, column, clues[column]) for column in clues
        }
        for file, *own in zip(new, *clues.values(), strict=True):
            if any(clue in known[column] for column, clue in zip(clues, own, strict=True)):
                self._held[file.path] = file
            else:
                certain.append(file.entry)
                known["inode"].add(own[-1] or -1)
        return certain

    def _settle(self, files: dict[str, File]) -> dict[str, Settled]:
        # The disk is looked at before writing begins, since that can mean analysing more files.
        with self._database.read() as connection:
            known, _ = _candidates(connection, files)
            sketch_of = functools.partial(pictures.sketch_of, connection)
            in_place = [
                one
                for one in known
                if not one.waits
                and (one.path not in files or is_same_picture(one, files[one.path], sketch_of))
            ]
        other_names = _other_names(files, in_place)
        files = {path: file for path, file in files.items() if path not in other_names}
        elsewhere = self._elsewhere(one for one in known if not one.waits and one.path not in files)
        # What `sync` has set aside may never have left its place.
        staying = {
            one.row
            for one in known
            if one.waits and one.stamp and one.path not in files
            if (now := stamp_of(one.path)) and now[:4] == one.stamp[:4]
        }
        with self._database.write() as connection:
            spare = pictures.known_by(connection, "path", list(other_names))
            pictures.set_aside(connection, [one.row for one in spare if not one.waits])
            known, former = _candidates(connection, files)
            matching = Matching(files, elsewhere, functools.partial(pictures.sketch_of, connection))
            matching.run([one for one in known if one.row not in staying], former)
            settled = self._write(connection, matching, known)
            for path, name in other_names.items():
                rows = [one.row for one in pictures.known_by(connection, "path", [name])]
                settled[path] = Settled("skipped", rows, f"it is another name of {name}")
        return settled

    def _elsewhere(self, known: Iterable[Known]) -> dict[str, File | None]:
        """Return what is at those pictures' paths that have changed. An unreadable file has not."""
        stamps = {one.path: one.stamp and one.stamp[:3] for one in known}
        now = {path: stamp_of(path) for path in stamps}
        changed = [path for path, stamp in now.items() if stamp and stamp[:3] != stamps[path]]
        found = {path: File.of(entry) for path, entry in self._examine(changed).items()}
        return {**{path: None for path, stamp in now.items() if not stamp}, **found}

    def _write(
        self, connection: Connection, matching: Matching, known: Sequence[Known]
    ) -> dict[str, Settled]:
        files, heirs = matching.files, matching.heirs
        going = [(one, files[path]) for path, picture in heirs.items() for one in picture]
        ids = {one.row: one.id if one.has_own_id else file.path for one, file in going}
        had = {p: pictures.take_former_file(connection, k) for p, k in matching.returned.items()}
        inherited = {path: words for path, words in had.items() if words and path not in heirs}
        waiting = pictures.words_of(connection, [one.row for one, _ in going if one.waits])
        for one, file in going:
            if words := waiting.get(one.row):
                same = one.digest == file.digest
                inherited[ids[one.row]] = words if same else words._replace(predictions=[])

        facts_of = _facts_of(connection, files, heirs, known)
        moved = [(one, file) for one, file in going if one.path != file.path]
        guessed = [one for one, file in moved if one.worded and very_file(one) != very_file(file)]
        pictures.remember_files(connection, guessed)
        displaced = [one for one in known if one.path in files and not one.waits]
        pictures.set_aside(connection, [one.row for one in displaced if one.row not in ids])
        moves = {one.row: (ids[one.row], f.path, f.stamp) for one, f in moved if not one.waits}
        writing.move(connection, moves)

        names = {path: [ids[one.row] for one in heirs.get(path, ())] or [path] for path in files}
        entries = [
            file.entry._replace(id=id, facts=facts_of[path])
            for path, file in files.items()
            for id in names[path]
        ]
        written = writing.put(connection, entries, [inherited], self._merging)
        pictures.end_waiting(connection, {row: written[ids[row]][0] for row in waiting})
        settled = {}
        for path, own in names.items():
            row, outcome = written[own[0]]
            outcome = "updated" if outcome == "unchanged" and row in moves else outcome
            settled[path] = Settled(outcome, [written[id][0] for id in own])
        return settled


def _facts_of(
    connection: Connection,
    files: Mapping[str, File],
    heirs: Mapping[str, Sequence[Known]],
    known: Sequence[Known],
) -> dict[str, str | None]:
    """Return each file's facts, less those of a sidecar that another picture has left there."""
    told = {path: file.entry.facts for path, file in files.items()}
    others = [one for one in known if told.get(one.path)]
    others = [one for one in others if all(h.row != one.row for h in heirs.get(one.path, ()))]
    words = pictures.words_of(connection, [one.row for one in others])
    for one in others:
        told[one.path] = facts.disowned(told[one.path], words[one.row].facts)
    return told


def _is_kept(old: records.Stored, entry: Entry) -> bool:
    """Whether a file was only touched. Format 1 knew no inode, but the times can tell."""
    if not (old.stamp and entry.stamp) or old.digest != entry.digest:
        return False
    return old.stamp.inode == entry.stamp.inode or old.stamp[:3] == entry.stamp[:3]


def _clues(files: Sequence[File]) -> dict[str, list[Any]]:
    return {
        "path": [file.path for file in files],
        "digest": [file.digest for file in files],
        "look": [file.look for file in files],
        "inode": [file.stamp and file.stamp.inode for file in files],
    }


def _candidates(
    connection: Connection, files: Mapping[str, File]
) -> tuple[list[Known], list[Known]]:
    """Return the pictures that any of the files could be, and their former files."""
    clues = {name: list(set(values)) for name, values in _clues(list(files.values())).items()}
    former = pictures.former_files(connection, clues["digest"])
    clues["row"] = [one.row for one in former]
    known = {
        k.row: k for c, values in clues.items() for k in pictures.known_by(connection, c, values)
    }
    # An id of the caller's that has been used again no longer stands for the picture that waits.
    own = {one.id: one.row for one in sorted(known.values()) if one.waits and one.has_own_id}
    usable = {own[id] for id in own.keys() - records.rows_of(connection, list(own)).keys()}
    return [k for k in known.values() if not (k.waits and k.has_own_id) or k.row in usable], former


def _other_names(files: Mapping[str, File], present: Sequence[Known]) -> dict[str, str]:
    """Map each path that only leads to a file with a better name, to that name.

    A name with words is best, then one that is stored. Two names that both have words both stay.
    """
    stored, worded = {one.path for one in present}, {one.path for one in present if one.worded}
    by_inode: dict[int, dict[str, None]] = collections.defaultdict(dict)
    everything: list[Known | File] = [*present, *files.values()]
    for one in everything:
        if one.stamp and one.stamp.inode:
            by_inode[one.stamp.inode][one.path] = None
    others = {}
    for paths in (paths for paths in by_inode.values() if len(paths) > 1):
        kept: list[str] = []
        for path in sorted(paths, key=lambda path: (path not in worded, path not in stored)):
            better = next((name for name in kept if is_same_file(name, path)), None)
            if better and path in files and path not in worded:
                others[path] = better
            elif not better:
                kept.append(path)
    return others


def _words(connection: Connection, rows: Mapping[str, int]) -> dict[str, Words]:
    words = pictures.words_of(connection, list(rows.values()))
    return {id: words[row] for id, row in rows.items() if row in words}
