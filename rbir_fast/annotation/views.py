"""The views of an image: its dominant colours, each part of its context, and its regions."""

import functools
import itertools

import numpy as np

from rbir_fast.annotation.corpus import Features
from rbir_fast.descriptors.signature import Spec
from rbir_fast.kernels.arrays import F32, I8, I64
from rbir_fast.kernels.nearest import BLOCK
from rbir_fast.kernels.palettes import LUV_STEPS, SLOT, locate
from rbir_fast.kernels.regions import PALETTE_SIZE

_ANCHOR_LEVELS = (20, 90, 160, 230)  # Of red, green and blue: 64 colours, which is one block.
_ANCHOR_RADIUS = 14  # In LUV.
_CELL_PLACES = np.array([256, 16, 1])


class Views:
    """Lays the views side by side in one vector, each padded to whole blocks for the kernels.

    Attributes:
        edges: The columns at which the views start, and the last ends. The palette comes first.
    """

    def __init__(self, spec: Spec) -> None:
        sizes = {"dominant colours": BLOCK, **spec.view_sizes, "regions": spec.region_size}
        self.names = list(sizes)
        self.edges: I64 = np.cumsum([0, *(-(-size // BLOCK) * BLOCK for size in sizes.values())])
        spans = list(zip(self.edges, sizes.values(), strict=False))[1:]
        self._key_columns = np.concatenate([start + np.arange(size) for start, size in spans])

    def of(self, features: Features) -> I8:
        vectors = np.zeros((len(features.keys), self.edges[-1]), np.int8)
        vectors[:, self._key_columns] = features.keys
        slots = features.palettes[:, :-1].reshape(len(vectors), -1, SLOT)
        memberships = _anchor_memberships()[(slots[..., 1:4] >> 4) @ _CELL_PLACES]
        histograms = np.einsum("ic,ica->ia", slots[..., 0], memberships) / 255
        vectors[:, :BLOCK] = np.rint(127 * np.sqrt(np.minimum(histograms, 1)))
        return vectors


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
