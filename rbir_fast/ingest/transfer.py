"""Carrying images, with all that was written and taught, from one index to another."""

import json
import logging
from collections.abc import Iterator, Mapping
from typing import Any

from rbir_fast.imaging.files import is_same_file
from rbir_fast.imaging.retouch import is_retouch
from rbir_fast.ingest import following
from rbir_fast.ingest.adding import Adder, AddOptions
from rbir_fast.ingest.settling import Settled, put_by_id
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.items import Entry, Item
from rbir_fast.model.reports import AddReport
from rbir_fast.model.threads import worker_count
from rbir_fast.store import pictures, records, tags
from rbir_fast.store.collection import Collection
from rbir_fast.words.annotators.predicting import Annotators
from rbir_fast.words.concepts.teaching import Teacher

_log = logging.getLogger(__name__)


def merge(source: Adder, target: Adder, workers: int) -> int:
    """Add the source's images to the target as they are, and return how many there were."""
    theirs, ours, count = source.collection, target.collection, 0
    _require_apart(theirs, ours)
    if theirs.spec != ours.spec:
        names = (f"{spec.name!r} version {spec.version}" for spec in (theirs.spec, ours.spec))
        raise ArgumentError("{} uses {}, not {}".format(theirs.database.folder, *names))
    for entries, words in _pages(theirs):
        with ours.database.write() as connection:
            rows = records.rows_of(connection, list(entries))
            displaced = []
            for row, old in records.entries_of(connection, ours.spec, list(rows.values())).items():
                new = entries[old.id]
                if old.digest and old.digest == new.digest:  # Then ours stay.
                    words[old.id].predictions.clear()
                elif old.id == old.path and not _shows_the_same(old, new):
                    displaced.append(row)
            pictures.set_aside(connection, displaced)
            count += len(put_by_id(connection, list(entries.values()), True, words))
    _carry_waiting(theirs, ours, [])
    ours.saver.maintain(count, workers)
    for name, reason in _carry_models(source, target, workers).items():
        _log.warning("%s was not carried over: %s", name, reason)
    return count


def convert(
    source: Adder, target: Adder, images: Mapping[str, Any], options: AddOptions
) -> AddReport:
    """Describe the source's images anew in the target. The words of those that fail wait there."""
    theirs, ours, report = source.collection, target.collection, AddReport()
    _require_apart(theirs, ours)

    def items() -> Iterator[Item]:
        for entries, _ in _pages(theirs):
            for id, entry in entries.items():
                if (image := images.get(id, entry.path)) is None:
                    report.failed[id] = "it has no file: pass it in `images`"
                else:
                    yield Item(id, image, json.loads(entry.metadata or "null"))

    def settle(entries: list[Entry], _settle_all: bool) -> dict[str, Settled]:
        with theirs.database.read() as connection:
            rows = records.rows_of(connection, [e.id for e in entries if e.id not in images])
            stored = records.entries_of(connection, theirs.spec, [*rows.values()])
            said = tags.words_of(connection, list(stored))
        before = {entry.id: entry for entry in stored.values()}
        changed = {e.id for e in entries if e.id in before and not _shows_the_same(before[e.id], e)}
        kept = [_with_facts_of(before.get(e.id), e) for e in entries if e.id not in changed]
        words = {e.id: said[row] for row, e in stored.items() if e.id not in changed}
        with ours.database.write() as connection:
            settled = put_by_id(connection, kept, inherited=words, own_ids=False)
        reason = "its file holds another picture now: add its folder to the old index first"
        return settled | {id: Settled("failed", reason=reason) for id in changed}

    target.run(items(), report, options, settle=settle)
    absent = []
    for entries, words in _pages(theirs):
        with ours.database.write() as connection:
            rows = records.rows_of(connection, list(entries))
            tags.give(connection, {row: words[id] for id, row in rows.items()})
            tags.touch(connection, list(rows.values()))
        absent += [id for id in entries if id not in rows and id in report.failed]
    if not report.cancelled:
        _carry_waiting(theirs, ours, absent)
        report.failed |= _carry_models(source, target, worker_count(options.workers))
    return report


def _pages(collection: Collection) -> Iterator[tuple[dict[str, Entry], dict[str, tags.Words]]]:
    for page in records.id_pages(collection.database):
        with collection.database.read() as connection:
            entries = records.entries_of(connection, collection.spec, list(page.values()))
            words = tags.words_of(connection, list(entries))
        yield {e.id: e for e in entries.values()}, {e.id: words[row] for row, e in entries.items()}


def _require_apart(theirs: Collection, ours: Collection) -> None:
    if is_same_file(theirs.database.folder, ours.database.folder):
        raise ArgumentError(f"{ours.database.folder} cannot be both the source and the target")


def _with_facts_of(old: Entry | None, new: Entry) -> Entry:
    """Reading them anew would drop a position, which nobody has asked for this time."""
    return new._replace(facts=old.facts) if old and old.digest == new.digest else new


def _shows_the_same(old: Entry, new: Entry) -> bool:
    return bool(old.digest and old.digest == new.digest) or is_retouch(old.signature, new.signature)


def _carry_waiting(theirs: Collection, ours: Collection, absent: list[str]) -> None:
    with theirs.database.read() as connection:
        rows = list(records.rows_of(connection, absent).values())
        waiting = [
            *pictures.read_waiting(connection),
            *(w[1:] for w in pictures.as_waiting(connection, rows)),
        ]
    with ours.database.write() as connection:
        pictures.add_waiting(connection, waiting)
        for number, id in pictures.back_already(connection):
            following.restore(connection, number, id)


def _carry_models(source: Adder, target: Adder, workers: int) -> dict[str, str]:
    teachers = (Teacher(one.collection, one.describer) for one in (target, source))
    failed = Teacher.take_over(*teachers)
    return failed | Annotators(target.collection).take_over(source.collection, workers)
