"""A part of an image, in pixels of the upright, full-size image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbir_fast.kernels.arrays import I64, Bool
from rbir_fast.model import arguments, options
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.signature import Signature, Size


@dataclass(frozen=True, eq=False)
class Part:
    """Exactly one of the four is given. Each is checked, and kept in its plain form."""

    box: Any = None
    mask: Any = None
    point: Any = None
    regions: Any = None

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value is not None]
        if len(given) != 1:
            raise ArgumentError("give only one of box, mask, point and regions")
        checks = {"box": options.box, "mask": _mask, "point": options.point}
        check = checks.get(name := given[0], options.region_numbers)
        object.__setattr__(self, name, check(name, getattr(self, name)))

    @property
    def has_own_pixels(self) -> bool:
        """Whether it can be cut out. Points and labels only choose among the image's regions."""
        return self.box is not None or self.mask is not None

    @property
    def extent(self) -> float:
        """The long side of the box or mask."""
        if self.mask is None:
            return float(max(self.box[2:]))
        left, top, right, bottom = self.edges(self.mask.shape[::-1])
        return max(right - left, bottom - top)

    def overlaps(self, signature: Signature) -> I64:
        """Return how much of each region lies in the part. Some of at least one does."""
        labels, count = signature.labels, len(signature.vectors)
        if self.regions is None:
            chosen = self.cover(signature.size, labels.shape)
        elif self.regions and max(self.regions) < count:
            chosen = np.isin(labels, self.regions)
        else:
            raise ArgumentError(f"the image has regions 0 to {count - 1}, not {list(self.regions)}")
        areas = np.bincount(labels[chosen], minlength=count)[:count]
        if not areas.any():  # It lies in regions too small to be kept, so take the nearest.
            places = np.argwhere(labels < count)
            gaps = np.square(places - np.argwhere(chosen).mean(axis=0)).sum(axis=1)
            areas[labels[tuple(places[gaps.argmin()])]] = 1
        return areas

    def edges(self, size: Sequence[int]) -> tuple[int, int, int, int]:
        """Return the left, top, right and bottom, clipped to an image of that size."""
        if self.mask is not None:
            if self.mask.shape[::-1] != tuple(size):
                raise ArgumentError(
                    "a mask must have the image's shape (height, width) = "
                    f"{tuple(size)[::-1]}, not {self.mask.shape}"
                )
            columns, rows = (np.flatnonzero(self.mask.any(axis=axis)) for axis in (0, 1))
            return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1
        x, y, width, height = self.box or (*map(math.floor, self.point), 1, 1)
        left, right = max(x, 0), min(x + width, size[0])
        top, bottom = max(y, 0), min(y + height, size[1])
        if left >= right or top >= bottom:
            raise ArgumentError(
                f"x={x:g}, y={y:g}, width={width:g}, height={height:g} covers no pixel "
                f"of the {size[0]} x {size[1]} image"
            )
        return math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom)

    def cover(self, size: Size, shape: tuple[int, ...]) -> Bool:
        """Return the cells that the part touches, on a map of the image with that shape."""
        cells = np.multiply(self.edges(size), np.tile(shape[::-1], 2)) / np.tile(size, 2)
        if self.mask is not None:
            return shrink(self.mask, shape)
        left, top, right, bottom = cells.tolist()
        cover = np.zeros(shape, bool)
        cover[int(top) : math.ceil(bottom), int(left) : math.ceil(right)] = True
        return cover


def shrink(mask: Bool, shape: tuple[int, ...]) -> Bool:
    """Resample a mask so that no part of it vanishes."""
    for axis, cells in enumerate(shape):
        mask = np.logical_or.reduceat(mask, np.arange(cells) * mask.shape[axis] // cells, axis)
    return mask


def _mask(name: str, value: Any) -> Bool:
    expected = "an array of booleans or integers in the shape (height, width)"
    try:
        mask = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise arguments.wrong(name, expected, value) from error
    if mask.ndim != 2 or mask.dtype.kind not in "biu":
        raise ArgumentError(f"{name} must be {expected}, not {mask.dtype} in shape {mask.shape}")
    if not mask.any():
        raise ArgumentError("the mask is empty")
    return mask.astype(bool, copy=False)
