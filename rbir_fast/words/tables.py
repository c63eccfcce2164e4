"""The one reader of tables: CSV, TSV and JSON Lines, as people and their programs save them.

It knows nothing of what the columns mean. Where a file is ambiguous, it says why.
"""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from rbir_fast.imaging.files import read_file
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError, NotFoundError
from rbir_fast.model.limits import Limits

Header = tuple[str, ...]
# What a column of pictures may be called. Earlier names are preferred.
FILE_COLUMNS = ("(image|photo)?(file)?path", "(image|photo|source)?file(name)?")
PICTURE_COLUMNS = ("(image|img|photo|picture)(name)?",)
ID_COLUMNS = ("(image|photo)?id",)
FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|'*[\t\r\n]")
# How pandas, R, spreadsheets and databases write a cell that holds nothing.
_NOTHING = frozenset(
    ["", "NaN", "nan", "NaT", "NULL", "null", "None", "NA", "N/A", "n/a", "#N/A", "<NA>", "\\N"]
) | {"{}", "[]", "#DIV/0!", "#NAME?", "#NUM!", "#REF!", "#VALUE!"}
_DELIMITERS = "\t;,|"
_TITLE_LINES = 50
# By the decimal mark. Thousands may be parted by the other mark, a space or an apostrophe.
_NUMBERS = {
    mark: re.compile(
        rf"[+\-\u2212]?(0|[1-9]\d*|[1-9]\d?\d?([{other}'\u2019\s]\d{{3}})+|(?=\{mark}\d))"
        rf"(\{mark}\d+)?([eE][+-]\d\d?)?",
        re.ASCII,
    )
    for mark, other in ((".", ",\xa0\u202f"), (",", ".\xa0\u202f"))
}


class Row(NamedTuple):
    """`cells` are text, or any values from JSON. They may be more or fewer than the names."""

    line: int
    header: Header
    cells: list[Any]

    def get(self, column: int | None) -> Any:
        """Return a cell, or None if it is empty."""
        cell = self.cells[column] if column is not None and column < len(self.cells) else None
        return None if is_nothing(cell) else cell


@dataclass
class Sheet:
    """The rows of a table.

    Attributes:
        failed: Why each line that is no row could not be read.
        delimiter: Empty for JSON Lines.
    """

    path: Path
    rows: list[Row] = field(default_factory=list)
    failed: dict[int, str] = field(default_factory=dict)
    delimiter: str = ""

    def numbers(self, cells: Sequence[tuple[int, str]]) -> list[float] | None:
        """Read the cells of one column, given with their lines. Return None if any is no number."""
        readings = [
            [_number(text, mark) for _, text in cells]
            for mark, pattern in _NUMBERS.items()
            if all(pattern.fullmatch(text) for _, text in cells)
        ]
        for (line, text), *values in zip(cells, *readings, strict=True) if readings[1:] else ():
            # Spreadsheets part cells by semicolons where the comma is the decimal mark.
            if values[0] != values[1] and ("," in text or self.delimiter == ";"):
                raise ArgumentError(
                    f"line {line} of {self.path}: {text} could be {values[0]} or {values[1]}: "
                    "save the numbers without marks between thousands, or with other decimals"
                )
        return readings[0] if readings else None


