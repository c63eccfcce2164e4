"""Colour quantisation by the Generalized Lloyd Algorithm in CIE LUV, with perceptual weights.

JSEG's class map (Deng and Manjunath 2001) and the MPEG-7 dominant colours both come from here.
Pixels are first pooled into cells of 5 bits per channel, so that Lloyd's rounds run over a few
hundred weighted points. A pixel's weight falls with its contrast to its neighbours, which stands
in for the peer group filter: smooth areas decide where the colours lie.
"""

import numpy as np

from .arrays import F32, I32, U8, U16
from .jit import kernel, step, tight
from .layout import MAX_COLOURS

MERGE_BELOW = 255.0  # Squared LUV distance.
_TRIAL_COLOURS = 16
_LLOYD_ROUNDS = 3
_CELLS = 1 << 15

_LEVELS = np.arange(256)
_LINEAR = np.where(
    _LEVELS <= 20, 8.715e-4 * _LEVELS, ((_LEVELS + 25.245) / 280.245) ** 2.22
).astype(np.float32)
_LUMINANCES = np.arange(1026) / 1024
_LIGHTNESS = np.where(
    _LUMINANCES > 0.008856, 116 * np.cbrt(_LUMINANCES) - 16, 903.3 * _LUMINANCES
).astype(np.float32)
_WEIGHT_OF_CONTRAST = (1 + 254 * np.exp(-_LEVELS / 16)).astype(np.uint8)
# The white point of JSEG and of the MPEG-7 reference software, XYZ = (0.982, 1, 1.183).
_WHITE_U, _WHITE_V = 4 * 0.982 / 19.531, 9 / 19.531


@tight
def to_luv(red: int, green: int, blue: int) -> tuple[float, float, float]:
    """Return the LUV coordinates of an 8-bit colour."""
    r, g, b = _LINEAR[red], _LINEAR[green], _LINEAR[blue]
    x = 0.412453 * r + 0.357580 * g + 0.180423 * b
    y = 0.212671 * r + 0.715160 * g + 0.072169 * b
    z = 0.019334 * r + 0.119193 * g + 0.950227 * b
    entry = int(y * 1024)
    lightness = _LIGHTNESS[entry] + (y * 1024 - entry) * (_LIGHTNESS[entry + 1] - _LIGHTNESS[entry])
    scale = 1 / max(x + 15 * y + 3 * z, 1e-9)
    u = 13 * lightness * (4 * x * scale - _WHITE_U)
    v = 13 * lightness * (9 * y * scale - _WHITE_V)
    return lightness, u, v


@kernel
def quantise(rgb: U8) -> tuple[U8, F32]:
    """Cluster the colours of (3, h, w) planes.

    Returns each pixel's class, (h, w), and a row per class, (n <= 8, 10): its share of the
    pixels, its mean RGB, its mean LUV and its variance along L, U and V.
    """
    _, height, width = rgb.shape
    cell_of_pixel = np.empty(height * width, np.uint16)
    sums = np.empty((min(height * width, _CELLS), 5), np.int32)
    cells = _pool_cells(rgb.reshape(3, -1), width, np.zeros(_CELLS, np.uint16), cell_of_pixel, sums)
    points = np.empty((3, cells), np.float32)
    counts, weights = np.empty(cells, np.float32), np.empty(cells, np.float32)
    for cell in range(cells):
        count = sums[cell, 3]
        share = 1 / count
        points[0, cell], points[1, cell], points[2, cell] = to_luv(
            int(sums[cell, 0] * share + 0.5),
            int(sums[cell, 1] * share + 0.5),
            int(sums[cell, 2] * share + 0.5),
        )
        counts[cell], weights[cell] = count, sums[cell, 4]

    nearest, clusters, colours = _cluster(points, counts, weights)

    classes = np.empty((height, width), np.uint8)
    flat = classes.reshape(-1)
    for i in range(flat.size):
        flat[i] = nearest[cell_of_pixel[i]]
    table = np.zeros((colours, 10), np.float32)
    for cell in range(cells):
        for channel in range(3):
            table[nearest[cell], 1 + channel] += sums[cell, channel]
    for colour in range(colours):
        table[colour, 0] = clusters[colour, 6] / flat.size
        for axis in range(3):
            table[colour, 1 + axis] /= clusters[colour, 6]
        for column in range(6):
            table[colour, 4 + column] = clusters[colour, column]
    return classes, table


@tight
def _pool_cells(rgb: U8, width: int, slots: U16, cell_of_pixel: U16, sums: I32) -> int:
    """Sum red, green, blue, count and weight per occupied cell, and return how many there are."""
    reds, greens, blues = rgb[0], rgb[1], rgb[2]
    size = reds.size
    for i in range(size):
        cell_of_pixel[i] = (reds[i] >> 3) << 10 | (greens[i] >> 3) << 5 | blues[i] >> 3
        slots[cell_of_pixel[i]] = 1
    # Cells are numbered in colour order, so that sums are taken in one order wherever pixels lie.
    cells = 0
    words = slots.view(np.uint64)
    for word in range(words.size):
        if words[word]:
            for slot in range(4 * word, 4 * word + 4):
                occupied = slots[slot]
                slots[slot] = cells
                cells += occupied
    sums[:cells] = 0
    for i in range(size):
        cell = cell_of_pixel[i] = slots[cell_of_pixel[i]]
        green = np.int32(greens[i])
        contrast = max(
            abs(green - greens[np.uint64(min(i + 1, size - 1))]),
            abs(green - greens[np.uint64(min(i + width, size - 1))]),
        )
        sums[cell, 0] += reds[i]
        sums[cell, 1] += green
        sums[cell, 2] += blues[i]
        sums[cell, 3] += 1
        sums[cell, 4] += _WEIGHT_OF_CONTRAST[np.uint8(contrast)]
    return cells


