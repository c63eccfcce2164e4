"""Slow, obvious twins of the kernels that find and compare copies."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SPANS = [(0, 1), (-0.057, 0.9), (0, 0.9), (0.057, 0.9)] + [(0.057 * n, 0.8) for n in range(-2, 3)]
SPANS += [(0, 1.12)]


def block_means(grey):
    rows, columns = (np.arange(17) * side // 16 for side in grey.shape)
    return [
        [grey[rows[y] : rows[y + 1], columns[x] : columns[x + 1]].mean() for x in range(16)]
        for y in range(16)
    ]


def gist(sketch, trim=(1, 1), across=SPANS[0], down=SPANS[0]):
    """Sample the window finely, and take tapered cosine terms of the samples."""
    along = (np.arange(256) + 0.5) / 256
    taper = np.sqrt(np.sin(np.pi * along)) / np.sqrt(np.sin(np.pi * along)).sum()
    waves = [np.cos(np.pi * term * along) for term in range(6)]
    waves = [taper * (wave - (term > 0) * (wave @ taper)) for term, wave in enumerate(waves)]
    x, y = (
        (8 + (16 - 2 * cells) * (centre + length * (along - 0.5))).astype(int)
        for cells, (centre, length) in zip(trim, (across, down), strict=True)
    )
    samples = sketch[y][:, x].astype(float)
    terms = np.array([waves[v] @ samples @ waves[u] for v in range(6) for u in range(6)])
    shape = terms * [np.hypot(u, v) ** 0.7 for v in range(6) for u in range(6)]
    contrast = np.sqrt(shape @ shape + 1)
    return np.r_[0.012 * terms[0], shape[1:] / contrast, 0.6 * np.log(contrast)]


def turned(cells, orientation):
    cells = cells.T if orientation & 4 else cells
    return cells[:: -1 if orientation & 2 else 1, :: -1 if orientation & 1 else 1].copy()


def nearest_core(sketches, number):
    """Try every window of one sketch against every orientation of every other."""
    windows = np.array([gist(sketches[number], (1, 1), x, y) for x in SPANS for y in SPANS])
    distances = {
        other: min(np.square(windows - gist(turned(sketch, n))).sum(axis=1).min() for n in range(8))
        for other, sketch in enumerate(sketches)
        if other != number
    }
    return min(distances, key=distances.get)


def warped(moving, warp, shape):
    """Interpolate with Keys's cubic, one pixel at a time."""

    def weights(place, count):
        gaps = np.abs(np.arange(-2, count + 2) - place)
        near, far = 1.5 * gaps**3 - 2.5 * gaps**2 + 1, -0.5 * gaps**3 + 2.5 * gaps**2 - 4 * gaps + 2
        inside = -0.25 <= place <= count - 0.75
        return np.select([gaps < 1, gaps < 2], [near, far]) * (1 if inside else np.nan)

    seen, wider = np.empty(shape), np.pad(moving, 2, "edge")
    for y, x in np.ndindex(shape):
        u, v = warp @ ((x + 0.5) / shape[1] - 0.5, (y + 0.5) / shape[0] - 0.5, 1) + 0.5
        rows, columns = moving.shape
        seen[y, x] = weights(v * rows - 0.5, rows) @ wider @ weights(u * columns - 0.5, columns)
    return seen


def _filtered(plane, taps):
    return (sliding_window_view(plane, taps.shape) * taps).sum(axis=(2, 3))


def detail_likeness(first, second):
    bend, step = np.array([[0.7, -0.7, -0.7, 0.7]]), np.array([1, 0, -1])
    correlations = []
    for taps in (bend, bend.T, np.outer(step, step) / 2):
        details = np.array([_filtered(first, taps), _filtered(second, taps)])
        details[:, np.isnan(details[1])] = 0
        a, b = (d / np.sqrt(_filtered(np.pad(d**2, 1), np.ones((3, 3)) / 9) + 1) for d in details)
        correlations.append((a * b).sum() / np.sqrt(((a * a).sum() + 6) * ((b * b).sum() + 6)))
    return min(correlations)


def misfits(first, second):
    to_ycbcr = [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]]
    worst, usual = np.zeros((2, 4, 3))
    for scale, channel in np.ndindex(4, 3):
        if channel and not scale:
            continue
        block = np.full((2**scale, 2**scale), 0.25**scale)
        planes = (_filtered(pixels @ to_ycbcr[channel], block) for pixels in (first, second))
        blur = np.outer([1, 2, 1], [1, 2, 1]) / 16
        a, b = (_filtered(plane[:: 2**scale, :: 2**scale], blur) for plane in planes)
        contrast = np.minimum(*(np.ptp(sliding_window_view(p, (3, 3)), (2, 3)) for p in (a, b)))
        gaps = np.abs(a - b)[1:-1, 1:-1] / (1 + contrast / 16)
        rows, columns = (range(0, side, 8) for side in gaps.shape)
        tiles = [np.s_[y : y + 8, x : x + 8] for y in rows for x in columns]
        weights = [max(contrast[tile].max(), 0.1) for tile in tiles]
        worst[scale, channel] = gaps.max()
        usual[scale, channel] = np.average([gaps[tile].max() for tile in tiles], weights=weights)
    return worst, usual
