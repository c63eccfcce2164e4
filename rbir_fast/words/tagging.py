"""Giving words to images, and writing them out again."""

import collections
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rbir_fast.imaging import sidecars
from rbir_fast.imaging.files import replacing
from rbir_fast.imaging.formats import RAW_SUFFIXES
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError, RbirError
from rbir_fast.model.limits import Limits
from rbir_fast.model.reports import SidecarReport, TagReport
from rbir_fast.store import records, tags
from rbir_fast.store.database import Database
from rbir_fast.words import tag_files
from rbir_fast.words.image_names import ImageNames
from rbir_fast.words.tag_files import Exported, TagFileOptions

_Given = dict[tuple[str, str], list[str]]  # The words, by id and person.


def tag(
    database: Database,
    limits: Limits,
    source: Mapping[Any, Any] | PathLike,
    person: str,
    replace: bool,
    options: TagFileOptions,
) -> TagReport:
    given: _Given = collections.defaultdict(list)
    report, person = TagReport(), _person(person)
    if isinstance(source, str | os.PathLike):
        _read_file(
            database, limits, Path(arguments.absolute(source)), person, options, given, report
        )
    else:
        expected = "a mapping from ids to words, or a path"
        for id, words in arguments.instance("tags", source, Mapping, expected).items():  # type: ignore[type-abstract]
            given[arguments.image_id(id), person] += checked_words(words, options)
    with database.write() as connection:
        rows = records.rows_of(connection, list({id for id, _ in given}))
        found = {(rows[id], who): words for (id, who), words in given.items() if id in rows}
        report.images, report.added = len(rows), tags.tag(connection, found, replace)
    report.failed |= {id: "no image has this id" for id, _ in given if id not in rows}
    return report


def checked_words(words: Any, options: TagFileOptions | None = None) -> list[str]:
    """A string is split as a cell of a tag file is. In a list, each item is one word."""
    split = (options or TagFileOptions()).split
    several = split(arguments.text("tags", words)) if isinstance(words, str) else words
    return [arguments.tag(word) for word in arguments.several(several)]


def unwanted_words(words: Any) -> list[str]:
    """A string may be a list of words, or one tag that holds a comma."""
    whole = [arguments.word(words)] if isinstance(words, str) else []
    return list({*whole, *checked_words(words)})


def export_tags(database: Database, path: PathLike, predicted: bool) -> int:
    count = 0

    def exported() -> Iterator[Exported]:
        nonlocal count
        for id, _, words in _all_words(database):
            guesses = sorted(words.predictions, key=lambda pair: -pair[1]) if predicted else []
            count += len(words.tags) + len(guesses)
            yield from ((id, word, person, "given", None) for word, person in words.tags)
            yield from ((id, word, "", "predicted", round(score, 4)) for word, score in guesses)

    with replacing(path) as draft:
        tag_files.write_tags(draft, exported())
    return count


def export_sidecars(database: Database, short_names: bool) -> SidecarReport:
    """Write each file's tags to the sidecar that it has, or else to a new one."""
    files: dict[str, tuple[set[str], set[str]]] = collections.defaultdict(lambda: (set(), set()))
    for _, path, words in _all_words(database):
        if path:
            files[path][0].update(word for word, _ in words.tags)
            files[path][1].update(json.loads(words.facts)["keywords"] if words.facts else ())
    namesakes = collections.Counter(Path(path).with_suffix("") for path in files)
    report, finder, written = SidecarReport(), sidecars.SidecarFinder(), {}
    for path, (given, last_read) in files.items():
        if given == last_read:
            continue
        file, found = Path(path), finder.of(path)
        if namesakes[file.with_suffix("")] > 1:  # A short name would speak for them all.
            target = next((name for name in found if name.startswith(path + ".")), path + ".xmp")
        else:
            short = short_names or file.suffix[1:].lower() in RAW_SUFFIXES
            target = (
                found[-1] if found else str(file.with_suffix(".xmp") if short else f"{path}.xmp")
            )
        try:
            if not file.is_file():
                raise ArgumentError("its picture is not there")
            before = sidecars.mark_of(found)
            report.written += sidecars.write_keywords(target, given, last_read)
            written[path] = given, before, sidecars.mark_of(sidecars.SidecarFinder().of(path))
        except RbirError as error:
            report.failed[target] = str(error)
    if written and database.writable:
        with database.write() as connection:
            tags.note_keywords(connection, written)
    return report


def _all_words(database: Database) -> Iterator[tuple[str, str | None, tags.Words]]:
    for page in records.id_pages(database):
        with database.read() as connection:
            stored = records.stored(connection, list(page))
            words = tags.words_of(connection, [found.row for found in stored.values()])
        yield from ((id, stored[id].path, words[stored[id].row]) for id in page if id in stored)


def _read_file(
    database: Database,
    limits: Limits,
    path: Path,
    person: str,
    options: TagFileOptions,
    given: _Given,
    report: TagReport,
) -> None:
    names = ImageNames(database, path.parent)
    file = tag_files.read_tags(path, limits, options, lambda name: bool(names.ids_for(name)))
    for line, name, folder, words, who in file.rows:
        try:
            checked = checked_words(words)
            given[names.only_id_for(name, folder), _person(who or person)] += checked
        except ArgumentError as error:
            file.failed[line] = str(error)
    report.failed = {f"line {line}": reason for line, reason in sorted(file.failed.items())}
    report.predicted = file.predicted


def _person(name: Any) -> str:
    """Names are normalised as words are, so that "Ann" and "ann " have one vote."""
    return arguments.tag(name) if arguments.instance("person", name, str, "a name").strip() else ""
