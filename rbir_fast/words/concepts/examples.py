"""Labelled parts of images, from which concepts are learned."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rbir_fast.encoders.describer import Describer
from rbir_fast.imaging.decoding import ImageLike, load_preview
from rbir_fast.kernels.layout import AREA, WHOLE
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError, LimitError, RbirError
from rbir_fast.model.limits import Limits
from rbir_fast.model.part import Part
from rbir_fast.model.signature import Signature
from rbir_fast.words import tables

MAX_CONCEPTS = 255  # A label is one byte.
NONE = "-"  # How files and the command line write the lack of a concept.
_MOSTLY_INSIDE, _LEAST_SHARE = 0.7, 0.1
_OWN_PIXELS_BELOW = 0.3  # The share of its region that a part must fill to stand for it.
_COLUMNS = ("concept", "x", "y", "w(idth)?", "h(eight)?")
# For an id: the stored signature, and the file or thumbnail if there is one.
Lookup = Callable[[str], tuple[Signature, bytes | str | None]]


@dataclass(frozen=True)
class Example:
    """A part of an image that shows a concept, as `Example("rust", "pipe.jpg", point=(80, 45))`.

    Attributes:
        concept: Any word, or None to say that the part shows no concept.
        image: A path, bytes, an array, a PIL image or a signature.
        id: A stored image, in place of `image`.
        box: (x, y, width, height). It stands for the regions that lie mostly inside it, or if it
            is much smaller than its region, for its own pixels.
        mask: The same for the true pixels of a (height, width) array.
        point: (x, y). It stands for the region that holds it.
        regions: Some of the regions that `segment` gives, or their labels.
    """

    concept: str | None
    image: ImageLike | Signature | None = None
    _: KW_ONLY
    id: str | None = None
    box: Sequence[float] | None = None
    mask: Any = None
    point: Sequence[float] | None = None
    regions: Any = None

    def __post_init__(self) -> None:
        if self.concept is not None:
            object.__setattr__(self, "concept", arguments.word(self.concept))
        if (self.image is None) == (self.id is None):
            raise ArgumentError("an example needs either an image or an id")
        if sum(way is not None for way in (self.box, self.mask, self.point, self.regions)) != 1:
            raise ArgumentError("an example needs one of box, mask, point and regions")


class Marked(NamedTuple):
    """A region that shows a concept. `file` is the example's, or empty."""

    concept: str | None
    signature: Signature
    region: int
    file: str = ""


def labelled_regions(
    examples: Example | Iterable[Example] | PathLike, describer: Describer, stored: Lookup
) -> Iterator[Marked]:
    """Yield each region that the examples, or those in a table, mark."""
    if isinstance(examples, str | os.PathLike):
        examples = read_examples(examples, describer.limits)
    if not (listed := arguments.several(examples)):
        raise ArgumentError("give at least one example")
    for number, example in enumerate(listed, 1):
        arguments.instance(f"example {number}", example, Example, "an Example")
        try:
            yield from _marked(example, describer, stored)
        except RbirError as error:
            raise type(error)(f"example {number}: {error}") from error


def read_examples(path: PathLike, limits: Limits) -> list[Example]:
    """Read a table. A path starts from its folder; one that is no file there is taken for an id."""
    names = (*tables.FILE_COLUMNS, *tables.PICTURE_COLUMNS, *tables.ID_COLUMNS)

    def columns_of(header: tables.Header) -> list[int | None]:
        return [tables.column_named(header, *n) for n in (names, *((n,) for n in _COLUMNS))]

    sheet = tables.read_table(path, limits, None, lambda cells: None not in columns_of(cells)[:4])
    if sheet is None:
        columns = "path, concept, x, y and, for boxes, width, height"
        raise ArgumentError(f"{path}: the header must name the columns {columns}")
    examples = []
    for row in sheet.rows:
        if fault := tables.too_many_cells(row):
            sheet.failed[row.line] = fault
            continue
        name, concept, *cells = map(row.get, columns_of(row.header))
        given = cells if cells[2:] != [None] * 2 else cells[:2]
        texts = ["" if cell is None else str(cell).strip() for cell in given]
        numbers = sheet.numbers([(row.line, text) for text in texts])
        if name is None or concept is None:
            sheet.failed[row.line] = f"{'path' if name is None else 'concept'} is empty"
        elif numbers is None:
            sheet.failed[row.line] = f"a point needs 2 numbers and a box 4, not {texts}"
        else:
            examples.append(_example(str(name).strip(), str(concept), numbers, sheet.path.parent))
    if sheet.failed:
        line = min(sheet.failed)
        raise ArgumentError(f"{path}, line {line}: {sheet.failed[line]}")
    return examples


def check_concept_count(count: int) -> None:
    if count > MAX_CONCEPTS:
        raise LimitError(f"{count} concepts are more than the limit of {MAX_CONCEPTS}")


def _example(name: str, concept: str, numbers: list[float], folder: Path) -> Example:
    files = [folder / spelling for spelling in (name, name.replace("\\", "/"))]
    file = next(filter(os.path.isfile, files), None)
    options: dict[str, Any] = {"image": file} if file else {"id": name}
    options["point" if len(numbers) == 2 else "box"] = numbers
    return Example(None if concept.strip() == NONE else concept, **options)


def _marked(example: Example, describer: Describer, stored: Lookup) -> list[Marked]:
    part, image = Part(example.box, example.mask, example.point, example.regions), example.image
    if image is None:
        signature, image = stored(arguments.image_id(example.id))
    else:
        signature = describer.describe(image)
    file = arguments.absolute(image) if isinstance(image, str | os.PathLike) else ""
    overlaps = part.overlaps(signature)
    inside = overlaps / np.bincount(signature.labels.ravel())[: len(overlaps)]
    chosen = (inside >= _MOSTLY_INSIDE) & (overlaps >= _LEAST_SHARE * overlaps.sum())
    chosen[(inside * overlaps).argmax()] = True
    if part.regions is not None:
        chosen = overlaps > 0
    elif part.has_own_pixels and inside[chosen].max() < _OWN_PIXELS_BELOW:
        if image is None or isinstance(image, Signature):
            raise ArgumentError(
                "the part is much smaller than its region, and the image's pixels are not at hand: "
                "give the image, or a point to teach the whole region"
            )
        if example.image is None and isinstance(image, bytes):  # A thumbnail has its own size.
            image = np.asarray(load_preview(image, max(signature.size)))
            part = Part(mask=part.cover(signature.size, image.shape[:2]))
        signature = dataclasses.replace(describer.describe_part(image, part), key=signature.key)
        chosen = signature.geometry[:, AREA] >= min(_LEAST_SHARE, signature.weights[0]) * WHOLE - 1
        chosen[0] = True
    return [Marked(example.concept, signature, int(r), file) for r in np.flatnonzero(chosen)]
