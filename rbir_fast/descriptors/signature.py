"""All that is kept of an image, and the shape that each descriptor gives it."""

import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rbir_fast.errors import ArgumentError
from rbir_fast.kernels.arrays import F32, F64, I8, I64, U8, U16
from rbir_fast.kernels.emd import MAX_REGIONS
from rbir_fast.kernels.regions import (
    AREA,
    BOTTOM,
    CENTRE_Y,
    GEOMETRY_SIZE,
    LEFT,
    PALETTE_SIZE,
    WHOLE,
)
from rbir_fast.kernels.sketch import SIDE
from rbir_fast.pixels.decoding import Size
from rbir_fast.segmentation.scene import decode_outline

Box = tuple[int, int, int, int]
PLACES = ("top", "middle", "bottom")
STEP = 1 / 256  # The value of one step of a stored vector.


@dataclass(frozen=True)
class Spec:
    """What the store and the search need to know of a descriptor.

    Attributes:
        version: Changes whenever the same image would get another signature.
        view_sizes: The named parts of the context vector, in order.
        duplicates_within: The distance within which an edited copy lies from its original.
    """

    name: str
    version: int
    view_sizes: Mapping[str, int]
    region_size: int
    duplicates_within: float

    @functools.cached_property
    def context_size(self) -> int:
        return sum(self.view_sizes.values())

    @property
    def key_size(self) -> int:
        return self.context_size + self.region_size

    @property
    def views(self) -> dict[str, slice]:
        ends = itertools.accumulate(self.view_sizes.values())
        sizes = self.view_sizes.items()
        return {name: slice(end - size, end) for (name, size), end in zip(sizes, ends, strict=True)}


_FAST_VIEWS = {"colour": 64, "texture": 104, "layout": 24}
SPECS = {
    spec.name: spec
    for spec in (
        Spec("fast", 1, _FAST_VIEWS, 64, 1.45),
        Spec("paper", 1, {}, 64, 0.6),
        Spec("deep", 1, {"class": 192, "patches": 128, **_FAST_VIEWS}, 128, 1.85),
    )
}


@dataclass(frozen=True, eq=False, slots=True)
class Signature:
    """An image's description. It can be pickled, and added or searched with like an image.

    Attributes:
        descriptor: The name of the descriptor that made it.
        version: That descriptor's version.
        size: The (width, height) of the upright, full-size image.
        key: The context vector, then the area-weighted mean of the regions, in steps of 1/256.
        vectors: One row per region, largest region first, in the same steps.
        geometry: Per region: area, left, top, right, bottom, centre x and y, in 65535ths.
        palette: The packed dominant colours.
        outline: The run-length coded label map, then the sketch.
    """

    descriptor: str
    version: int
    size: Size
    key: I8
    vectors: I8
    geometry: U16
    palette: U8
    outline: bytes

    @property
    def context(self) -> F32:
        return self.key[: -self.vectors.shape[1]] * np.float32(STEP)

    @property
    def regions(self) -> F32:
        return self.vectors * np.float32(STEP)

    @property
    def weights(self) -> F64:
        """Each region's mass in the Earth Mover's Distance. They add up to 1."""
        weights: F64 = self.geometry[:, AREA] / self.geometry[:, AREA].sum()
        return weights

    @property
    def labels(self) -> U8:
        """A small label map, on which len(vectors) marks the regions under 3%."""
        return decode_outline(self.outline)

    @property
    def sketch(self) -> U8:
        """A 16 x 16 grey picture, by which copies are recognised."""
        return np.frombuffer(self.outline[-(SIDE**2) :], np.uint8).reshape(SIDE, SIDE)

    def __repr__(self) -> str:
        return f"Signature({self.descriptor!r}, size={self.size}, {len(self.vectors)} regions)"

    def check(self, spec: Spec) -> None:
        """Make sure that kernels can read this signature as one of that descriptor."""
        if (self.descriptor, self.version) != (spec.name, spec.version):
            raise ArgumentError(
                f"the signature is of descriptor {self.descriptor!r} version {self.version}, "
                f"but the index uses {spec.name!r} version {spec.version}"
            )
        count = len(self.vectors)
        expected = (
            (self.key, np.int8, (spec.key_size,)),
            (self.vectors, np.int8, (count, spec.region_size)),
            (self.geometry, np.uint16, (count, GEOMETRY_SIZE)),
            (self.palette, np.uint8, (PALETTE_SIZE,)),
        )
        if not (
            all(a.dtype == t and a.shape == s and a.flags.c_contiguous for a, t, s in expected)
            and 0 < count <= MAX_REGIONS
            and self.geometry[:, AREA].all()
        ):
            raise ArgumentError("the signature is malformed")


def boxes_of(geometry: U16, size: Size) -> list[Box]:
    """Return each region's (x, y, width, height) in pixels of an image of that size."""
    edges = np.rint(geometry[:, LEFT : BOTTOM + 1] * (np.tile(size, 2) / WHOLE)).astype(int)
    edges[:, :2] = np.minimum(edges[:, :2], np.subtract(size, 1))
    return [(x, y, max(x1 - x, 1), max(y1 - y, 1)) for x, y, x1, y1 in edges.tolist()]


def places_of(geometry: U16) -> I64:
    """Return the third of the image, as an index of PLACES, that holds each region's centre."""
    return geometry[:, CENTRE_Y].astype(np.int64) * len(PLACES) // (WHOLE + 1)