@step
def _cluster(points: F32, counts: F32, weights: F32) -> tuple[I32, F32, int]:
    """Split and refine, then merge. A cluster's row is its mean, its variance and its weight."""
    clusters = np.zeros((_TRIAL_COLOURS, 7), np.float32)
    nearest = np.zeros(counts.size, np.int32)
    distances = np.empty(counts.size, np.float32)
    size = _centre(points, weights, nearest, clusters, 1)
    for _ in range(6):
        grown = _split(clusters, size)
        if grown == size:
            break
        size = grown
        for _ in range(_LLOYD_ROUNDS if size == _TRIAL_COLOURS else 1):
            _assign(points, clusters, size, nearest, distances)
            size = _centre(points, weights, nearest, clusters, size)
    _assign(points, clusters, size, nearest, distances)
    size = _merge(clusters, _centre(points, counts, nearest, clusters, size))
    _assign(points, clusters, size, nearest, distances)
    return nearest, clusters, _centre(points, counts, nearest, clusters, size)


@tight
def _assign(points: F32, clusters: F32, size: int, nearest: I32, distances: F32) -> None:
    ls, us, vs = points[0], points[1], points[2]
    distances[:] = np.inf
    for cluster in range(size):
        lightness, u, v = clusters[cluster, 0], clusters[cluster, 1], clusters[cluster, 2]
        for i in range(nearest.size):
            dl, du, dv = ls[i] - lightness, us[i] - u, vs[i] - v
            distance, least, holder = dl * dl + du * du + dv * dv, distances[i], nearest[i]
            nearest[i] = np.int32(cluster) if distance < least else holder
            distances[i] = distance if distance < least else least


@tight
def _centre(points: F32, weights: F32, nearest: I32, clusters: F32, size: int) -> int:
    """Recompute each cluster from its points, drop the empty ones and return how many remain."""
    ls, us, vs = points[0], points[1], points[2]
    kept = 0
    for cluster in range(size):
        zero = total = l1 = u1 = v1 = l2 = u2 = v2 = np.float32(0)
        for i in range(nearest.size):
            weight = weights[i]
            weight = weight if nearest[i] == cluster else zero
            total += weight
            l1, u1, v1 = l1 + weight * ls[i], u1 + weight * us[i], v1 + weight * vs[i]
            l2 += weight * ls[i] * ls[i]
            u2 += weight * us[i] * us[i]
            v2 += weight * vs[i] * vs[i]
        if total == 0:
            continue
        for axis, (first, second) in enumerate(((l1, l2), (u1, u2), (v1, v2))):
            mean = clusters[kept, axis] = first / total
            clusters[kept, 3 + axis] = max(second / total - mean * mean, zero)
        clusters[kept, 6] = total
        if kept != cluster:
            for i in range(nearest.size):
                if nearest[i] == cluster:
                    nearest[i] = kept
        kept += 1
    return kept


@tight
def _split(clusters: F32, size: int) -> int:
    """Split the more distorted half of the clusters, each along its widest axis."""
    grown = size
    while grown < min(size + size // 2 + 1, _TRIAL_COLOURS):
        worst, most = -1, 0.0
        for cluster in range(size):
            variance = clusters[cluster, 3] + clusters[cluster, 4] + clusters[cluster, 5]
            if variance > 1 and variance * clusters[cluster, 6] > most:
                worst, most = cluster, variance * clusters[cluster, 6]
        if worst < 0:
            break
        widest = 0
        for axis in range(3):
            clusters[grown, axis] = clusters[worst, axis]
            if clusters[worst, 3 + axis] > clusters[worst, 3 + widest]:
                widest = axis
        deviation = np.sqrt(clusters[worst, 3 + widest])
        clusters[grown, widest] += deviation
        clusters[worst, widest] -= deviation
        clusters[worst, 6] = 0
        grown += 1
    return grown


@tight
def _merge(clusters: F32, size: int) -> int:
    """Merge the closest two clusters while they look alike or there are too many."""
    while size > 1:
        keep, drop, least = 0, 0, np.inf
        for first in range(size):
            for second in range(first + 1, size):
                distance = 0.0
                for axis in range(3):
                    distance += (clusters[first, axis] - clusters[second, axis]) ** 2
                if distance < least:
                    keep, drop, least = first, second, distance
        if least > MERGE_BELOW and size <= MAX_COLOURS:
            break
        size -= 1
        clusters[keep, 6] += clusters[drop, 6]
        share = clusters[drop, 6] / clusters[keep, 6]
        for axis in range(3):
            clusters[keep, axis] += share * (clusters[drop, axis] - clusters[keep, axis])
        for column in range(7):
            clusters[drop, column] = clusters[size, column]
    return size
