"""Resampling and colour transforms of 8-bit planes."""

import numpy as np

from .arrays import U8, U16
from .jit import int64, kernel, step, tight

HUES, SATURATIONS, VALUES = 10, 4, 4
HSV_BINS = HUES * SATURATIONS * VALUES


@kernel
def split_planes(pixels: U8) -> tuple[U8, U8]:
    """Turn (H, W, 3) RGB into (H, W) grey and (3, H/2, W/2) RGB planes. H and W are even."""
    height, width, _ = pixels.shape
    full = np.empty((3, height, width), np.uint8)
    grey = np.empty((height, width), np.uint8)
    _deinterleave(pixels.reshape(-1), full.reshape(3, -1), grey.reshape(-1))
    half = np.empty((3, height // 2, width // 2), np.uint8)
    for channel in range(3):
        halve(full[channel], half[channel])
    return grey, half


@tight
def _deinterleave(pixels: U8, planes: U8, grey: U8) -> None:
    red, green, blue = planes[0], planes[1], planes[2]
    for i in range(grey.size):
        red[i], green[i], blue[i] = pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2]
    for i in range(grey.size):
        grey[i] = np.uint16(77 * red[i] + 150 * green[i] + 29 * blue[i] + 128) >> 8


@tight
def halve(plane: U8, half: U8) -> None:
    """Fill `half` with the rounded means of the plane's 2 x 2 blocks."""
    for y in range(half.shape[0]):
        upper, lower, row = plane[2 * y], plane[2 * y + 1], half[y]
        for x in range(row.size):
            total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            row[x] = np.uint16(total + 2) >> 2


@step
def halved(plane: U8) -> U8:
    half = np.empty((plane.shape[0] // 2, plane.shape[1] // 2), np.uint8)
    halve(plane, half)
    return half


@step
def padded(plane: U8, margin: int) -> U8:
    """Return the plane with its edges repeated `margin` times on every side."""
    height, width = plane.shape
    wider = np.empty((height + 2 * margin, width + 2 * margin), np.uint8)
    _pad(plane, margin, wider)
    return wider


@tight
def _pad(plane: U8, margin: int, wider: U8) -> None:
    height, width = plane.shape
    for y in range(height + 2 * margin):
        source, row = plane[min(max(y - margin, 0), height - 1)], wider[y]
        inside = row[margin:]
        for x in range(width):
            inside[x] = source[x]
        for x in range(margin):
            row[x], inside[width + x] = source[0], source[width - 1]


@kernel
def hsv_planes(rgb: U8) -> tuple[U8, U8]:
    """Turn (3, h, w) RGB into (3, h, w) HSV and each pixel's bin in the 10 x 4 x 4 histogram.

    Hue runs over 0..255 for the whole circle. Its bins are centred on red, so that reds on
    both sides of zero share one.
    """
    hsv = np.empty(rgb.shape, np.uint8)
    bins = np.empty(rgb.shape[1:], np.uint8)
    _to_hsv(rgb.reshape(3, -1), hsv.reshape(3, -1), bins.reshape(-1))
    return hsv, bins


@tight
def _to_hsv(rgb: U8, hsv: U8, bins: U8) -> None:
    reds, greens, blues = rgb[0], rgb[1], rgb[2]
    hues, saturations, values = hsv[0], hsv[1], hsv[2]
    one, half = np.float32(1), np.float32(0.5)
    for i in range(bins.size):
        red, green, blue = np.float32(reds[i]), np.float32(greens[i]), np.float32(blues[i])
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        if value == red:
            sixths = green - blue + np.float32(6) * chroma
        elif value == green:
            sixths = blue - red + np.float32(2) * chroma
        else:
            sixths = red - green + np.float32(4) * chroma
        hues[i] = np.int32(sixths * np.float32(256 / 6) / max(chroma, one) + half) & 255
        saturations[i] = np.int32(chroma * np.float32(255) / max(value, one) + half)
        values[i] = np.int32(value)
    for i in range(bins.size):
        sector = np.uint16(np.uint8(hues[i] + 128 // HUES) * HUES) >> 8
        bins[i] = (sector * SATURATIONS + (saturations[i] >> 6)) * VALUES + (values[i] >> 6)


@step
def contrast(rgb: U8) -> U8:
    """Return, for (3, h, w) planes, the mean over channels of |dx| + |dy|, capped at 255."""
    _, height, width = rgb.shape
    totals = np.zeros((height, width), np.uint16)
    for channel in range(3):
        _add_contrast(padded(rgb[channel], int64(1)), totals)
    edges = np.empty((height, width), np.uint8)
    source, target = totals.reshape(-1), edges.reshape(-1)
    for i in range(source.size):
        target[i] = min(np.uint16(source[i] // np.uint16(3)), np.uint16(255))
    return edges


@tight
def _add_contrast(framed: U8, totals: U16) -> None:
    for y in range(len(totals)):
        above, level, below, row = framed[y], framed[y + 1], framed[y + 2], totals[y]
        for x in range(row.size):
            across = np.uint8(max(level[x], level[x + 2]) - min(level[x], level[x + 2]))
            down = np.uint8(max(above[x + 1], below[x + 1]) - min(above[x + 1], below[x + 1]))
            row[x] += across + down
