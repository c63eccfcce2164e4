"""Pictures of segmentations, and sheets of several pictures."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rbir_fast.display.outlines import depth_inside, enlarge
from rbir_fast.imaging.decoding import ImageLike, load_preview
from rbir_fast.kernels.arrays import U8
from rbir_fast.model.errors import RbirError
from rbir_fast.model.signature import Box, Size

_COLOURS = [
    (255, 214, 10), (0, 229, 255), (255, 64, 129), (118, 255, 3), (255, 145, 0),
    (179, 136, 255), (255, 255, 255), (68, 138, 255), (29, 233, 182), (255, 82, 82),
]  # fmt: skip
_PAPER, _INK, _BLANK = (24, 24, 27), (235, 235, 235), (70, 70, 76)
_GAP, _CAPTION, _SEGMENTATION_SIDE = 12, 40, 768


class Tile(NamedTuple):
    """One picture to draw. Colours are given by number.

    Attributes:
        source: None, or a file that has gone, is drawn blank.
        size: That of the full-size image, if it is known.
        labels: A small label map.
        outlined: The colour in which to outline each of some labels.
    """

    source: ImageLike | None
    size: Size | None = None
    labels: U8 | None = None
    outlined: Mapping[int, int] = MappingProxyType({})
    boxes: Sequence[tuple[Box, int]] = ()
    caption: str = ""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Tile, tuple(self._replace(outlined=dict(self.outlined)))


def short_name(id: str, length: int) -> str:
    name = PurePath(id).name
    return name if len(name) <= length else f"...{name[3 - length :]}"


def draw_regions(tile: Tile, captions: Sequence[str]) -> Image.Image:
    outlined = {label: label for label in range(len(captions))}
    picture = _drawn(tile._replace(outlined=outlined), _SEGMENTATION_SIDE)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(18)
    for label, depth in _depths(tile, outlined, picture.size).items():
        y, x = divmod(int(depth.argmax()), depth.shape[1])
        colour = _colour(label)
        pen.text((x, y), captions[label], colour, font, "mm", stroke_width=2, stroke_fill=_PAPER)
    return picture


def draw_sheet(
    groups: Sequence[Sequence[Tile]], title: str | None = None, side: int = 256, columns: int = 4
) -> Image.Image:
    """Lay tiles out in rows. Each group starts a new one."""
    rows = [group[at : at + columns] for group in groups for at in range(0, len(group), columns)]
    pictures = [[_drawn(tile, side) for tile in row] for row in rows]
    heights = [max(picture.height for picture in row) + _CAPTION + _GAP for row in pictures]
    top, width = _GAP + _CAPTION * bool(title), _GAP + max(map(len, rows)) * (side + _GAP)
    sheet = Image.new("RGB", (width, top + sum(heights)), _PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    pen.text(
        (_GAP, _GAP), _printable(title or "").replace("\n", " "), _INK, ImageFont.load_default(22)
    )
    for row, drawn, height in zip(rows, pictures, heights, strict=True):
        for column, (tile, picture) in enumerate(zip(row, drawn, strict=True)):
            left = _GAP + column * (side + _GAP)
            sheet.paste(picture, (left, top))
            pen.multiline_text(
                (left, top + picture.height + 4), _printable(tile.caption), _INK, font
            )
        top += height
    return sheet


def _drawn(tile: Tile, side: int) -> Image.Image:
    picture = Image.new("RGB", (3, 2), _BLANK)
    if tile.source is not None:
        with contextlib.suppress(RbirError):
            picture = load_preview(tile.source, side)
    width, height = tile.size if tile.size and all(tile.size) else picture.size
    scale = side / max(width, height)
    shown = max(1, int(width * scale + 1e-6)), max(1, int(height * scale + 1e-6))
    pixels = np.array(picture.resize(shown, Image.Resampling.BICUBIC))
    for label, depth in _depths(tile, tile.outlined, shown).items():
        pixels[(depth > 0) & (depth <= 2)] = _colour(tile.outlined[label])
    picture = Image.fromarray(pixels)
    for box, colour in tile.boxes:
        x, y, across, down = (value * scale for value in box)
        ImageDraw.Draw(picture).rectangle((x, y, x + across, y + down), None, _colour(colour), 3)
    return picture


def _depths(tile: Tile, labels: Mapping[int, int], size: Size) -> dict[int, np.ndarray]:
    if tile.labels is None or not labels:
        return {}
    fine = enlarge(tile.labels, size)
    return {label: depth_inside(fine == label) for label in labels}


def _printable(text: str) -> str:
    return "\n".join(text.encode(errors="replace").decode().split("\n")[:2])


def _colour(number: int) -> tuple[int, int, int]:
    return _COLOURS[number % len(_COLOURS)]
