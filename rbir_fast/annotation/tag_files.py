"""Reading tags from CSV, TSV and JSON Lines as people save them, and writing them back."""

import csv
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TextIO, TypedDict

from rbir_fast.errors import ArgumentError

_DELIMITERS = "\t;,|"
_TITLE_LINES = 50
# What a column may be called, without case, spaces or punctuation. Earlier names are preferred.
_ID_NAMES = (
    "(image)?(file)?path",
    "(image|photo|source)?file(name)?",
    "(image|photo)?id",
    "(image|img|photo|picture)(name)?",
    "name",
)
_TAG_NAMES = (r"(tag|keyword|word|label)s?\d*", "subject|class(es)?|categor(y|ies)")
_PERSON_NAMES = ("person", "tagger|annotator|user")
_FORMULA = r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r\n]"
_EXPORTED = ("id", "word", "person", "source", "score")
Exported = tuple[str, str, str, str, float | None]


class TagFileOptions(TypedDict, total=False):
    """Attributes:
    encoding: Of the file. The default is UTF-8, with or without a byte-order mark.
    separators: The characters between the words in one cell. The default is ",;|" and new lines.
    id_column: The header of the column that names the image, if it is not a usual one.
    tag_column: The same for the words.
    """

    encoding: str | None
    separators: str | None
    id_column: str | None
    tag_column: str | None


class Row(NamedTuple):
    line: int
    name: str
    words: list[Any]
    person: str


@dataclass
class TagFile:
    """Attributes:
    failed: Why each line could not be read.
    predicted: How many rows were exported predictions, which must not become given tags.
    headerless: Whether the first column was taken for the image, and all others for words.
    """

    rows: list[Row] = field(default_factory=list)
    failed: dict[int, str] = field(default_factory=dict)
    predicted: int = 0
    headerless: bool = False


@dataclass(frozen=True)
class _Columns:
    """Where a row holds what. `split` says that a cell may hold several words."""

    id: int
    tags: Sequence[int]
    split: bool = True
    person: int | None = None
    source: int | None = None

    @classmethod
    def of(cls, header: Sequence[str], options: TagFileOptions) -> "_Columns | None":
        names = [_plain(name) for name in header]

        def find(patterns: Sequence[str], chosen: str | None = None) -> list[int]:
            for pattern in [re.escape(_plain(chosen))] if chosen else patterns:
                if found := [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]:
                    return found
            return []

        ids = find(_ID_NAMES, options.get("id_column"))
        tags = find(_TAG_NAMES, options.get("tag_column"))
        if not (ids and tags):
            return None
        split = not {"word", "source"} <= set(names)  # An export has one word per row.
        person, source = (next(iter(find(p)), None) for p in (_PERSON_NAMES, ["source"]))
        return cls(ids[0], tags, split, person, source)


def read_tags(content: bytes, options: TagFileOptions) -> TagFile:
    encoding = options.get("encoding") or "utf-8"
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
        if "\0" in text:
            raise UnicodeError("it holds zero bytes")
    except (UnicodeError, LookupError) as error:
        raise ArgumentError(
            f"the tag file is not {encoding} text ({error}): save it as CSV in UTF-8, "
            "or name its encoding, such as utf-16 or cp1252"
        ) from error
    lines, found = io.StringIO(text, newline=None).readlines(), TagFile()
    is_json = any(re.match(r'[\s\[]*\{\s*("|$)', line) for line in lines[:_TITLE_LINES])
    separators = f"[{re.escape(options.get('separators') or ',;|')}\n]"
    for line, cells, columns in (_json_rows if is_json else _csv_rows)(lines, options, found):
        cell: Callable[[Any], Any] = dict(enumerate(cells)).get
        if str(cell(columns.source)).strip().lower() == "predicted":
            found.predicted += 1
            continue
        words: list[Any] = []
        for column in columns.tags:
            words += _words(cell(column), separators if columns.split else None)
        name, person = cell(columns.id), cell(columns.person)
        if type(name) not in {str, int} or name == "":
            found.failed[line] = "it names no image"
        else:
            found.rows.append(Row(line, str(name), words, "" if person is None else str(person)))
    return found


