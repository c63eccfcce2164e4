"""Colour and texture statistics of the "fast" descriptor, pooled over any label map.

Each pixel of the half-size image gets a few small codes. A region's features are the square roots
of its histograms of those codes, on which Euclidean distance is the Hellinger distance.
"""

import numpy as np

from .arrays import F32, I32, U8, U16
from .jit import int64, kernel, step, tight
from .planes import HSV_BINS, halved, padded

# A local pattern is "uniform" if its ring of 8 bits has at most one run of ones.
_RINGS = np.arange(256)
_UNIFORM = np.bitwise_count(_RINGS ^ (_RINGS >> 1 | (_RINGS & 1) << 7)) <= 2
_PATTERN_BINS = np.where(_UNIFORM, np.cumsum(_UNIFORM) - 1, _UNIFORM.sum()).astype(np.uint8)
_PATTERNS = 59

# The histograms, in their order in a row of features, with their numbers of bins.
HISTOGRAMS = {
    "hsv": HSV_BINS,
    "hsv at edges": HSV_BINS,
    "chroma": 121,
    "grey and contrast": 96,
    "colour steps across": 245,
    "colour steps down": 245,
    "faint grey patterns": 2 * _PATTERNS,
    "fine grey patterns": 2 * _PATTERNS,
    "coarse grey patterns": 2 * _PATTERNS,
    "red-green patterns": 2 * _PATTERNS,
}
_CODE_BINS = np.array(list(HISTOGRAMS.values())[:6])
_CODES, _PATTERN_MAPS = 6, 8
HISTOGRAM_SIZE = sum(HISTOGRAMS.values())
MOMENTS_SIZE = 6
ZONE_COLOURS = 50
_EDGE_CONTRAST = 40


@kernel
def opponent_planes(grey: U8, rgb: U8) -> U8:
    """Return (3, h, w) planes of grey, red against green, and blue against yellow."""
    planes = np.empty_like(rgb)
    lights, source, target = halved(grey).reshape(-1), rgb.reshape(3, -1), planes.reshape(3, -1)
    reds, greens, blues = source[0], source[1], source[2]
    greys, red_greens, blue_yellows = target[0], target[1], target[2]
    for i in range(lights.size):
        greys[i] = lights[i]
        red_greens[i] = np.uint16(256 + reds[i] - greens[i]) >> 1
        blue_yellows[i] = np.uint16(512 + 2 * blues[i] - reds[i] - greens[i]) >> 2
    return planes


@kernel
def count_patterns(grey: U8, opponent: U8, bins: U8, labels: U8, count: int) -> F32:
    """Return how many of each label's pixels fall in each bin, (count, HISTOGRAM_SIZE)."""
    height, width = labels.shape
    ys, rs, bs = _framed(opponent[0]), _framed(opponent[1]), _framed(opponent[2])
    tallies = np.zeros((_CODES + _PATTERN_MAPS, count * 256), np.uint16)
    scratch = np.empty((_CODES, (2 * height + 2) * (2 * width + 2)), np.uint8)
    _count_codes(ys, rs, bs, _framed(bins), labels, scratch, tallies)
    fine = _framed(grey)
    rings = ((fine, 2, 2, 0), (fine, 6, 2, 1), (ys, 20, 1, 0), (rs, 1, 1, 0))
    for number, (plane, threshold, zoom, phase) in enumerate(rings):
        _count_rings(plane, threshold, zoom, phase, labels, scratch, tallies[_CODES + 2 * number :])
    sums = np.zeros((count, HISTOGRAM_SIZE), np.float32)
    for label in range(count):
        _gather(tallies, label, sums[label])
    return sums


@step
def _framed(plane: U8) -> U8:
    """Pad by one pixel and flatten, so that a 3 x 3 filter is one long loop."""
    return padded(plane, int64(1)).reshape(-1)


@tight
def _count_codes(ys: U8, rs: U8, bs: U8, bins: U8, labels: U8, codes: U8, tallies: U16) -> None:
    stride = labels.shape[1] + 2
    size = ys.size - 2 * stride - 2
    _colour_steps(ys[stride:], rs[stride:], bs[stride:], 2, codes[4, :size])
    _colour_steps(ys[1:], rs[1:], bs[1:], 2 * stride, codes[5, :size])
    above, level, below = ys[1:], ys[stride:], ys[2 * stride + 1 :]
    colours, rs, bs = bins[stride + 1 :], rs[stride + 1 :], bs[stride + 1 :]
    plain, at_edges, chromas, contrasts = codes[0], codes[1], codes[2], codes[3]
    for i in range(size):
        colour = plain[i] = colours[i]
        contrast = np.int16(_gap(level[i], level[i + 2]) + _gap(above[i], below[i]))
        at_edges[i] = colour if contrast > _EDGE_CONTRAST else np.uint8(HSV_BINS)
        contrasts[i] = np.uint8(level[i + 1] >> 4) * 6 + _rank(contrast, (3, 7, 15, 30, 60))
    for i in range(size):
        chromas[i] = 11 * _signed_rank(rs[i], np.uint8(128), (2, 5, 10, 20, 40)) + _signed_rank(
            bs[i], np.uint8(128), (2, 5, 10, 20, 40)
        )
    for y in range(len(labels)):
        owners, start = labels[y], y * stride
        for x in range(owners.size):
            base, place = np.uint64(owners[x]) << np.uint64(8), np.uint64(start + x)
            for code in range(_CODES):
                tallies[code, base + codes[code, place]] += 1


