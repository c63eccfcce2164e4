"""A tiny grey picture of an image, by which its copies are found however they were cut or turned.

A sketch's core is what is left without its outer cells, which may hold a frame. A gist is the
lowest cosine terms of one window of a sketch. The gist of a copy's core, in one of its eight
orientations, is near the gist of one of the original's windows, and that says roughly how the two
lie. `align` then makes it exact, and the fine detail decides.
"""

import numpy as np

from .alignment import align, detail_likeness
from .arrays import F32, F64, U8
from .jit import int64, kernel, step, tight

SIDE = 16
ORDER = 6  # Cosine terms along each axis.
GIST_SIZE = ORDER**2 + 1  # The first term is the mean level, and the extra one is the contrast.
_PER_LEVEL, _PER_CONTRAST = 0.012, 0.6  # Weights, beside the other terms' length of 1.
# The centre and the length of each window along an axis, in cores. The first is the core.
_SPANS = np.array(
    [(0, 1)]
    + [(centre, 0.9) for centre in (-0.057, 0, 0.057)]
    + [(centre, 0.8) for centre in (-0.114, -0.057, 0, 0.057, 0.114)]
    + [(0, 1.12)]
)
# The last span only helps to align a thin frame. The other picture's windows find such a pair.
SEARCHED = np.arange(len(_SPANS) ** 2).reshape(len(_SPANS), -1)[:-1, :-1].ravel()
_DEEPEST_TRIM = 3
# With more freedom than an edit needs, unrelated pictures could be made to fit.
_MOST_TILT, _MOST_SHIFT, _LEAST_SCALE, _MOST_SCALE = 0.12, 0.18, 0.62, 1.5
_PLAIN = 4  # Cells within this many grey levels of one another may have been equal.


def _cosines(centre: float, length: float) -> F64:
    """Return each term's weights on the cells. They taper, as a window's ends are uncertain."""
    along = (np.arange(256) + 0.5) / 256
    taper = np.sqrt(np.sin(np.pi * along))
    waves = np.cos(np.pi * np.arange(ORDER)[:, None] * along)
    waves[1:] -= np.average(waves[1:], axis=1, weights=taper, keepdims=True)
    cells = (SIDE * (0.5 + centre + length * (along - 0.5))).astype(int)
    return np.array([np.bincount(cells, wave * taper / taper.sum(), SIDE) for wave in waves])


# By trim less one, cell, and span times ORDER plus term.
_COSINES = np.array(
    [
        np.vstack([_cosines(*span * (1 - 2 * trim / SIDE)) for span in _SPANS]).T
        for trim in range(1, _DEEPEST_TRIM + 1)
    ],
    np.float32,
    order="C",
)
_DOWN, _ACROSS = np.indices((ORDER, ORDER)).reshape(2, -1)
_SOURCES = np.array([np.arange(GIST_SIZE), [*(_ACROSS * ORDER + _DOWN), ORDER**2]], np.uint64)
_SIGNS = np.array(
    [[*(-1) ** (x * _ACROSS + y * _DOWN), 1] for y in (0, 1) for x in (0, 1)], np.float32
)
# A photograph's terms fall with their frequency. This partly evens them out.
_EMPHASIS = np.array(np.hypot(_DOWN, _ACROSS) ** 0.7, np.float32)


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
def likeness(first: U8, second: U8, tries: int) -> tuple[float, bool, F64]:
    """Align two sketches in the `tries` likeliest ways, and return the best.

    Returns the correlation of their detail, which is near 1 for a copy whatever its tones and
    near 0 for unrelated pictures; whether `second` is the one that lies within the other; and
    the warp from the inner sketch to the outer.
    """
    guesses, turned = [], np.empty(GIST_SIZE, np.float32)
    for swapped in (False, True):
        inner, outer = (second, first) if swapped else (first, second)
        for inner_trim in trims_of(inner):
            core = core_of(inner, inner_trim)
            for outer_trim in trims_of(outer):
                gists = windows_of(outer, outer_trim)
                for orientation in range(8):
                    orient(core, orientation, turned)
                    fit, window = nearest_window(turned, gists)
                    warp = warp_of(inner_trim, outer_trim, window, orientation)
                    guesses.append((fit, swapped, inner_trim, warp))
    fits = np.array([guess[0] for guess in guesses])
    best = -2.0, False, guesses[0][3]
    for _ in range(tries):
        _, swapped, trim, warp = guesses[fits.argmax()]
        fits[fits.argmax()] = -2
        inner, outer = (second, first) if swapped else (first, second)
        agreement, _ = aligned_likeness(inner, outer, trim, warp)
        if agreement > best[0]:
            best = agreement, swapped, warp
    return best