def write_csv(file: TextIO, tags: Iterable[Exported], delimiter: str) -> None:
    """Quote every cell, and put an apostrophe before those that a spreadsheet would run."""
    writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_EXPORTED)
    for *texts, score in tags:
        writer.writerow([*("'" + t if re.match(_FORMULA, str(t)) else t for t in texts), score])


def write_json_lines(file: TextIO, tags: Iterable[Exported]) -> None:
    file.writelines(json.dumps(dict(zip(_EXPORTED, tag, strict=True))) + "\n" for tag in tags)


def _json_rows(
    lines: list[str], options: TagFileOptions, found: TagFile
) -> Iterator[tuple[int, list[Any], _Columns]]:
    known: dict[tuple[str, ...], _Columns | None] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            found.failed[number] = "it is not one JSON object, as each line has to be"
            continue
        if (keys := tuple(record)) not in known:
            known[keys] = _Columns.of(keys, options)
        if columns := known[keys]:
            yield number, list(record.values()), columns
        else:
            found.failed[number] = 'it needs fields such as "id" and "tags"'


def _csv_rows(
    lines: list[str], options: TagFileOptions, found: TagFile
) -> Iterator[tuple[int, list[Any], _Columns]]:
    start, delimiter, header = _find_header(lines, options)
    columns, width = _Columns.of(header, options), len(header)
    found.headerless = columns is None
    reader, line = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), start + 1
    try:
        for cells in reader:
            number, line = line, start + reader.line_num + 1
            if line - number > 1 or line > len(lines):
                # A quote that is never closed would swallow the rows after it.
                _check_quotes("".join(lines[number - 1 : line - 1]), delimiter, number)
            while cells and not cells[-1].strip():
                cells.pop()
            if not cells or (header and [_plain(cell) for cell in cells] == header):
                continue
            cells = [c[1:] if c[:1] == "'" and re.match(_FORMULA, c) else c for c in cells]
            if columns is None:
                yield number, cells, _Columns(0, range(1, len(cells)))
            elif len(cells) <= width:
                yield number, cells, columns
            elif columns.split and columns.tags[-1] == width - 1:  # A list typed without quotes.
                yield number, [*cells[: width - 1], "\n".join(cells[width - 1 :])], columns
            else:
                found.failed[number] = f"it has {len(cells)} cells, and the header has {width}"
    except csv.Error as error:
        raise ArgumentError(f"line {line} of the tag file: {error}") from error


def _find_header(lines: list[str], options: TagFileOptions) -> tuple[int, str, list[str]]:
    """Return the number of lines before the rows, the delimiter, and the header if there is one."""
    top = [line[: csv.field_size_limit()] for line in lines[:_TITLE_LINES]]
    for (number, line), delimiter in itertools.product(enumerate(top, 1), _DELIMITERS):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        header = [_plain(cell) for cell in cells]
        while header and not header[-1]:
            header.pop()
        if _Columns.of(header, options):
            return number, delimiter, header
    if options.get("id_column") or options.get("tag_column"):
        raise ArgumentError("no header of the tag file has both the image's and the tags' column")
    firsts = [
        m[0] for line in top if (m := re.search(f"[{_DELIMITERS}]", re.sub('".*?"', "", line)))
    ]
    if not firsts and any(line.strip() for line in top):
        raise ArgumentError("the tag file needs an image and its words on each line, in columns")
    return 0, "\t" if "\t" in firsts else max(_DELIMITERS, key=firsts.count), []


def _check_quotes(text: str, delimiter: str, line: int) -> None:
    try:
        list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise ArgumentError(f"line {line} of the tag file has a stray quote: {error}") from error


def _words(cell: Any, separators: str | None) -> list[Any]:
    """Numbers become text. Other values stay, for the caller to refuse."""
    if isinstance(cell, str) and separators:
        # pandas saves a list as ['sky', 'sea'].
        if re.fullmatch(r"""\[(['"].*['"])?\]""", cell.strip()):
            cell = [quoted[1:-1] for quoted in re.findall(r"""'[^']*'|"[^"]*\"""", cell)]
        else:
            cell = re.split(separators, cell)
    words = [str(w) if type(w) is int else w for w in (cell if isinstance(cell, list) else [cell])]
    return [word for word in words if word is not None and (type(word) is not str or word.strip())]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())
