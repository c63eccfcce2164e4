"""The steps around the FFTs of the Gabor bank: filling the input, filtering, and statistics."""

import numpy as np

from .arrays import C64, F32, I32, U8, U32
from .jit import int64, kernel, tight

_BISECTIONS = 7


@kernel
def extend_region(grey: U8, labels: U8, label: int, box: I32, plane: C64) -> int:
    """Copy a region, less its mean, to the corner of a zeroed plane; return its pixel count.

    `labels` has half the resolution of `grey`, and `box` is (left, top, right, bottom) on it.
    Without subtracting the mean, the region's outline would become its texture.
    """
    left, top, right, bottom = 2 * int(box[0]), 2 * int(box[1]), 2 * int(box[2]), 2 * int(box[3])
    inside = np.empty((bottom - top, right - left), np.uint8)
    total = count = 0
    for y in range(bottom - top):
        owners, source = labels[(top + y) // 2, left // 2 :], grey[top + y, left:]
        row = inside[y]
        for x in range(row.size // 2):
            row[2 * x] = row[2 * x + 1] = owners[x] == label
        for x in range(row.size):
            total += int64(row[x] * source[x])
            count += int64(row[x])
    mean = np.float32(total / count)
    plane[:] = 0
    for y in range(bottom - top):
        source, row, target = grey[top + y, left:], inside[y], plane[y]
        for x in range(row.size):
            target[x] = (np.float32(source[x]) - mean) * np.float32(row[x])
    return count


@kernel
def mirror_image(grey: U8, plane: C64) -> None:
    """Fill a larger plane so that, as a periodic image, it mirrors `grey` at all four edges."""
    height, width = grey.shape
    rows, columns = plane.shape
    for y in range(rows):
        source, target = grey[_mirrored(y, height, rows)], plane[y]
        for x in range(width):
            target[x] = np.float32(source[x])
        for x in range(width, columns):
            target[x] = np.float32(source[_mirrored(x, width, columns)])


@tight
def _mirrored(place: int, size: int, period: int) -> int:
    if place < size:
        return place
    if 2 * place < size + period:
        return max(2 * size - 1 - place, 0)
    return min(period - 1 - place, size - 1)


@kernel
def apply_filters(spectrum: C64, sources: U32, targets: U32, gains: F32, bands: C64) -> None:
    """Set bands[targets] = spectrum[sources] * gains. All arrays are flat."""
    for i in range(gains.size):
        value = spectrum[sources[i]]
        bands[targets[i]] = complex(value.real * gains[i], value.imag * gains[i])


@tight
def magnitudes_of(pairs: F32, magnitudes: F32) -> None:
    """Take the modulus of interleaved real and imaginary parts."""
    for i in range(magnitudes.size):
        real, imaginary = pairs[2 * i], pairs[2 * i + 1]
        magnitudes[i] = np.sqrt(real * real + imaginary * imaginary)


@kernel
def largest_moments(responses: C64, starts: U32, share: float, moments: F32) -> None:
    """Write the mean and variance of each band's largest magnitudes to (2, bands) `moments`.

    Band b is responses[starts[b]:starts[b + 1]], and `share` of its magnitudes are used. No band
    is larger than the first.
    """
    pairs = responses.view(np.float32)
    scratch = np.empty(starts[1], np.float32)
    for band in range(starts.size - 1):
        magnitudes = scratch[: starts[band + 1] - starts[band]]
        magnitudes_of(pairs[2 * starts[band] :], magnitudes)
        wanted = max(share * magnitudes.size, 1.0)
        moments[0, band], moments[1, band] = _moments_of_largest(magnitudes, wanted)


@tight
def _moments_of_largest(values: F32, wanted: float) -> tuple[np.floating, np.floating]:
    """Bisect for the cut instead of sorting, then make up the count with values at the cut."""
    total = zero = np.float32(0)
    for i in range(values.size):
        total += values[i]
    # By Markov's inequality, the cut cannot lie above the total divided by the count.
    low, high = zero, np.float32(total / wanted)
    for _ in range(_BISECTIONS):
        cut, above = (low + high) / np.float32(2), zero
        for i in range(values.size):
            above += np.float32(1) if values[i] > cut else zero
        low, high = (cut, high) if above > wanted else (low, cut)
    cut, first, second = (low + high) / np.float32(2), zero, zero
    for i in range(values.size):
        excess = max(values[i] - cut, zero)
        first += excess
        second += excess * excess
    return cut + first / wanted, np.maximum(second / wanted - (first / wanted) ** 2, 0.0)


@kernel
def pool_responses(responses: C64, starts: U32, shapes: I32, labels: U8, sums: F32) -> None:
    """Add each band's count, magnitudes and squared magnitudes to (labels, 3, bands) `sums`.

    `labels` covers the top left of the filtered plane, whose shape is shapes[-1]. The other
    rows of `shapes` give each scale's.
    """
    pairs = responses.view(np.float32)
    scales = len(shapes) - 1
    turns = (starts.size - 1) // scales
    magnitudes = np.empty(turns * starts[1], np.float32)
    for scale in range(scales):
        first, rows, columns = scale * turns, shapes[scale, 0], shapes[scale, 1]
        magnitudes_of(pairs[2 * starts[first] :], magnitudes[: turns * rows * columns])
        down, across = shapes[-1, 0] // rows, shapes[-1, 1] // columns
        for y in range(-(-labels.shape[0] // down)):
            for x in range(-(-labels.shape[1] // across)):
                label = labels[y * down, x * across]
                for turn in range(turns):
                    band = np.uint64(first + turn)
                    magnitude = magnitudes[np.uint64((turn * rows + y) * columns + x)]
                    sums[label, 0, band] += 1
                    sums[label, 1, band] += magnitude
                    sums[label, 2, band] += magnitude * magnitude
