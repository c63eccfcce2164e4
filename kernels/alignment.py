"""Laying one grey picture over another, by Gauss-Newton steps (Baker and Matthews 2004).

A picture spans -0.5 to 0.5 along each axis, whatever its size. A warp is a 2 x 3 matrix that takes
(x, y, 1) in the fixed picture to the same place in the moving one, so it holds at any resolution.
"""

import numpy as np

from .arrays import F32, F64, U8, U32
from .jit import inlined, int64, kernel, step
from .planes import padded

_MOTIONS, _TERMS = 6, 9  # The terms of the warp, and then those of a quadratic tone curve.
_MARGIN = 2  # What interpolation reads beyond an edge.
_MOST_STEPS = 5
_SETTLED = 0.05  # A step that moves nothing by more than this many pixels is the last.
# Filters that see neither a level nor a slope. Each is blind to some straight edges, so a shared
# horizon is not enough to please all three.
_BEND = np.array([[0.7, -0.7, -0.7, 0.7]], np.float32)
_BEND_DOWN = _BEND.T.copy()
_TWIST = np.array([[0.5, 0, -0.5], [0, 0, 0], [-0.5, 0, 0.5]], np.float32)
_DOUBT = 6.0  # In cells' worth of detail. It lowers the likeness of pictures that have little.


