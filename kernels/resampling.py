"""Separable resampling of 8-bit pixels, equal bit for bit to Pillow's across and then down.

Stored signatures were made with Pillow's filters, and segmentation can turn on one grey level, so
its rounding is kept: weights of 22 bits, and bytes between the two passes. Both passes add up
whole rows, which vectorises. For the horizontal one, the picture is transposed.
"""

import numpy as np

from .arrays import I32, I64, U8
from .jit import int64, kernel, step, tight

_BITS = 22


@kernel
def resample(pixels: U8, box: tuple[float, ...], width: int, height: int, bicubic: bool) -> U8:
    """Resize the (left, top, right, bottom) of (H, W, C) pixels, by a Hamming or bicubic filter."""
    rows, columns, channels = pixels.shape
    turned = _transposed(pixels.reshape(rows, -1))
    narrowed = _transposed(_filtered(turned, channels, columns, box[0], box[2], width, bicubic))
    resized = _filtered(narrowed, int64(1), rows, box[1], box[3], height, bicubic)
    return np.ascontiguousarray(resized[:, : width * channels]).reshape(height, width, channels)


@step
def _transposed(matrix: U8) -> U8:
    """Move eight rows at a time, as one word. The last row is repeated to fill its word."""
    rows, columns = matrix.shape
    words, column = np.empty((columns, (rows + 7) // 8), np.uint64), np.empty(columns, np.uint64)
    for group in range(words.shape[1]):
        r0, r1 = matrix[8 * group], matrix[min(8 * group + 1, rows - 1)]
        r2, r3 = matrix[min(8 * group + 2, rows - 1)], matrix[min(8 * group + 3, rows - 1)]
        r4, r5 = matrix[min(8 * group + 4, rows - 1)], matrix[min(8 * group + 5, rows - 1)]
        r6, r7 = matrix[min(8 * group + 6, rows - 1)], matrix[min(8 * group + 7, rows - 1)]
        for x in range(columns):
            low = int64(r0[x]) | int64(r1[x]) << 8 | int64(r2[x]) << 16 | int64(r3[x]) << 24
            high = int64(r4[x]) | int64(r5[x]) << 8 | int64(r6[x]) << 16 | int64(r7[x]) << 24
            column[x] = low | high << 32
        for x in range(columns):
            words[x, group] = column[x]
    return words.view(np.uint8)


@step
def _filtered(
    source: U8, channels: int, size: int, start: float, end: float, count: int, bicubic: bool
) -> U8:
    """Resample `size` groups of `channels` rows, from `start` to `end`, to `count` groups."""
    scale = np.float64(np.float32(end) - np.float32(start)) / count
    stretch = max(scale, 1.0)
    reach = (2.0 if bicubic else 1.0) * stretch
    target = np.empty((count * channels, source.shape[1]), np.uint8)
    shares, sums = np.empty(2 * int(reach) + 3), np.empty(source.shape[1], np.int32)
    weights = np.empty(shares.size, np.int64)
    for place in range(count):
        centre = np.float64(np.float32(start)) + (place + 0.5) * scale
        first = max(int(centre - reach + 0.5), 0)
        taps, total = min(int(centre + reach + 0.5), size) - first, 0.0
        for tap in range(taps):
            shares[tap] = _response(abs(first + tap - centre + 0.5) / stretch, bicubic)
            total += shares[tap]
        for tap in range(taps):
            weights[tap] = int(shares[tap] / total * (1 << _BITS) + np.sign(shares[tap]) / 2)
        for channel in range(channels):
            row = target[place * channels + channel]
            _add_rows(source, first * channels + channel, channels, weights[:taps], sums, row)
    return target


@tight
def _response(x: float, bicubic: bool) -> float:
    if bicubic:
        return (
            (1.5 * x - 2.5) * x * x + 1 if x < 1 else -0.5 * (((x - 5) * x + 8) * x - 4) * (x < 2)
        )
    if x == 0 or x >= 1:
        return 1.0 if x == 0 else 0.0
    window = np.float32(0.54) + np.float32(0.46) * np.cos(np.pi * x)
    return float(np.sin(np.pi * x) / (np.pi * x) * window)


@tight
def _add_rows(source: U8, first: int, stride: int, weights: I64, sums: I32, target: U8) -> None:
    sums[:] = 1 << (_BITS - 1)
    for tap in range(weights.size):
        row, weight = source[first + tap * stride], np.int32(weights[tap])
        for i in range(sums.size):
            sums[i] += weight * np.int32(row[i])
    for i in range(sums.size):
        target[i] = min(max(np.int32(sums[i] >> _BITS), np.int32(0)), np.int32(255))