@step
def aligned_likeness(inner: U8, outer: U8, trim: tuple[int, int], warp: F64) -> tuple[float, float]:
    """Improve `warp`. Return the likeness (-1 if no edit warps so) and the gap in mean level."""
    kept, seen = align(inner, outer, trim, warp)
    for axis in range(2):
        x, y, shift = abs(warp[axis, 0]), abs(warp[axis, 1]), abs(warp[axis, 2])
        if not (
            min(x, y) < _MOST_TILT
            and _LEAST_SCALE < max(x, y) < _MOST_SCALE
            and shift < _MOST_SHIFT
        ):
            return -1.0, 0.0
    total, count = 0.0, 0
    for gap in (kept - seen).ravel():
        if not np.isnan(gap):
            total, count = total + min(max(gap, -8), 8), count + 1  # A frame may spoil a few cells.
    return detail_likeness(kept, seen), abs(total / count)


@kernel
def nearly_equal(first: U8, second: U8) -> bool:
    """Tell whether two sketches differ by no more than resizing and recompression explain."""
    largest = 0
    for y in range(SIDE):
        for x in range(SIDE):
            largest = max(largest, abs(int64(first[y, x]) - int64(second[y, x])))
    return largest <= _PLAIN


@step
def trims_of(sketch: U8) -> list[tuple[int, int]]:
    """Return the (columns, rows) to drop on each side: one, and also any frame and one more."""
    trim = _trim(sketch.T.copy()), _trim(sketch.copy())
    return [(1, 1)] if trim == (1, 1) else [(1, 1), trim]


@step
def _trim(lines: U8) -> int:
    low, high = 255, 0
    for depth in range(_DEEPEST_TRIM - 1):
        for at in range(SIDE):
            near, far = lines[depth, at], lines[SIDE - 1 - depth, at]
            low, high = min(low, near, far), max(high, near, far)
        if high - low > _PLAIN:
            return depth + 1
    return _DEEPEST_TRIM


@step
def core_of(sketch: U8, trim: tuple[int, int]) -> F32:
    """Return the gist of the core."""
    core: F32 = _gists(sketch, trim, int64(1))[0]
    return core


@step
def windows_of(sketch: U8, trim: tuple[int, int]) -> F32:
    """Return the gist of every window, row by row."""
    return _gists(sketch, trim, len(_SPANS))


@step
def _gists(sketch: U8, trim: tuple[int, int], spans: int) -> F32:
    across, down = _COSINES[trim[0] - 1], _COSINES[trim[1] - 1]
    rows = np.zeros((SIDE, spans * ORDER), np.float32)
    for y in range(SIDE):
        for x in range(SIDE):
            for term in range(rows.shape[1]):
                rows[y, term] += np.float32(sketch[y, x]) * across[x, term]
    gists, line = np.empty((spans**2, GIST_SIZE), np.float32), np.empty(rows.shape[1], np.float32)
    for span_y in range(spans):
        for v in range(ORDER):
            line[:] = 0
            for y in range(SIDE):
                for term in range(line.size):
                    line[term] += down[y, span_y * ORDER + v] * rows[y, term]
            for span_x in range(spans):
                for u in range(ORDER):
                    gists[span_y * spans + span_x, v * ORDER + u] = line[span_x * ORDER + u]
    for window in range(len(gists)):
        gist, energy = (
            gists[window],
            np.float32(1),
        )  # So that rounding is not blown up into a shape.
        level = gist[0]
        for term in range(ORDER**2):
            gist[term] *= _EMPHASIS[term]
            energy += gist[term] * gist[term]
        for term in range(ORDER**2):
            gist[term] /= np.sqrt(energy)
        gist[0], gist[-1] = _PER_LEVEL * level, _PER_CONTRAST * np.log(energy) / 2
    return gists


@tight
def orient(gist: F32, orientation: int, turned: F32) -> None:
    """Transpose if bit 2 is set; then flip left to right if bit 0 is, and upside down if bit 1."""
    for term in range(GIST_SIZE):
        turned[term] = _SIGNS[orientation & 3, term] * gist[_SOURCES[orientation >> 2, term]]


@step
def warp_of(
    inner_trim: tuple[int, int], outer_trim: tuple[int, int], window: int, orientation: int
) -> F64:
    """Return the warp that lays the inner sketch's core, so oriented, on the outer's window."""
    warp = np.zeros((2, 3))
    for axis, span in enumerate((window % len(_SPANS), window // len(_SPANS))):
        source, core = axis ^ orientation >> 2, SIDE - 2 * outer_trim[axis]
        scale = _SPANS[span, 1] * core / (SIDE - 2 * inner_trim[source])
        warp[axis, source] = -scale if orientation >> axis & 1 else scale
        warp[axis, 2] = _SPANS[span, 0] * core / SIDE
    return warp


@tight
def nearest_window(core: F32, gists: F32) -> tuple[float, int]:
    """Return the best correlation, whatever the level and contrast, and its window."""
    best, nearest = -2.0, 0
    for window in range(len(gists)):
        product = np.float32(0)
        for term in range(1, ORDER**2):
            product += core[term] * gists[window, term]
        if product > best:
            best, nearest = float(product), window
    return best, nearest
