"""Ways into the middle of the library, for benchmarks and tests."""

import rbir_fast as rbir
from rbir_fast.encoders.registry import describer_of
from rbir_fast.imaging.scene import Picture, find_regions
from rbir_fast.words.concepts.labellers import built_in


def describer(name):
    return describer_of(name, None, "cpu", rbir.Limits())


def concepts_file(name):
    return describer(name).concepts


def shipped_labeller(name):
    return built_in(concepts_file(name))


def scene_of(pixels, mask=None):
    """Segment pixels at their own size."""
    return find_regions(Picture(pixels, pixels, pixels.shape[1::-1], mask))
