"""Pictures of segmentations and of search results."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rbir_fast.descriptors.signature import SPECS, Box
from rbir_fast.display.outlines import enlarge
from rbir_fast.errors import NotFoundError, RbirError
from rbir_fast.kernels.arrays import U8
from rbir_fast.pixels.decoding import ImageLike, Size, load_picture, load_preview
from rbir_fast.retrieval.hits import Hit
from rbir_fast.segmentation.scene import find_regions
from rbir_fast.store import records
from rbir_fast.store.database import Database

Colour = tuple[int, int, int]
_COLOURS = [
    (255, 214, 10), (0, 229, 255), (255, 64, 129), (118, 255, 3), (255, 145, 0),
    (179, 136, 255), (255, 255, 255), (68, 138, 255), (29, 233, 182), (255, 82, 82),
]  # fmt: skip
_PAPER, _INK, _BLANK = (24, 24, 27), (235, 235, 235), (70, 70, 76)
_TILE, _GAP, _CAPTION, _COLUMNS = 256, 12, 40, 4
_SEGMENTATION_SIDE, _MOST_HITS = 768, 99


def draw_regions(
    source: ImageLike | None, labels: U8, size: Size, captions: Sequence[str]
) -> Image.Image:
    colours = {label: _colour(label) for label in range(len(captions))}
    picture = _outlined(source, labels, size, _SEGMENTATION_SIDE, colours)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(18)
    fine = np.pad(enlarge(labels, picture.size), 1, constant_values=255)
    for label, caption in enumerate(captions):
        depth = cv2.distanceTransform((fine == label).view(np.uint8), cv2.DIST_L1, 3)
        y, x = divmod(int(depth.argmax()), depth.shape[1])
        pen.text((x, y), caption, colours[label], font, "mm", stroke_width=2, stroke_fill=_PAPER)
    return picture


def draw_hits(
    hits: Sequence[Hit],
    folder: Path | None,
    examples: Sequence[ImageLike | None],
    example_ids: Sequence[str],
) -> Image.Image:
    """Each region of a hit takes the colour of the query region that it took most mass from."""
    hits = hits[:_MOST_HITS]
    stored = _stored(folder, [*example_ids, *(hit.id for hit in hits)])
    queries = [_analysed(example) for example in examples if example is not None]
    queries += [stored[id] for id in example_ids if id in stored]
    is_part = bool(hits) and hits[0].box is not None
    tiles = []
    for source, labels, size in queries:
        colours = {} if is_part else {label: _colour(label) for label in np.unique(labels).tolist()}
        tile = _outlined(source, labels, size, _TILE, colours)
        for match in hits[0].matches if is_part else ():
            _draw_box(tile, match.query_box, size, _colour(match.query_region))
        tiles.append((tile, "query"))
    for rank, hit in enumerate(hits, 1):
        source, labels, _ = stored.get(hit.id, (hit.path, np.zeros((1, 1), np.uint8), hit.size))
        colours = {match.region: _colour(match.query_region) for match in reversed(hit.matches)}
        tiles.append((_outlined(source, labels, hit.size, _TILE, colours), _caption(rank, hit)))
    return _sheet(tiles or [(Image.new("RGB", (_TILE, _TILE), _BLANK), "nothing found")])


def _stored(
    folder: Path | None, ids: Sequence[str]
) -> dict[str, tuple[ImageLike | None, U8, Size]]:
    """Open the index anew, since hits are often looked at after it has been closed."""
    found: dict[str, tuple[ImageLike | None, U8, Size]] = {}
    if folder is None:
        return found
    with contextlib.closing(Database(folder)) as database, contextlib.suppress(NotFoundError):
        spec = SPECS[database.open(None).descriptor]
        with database.read() as connection:
            for entry in records.entries_of(connection, spec, ids):
                signature = entry.signature
                found[entry.id] = entry.thumbnail or entry.path, signature.labels, signature.size
    return found


def _analysed(image: ImageLike) -> tuple[ImageLike | None, U8, Size]:
    picture = load_picture(image)
    return image, find_regions(picture.pixels).labels, picture.size


def _outlined(
    source: ImageLike | None, labels: U8, size: Size, side: int, colours: Mapping[int, Colour]
) -> Image.Image:
    shown = max(1, size[0] * side // max(size)), max(1, size[1] * side // max(size))
    picture = Image.new("RGB", shown, _BLANK)
    if source is not None:
        with contextlib.suppress(RbirError):  # A file that has gone still has its outlines.
            picture = load_preview(source, side).resize(shown, Image.Resampling.BICUBIC)
    pixels, fine = np.array(picture), enlarge(labels, shown)
    for label, colour in colours.items():
        member = (fine == label).view(np.uint8)
        depth = cv2.distanceTransform(np.pad(member, 1), cv2.DIST_L1, 3)[1:-1, 1:-1]
        pixels[(depth > 0) & (depth <= 2)] = colour
    return Image.fromarray(pixels)


def _draw_box(tile: Image.Image, box: Box, size: Size, colour: Colour) -> None:
    x, y, width, height = (value * max(tile.size) / max(size) for value in box)
    ImageDraw.Draw(tile).rectangle((x, y, x + width, y + height), outline=colour, width=2)


def _caption(rank: int, hit: Hit) -> str:
    measure = f"score {hit.score:.2f}" if hit.distance is None else f"distance {hit.distance:.2f}"
    name = " ".join(PurePath(hit.id).name.encode(errors="replace").decode().split())
    return f"{rank}. {name[-30:]}\n{measure}  {' '.join(hit.keywords)[:24]}"


def _sheet(tiles: Sequence[tuple[Image.Image, str]]) -> Image.Image:
    columns = min(len(tiles), _COLUMNS)
    rows = [tiles[start : start + columns] for start in range(0, len(tiles), columns)]
    heights = [max(tile.height for tile, _ in row) + _CAPTION + _GAP for row in rows]
    sheet = Image.new("RGB", (_GAP + columns * (_TILE + _GAP), _GAP + sum(heights)), _PAPER)
    pen, font, top = ImageDraw.Draw(sheet), ImageFont.load_default(13), _GAP
    for row, height in zip(rows, heights, strict=True):
        for column, (tile, caption) in enumerate(row):
            left = _GAP + column * (_TILE + _GAP)
            sheet.paste(tile, (left, top))
            pen.multiline_text((left, top + tile.height + 4), caption, _INK, font)
        top += height
    return sheet


def _colour(label: int) -> Colour:
    return _COLOURS[label % len(_COLOURS)]
