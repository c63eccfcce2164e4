import itertools

import numpy as np
from scipy.spatial.distance import cdist

RGB_TO_XYZ = [
    [0.412453, 0.357580, 0.180423],
    [0.212671, 0.715160, 0.072169],
    [0.019334, 0.119193, 0.950227],
]


def luv(colours):
    """Convert (n, 3) 8-bit colours as JSEG and the MPEG-7 reference software do."""

    def chromaticity(x, y, z):
        return np.array([4 * x, 9 * y]).T / np.maximum(x + 15 * y + 3 * z, 1e-12)[..., None]

    colours = np.asarray(colours, float)
    linear = np.where(colours <= 20, 8.715e-4 * colours, ((colours + 25.245) / 280.245) ** 2.22)
    x, y, z = RGB_TO_XYZ @ linear.T
    lightness = np.where(y > 0.008856, 116 * np.cbrt(y) - 16, 903.3 * y)[:, None]
    uv = 13 * lightness * (chromaticity(x, y, z) - chromaticity(0.982, 1, 1.183))
    return np.hstack([lightness, uv])


def pooled_luv(rgb):
    """Return, for each pixel, the LUV of the mean colour of its 5-bit cell."""
    colours = rgb.reshape(3, -1).T
    cells = np.unique((colours // 8) @ [1024, 32, 1], return_inverse=True)[1]
    sums = np.column_stack([np.bincount(cells, channel) for channel in colours.T])
    return luv(np.floor(sums / np.bincount(cells)[:, None] + 0.5))[cells]


def table(rgb, classes):
    """Return each class's share, mean RGB, mean LUV and LUV variance."""
    colours, points = rgb.reshape(3, -1).T, pooled_luv(rgb)
    members = [classes.ravel() == number for number in range(classes.max() + 1)]
    return np.array(
        [[m.mean(), *colours[m].mean(0), *points[m].mean(0), *points[m].var(0)] for m in members]
    )


def classes(rgb):
    """Run the weighted Lloyd algorithm on every pixel, splitting up to 16 and merging to 8."""
    points, weights = pooled_luv(rgb), _smoothness(rgb[1])
    counts = np.ones(len(points))
    clusters = _clusters(points, weights, np.zeros((1, 3)))
    for _ in range(6):
        means = _split(*clusters)
        if len(means) == len(clusters[0]):
            break
        for _ in range(3 if len(means) == 16 else 1):
            clusters = _clusters(points, weights, means)
            means = clusters[0]
    means, _, masses = _clusters(points, counts, clusters[0])
    return _nearest(points, _merge(list(means), list(masses))).reshape(rgb.shape[1:])


def _smoothness(green):
    """Compare each pixel with the next in reading order, and with the one a row later."""
    flat = green.ravel().astype(int)
    later = [flat.take(np.arange(flat.size) + gap, mode="clip") for gap in (1, green.shape[1])]
    return np.floor(1 + 254 * np.exp(-abs(later - flat).max(axis=0) / 16))


def _nearest(points, means):
    return np.unique(cdist(points, means).argmin(axis=1), return_inverse=True)[1]


def _clusters(points, weights, means):
    nearest, rows = _nearest(points, means), []
    for number in range(nearest.max() + 1):
        own, weight = points[nearest == number], weights[nearest == number]
        mean = np.average(own, 0, weight)
        rows.append((mean, np.average((own - mean) ** 2, 0, weight), weight.sum()))
    return [np.array(column) for column in zip(*rows, strict=True)]


def _split(means, variances, masses):
    spread, means = variances.sum(axis=1), list(means)
    worst = [number for number in np.argsort(-spread * masses) if spread[number] > 1]
    for number in worst[: min(len(means) // 2 + 1, 16 - len(means))]:
        shift = np.eye(3)[variances[number].argmax()] * np.sqrt(variances[number].max())
        means.append(means[number] + shift)
        means[number] = means[number] - shift
    return means


def _merge(means, masses):
    while len(means) > 1:
        pairs = itertools.combinations(range(len(means)), 2)
        squares, keep, drop = min((np.sum((means[a] - means[b]) ** 2), a, b) for a, b in pairs)
        if squares > 255 and len(means) <= 8:
            break
        means[keep] = np.average([means[keep], means[drop]], 0, [masses[keep], masses[drop]])
        masses[keep] += masses[drop]
        del means[drop], masses[drop]
    return means
