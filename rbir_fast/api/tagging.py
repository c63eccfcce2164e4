"""The words that people give to images."""

import dataclasses
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack

from rbir_fast import arguments
from rbir_fast.annotation import tag_files
from rbir_fast.annotation.image_names import find_ids
from rbir_fast.annotation.results import TagReport
from rbir_fast.annotation.tag_files import Exported, TagFileOptions
from rbir_fast.api.collection import Collection
from rbir_fast.errors import ArgumentError, ImageError, LimitError, NotFoundError
from rbir_fast.pixels.decoding import PathLike, read_file
from rbir_fast.retrieval.request import refuse_unknown
from rbir_fast.store import records
from rbir_fast.store.values import from_blob, select_in, to_blob

LONGEST_WORD = 200
_Given = dict[tuple[str, str], list[str]]  # The words, by id and person.
_PREDICTED = "SELECT id, word, score FROM images JOIN predictions USING (row) WHERE id IN ({})"


class Tagging(Collection):
    def tag(
        self,
        tags: Mapping[Any, str | Iterable[str]] | PathLike,
        *,
        person: str = "",
        replace: bool = False,
        **options: Unpack[TagFileOptions],
    ) -> TagReport:
        """Give words to images, in one commit. Ids and rows that cannot be used are reported.

        Args:
            tags: A mapping from ids to words, or the path of a CSV, TSV or JSON Lines file.
            person: Who gave them, unless the file says. Several people may tag one image.
            replace: First remove the words that the same person gave to these images.
            options: For a file; see `TagFileOptions`.
        """
        refuse_unknown(options, TagFileOptions)
        if isinstance(tags, str | os.PathLike):
            given, report = self._read_tag_file(Path(arguments.absolute(tags)), person, options)
        elif isinstance(tags, Mapping):
            given, report = {}, TagReport()
            for id, words in tags.items():
                given.setdefault((arguments.image_id(id), _person(person)), []).extend(
                    _words(words)
                )
        else:
            raise ArgumentError(f"tags must map ids to words, or be a path, not {type(tags)}")
        with self._database.write() as connection:
            rows = records.rows_of(connection, list({id for id, _ in given}))
            if replace:
                old = [(rows[id], who) for id, who in given if id in rows]
                connection.executemany("DELETE FROM tags WHERE row = ? AND person = ?", old)
            before = connection.total_changes
            records.put_tags(
                connection,
                ((id, word, who) for (id, who), words in given.items() for word in words),
            )
            added = connection.total_changes - before
        report.failed |= {id: "no image has this id" for id, _ in given if id not in rows}
        return dataclasses.replace(report, images=len(rows), added=added)

    def untag(self, ids: str | Iterable[str], words: str | Iterable[str] | None = None) -> int:
        """Remove some or all given words from images, whoever gave them, and return how many."""
        checked = [arguments.image_id(id) for id in arguments.several(ids)]
        unwanted = None if words is None else _words(words)
        with self._database.write() as connection:
            rows = [(records.row_of(connection, id),) for id in checked]
            if unwanted is None:
                return connection.executemany("DELETE FROM tags WHERE row = ?", rows).rowcount
            pairs = ((row, word) for (row,) in rows for word in unwanted)
            query = "DELETE FROM tags WHERE row = ? AND word = ?"
            return connection.executemany(query, pairs).rowcount

    def export_tags(self, path: PathLike, *, predicted: bool = False) -> int:
        """Write one row per tag to a .csv, .tsv or .jsonl file, and return how many.

        With `predicted`, predicted words are included, and marked so that `tag` passes over them.
        """
        target, count = Path(arguments.absolute(path)), 0
        kind = arguments.one_of("the extension", target.suffix.lower(), (".csv", ".tsv", ".jsonl"))

        def tags() -> Iterator[Exported]:
            nonlocal count
            for ids in self._id_pages():
                page = self._exported(ids, predicted)
                count += len(page)
                yield from page

        try:
            # An export that fails must not destroy the one before it.
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                draft = Path(folder, "tags")
                # Excel takes a file without a byte-order mark for the local code page.
                encoding = "utf-8" if kind == ".jsonl" else "utf-8-sig"
                with draft.open("w", encoding=encoding, errors="surrogateescape", newline="") as f:
                    if kind == ".jsonl":
                        tag_files.write_json_lines(f, tags())
                    else:
                        tag_files.write_csv(f, tags(), "," if kind == ".csv" else "\t")
                draft.replace(target)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", error)
            raise ArgumentError(f"cannot write {target}: {cause}") from error
        return count

    def _exported(self, ids: list[str], predicted: bool) -> list[Exported]:
        with self._database.read() as connection:
            tags: list[Exported] = [(*t, "given", None) for t in records.tags_of(connection, ids)]
            found = select_in(connection, _PREDICTED, [to_blob(id) for id in ids if predicted])
        tags += [(from_blob(id), word, "", "predicted", round(s, 4)) for id, word, s in found]
        return sorted(tags, key=lambda tag: (tag[0], tag[3], -(tag[4] or 0), tag[1], tag[2]))

    def _read_tag_file(
        self, path: Path, person: str, options: TagFileOptions
    ) -> tuple[_Given, TagReport]:
        try:
            file = tag_files.read_tags(read_file(path, self.limits), options)
        except ImageError as error:
            raise NotFoundError(f"cannot read the tag file {error}") from error
        with self._database.read() as connection:
            meanings = find_ids(connection, {row.name for row in file.rows}, path.parent)
        first = next((row for row in file.rows if row.words), None)
        if file.headerless and first and not meanings[first.name]:
            raise ArgumentError(
                f"line {first.line} of {path} is neither a header that names an image column and "
                f"a tag column, nor a row of an indexed image ({first.name[:100]!r}): add a header "
                'such as "id,tags", or name the two columns'
            )
        given: _Given = {}
        for line, name, words, who in file.rows:
            ids = meanings[name]
            try:
                if len(ids) != 1:
                    some = f"{len(ids)} images are" if ids else "no image in the index is"
                    raise ArgumentError(f"{some} called {name!r}")
                checked = _words(words)
                given.setdefault((ids[0], _person(who or person)), []).extend(checked)
            except ArgumentError as error:
                file.failed[line] = str(error)
        failed = {f"line {line}": reason for line, reason in sorted(file.failed.items())}
        return given, TagReport(failed=failed, predicted=file.predicted)


def _words(values: Any) -> list[str]:
    words = [arguments.word(value) for value in arguments.several(values)]
    for word in words:
        if len(word) > LONGEST_WORD:
            raise LimitError(f"a tag has at most {LONGEST_WORD} characters: {word[:40]!r}...")
    return words


def _person(name: Any) -> str:
    """Names are normalised as words are, so that "Ann" and "ann " have one vote."""
    if not isinstance(name, str):
        raise ArgumentError(f"person must be a name, not {name!r}")
    return _words(name)[0] if name.strip() else ""
