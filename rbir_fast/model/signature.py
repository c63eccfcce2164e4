"""All that is kept of an image, and the shape that a descriptor gives it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rbir_fast.kernels.arrays import F32, F64, I8, I64, U8, U16
from rbir_fast.kernels.layout import (
    AREA,
    BOTTOM,
    CENTRE_Y,
    GEOMETRY_SIZE,
    LEFT,
    MAX_REGIONS,
    PALETTE_SIZE,
    SKETCH_SIDE,
    WHOLE,
    Block,
)
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.options import PLACES

Size = tuple[int, int]
Box = tuple[int, int, int, int]
STEP = 1 / 256  # The value of one step of a stored vector.
_SKETCH_BYTES = SKETCH_SIDE**2


@dataclass(frozen=True)
class Spec:
    """What an index records of its descriptor: enough to search it without the encoder.

    Attributes:
        version: Changes whenever the same image would get another signature.
        views: The sizes of the named parts of the context vector, in order.
        embedding_size: Above 0 if images have no region vectors, and are compared by cosine.
        built_in: Whether the name is one of this package's.
    """

    name: str
    version: int
    views: Mapping[str, int]
    region_size: int
    embedding_size: int = 0
    built_in: bool = True

    @functools.cached_property
    def context_size(self) -> int:
        return sum(self.views.values())

    @property
    def key_size(self) -> int:
        return self.context_size + self.region_size


@dataclass(frozen=True, eq=False, slots=True)
class Signature:
    """An image's description. It can be pickled, and added or searched with like an image.

    Attributes:
        descriptor: The name of the descriptor that made it.
        version: That descriptor's version.
        size: The (width, height) of the upright, full-size image; (0, 0) for a plain vector.
        key: The context vector, then the area-weighted mean of the regions, in steps of 1/256.
        vectors: One row per region, largest region first, in the same steps.
        geometry: Per region: area, left, top, right, bottom, centre x and y, in 65535ths.
        palette: The packed dominant colours.
        outline: The run-length coded label map, then the sketch.
        embedding: The vector as it was given, if the descriptor compares by cosine.
    """

    descriptor: str
    version: int
    size: Size
    key: I8
    vectors: I8
    geometry: U16
    palette: U8
    outline: bytes
    embedding: F32 = field(default_factory=lambda: np.empty(0, np.float32))

    @property
    def context(self) -> F32:
        return self.key[: self.key.size - self.vectors.shape[1]] * np.float32(STEP)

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
        """A small label map, on which len(vectors) marks what no region covers."""
        code = np.frombuffer(self.outline[:-_SKETCH_BYTES], np.uint8)
        return np.repeat(code[2::2], code[3::2]).reshape(code[:2].tolist())

    @property
    def sketch(self) -> U8:
        """A 16 x 16 grey picture, by which copies are recognised."""
        return sketch_in(self.outline)

    def __repr__(self) -> str:
        return f"Signature({self.descriptor!r}, size={self.size}, {len(self.vectors)} regions)"

    def check(self, spec: Spec | None = None) -> None:
        """Make sure that kernels can read this signature, as one of that descriptor if given."""
        try:
            own = {"": self.key.size - self.vectors.shape[1]}, self.vectors.shape[1]
            spec = spec or Spec(self.descriptor, self.version, *own, self.embedding.size)
            alien = bool((self.descriptor, self.version) != (spec.name, spec.version))
            sound = alien or self._fits(spec)
        except (AttributeError, LookupError, TypeError, ValueError):
            alien = sound = False
        if alien and spec:
            raise ArgumentError(
                f"the signature is of descriptor {self.descriptor!r} version {self.version}, "
                f"but the index uses {spec.name!r} version {spec.version}"
            )
        if not sound:
            raise ArgumentError("the signature is malformed")

    def _fits(self, spec: Spec) -> bool:
        count = len(self.vectors)
        expected = (
            (self.key, np.int8, (spec.key_size,)),
            (self.vectors, np.int8, (count, spec.region_size)),
            (self.geometry, np.uint16, (count, GEOMETRY_SIZE)),
            (self.palette, np.uint8, (PALETTE_SIZE,)),
            (self.embedding, np.float32, (spec.embedding_size,)),
        )
        code = self.outline[:-_SKETCH_BYTES]
        return bool(
            all(a.dtype == t and a.shape == s and a.flags.c_contiguous for a, t, s in expected)
            and 0 < count <= MAX_REGIONS
            and self.geometry[:, AREA].all()
            and np.isfinite(self.embedding).all()
            and len(self.size) == 2
            and all(type(side) is int and 0 <= side < 2**31 for side in self.size)
            and isinstance(code, bytes)
            and len(code) % 2 == 0
            and sum(code[3::2]) == code[0] * code[1]
            and set(range(count)) <= set(code[2::2])
        )


def sketch_in(outline: bytes) -> U8:
    return np.frombuffer(outline[-_SKETCH_BYTES:], np.uint8).reshape(SKETCH_SIDE, SKETCH_SIDE)


def starts_from(counts: Sequence[int] | I64) -> I64:
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def block_of(signatures: Sequence[Signature]) -> Block:
    return (
        np.stack([signature.key for signature in signatures]),
        starts_from([len(signature.vectors) for signature in signatures]),
        np.concatenate([signature.vectors for signature in signatures]),
        np.concatenate([signature.geometry for signature in signatures]),
    )


def unit_rows(vectors: Any) -> F32:
    """Scale rows to length 1. Double precision keeps huge and tiny values from vanishing."""
    wide = np.asarray(vectors, np.float64)
    lengths = np.sqrt(np.einsum("...i,...i->...", wide, wide))[..., None]
    units: F32 = (wide / np.maximum(lengths, 1e-300)).astype(np.float32)
    return units


def boxes_of(geometry: U16, size: Size) -> list[Box]:
    """Return each region's (x, y, width, height) in pixels of an image of that size."""
    edges = np.rint(geometry[:, LEFT : BOTTOM + 1] * (np.tile(size, 2) / WHOLE)).astype(int)
    edges[:, :2] = np.minimum(edges[:, :2], np.subtract(size, 1))
    return [(x, y, max(x1 - x, 1), max(y1 - y, 1)) for x, y, x1, y1 in edges.tolist()]


def box_around(boxes: Sequence[Box]) -> Box:
    left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
    right, bottom = max(x + w for x, _, w, _ in boxes), max(y + h for _, y, _, h in boxes)
    return left, top, right - left, bottom - top


def places_of(geometry: U16) -> I64:
    """Return the third of the image, as an index of PLACES, that holds each region's centre."""
    return geometry[:, CENTRE_Y].astype(np.int64) * len(PLACES) // (WHOLE + 1)
