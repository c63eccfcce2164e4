"""How much two aligned pictures differ where they differ most, at several scales."""

import numpy as np

from .arrays import F32, F64, U8
from .jit import inlined, kernel, step

SCALES = 4
_TILE = 8
_PER_CONTRAST = 1 / 16  # Resampling and compression disturb an edge in proportion to its height.
_YCBCR = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)


@kernel
def misfits(first: U8, second: U8) -> tuple[F64, F64]:
    """Compare two (height, width, 3) pictures, then their halves, and so on.

    A pixel's misfit is the difference of the blurred pictures in 8-bit levels, discounted by the
    contrast around it. Returns the worst misfit and the usual one, each (SCALES, 3) for Y, Cb
    and Cr. The usual is the mean of the tiles' worst, weighted by their contrast. Both sides are
    at least 40.
    """
    worst, usual = np.zeros((SCALES, 3)), np.zeros((SCALES, 3))
    for channel in range(3):
        one, other = _plane(first, channel), _plane(second, channel)
        for scale in range(SCALES):
            if scale or not channel:  # JPEG keeps colour at half size.
                found = _misfit(_blurred(one), _blurred(other))
                worst[scale, channel], usual[scale, channel] = found
            one, other = _halved(one), _halved(other)
    return worst, usual


@step
def _plane(pixels: U8, channel: int) -> F32:
    plane, flat = np.empty(pixels.size // 3, np.float32), pixels.reshape(-1)
    red, green, blue = _YCBCR[channel, 0], _YCBCR[channel, 1], _YCBCR[channel, 2]
    for i in range(plane.size):
        plane[i] = red * flat[3 * i] + green * flat[3 * i + 1] + blue * flat[3 * i + 2]
    return plane.reshape(pixels.shape[:2])


@step
def _halved(plane: F32) -> F32:
    half = np.empty((plane.shape[0] // 2, plane.shape[1] // 2), np.float32)
    for y in range(half.shape[0]):
        upper, lower, row = plane[2 * y], plane[2 * y + 1], half[y]
        for x in range(row.size):
            total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            row[x] = total / np.float32(4)
    return half


@step
def _blurred(plane: F32) -> F32:
    """Apply 1 2 1 along both axes, wherever it fits."""
    blurred = np.empty((plane.shape[0] - 2, plane.shape[1] - 2), np.float32)
    sums = np.empty(plane.shape[1], np.float32)
    for y in range(blurred.shape[0]):
        for x in range(sums.size):
            sums[x] = plane[y, x] + plane[y + 1, x] + plane[y + 1, x] + plane[y + 2, x]
        for x in range(blurred.shape[1]):
            blurred[y, x] = (sums[x] + sums[x + 1] + sums[x + 1] + sums[x + 2]) / np.float32(16)
    return blurred


@step
def _misfit(one: F32, other: F32) -> tuple[float, float]:
    rows, columns = one.shape[0] - 2, one.shape[1] - 2
    gaps, contrasts = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    worst = total = weight = np.float32(0)
    for y in range(rows):
        for x in range(columns):
            contrast = min(_contrast(one, y, x), _contrast(other, y, x))
            gap = abs(one[y + 1, x + 1] - other[y + 1, x + 1])
            gaps[x] = max(gaps[x], gap / (np.float32(1) + contrast * np.float32(_PER_CONTRAST)))
            contrasts[x] = max(contrasts[x], contrast)
        if y % _TILE == _TILE - 1 or y == rows - 1:
            for x in range(0, columns, _TILE):
                gap, contrast = np.float32(0), np.float32(0.1)  # Even a flat tile has some weight.
                for at in range(x, min(x + _TILE, columns)):
                    gap, contrast = max(gap, gaps[at]), max(contrast, contrasts[at])
                worst, total, weight = max(worst, gap), total + gap * contrast, weight + contrast
            gaps[:], contrasts[:] = 0, 0
    return float(worst), float(total / weight)


@inlined
def _contrast(plane: F32, y: int, x: int) -> np.float32:
    """Return the range of the 3 x 3 pixels from (y, x) on."""
    low = high = plane[y, x]
    for j in range(3):
        for i in range(3):
            low, high = min(low, plane[y + j, x + i]), max(high, plane[y + j, x + i])
    return np.float32(high - low)
