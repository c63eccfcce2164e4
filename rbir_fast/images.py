"""What can be learned of pictures without an index."""

from collections.abc import Iterable
from typing import NoReturn

from PIL import Image

from rbir_fast.encoders.registry import DEFAULT, OF_THE_TREE, Descriptor, describer_of
from rbir_fast.imaging.decoding import ImageLike, load_preview
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.limits import DEFAULT_LIMITS, Limits
from rbir_fast.model.signature import Signature
from rbir_fast.search.segmentation import Segmentation, segment_image
from rbir_fast.words.concepts.examples import Example, labelled_regions
from rbir_fast.words.concepts.labellers import built_in
from rbir_fast.words.concepts.tree import ConceptTree, learn_tree, shipped_tree


def describe(
    image: ImageLike,
    descriptor: Descriptor = DEFAULT,
    *,
    model: PathLike | None = None,
    device: str = "cpu",
    limits: Limits = DEFAULT_LIMITS,
) -> Signature:
    """Return an image's signature, which `add` and `search` take in place of the image."""
    return describer_of(descriptor, model, device, limits).describe(image)


def segment(
    image: ImageLike,
    descriptor: Descriptor = DEFAULT,
    *,
    model: PathLike | None = None,
    device: str = "cpu",
    limits: Limits = DEFAULT_LIMITS,
) -> Segmentation:
    """Cut an image into regions, and name them with that descriptor's built-in concepts."""
    describer = describer_of(descriptor, model, device, limits)
    return segment_image(image, describer, built_in(describer.concepts))


def preview(image: ImageLike, side: int = 256, *, limits: Limits = DEFAULT_LIMITS) -> Image.Image:
    """Return an image as the engine sees it: upright, in sRGB, and at most `side` pixels long."""
    return load_preview(image, arguments.count("side", side), Limits.of(limits))


def concept_tree(
    examples: Iterable[Example] | PathLike | None = None, *, limits: Limits = DEFAULT_LIMITS
) -> ConceptTree:
    """Return the built-in fuzzy-ID3 tree, or learn one from examples of two concepts or more."""

    def refuse(id: str) -> NoReturn:
        raise ArgumentError(f"{id} is no file, and an id needs an index: see `Index.use_tree`")

    describer = describer_of(OF_THE_TREE, None, "cpu", limits)
    if examples is None:
        return shipped_tree(describer.concepts)
    return learn_tree(labelled_regions(examples, describer, refuse), describer.concepts)