@tight
def _colour_steps(ys: U8, rs: U8, bs: U8, offset: int, codes: U8) -> None:
    """Code how grey and both chroma planes change together over `offset` places."""
    next_ys, next_rs, next_bs = ys[offset:], rs[offset:], bs[offset:]
    for i in range(codes.size):
        codes[i] = (
            49 * _signed_rank(next_ys[i], ys[i], (6, 30))
            + 7 * _signed_rank(next_rs[i], rs[i], (2, 6, 16))
            + _signed_rank(next_bs[i], bs[i], (2, 6, 16))
        )


@tight
def _count_rings(
    plane: U8, threshold: int, zoom: int, phase: int, labels: U8, codes: U8, tallies: U16
) -> None:
    """Count local ternary patterns (Tan and Triggs 2010): the brighter and the darker neighbours.

    A plane at twice the labels' resolution (`zoom` 2) is read in every other row, from `phase`.
    """
    stride = zoom * labels.shape[1] + 2
    above, level, below = plane, plane[stride:], plane[2 * stride :]
    brighter, darker, margin = codes[0], codes[1], np.uint8(threshold)
    for i in range(plane.size - 2 * stride - 2):
        centre = level[i + 1]
        high = np.uint8(min(centre, np.uint8(255 - margin)) + margin)
        low = np.uint8(max(centre, margin) - margin)
        top_left, top, top_right, right = above[i], above[i + 1], above[i + 2], level[i + 2]
        bottom_right, bottom, bottom_left, left = below[i + 2], below[i + 1], below[i], level[i]
        up = down = np.uint8(0)
        for value in (left, bottom_left, bottom, bottom_right, right, top_right, top, top_left):
            up, down = np.uint8(2 * up + (value > high)), np.uint8(2 * down + (value < low))
        brighter[i], darker[i] = up, down
    # Every label pixel counts twice at either resolution, so that all histograms share a scale.
    weight, shift = 2 // zoom, zoom - 1
    for y in range(len(labels)):
        start = (y * zoom + phase) * stride
        owners, ups, downs = labels[y], brighter[start:], darker[start:]
        for x in range(stride - 2):
            base = np.uint64(owners[np.uint64(x >> shift)]) << np.uint64(8)
            tallies[0, base + ups[x]] += weight
            tallies[1, base + downs[x]] += weight


@tight
def _gather(tallies: U16, label: int, sums: F32) -> None:
    start = 0
    for code in range(_CODES):
        source, target = tallies[code, label * 256 :], sums[start:]
        for i in range(_CODE_BINS[code]):
            target[i] = source[i]
        start += _CODE_BINS[code]
    for code in range(_CODES, _CODES + _PATTERN_MAPS):
        source, target = tallies[code, label * 256 :], sums[start:]
        for ring in range(256):
            if source[ring]:
                target[_PATTERN_BINS[ring]] += np.float32(source[ring]) / np.float32(2)
        start += _PATTERNS


@tight
def _gap(first: np.uint8, second: np.uint8) -> np.uint8:
    return np.uint8(max(first, second) - min(first, second))


@tight
def _rank(value: np.integer, edges: tuple[int, ...]) -> np.uint8:
    rank = np.uint8(0)
    for edge in edges:
        rank = np.uint8(rank + (value >= edge))
    return rank


@tight
def _signed_rank(value: np.uint8, origin: np.uint8, edges: tuple[int, ...]) -> np.uint8:
    """Quantise value - origin to 0..2 * len(edges), symmetrically."""
    rank = _rank(_gap(value, origin), edges)
    return np.uint8(len(edges) + rank) if value > origin else np.uint8(len(edges) - rank)


@kernel
def colour_sums(opponent: U8, labels: U8, count: int) -> I32:
    """Return each label's sums of the three planes and of their squares, (count, 6)."""
    sums = np.zeros((count, MOMENTS_SIZE), np.int32)
    owners, planes = labels.reshape(-1), opponent.reshape(3, -1)
    for label in range(count):
        for channel in range(3):
            plane, total, squares = planes[channel], np.int32(0), np.int32(0)
            for i in range(owners.size):
                value = plane[i]
                value = value if owners[i] == np.uint8(label) else np.uint8(0)
                total, squares = np.int32(total + value), np.int32(squares + value * value)
            sums[label, channel], sums[label, 3 + channel] = total, squares
    return sums


@step
def count_zone_colours(opponent: U8, zones: U8, count: int) -> F32:
    """Return a coarse colour histogram for each zone, (count, 50)."""
    planes, owners = opponent.reshape(3, -1), zones.reshape(-1)
    ys, rs, bs = planes[0], planes[1], planes[2]
    codes = np.empty(owners.size, np.uint8)
    for i in range(codes.size):
        codes[i] = (
            10 * _signed_rank(rs[i], np.uint8(128), (4, 16))
            + 2 * _signed_rank(bs[i], np.uint8(128), (4, 16))
            + (ys[i] >> 7)
        )
    tallies = np.zeros((count, ZONE_COLOURS), np.int32)
    for i in range(codes.size):
        tallies[owners[i], codes[i]] += 1
    return tallies.astype(np.float32)
