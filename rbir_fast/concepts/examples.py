"""Labelled parts of images, from which concepts are learned."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from rbir_fast import arguments
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import ArgumentError, LimitError, RbirError
from rbir_fast.kernels.arrays import I64
from rbir_fast.pixels.decoding import ImageLike
from rbir_fast.retrieval.query import Part

Marked = tuple[str | None, Signature, int]  # A concept, and the number of a region that shows it.
MAX_CONCEPTS = 255  # A label is one byte.
_MOSTLY_INSIDE, _LEAST_SHARE = 0.7, 0.1


@dataclass(frozen=True)
class Example:
    """A part of an image that shows a concept, as `Example("rust", "pipe.jpg", point=(80, 45))`.

    Attributes:
        concept: Any word, or None to say that the part shows no concept.
        image: A path, bytes, an array, a PIL image or a signature.
        id: A stored image, in place of `image`.
        box: (x, y, width, height). It stands for the regions that lie mostly inside it.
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

    def regions_in(self, signature: Signature) -> I64:
        """Return the numbers of the regions that it stands for. There is at least one."""
        overlaps = Part(self.box, self.mask, self.point, self.regions).overlaps(signature)
        if self.regions is not None:
            return np.flatnonzero(overlaps)
        inside = overlaps / np.bincount(signature.labels.ravel())[: len(overlaps)]
        chosen = (inside >= _MOSTLY_INSIDE) & (overlaps >= _LEAST_SHARE * overlaps.sum())
        chosen[(inside * overlaps).argmax()] = True
        return np.flatnonzero(chosen)


def labelled_regions(
    examples: Example | Iterable[Example], signature_of: Callable[[Example], Signature]
) -> Iterator[Marked]:
    """Yield each region that the examples mark."""
    number = 0
    for number, example in enumerate(examples if isinstance(examples, Iterable) else [examples], 1):
        if not isinstance(example, Example):
            raise ArgumentError(
                f"example {number} must be an Example, not {type(example).__name__}"
            )
        try:
            signature = signature_of(example)
            regions = example.regions_in(signature)
        except RbirError as error:
            raise type(error)(f"example {number}: {error}") from error
        for region in regions.tolist():
            yield example.concept, signature, region
    if not number:
        raise ArgumentError("give at least one example")


def check_concept_count(count: int) -> None:
    if count > MAX_CONCEPTS:
        raise LimitError(f"{count} concepts are more than the limit of {MAX_CONCEPTS}")