@kernel
def align(fixed: U8, moving: U8, trim: tuple[int, int], warp: F64) -> tuple[F32, F32]:
    """Improve `warp` in place. It must be right to within a pixel or two.

    `trim` is how many columns and rows to ignore on each side of `fixed`: at least one. Returns
    the rest of `fixed`, and what `moving` shows there, with NaN where it shows nothing.
    """
    height, width = fixed.shape
    rows, columns = height - 2 * trim[1], width - 2 * trim[0]
    kept, seen = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.float32)
    terms = np.empty((_TERMS + 1, rows * columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            y, x, at = row + trim[1], column + trim[0], row * columns + column
            across = (np.float32(fixed[y, x + 1]) - np.float32(fixed[y, x - 1])) / 2
            down = (np.float32(fixed[y + 1, x]) - np.float32(fixed[y - 1, x])) / 2
            for term, place in enumerate(((x + 0.5) / width - 0.5, (y + 0.5) / height - 0.5, 1.0)):
                terms[term, at], terms[3 + term, at] = across * place, down * place
            kept[row, column], level = fixed[y, x], np.float32(fixed[y, x]) - 128
            terms[6, at], terms[7, at], terms[8, at] = level, 16, level * level / 128
    weights = np.ones(rows * columns, np.float32)
    wider = padded(moving, int64(_MARGIN))
    for number in range(_MOST_STEPS):
        _resample(wider, warp, width, height, seen)
        fit = _fit(terms, seen.reshape(-1), weights)
        gain, largest = max(fit[6] + fit[8] * (kept.mean() - 128) / 64, 0.3), 0.0
        for term in range(_MOTIONS):
            largest = max(largest, abs(fit[term]) / gain)
        for axis in range(2):
            along_x, along_y = warp[axis, 0] / (gain * width), warp[axis, 1] / (gain * height)
            for term in range(3):
                warp[axis, term] -= along_x * fit[term] + along_y * fit[3 + term]
        if number and largest < _SETTLED:
            break
    _resample(wider, warp, width, height, seen)
    return kept, seen


@step
def _resample(wider: U8, warp: F64, width: int, height: int, seen: F32) -> None:
    """Fill the middle of a picture of that size by Catmull and Rom's cubic interpolation."""
    rows, columns = seen.shape
    stride, flat = np.uint64(wider.shape[1]), wider.reshape(-1)
    corners, taps = np.empty(columns, np.uint32), np.empty((8, columns), np.float32)
    for row in range(rows):
        corners[:] = 0
        for axis in (1, 0):
            side, line = wider.shape[1 - axis] - 2 * _MARGIN, warp[axis]
            start = line[0] * (1 - columns) / width + line[1] * (2 * row + 1 - rows) / height
            first = np.float32((start / 2 + line[2] + 0.5) * side + _MARGIN - 0.5)
            _taps(first, np.float32(line[0] * side / width), side, corners, taps[4 * axis :])
        for column in range(columns):
            at, total = np.uint64(corners[column]), np.float32(0)
            for j in range(4):
                across = np.float32(0)
                for i in range(4):
                    across += taps[i, column] * np.float32(flat[at + np.uint64(i)])
                at, total = at + stride, total + taps[4 + j, column] * across
            seen[row, column] = total


@inlined
def _taps(first: np.float32, pitch: np.float32, side: int, corners: U32, taps: F32) -> None:
    """Add one axis to each point's offset, and give its four weights, or NaN outside."""
    low, high, one = np.float32(_MARGIN - 0.25), np.float32(_MARGIN + side - 0.75), np.float32(1)
    for at in range(len(corners)):
        place = first + np.float32(at) * pitch
        inside = (place >= low) & (place <= high)
        whole = np.floor(place if inside else low)
        corners[at] = corners[at] * np.uint32(side + 2 * _MARGIN) + np.uint32(np.int32(whole) - 1)
        t = place - whole if inside else np.float32(np.nan)
        bow = np.float32(-0.5) * t * (one - t)
        before, after = bow * (one - t), bow * t
        taps[0, at], taps[1, at] = before, one - t - before - before + after
        taps[2, at], taps[3, at] = t + before - after - after, after


@step
def _fit(terms: F32, seen: F32, weights: F32) -> F64:
    """Explain `seen` as a sum of terms, and lower the weights of the pixels that it cannot."""
    for at in range(seen.size):
        hidden = np.isnan(seen[at])
        terms[_TERMS, at], weights[at] = (0, 0) if hidden else (seen[at] - 128, weights[at])
    system = np.empty((_TERMS, _TERMS + 1))
    for i in range(_TERMS):
        for j in range(i, _TERMS + 1):
            total = np.float32(0)
            for at in range(seen.size):
                total += weights[at] * terms[i, at] * terms[j, at]
            system[i, j] = total
            if j < _TERMS:
                system[j, i] = total
        # Damping holds still whatever the picture leaves open, such as a slide along a horizon.
        system[i, i] += 0.02 * seen.size
    for i in range(_TERMS):
        for j in range(_TERMS):
            factor = system[j, i] / system[i, i] * (j != i)
            for k in range(_TERMS + 1):
                system[j, k] -= factor * system[i, k]
    fit, errors = np.empty(_TERMS), terms[_TERMS]
    for i in range(_TERMS):
        fit[i] = system[i, _TERMS] / system[i, i]
        for at in range(seen.size):
            errors[at] -= np.float32(fit[i]) * terms[i, at]
    spread = mass = np.float32(1e-6)
    for at in range(seen.size):
        spread, mass = spread + weights[at] * abs(errors[at]), mass + weights[at]
    for at in range(seen.size):
        weights[at] = 1 / (1 + np.square(errors[at] / (2 * spread / mass + np.float32(1))))
    return fit


@kernel
def detail_likeness(first: F32, second: F32) -> float:
    """Return the correlation of the detail in what `align` returned, whatever the tones."""
    bends = min(_correlation(first, second, _BEND), _correlation(first, second, _BEND_DOWN))
    return min(bends, _correlation(first, second, _TWIST))


@step
def _correlation(first: F32, second: F32, taps: F32) -> float:
    """Filter both, and even out the contrast so that faint texture counts as much as an edge."""
    rows, columns = first.shape[0] - taps.shape[0] + 1, first.shape[1] - taps.shape[1] + 1
    details = np.zeros((2, rows + 2, columns + 2), np.float32)
    for y in range(rows):
        for x in range(columns):
            a = b = np.float32(0)
            for j in range(taps.shape[0]):
                for i in range(taps.shape[1]):
                    a, b = (
                        a + taps[j, i] * first[y + j, x + i],
                        b + taps[j, i] * second[y + j, x + i],
                    )
            if not np.isnan(b):
                details[0, y + 1, x + 1], details[1, y + 1, x + 1] = a, b
    shared, size_a, size_b = 0.0, _DOUBT, _DOUBT
    for y in range(rows):
        for x in range(columns):
            near_a = near_b = np.float32(9)  # Rounding alone makes one grey level of detail.
            for j in range(3):
                for i in range(3):
                    near_a += np.square(details[0, y + j, x + i])
                    near_b += np.square(details[1, y + j, x + i])
            a = 3 * details[0, y + 1, x + 1] / np.sqrt(near_a)
            b = 3 * details[1, y + 1, x + 1] / np.sqrt(near_b)
            shared, size_a, size_b = shared + a * b, size_a + a * a, size_b + b * b
    return float(shared / np.sqrt(size_a * size_b))
