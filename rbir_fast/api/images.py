"""What can be learned of a single image, with or without an index."""

import functools
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from rbir_fast import arguments
from rbir_fast.concepts.models import load_labeller
from rbir_fast.descriptors.describer import DEFAULT_DESCRIPTOR, Describer
from rbir_fast.descriptors.signature import PLACES, Box, Signature, boxes_of, places_of
from rbir_fast.display.outlines import enlarge, trace
from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.regions import AREA, WHOLE
from rbir_fast.limits import DEFAULT_LIMITS, Limits
from rbir_fast.pixels.decoding import ImageLike, PathLike, Size, load_picture, load_preview
from rbir_fast.pixels.drawable import Drawable
from rbir_fast.retrieval.query import Query
from rbir_fast.segmentation.scene import find_regions
from rbir_fast.store.table import Labeller


@dataclass(frozen=True)
class Region:
    """A region of 3% of its image or more.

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
class Segmentation(Drawable):
    """An image's regions. `signature` can stand in for the image in a search."""

    regions: list[Region]
    signature: Signature = field(repr=False)
    _small_labels: U8 = field(repr=False)
    _source: ImageLike | None = field(repr=False)

    @classmethod
    def of(
        cls, signature: Signature, labeller: Labeller, labels: U8, source: ImageLike | None
    ) -> "Segmentation":
        concepts = labeller.label(Query.of([signature]).block).tolist()
        words, geometry = [None, *labeller.words], signature.geometry
        areas, places = (geometry[:, AREA] / WHOLE).tolist(), places_of(geometry)
        regions = [
            Region(label, areas[label], box, PLACES[places[label]], words[word], sure / 255)
            for label, (box, (word, sure)) in enumerate(
                zip(boxes_of(geometry, signature.size), concepts, strict=True)
            )
        ]
        return cls(regions, signature, labels, source)

    @property
    def size(self) -> Size:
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
        from rbir_fast.display.contact_sheet import draw_regions

        captions = [f"{region.label} {region.concept or ''}".strip() for region in self.regions]
        return draw_regions(self._source, self._small_labels, self.size, captions)


def describe(
    image: ImageLike,
    descriptor: str = DEFAULT_DESCRIPTOR,
    *,
    model: PathLike | None = None,
    device: str = "cpu",
    limits: Limits = DEFAULT_LIMITS,
) -> Signature:
    """Return an image's signature, which `add` and `search` take in place of the image."""
    return Describer(descriptor, model, device, limits).describe(image)


def segment(
    image: ImageLike,
    descriptor: str = DEFAULT_DESCRIPTOR,
    *,
    model: PathLike | None = None,
    device: str = "cpu",
    limits: Limits = DEFAULT_LIMITS,
) -> Segmentation:
    """Cut an image into regions, and name them with that descriptor's built-in concepts."""
    describer = Describer(descriptor, model, device, limits)
    return segment_with(describer, load_labeller(describer.spec, None), image)


def segment_with(describer: Describer, labeller: Labeller, image: ImageLike) -> Segmentation:
    picture = load_picture(image, describer.limits)
    scene = find_regions(picture.pixels)
    (signature,) = describer.describe_scenes([scene], [picture.size])
    return Segmentation.of(signature, labeller, scene.all_labels, image)


def preview(image: ImageLike, side: int = 256, *, limits: Limits = DEFAULT_LIMITS) -> Image.Image:
    """Return an image as the engine sees it: upright, in sRGB, and at most `side` pixels long."""
    return load_preview(image, arguments.whole_number("side", side, least=1), limits)
