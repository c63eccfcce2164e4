"""Examples to search by: whole images, or a part of one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbir_fast import arguments
from rbir_fast.descriptors.describer import Describer
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import ArgumentError
from rbir_fast.kernels.arrays import I8, I64, U8, U16, Bool
from rbir_fast.kernels.ranking import Block
from rbir_fast.kernels.regions import AREA, CENTRE_X, LEFT, WHOLE
from rbir_fast.limits import Limits
from rbir_fast.pixels.decoding import WORKING_SIDE, ImageLike, Size, decode
from rbir_fast.segmentation.scene import find_regions
from rbir_fast.store.table import Table, starts_from

_CROP_SIDE, _THINNEST_CROP = 64, 16  # A small part is enlarged until its long side is the first.
_LEAST_SHARE = 0.03


@dataclass(frozen=True)
class Query:
    """Attributes:
    block: The examples, as kernels take them.
    sizes: The full size of each example's image.
    partial: Whether the example is a part, to be found anywhere within an image.
    labels: For a part made of an image's own regions, their numbers in that image.
    """

    block: Block
    sizes: Sequence[Size]
    partial: bool = False
    labels: Sequence[int] | None = None

    @classmethod
    def of(cls, signatures: Sequence[Signature]) -> "Query":
        block = (
            np.stack([signature.key for signature in signatures]),
            starts_from([len(signature.vectors) for signature in signatures]),
            np.concatenate([signature.vectors for signature in signatures]),
            np.concatenate([signature.geometry for signature in signatures]),
        )
        return cls(block, [signature.size for signature in signatures])

    @classmethod
    def stored(cls, table: Table, position: int, size: Size) -> "Query":
        starts = table.starts[position : position + 2]
        regions = slice(*starts.tolist())
        key = table.keys[position : position + 1]
        return cls(
            (key, starts - regions.start, table.vectors[regions], table.geometry[regions]), [size]
        )

    @property
    def key(self) -> I8:
        keys = self.block[0]
        key: I8 = keys[0] if len(keys) == 1 else np.rint(keys.mean(axis=0)).astype(np.int8)
        return key


@dataclass(frozen=True)
class Part:
    """A part of an image, given in one of four ways, in pixels of the upright, full-size image."""

    box: Sequence[float] | None = None
    mask: Any = None
    point: Sequence[float] | None = None
    regions: Any = None

    def __post_init__(self) -> None:
        if sum(way is not None for way in vars(self).values()) != 1:
            raise ArgumentError("give only one of box, mask, point and regions")
        if self.mask is not None and np.ndim(self.mask) != 2:
            raise ArgumentError("a mask must be an array of shape (height, width)")

    def query(self, image: ImageLike | Signature, describer: Describer) -> Query:
        """Describe a box or mask from its own pixels if there are any, or else pick regions."""
        if not isinstance(image, Signature) and self.point is None and self.regions is None:
            return self._from_pixels(image, describer)
        signature = describer.describe(image)
        areas = self.overlaps(signature)
        labels = np.flatnonzero(areas >= min(_LEAST_SHARE * areas.sum(), areas.max()))
        geometry = signature.geometry[labels]
        geometry[:, AREA] = np.maximum(areas[labels] * WHOLE // areas.sum(), 1)
        return _part_query(signature, signature.vectors[labels], geometry, labels.tolist())

    def overlaps(self, signature: Signature) -> I64:
        """Return how much of each region lies in the part. Some of at least one does."""
        labels, count = signature.labels, len(signature.vectors)
        if self.regions is not None:
            chosen = np.isin(labels, _region_numbers(self.regions, count))
        elif self.point is not None:
            x, y = arguments.finite_numbers("point", self.point, 2)
            chosen = Part(box=(math.floor(x), math.floor(y), 1, 1))._cover(
                signature.size, labels.shape
            )
        else:
            chosen = self._cover(signature.size, labels.shape)
        areas = np.bincount(labels[chosen], minlength=count)[:count]
        if not areas.any():  # It lies in regions too small to be kept, so take the nearest.
            places = np.argwhere(labels < count)
            gaps = np.square(places - np.argwhere(chosen).mean(axis=0)).sum(axis=1)
            areas[labels[tuple(places[gaps.argmin()])]] = 1
        return areas

    def crop(self, image: ImageLike, limits: Limits) -> tuple[U8, Bool | None, Size]:
        """Return the pixels of the box or mask, the mask at half their size, and the full size."""
        decoded, size = decode(image, self._zoomed, limits)
        left, top, right, bottom = edges = self._edges(size)
        window = np.multiply(edges, np.tile(np.divide(decoded.size, size), 2))
        width, height = (max(_THINNEST_CROP, 4 * round(s / 4)) for s in window[2:] - window[:2])
        start = np.minimum(np.rint(window[:2]), np.subtract(decoded.size, 1))
        end = np.maximum(np.rint(window[2:]), start + 1)
        pixels = np.asarray(decoded.crop((*start, *end)).resize((width, height)))
        mask = None
        if self.mask is not None:
            mask = _shrink(self._mask(size)[top:bottom, left:right], (height // 2, width // 2))
        return pixels, mask, size

    def _from_pixels(self, image: ImageLike, describer: Describer) -> Query:
        """Segment and describe the crop alone, so that what surrounds it has no effect."""
        pixels, mask, size = self.crop(image, describer.limits)
        left, top, right, bottom = self._edges(size)
        signature = describer.describe_scenes([find_regions(pixels, mask)], [size])[0]
        # From fractions of the crop to fractions of the image.
        geometry, span = signature.geometry.copy(), np.array([right - left, bottom - top])
        for first in (LEFT, LEFT + 2, CENTRE_X):
            pair = geometry[:, first : first + 2]
            pair[:] = (pair * span + np.multiply((left, top), WHOLE)) // size
        return _part_query(signature, signature.vectors, geometry, None)

    def _zoomed(self, stored_size: Size) -> Size:
        """Keep the scale at which whole images are described, unless the part would be tiny."""
        if self.mask is None:
            extent = max(arguments.finite_numbers("box", self.box, 4)[2:])
        else:
            left, top, right, bottom = self._edges(np.shape(self.mask)[1::-1])
            extent = max(right - left, bottom - top)
        scale = max(WORKING_SIDE / max(stored_size), min(1, _CROP_SIDE / max(extent, 1)))
        return max(1, round(stored_size[0] * scale)), max(1, round(stored_size[1] * scale))

    def _edges(self, size: Sequence[int]) -> tuple[int, int, int, int]:
        """Return the left, top, right and bottom of the box or mask, clipped to the image."""
        if self.mask is not None:
            mask = self._mask(size)
            columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
            return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
        x, y, width, height = arguments.finite_numbers("box", self.box, 4)
        left, right = max(x, 0), min(x + width, size[0])
        top, bottom = max(y, 0), min(y + height, size[1])
        if left >= right or top >= bottom:
            raise ArgumentError(
                f"x={x:g}, y={y:g}, width={width:g}, height={height:g} covers no pixel "
                f"of the {size[0]} x {size[1]} image"
            )
        return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)

    def _mask(self, size: Sequence[int]) -> Bool:
        mask = np.asarray(self.mask)
        if mask.dtype.kind not in "biu" or mask.shape[::-1] != tuple(size):
            raise ArgumentError(
                "a mask must hold booleans or integers in the image's shape (height, width) = "
                f"{tuple(size)[::-1]}, not {mask.dtype} in shape {mask.shape}"
            )
        if not mask.any():
            raise ArgumentError("the mask is empty")
        return mask.astype(bool, copy=False)

    def _cover(self, size: Size, shape: tuple[int, ...]) -> Bool:
        """Return the cells of a label map that the box or mask touches."""
        if self.mask is not None:
            return _shrink(self._mask(size), shape)
        cells = np.multiply(self._edges(size), np.tile(shape[::-1], 2)) / np.tile(size, 2)
        left, top, right, bottom = cells.tolist()
        cover = np.zeros(shape, bool)
        cover[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
        return cover


def _part_query(
    signature: Signature, vectors: I8, geometry: U16, labels: list[int] | None
) -> Query:
    block = signature.key[None], starts_from([len(vectors)]), vectors, geometry
    return Query(block, [signature.size], partial=True, labels=labels)


def _region_numbers(regions: Any, count: int) -> list[int]:
    """Accept numbers, or the regions that `segment` gives."""
    chosen = [getattr(region, "label", region) for region in arguments.several(regions)]
    numbers = [arguments.whole_number("a region", number) for number in chosen]
    if not numbers or max(numbers) >= count:
        raise ArgumentError(f"the image has regions 0 to {count - 1}, not {numbers}")
    return numbers


def _shrink(mask: Bool, shape: tuple[int, ...]) -> Bool:
    """Resample a mask so that no part of it vanishes."""
    for axis, cells in enumerate(shape):
        mask = np.logical_or.reduceat(mask, np.arange(cells) * mask.shape[axis] // cells, axis)
    return mask
