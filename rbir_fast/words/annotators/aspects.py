"""The views of an image: its dominant colours, each part of its context, and its regions."""

import functools
import itertools

import numpy as np

from rbir_fast.kernels.arrays import F32, I8, I64
from rbir_fast.kernels.layout import PALETTE_SIZE, SLOT
from rbir_fast.kernels.palettes import LUV_STEPS, locate
from rbir_fast.model.signature import Spec
from rbir_fast.words.annotators.corpus import Features

_ANCHOR_LEVELS = (20, 90, 160, 230)  # Of red, green and blue, which makes 64 colours.
_ANCHOR_RADIUS = 14  # In LUV.
_CELL_PLACES = np.array([256, 16, 1])


class Aspects:
    """Lays the views side by side in one vector: the palette's, then those of the key.

    Attributes:
        edges: The columns at which the views start, and the last ends.
    """

    def __init__(self, spec: Spec) -> None:
        sizes = len(_ANCHOR_LEVELS) ** 3, *spec.views.values(), spec.region_size
        self.edges: I64 = np.cumsum([0, *filter(None, sizes)])
        self.has_context = bool(spec.views)

    def of(self, features: Features) -> I8:
        """A palette becomes the square root of its soft histogram over the anchor colours."""
        slots = features.palettes[:, :-1].reshape(len(features.keys), -1, SLOT)
        memberships = _anchor_memberships()[(slots[..., 1:4] >> 4) @ _CELL_PLACES]
        histograms = np.einsum("ic,ica->ia", slots[..., 0], memberships) / 255
        roots = np.rint(127 * np.sqrt(np.minimum(histograms, 1))).astype(np.int8)
        return np.concatenate([roots, features.keys], axis=1)


@functools.cache
def _anchor_memberships() -> F32:
    """Return how each colour of 4 bits per channel is shared among the anchors, (4096, 64)."""

    def grid(levels: range | tuple[int, ...]) -> F32:
        palettes = np.zeros((len(levels) ** 3, PALETTE_SIZE), np.uint8)
        palettes[:, :4] = list(itertools.product([255], levels, levels, levels))
        return locate(palettes)[1] / np.float32(LUV_STEPS)

    squares = np.square(grid(range(8, 256, 16))[:, None] - grid(_ANCHOR_LEVELS)).sum(axis=2)
    weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * _ANCHOR_RADIUS**2))
    # Denormal numbers are slow to multiply.
    memberships: F32 = np.round(weights / weights.sum(axis=1, keepdims=True), 6)
    return memberships
