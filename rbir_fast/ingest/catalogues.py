"""Items from the rows of a table: a manifest, or a data frame.

One column holds the image and one may hold the id. All the others are metadata.
"""

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.items import Item
from rbir_fast.model.limits import Limits
from rbir_fast.model.metadata import plain_value
from rbir_fast.words import tables
from rbir_fast.words.tables import Header, Row, Sheet

UNNAMED = re.compile(r"(line|row) \d+")  # Failures that cannot be put down to an id.
_IMAGE_COLUMNS = (*tables.FILE_COLUMNS, *tables.PICTURE_COLUMNS, "vector|embedding")
_ADDRESSES = ("http://", "https://")
_TRUTHS = {"true": True, "false": False}
_CODE = re.compile(r"[\w-]*\d[\w-]*")
_MOST_DIGITS = 15  # Longer numbers are codes, which a spreadsheet would have rounded.


@dataclass(frozen=True)
class ManifestOptions:
    """Attributes:
    encoding: Of the file. The default is UTF-8, with or without a byte-order mark.
    id_column: The header of the ids, if it is not "id". Without ids, paths serve as such.
    image_column: The header of the paths, if it is not a usual one.
    """

    encoding: str | None = None
    id_column: str | None = None
    image_column: str | None = None

    @property
    def wanted(self) -> str:
        image = repr(self.image_column) if self.image_column else "'path', 'file' or 'image'"
        id = f" and one called {self.id_column!r}" if self.id_column else ""
        return f"a column called {image}{id}"

    def columns_of(self, header: Header) -> tuple[int | None, int | None]:
        images = tables.chosen_or("image_column", self.image_column, *_IMAGE_COLUMNS)
        ids = tables.chosen_or("id_column", self.id_column, *tables.ID_COLUMNS)
        image, id = tables.column_named(header, *images), tables.column_named(header, *ids)
        return None if self.id_column and id is None else image, id


_USUAL = ManifestOptions()


def from_manifest(
    path: PathLike, limits: Limits, options: ManifestOptions, failed: dict[str, str]
) -> Iterator[Item]:
    """Read the whole file now, so that one which is cut short or ambiguous changes nothing."""
    columns_of = functools.cache(options.columns_of)

    def is_header(cells: Header) -> bool:
        return columns_of(cells)[0] is not None and not any(map(_is_joined, cells))

    if (sheet := tables.read_table(path, limits, options.encoding, is_header)) is None:
        raise ArgumentError(f"{path} needs a header with {options.wanted}")
    if sheet.delimiter and sheet.rows:
        _give_types(sheet, columns_of(sheet.rows[0].header))
    failed |= {f"line {line}": reason for line, reason in sheet.failed.items()}
    return _items(sheet.rows, columns_of, str(sheet.path.parent), "line ", failed)


def from_frame(
    frame: Any, failed: dict[str, str], options: ManifestOptions = _USUAL
) -> Iterator[Item]:
    """Without a column of ids, the frame's index gives them, unless it only counts the rows."""
    header = tuple(map(str, frame.columns))
    by_index = has_ids(frame) and options.columns_of(header)[1] is None
    header = (frame.index.name if options.id_column else "id", *header) if by_index else header
    image, id = options.columns_of(header := tuple(map(str, header)))
    if image is None:
        raise ArgumentError(f"the frame needs {options.wanted}: it has {', '.join(header)}")
    rows = (
        Row(number, header, list(cells))
        for number, cells in enumerate(frame.itertuples(index=by_index, name=None))
    )
    return _items(rows, lambda _: (image, id), "", "row ", failed)


def has_ids(table: Any) -> bool:
    index = getattr(table, "index", None)
    return hasattr(index, "dtype") and (index.name is not None or index.dtype.kind not in "iu")  # type: ignore[union-attr]


def as_id(cell: Any) -> Any:
    """Tables turn ids such as 17 into numbers, and into 17.0 beside an empty cell."""
    if isinstance(cell, str):
        return cell.strip()
    value = plain_value(cell)
    return str(int(value)) if type(value) in {int, float} and value % 1 == 0 else value


