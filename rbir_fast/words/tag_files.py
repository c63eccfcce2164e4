"""Tags in tables: what their columns mean, and writing them out."""

import csv
import functools
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.limits import Limits
from rbir_fast.words import tables
from rbir_fast.words.tables import Header, Row

_IMAGE_COLUMNS = (*tables.FILE_COLUMNS, *tables.ID_COLUMNS, *tables.PICTURE_COLUMNS, "name")
# exiftool puts IPTC's words under Keywords, and XMP's under Subject.
_WITH_SUBJECT, _TAG_COLUMNS = r"(xp)?keywords?\d*|subject", r"(tag|keyword|word|label)s?\d*"
_FILE_NAME = re.compile(r"\S\.[a-zA-Z]\w{2,3}\s*$")
_EXPORTED = ("id", "word", "person", "source", "score")
Exported = tuple[str, str, str, str, float | None]


@dataclass(frozen=True)
class TagFileOptions:
    """What a tag file may leave open.

    Attributes:
        encoding: Of the file. The default is UTF-8, with or without a byte-order mark.
        separators: The characters between the words in a cell, besides new lines. Default ",;|".
        id_column: The header of the column that names the image, if it is not a usual one.
        tag_column: The same for the words.
    """

    encoding: str | None = None
    separators: str | None = None
    id_column: str | None = None
    tag_column: str | None = None

    def split(self, cell: Any) -> list[Any]:
        """Return the words in a cell. Numbers become text, and other values stay to be refused."""
        if isinstance(cell, str):
            separators = arguments.instance("separators", self.separators or ",;|", str, "text")
            # pandas saves a list as ['sky', 'sea'], and PostgreSQL as {sky,"blue sea"}.
            if re.fullmatch(r"""\[['"].*['"]\]""", cell := cell.strip()):
                cell = [quoted[1:-1] for quoted in re.findall(r"""'[^']*'|"[^"]*\"""", cell)]
            else:
                cell = cell[1:-1].replace('"', "") if re.fullmatch("{.*}", cell) else cell
                cell = re.split(f"[{re.escape(separators)}\n]", cell)
        words = [str(w) if type(w) is int else w for w in (cell if type(cell) is list else [cell])]
        return [w for w in words if w is not None and (type(w) is not str or w.strip())]


class Tagged(NamedTuple):
    """`folder` is empty unless the file has a column for it."""

    line: int
    name: str
    folder: str
    words: list[Any]
    person: str


@dataclass
class TagFile:
    """What was read.

    Attributes:
        failed: Why each line could not be read.
        predicted: How many rows were exported predictions, which must not become given tags.
    """

    rows: list[Tagged] = field(default_factory=list)
    failed: dict[int, str] = field(default_factory=dict)
    predicted: int = 0


class _Columns(NamedTuple):
    image: int
    tags: Sequence[int]
    person: int | None = None
    source: int | None = None
    folder: int | None = None
    is_export: bool = False


def read_tags(
    path: PathLike, limits: Limits, options: TagFileOptions, is_image: Callable[[str], bool]
) -> TagFile:
    """Without a header, the first column is the image, which `is_image` has to know."""
    columns_of = functools.cache(functools.partial(_columns_of, options=options))
    named = options.id_column is not None or options.tag_column is not None

    def is_row(cells: Header) -> bool:
        is_name = tables.columns_named(cells[:1], *_IMAGE_COLUMNS)
        return len(cells) > 1 and not (named or is_name) and is_image(cells[0])

    def is_header(cells: Header) -> bool:
        return bool(columns_of(cells)) and not _FILE_NAME.search(cells[0])

    sheet = tables.read_table(path, limits, options.encoding, is_header, is_row)
    if sheet is None:
        raise ArgumentError(
            f"{path} starts neither with a header that names an image column and a tag column, "
            'nor with a row of an indexed image: add a header such as "id,tags", or name the two '
            "columns"
        )
    first = next((row for row in sheet.rows if len(row.cells) > 1), None)
    if first and not (
        first.header or _FILE_NAME.search(first.cells[0]) or is_image(first.cells[0])
    ):
        raise ArgumentError(
            f"line {first.line} of {path} could be a header, or the row of an image that is not "
            'indexed: add a header such as "id,tags", or name the two columns'
        )
    found = TagFile(failed=sheet.failed)
    for row in sheet.rows:
        columns = columns_of(row.header) if row.header else _Columns(0, range(1, len(row.cells)))
        if columns is None:
            found.failed[row.line] = 'it needs fields such as "id" and "tags"'
        elif str(row.get(columns.source)).strip().lower() == "predicted":
            found.predicted += 1
        else:
            try:
                found.rows.append(_tagged(row, columns, options))
            except ArgumentError as error:
                found.failed[row.line] = str(error)
    return found


def write_tags(draft: Path, tags: Iterable[Exported]) -> None:
    """Write JSON Lines, or else quoted cells with an apostrophe before any that would be run."""
    kind = arguments.one_of("the extension", draft.suffix.lower(), (".csv", ".tsv", ".jsonl"))
    # Excel takes a file without a byte-order mark for the local code page.
    encoding = "utf-8" if kind == ".jsonl" else "utf-8-sig"
    with draft.open("w", encoding=encoding, errors="surrogateescape", newline="") as file:
        if kind == ".jsonl":
            file.writelines(json.dumps(dict(zip(_EXPORTED, t, strict=True))) + "\n" for t in tags)
            return
        delimiter = "," if kind == ".csv" else "\t"
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(_EXPORTED)
        for *texts, score in tags:
            writer.writerow(
                [*("'" * bool(tables.FORMULA.match(str(t))) + str(t) for t in texts), score]
            )


def _columns_of(header: Header, options: TagFileOptions) -> _Columns | None:
    images = tables.chosen_or("id_column", options.id_column, *_IMAGE_COLUMNS)
    usual = _TAG_COLUMNS, "subject|class(es)?|categor(y|ies)"
    tags = tables.columns_named(header, *tables.chosen_or("tag_column", options.tag_column, *usual))
    if options.tag_column is None and tables.columns_named(header, "(xp)?keywords"):
        tags = sorted({*tags, *tables.columns_named(header, _WITH_SUBJECT)})
    if (image := tables.column_named(header, *images)) is None or not tags:
        return None
    others = ("person", "tagger|annotator|user"), ("source",), ("folder|dir(ectory)?",)
    person, source, folder = (tables.column_named(header, *names) for names in others)
    is_export = source is not None and bool(tables.columns_named(header, "word"))
    return _Columns(image, tags, person, source, folder, is_export)


def _tagged(row: Row, columns: _Columns, options: TagFileOptions) -> Tagged:
    # Only where there is nothing else in a row can further cells be nothing but words.
    if [columns.image, *columns.tags] == list(range(len(row.header))):
        columns = columns._replace(tags=range(1, len(row.cells)))
    elif surplus := tables.too_many_cells(row):
        raise ArgumentError(surplus)
    name = row.cells[columns.image] if columns.image < len(row.cells) else None
    if type(name) not in {str, int} or not str(name).strip():
        raise ArgumentError("it names no image")
    if columns.is_export:  # It has one word per row, which may be any text.
        words = options.split(row.cells[columns.tags[0] :][:1])
    else:
        split = (word for column in columns.tags for word in options.split(row.get(column)))
        words = [word for word in split if not tables.is_nothing(word)]
    folder, person = (str(row.get(column) or "") for column in (columns.folder, columns.person))
    return Tagged(row.line, str(name), folder.strip(), words, person)
