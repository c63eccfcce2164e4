"""A tiny grey picture of an image, which tells a copy from another picture of the same things."""

import numpy as np

from .arrays import F32, U8
from .jit import kernel, tight

SIDE = 16
_COMPARED = 11
_CERTAIN, _HOPELESS = 0.995, 0.0  # No crop is tried beyond these.
_NOISE = 3.0  # In grey levels. It keeps flat pictures comparable.


def _window(start: float, length: float) -> F32:
    """Return the weights that average part of an axis into fewer cells."""
    edges = SIDE * (start + length * np.arange(_COMPARED + 1) / _COMPARED)
    covered = np.clip(edges[:, None] - np.arange(SIDE), 0, 1)
    cells: F32 = (np.diff(covered, axis=0) / (edges[1] - edges[0])).astype(np.float32)
    return cells


# The whole axis, and then crops of up to an eighth, in steps of a fortieth from either end.
_WINDOWS = np.array(
    [_window(start / 40, 1 - cut / 40) for cut in range(6) for start in range(cut + 1)]
)


@kernel
def sketch_of(grey: U8) -> U8:
    """Return the means of 16 x 16 blocks. Both sides of `grey` are at least 16."""
    height, width = grey.shape
    sketch, columns = np.empty((SIDE, SIDE), np.uint8), np.empty(width, np.uint32)
    for row in range(SIDE):
        lines = grey[row * height // SIDE : (row + 1) * height // SIDE]
        columns[:] = 0
        for y in range(len(lines)):
            for x in range(width):
                columns[x] += lines[y, x]
        for column in range(SIDE):
            block, total = columns[column * width // SIDE : (column + 1) * width // SIDE], 0
            for value in block:
                total += value
            sketch[row, column] = int(np.float32(total) / np.float32(block.size * len(lines)) + 0.5)
    return sketch


@kernel
def likeness(first: U8, second: U8) -> float:
    """Compare the gradients of two sketches, letting either be a slight crop of the other.

    The result is 1 - |a - b|^2 / (|a|^2 + |b|^2) at the best crop: 1 for a copy, and about 0
    for unrelated pictures.
    """
    size = _WINDOWS.shape[1]
    rows = np.empty((size, SIDE), np.float32)
    whole, part = np.empty((size, size), np.float32), np.empty((size, size), np.float32)
    best = -1.0
    for cropped, other in ((first, second), (second, first)):
        _resample(_WINDOWS[0], other, _WINDOWS[0], rows, whole)
        down = across = 0
        own_best = -1.0
        # The axes are nearly independent, so each is searched in turn, twice.
        for turn in range(4):
            for window in range(len(_WINDOWS)):
                trial = (window, across) if turn % 2 else (down, window)
                _resample(_WINDOWS[trial[0]], cropped, _WINDOWS[trial[1]], rows, part)
                agreement = _agreement(whole, part)
                if agreement > own_best:
                    own_best, (down, across) = agreement, trial
                if own_best > _CERTAIN or own_best < _HOPELESS:
                    return max(best, own_best)
        best = max(best, own_best)
    return best


@tight
def _resample(down: F32, sketch: U8, across: F32, rows: F32, cells: F32) -> None:
    for y in range(len(down)):
        rows[y, :] = 0
        for source in range(SIDE):
            if down[y, source]:
                for x in range(SIDE):
                    rows[y, x] += down[y, source] * np.float32(sketch[source, x])
        for x in range(len(across)):
            total = np.float32(0)
            for source in range(SIDE):
                total += rows[y, source] * across[x, source]
            cells[y, x] = total


@tight
def _agreement(first: F32, second: F32) -> float:
    """Square roots of the steps keep one strong edge, such as a horizon, from deciding alone."""
    gaps = sizes = 0.0
    for y in range(len(first) - 1):
        for x in range(len(first) - 1):
            for dy, dx in ((0, 1), (1, 0)):
                a, b = first[y + dy, x + dx] - first[y, x], second[y + dy, x + dx] - second[y, x]
                a, b = a / np.sqrt(abs(a) + _NOISE), b / np.sqrt(abs(b) + _NOISE)
                gaps, sizes = gaps + (a - b) ** 2, sizes + a * a + b * b
    return 1 - gaps / (sizes + _NOISE)