def _items(
    rows: Iterable[Row],
    columns_of: Callable[[Header], tuple[int | None, int | None]],
    folder: str,
    unit: str,
    failed: dict[str, str],
) -> Iterator[Item]:
    first_lines: dict[str, int] = {}
    for row in rows:
        (image_column, id_column), name = columns_of(row.header), f"{unit}{row.line}"
        image = cell = row.get(image_column)
        try:
            if fault := tables.too_many_cells(row):
                raise ArgumentError(fault)
            if isinstance(image, str | os.PathLike):
                image = _file_of(folder, os.fspath(image).strip())
            given = (
                image
                if id_column is None
                else as_id([*row.cells, None][min(id_column, len(row.cells))])
            )
            name = arguments.image_id(given)
            if image is None:
                raise ArgumentError(f"{unit}{row.line} names no image")
            if isinstance(cell, str) and cell.startswith(_ADDRESSES):
                raise ArgumentError(f"{unit}{row.line} names an address: download the file first")
            if (first := first_lines.setdefault(name, row.line)) != row.line:
                raise ArgumentError(f"{unit}{row.line} repeats the id of {unit}{first}")
        except ArgumentError as error:
            failed[name] = str(error)
            continue
        cells = enumerate(zip(row.header, row.cells, strict=False))
        metadata = {
            field: cell
            for column, (field, cell) in cells
            if field and column not in (image_column, id_column) and plain_value(cell) is not None
        }
        # A table that says nothing of metadata leaves it alone.
        has_metadata = len(row.header) > 1 + (id_column is not None)
        yield Item(name, image, metadata if has_metadata else None)


def _file_of(folder: str, name: str) -> str:
    """A manifest from Windows has backslashes, which elsewhere could also be part of a name."""
    path = arguments.absolute(os.path.join(folder, name))  # noqa: PTH118
    if "\\" in name and not os.path.exists(path):
        return _file_of(folder, name.replace("\\", "/"))
    return path


def _give_types(sheet: Sheet, untouched: tuple[int | None, ...]) -> None:
    """A column holds true and false if all its cells do, and numbers if most do."""
    header = sheet.rows[0].header
    if len(named := [name for name in header if name]) > len(set(named)):
        raise ArgumentError(f"the header of {sheet.path} has one name twice")
    whole = [row for row in sheet.rows if len(row.cells) <= len(header)]
    for column in set(range(len(header))).difference(untouched):
        rows = [row for row in whole if column < len(row.cells)]
        lines = {row.cells[column]: row.line for row in reversed(rows)}
        cells = {
            cell: (n, cell.strip()) for cell, n in lines.items() if not tables.is_nothing(cell)
        }
        texts = [text for _, text in cells.values()]
        typed: dict[str, Any] = dict(zip(cells, texts, strict=True))
        numbers = {cell: found for cell, found in cells.items() if tables.is_number(found[1])}
        # Beside one code such as "007" or "A12", all are codes. "On request" is only a remark.
        has_codes = any(_CODE.fullmatch(cells[cell][1]) for cell in cells.keys() - numbers)
        has_codes |= any(len(text) > _MOST_DIGITS and text.isdigit() for text in texts)
        numeric = sum(row.cells[column] in numbers for row in rows)
        if all(text.lower() in _TRUTHS for text in texts):
            typed = {cell: _TRUTHS[text.lower()] for cell, text in typed.items()}
        elif not has_codes and 2 * numeric > sum(row.cells[column] in cells for row in rows):
            typed |= zip(numbers, sheet.numbers(list(numbers.values())) or (), strict=False)
        for row in rows:
            row.cells[column] = typed.get(row.cells[column])


def _is_joined(name: str) -> bool:
    """With the wrong delimiter, a whole line is one cell, and loses its punctuation as a name."""
    return any(mark in name for mark in "\t;|") or name.count(",") > 1