def read_table(
    path: PathLike,
    limits: Limits,
    encoding: str | None,
    is_header: Callable[[Header], bool],
    is_row: Callable[[Header], bool] = lambda _: False,
) -> Sheet | None:
    """Read a table that starts with a header, or with a row. Return None if it has neither.

    Both tests get the cells of one of the first lines. Lines above are titles.
    """
    sheet = Sheet(Path(arguments.absolute(path)))
    content = read_file(sheet.path, limits, NotFoundError)
    encoding = arguments.text("encoding", "utf-8" if encoding is None else encoding)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
        if "\0" in text:
            raise UnicodeError("it holds zero bytes")
    except (ValueError, LookupError) as error:
        raise ArgumentError(
            f"{sheet.path} is not {encoding} text ({error}): save it as CSV in UTF-8, "
            "or name its encoding, such as utf-16 or cp1252"
        ) from error
    lines = io.StringIO(text.rstrip("\x1a"), newline=None).readlines()
    if any(re.match(r'[\s\[]*\{\s*("|$)', line) for line in lines[:_TITLE_LINES]):
        sheet.rows = list(_json_rows(lines, sheet))
        return sheet
    if re.fullmatch(r'"?sep=.?"?\W*', "".join(lines[:1]), re.IGNORECASE):  # A hint for Excel.
        lines[0] = "\n"
    for start, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            cells: list[str] = next(_reader([line[: csv.field_size_limit()]], delimiter), [])
            names = tuple(_trimmed([cell.strip() for cell in cells]))
            if names and ((has_none := is_row(names)) or is_header(names)):
                sheet.delimiter = delimiter
                records = list(_records(lines, 0 if has_none else start, sheet))
                sheet.rows = list(_csv_rows(records, () if has_none else names))
                return sheet
    return sheet if not text.strip() else None


def columns_named(header: Header, *patterns: str) -> list[int]:
    """Return the columns that fit the first pattern that any does, in any case or punctuation."""
    names = [plain_name(name) for name in header]
    for pattern in patterns:
        if found := [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]:
            return found
    return []


def column_named(header: Header, *patterns: str) -> int | None:
    return next(iter(columns_named(header, *patterns)), None)


def plain_name(name: str) -> str:
    """Also drop the group that exiftool may put first, as in "IPTC:Keywords"."""
    return re.sub(r"^[\w-]+:(?=\w)|[\W_]+", "", name.casefold())


def chosen_or(name: str, chosen: Any, *usual: str) -> Sequence[str]:
    """Return the pattern for a column that the caller names, or else the usual ones."""
    return usual if chosen is None else [re.escape(plain_name(arguments.text(name, chosen)))]


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBERS.values())


def is_nothing(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip() in _NOTHING
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def too_many_cells(row: Row) -> str | None:
    if row.header and len(row.cells) > len(row.header):
        counts = f"it has {len(row.cells)} cells, and the header has {len(row.header)}"
        return f"{counts}: put quotes around a cell that holds the separator"
    return None


def _json_rows(lines: list[str], sheet: Sheet) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            sheet.failed[number] = "it is not one JSON object, as each line has to be"
        elif record:
            yield Row(number, tuple(record), list(record.values()))


def _records(lines: list[str], start: int, sheet: Sheet) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line and the cells of each record that holds anything."""
    reader, line = _reader(lines[start:], sheet.delimiter), start + 1
    try:
        for cells in reader:
            end = start + reader.line_num
            if end > line or end == len(lines):
                # A quote that is never closed would swallow the rows after it.
                list(_reader(lines[line - 1 : end], sheet.delimiter, strict=True))
            if any(map(str.strip, cells)):
                yield line, [c[1:] if c[:1] == "'" and FORMULA.match(c) else c for c in cells]
            line = end + 1
    except csv.Error as error:
        raise ArgumentError(f"line {line} of {sheet.path} has a stray quote: {error}") from error


def _csv_rows(records: list[tuple[int, list[str]]], header: Header) -> Iterator[Row]:
    """The header is passed over wherever it comes, since files get joined end to end."""

    def is_header(cells: list[str]) -> bool:
        alike = len(cells) >= len(header) > 0 and cells[len(header) - 1].strip() == header[-1]
        return alike and [*map(plain_name, _trimmed(cells))] == [*map(plain_name, header)]

    rows = [(line, cells) for line, cells in records if not is_header(cells)]
    # Some programs end every row with a separator. In one row alone, an empty cell too many means
    # that an unquoted separator has pushed the others along.
    padded = min(len(cells) for _, cells in rows) if len(rows) > 1 else 0
    width = max(padded, len(records[0][1]))
    for line, cells in rows:
        yield Row(line, header, cells if header and len(cells) > width else _trimmed(cells))


def _reader(lines: list[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _number(text: str, mark: str) -> float:
    plain = re.sub(rf"[^\deE+\-{mark}]", "", text.replace("\u2212", "-"))
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain.replace(",", "."))
