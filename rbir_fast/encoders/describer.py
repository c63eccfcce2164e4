"""Running an encoder, and packing what it gives into signatures."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rbir_fast.encoders.protocol import Encoder, Encoding, trait
from rbir_fast.encoders.vectors import Vectors
from rbir_fast.imaging.decoding import ImageLike, own_copy
from rbir_fast.imaging.scene import Picture, Scene, find_regions, load_part, load_picture
from rbir_fast.kernels.arrays import F32, U8
from rbir_fast.kernels.layout import (
    CENTRE_X,
    LEFT,
    MAX_REGIONS,
    PALETTE_SIZE,
    SKETCH_SIDE,
    WHOLE,
)
from rbir_fast.kernels.projection import SPREAD_BLOCK, pack_vectors, spread
from rbir_fast.kernels.regions import keep_regions
from rbir_fast.kernels.sketch import sketch_of
from rbir_fast.model import arguments
from rbir_fast.model.errors import LimitError, ModelError
from rbir_fast.model.limits import Limits
from rbir_fast.model.part import Part
from rbir_fast.model.signature import Signature, Size, Spec

_LONGEST_VECTOR = 16384  # Squared distances have to fit 32 bits.
CONTEXT_LENGTH, REGION_LENGTH = 256.0, 128.0  # In steps, for vectors of any scale.
_DEVIATION = 28  # Of a value in a cosine key. 127 steps are then 4.5 deviations.
# A plain vector has one region, which is all of a picture that is not there.
_ALL = np.array([[WHOLE, 0, 0, WHOLE, WHOLE, WHOLE // 2, WHOLE // 2]], np.uint16)
_NO_COLOURS, _BLANK = np.zeros(PALETTE_SIZE, np.uint8), bytes([1, 1, 0, 1]) + bytes(SKETCH_SIDE**2)


def spec_of(encoder: Any) -> Spec:
    """Check what an encoder says of itself."""
    needed = all(hasattr(encoder, name) for name in ("name", "context_size", "encode"))
    if not needed or isinstance(encoder, type):
        raise arguments.wrong("descriptor", "a name, or an instance of an rbir.Encoder", encoder)
    name = arguments.text("an encoder's name", encoder.name)
    version = arguments.whole_number("an encoder's version", trait(encoder, "version"))
    context = arguments.whole_number("context_size", encoder.context_size)
    region = arguments.whole_number("region_size", trait(encoder, "region_size"))
    if not 0 < context + region <= _LONGEST_VECTOR:
        raise LimitError(f"vectors may have 1 to {_LONGEST_VECTOR:,} values")
    if region and trait(encoder, "in_steps"):
        views = dict(trait(encoder, "views") or {"context": context})
        if sum(views.values()) != context or any(size % 4 for size in (region, *views.values())):
            raise arguments.wrong("views", "multiples of 4 that add up to context_size", views)
        return Spec(name, version, {view: size for view, size in views.items() if size}, region)
    views = {"context": _padded(context)} if context else {}
    return Spec(name, version, views, _padded(region), 0 if region else context)


@dataclass(frozen=True)
class Describer:
    """An index's descriptor and its limits. It can be pickled and shared between threads.

    Attributes:
        absence: Why there is no encoder, if there is none.
    """

    spec: Spec
    encoder: Encoder | None
    limits: Limits
    absence: str = ""

    @functools.cached_property
    def input_size(self) -> Size | None:
        size: Size | None = trait(self.encoder, "input_size")
        return size and (size[0], size[1])

    @property
    def concepts(self) -> Path | None:
        file: Path | None = trait(self.encoder, "concepts")
        return file

    @property
    def reads_pictures(self) -> bool:
        return not isinstance(self.encoder, Vectors)

    @property
    def abilities(self) -> dict[str, bool]:
        return {"text": hasattr(self.encoder, "encode_text")}

    def exported(self, rows: F32) -> F32:
        """Return the rows of `Index.vectors`, given the embeddings or else the keys."""
        return rows

    def load(self) -> None:
        """Fetch and prepare the encoder's model now, if it has one, so that no call waits."""
        getattr(self.encoder, "load", lambda: None)()

    def own_copy(self, image: Any) -> tuple[ImageLike | Signature, int]:
        """Check what is held in memory. Return what its owner cannot change, and its bytes."""
        if isinstance(image, Signature) or not self.reads_pictures:
            return self.describe(image), 0
        return own_copy(image, self.limits)

    def describe(self, image: Any) -> Signature:
        if isinstance(image, Signature):
            image.check(self.spec)
            return image
        if isinstance(self.encoder, Vectors):
            vector = self.encoder.read(image, self.limits)
            return self._packed(Encoding(vector), (0, 0), _ALL, _NO_COLOURS, _BLANK)
        return self.describe_pictures([self.picture(image)])[0][0]

    def picture(self, image: ImageLike) -> Picture:
        return load_picture(image, self.limits, self.input_size)

    def describe_part(self, image: ImageLike, part: Part) -> Signature:
        """Describe a box or mask on its own. Its regions keep their places in the whole image."""
        picture = load_part(image, part, self.limits, self.input_size)
        ((signature, _),) = self.describe_pictures([picture])
        left, top, right, bottom = part.edges(picture.size)
        geometry, span = signature.geometry.copy(), np.array([right - left, bottom - top])
        for first in (LEFT, LEFT + 2, CENTRE_X):
            pair = geometry[:, first : first + 2]
            pair[:] = (pair * span + np.multiply((left, top), WHOLE)) // picture.size
        return dataclasses.replace(signature, geometry=geometry)

    def describe_pictures(self, pictures: Sequence[Picture]) -> list[tuple[Signature, U8]]:
        """Return each one's signature, and its label map with the small regions too.

        Each stage runs over the whole batch, which keeps its code and constants in cache.
        """
        if not pictures:
            return []
        if self.encoder is None:
            raise ModelError(f"new images cannot be described: {self.absence}")
        scenes = [find_regions(picture) for picture in pictures]
        encodings = list(self.encoder.encode(scenes))
        if len(encodings) != len(scenes):
            raise ModelError(f"the encoder gave {len(encodings)} results for {len(scenes)} scenes")
        sizes = [picture.size for picture in pictures]
        return list(map(self._signature, encodings, scenes, sizes))

    def _signature(self, given: Any, scene: Scene, size: Size) -> tuple[Signature, U8]:
        encoding = given if isinstance(given, Encoding) else Encoding(given)
        labels, geometry, outline = scene.all_labels, scene.geometry, scene.outline
        if encoding.labels is not None:
            labels = np.array(encoding.labels, np.uint8, order="C")
            if labels.ndim != 2 or max(labels.shape) > 255 or labels.max() >= MAX_REGIONS:
                raise ModelError("the encoder's label map is too large, or has too many regions")
            _, _, geometry, outline = keep_regions(labels, 0.0)
        context = self._checked(encoding.context, "context_size")
        regions = self.spec.region_size and self._checked(
            encoding.regions, "region_size", len(geometry)
        )
        maps = outline.tobytes() + sketch_of(scene.grey).tobytes()
        return self._packed(Encoding(context, regions), size, geometry, scene.palette, maps), labels

    def _checked(self, values: Any, size: str, *rows: int) -> F32:
        vectors, shape = (
            np.ascontiguousarray(values, np.float32),
            (*rows, getattr(self.encoder, size)),
        )
        if vectors.shape != shape or not (self.spec.built_in or np.isfinite(vectors).all()):
            raise ModelError(
                f"by its {size}, the encoder must give finite values in the shape {shape}, "
                f"not {vectors.shape}"
            )
        return vectors

    def _packed(
        self, encoding: Encoding, size: Size, geometry: Any, palette: U8, maps: bytes
    ) -> Signature:
        spec, (context, regions, _), embedding = self.spec, encoding, ()
        if spec.embedding_size:
            embedding, regions = (context,), np.empty((len(geometry), 0), np.float32)  # type: ignore[assignment]
            context = spread(context[None], _DEVIATION * math.sqrt(spec.key_size))[0]
        elif not trait(self.encoder, "in_steps"):
            context, regions = (
                spread(context[None], CONTEXT_LENGTH)[0],
                spread(regions, REGION_LENGTH),
            )
        key, vectors = pack_vectors(context, regions, geometry)
        parts = key, vectors, geometry, palette, maps, *embedding
        return Signature(spec.name, spec.version, size, *parts)


def _padded(size: int) -> int:
    return size + -size % SPREAD_BLOCK
