"""An image's regions, as callers see them."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from rbir_fast.display.outlines import enlarge, trace
from rbir_fast.display.sheets import Tile, draw_regions
from rbir_fast.encoders.describer import Describer
from rbir_fast.imaging.decoding import ImageLike
from rbir_fast.imaging.plots import encode_picture
from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.layout import AREA, WHOLE
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.options import PLACES
from rbir_fast.model.signature import Box, Signature, Size, block_of, boxes_of, places_of
from rbir_fast.model.table import Labeller
from rbir_fast.search.pictures import save_beside


@dataclass(frozen=True)
class Region:
    """A region that the signature holds.

    Attributes:
        label: Its value in `Segmentation.labels`. The largest region is 0.
        area: Its share of the image, from 0 to 1.
        box: (x, y, width, height) in pixels of the upright, full-size image.
        place: The third of the image that holds its centre: "top", "middle" or "bottom".
        concept: What it shows, or None.
        confidence: How sure the model is of that concept, from 0 to 1.
    """

    label: int
    area: float
    box: Box
    place: str
    concept: str | None
    confidence: float


@dataclass(frozen=True, eq=False)
class Segmentation:
    """An image's regions. `signature` can stand in for the image in a search."""

    regions: list[Region]
    signature: Signature = field(repr=False)
    _tile: Tile = field(repr=False)
    _folder: Path | None = field(repr=False)

    @property
    def size(self) -> Size:
        """The (width, height) of the upright, full-size image."""
        return self.signature.size

    @functools.cached_property
    def labels(self) -> U8:
        """A label for every pixel, (height, width). Those past `regions` mark smaller regions."""
        return enlarge(self._small_labels, self.size)

    def outlines(self) -> list[list[list[tuple[float, float]]]]:
        """Return each region's closed rings of (x, y) points, to fill by the even-odd rule."""
        return trace(self._small_labels, len(self.regions), self.size)

    def as_dict(self) -> dict[str, Any]:
        """Return the size and the regions as plain values, ready for JSON."""
        return {"size": self.size, "regions": [dict(vars(region)) for region in self.regions]}

    def draw(self) -> Image.Image:
        """Return the image with its regions outlined and named."""
        captions = [f"{region.label} {region.concept or ''}".strip() for region in self.regions]
        return draw_regions(self._tile, captions)

    def plot(self, path: PathLike) -> None:
        """Save the drawing, in the format that the file's extension names."""
        save_beside(self._folder, self.draw(), path, [self._tile.source])

    def _repr_png_(self) -> bytes:
        return encode_picture(self.draw())

    @property
    def _small_labels(self) -> U8:
        return self.signature.labels if self._tile.labels is None else self._tile.labels


def segment_image(
    image: ImageLike, describer: Describer, labeller: Labeller, folder: Path | None = None
) -> Segmentation:
    ((signature, labels),) = describer.describe_pictures([describer.picture(image)])
    return segmentation_of(signature, labeller, Tile(image, signature.size, labels), folder)


def segmentation_of(
    signature: Signature, labeller: Labeller, tile: Tile, folder: Path | None
) -> Segmentation:
    if signature.size == (0, 0):
        raise ArgumentError("a plain vector has no regions")
    concepts = labeller.label(block_of([signature])).tolist()
    words, geometry = [None, *labeller.words], signature.geometry
    areas, places = (geometry[:, AREA] / WHOLE).tolist(), places_of(geometry)
    boxes = boxes_of(geometry, signature.size)
    regions = [
        Region(label, areas[label], boxes[label], PLACES[places[label]], words[word], sure / 255)
        for label, (word, sure) in enumerate(concepts)
    ]
    return Segmentation(regions, signature, tile, folder)
