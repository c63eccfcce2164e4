import numpy as np

from . import gabor
from .planes import gradients, halved, neighbour
from .regions import dominant_colour

# Clockwise from the top left, least significant bit first.
RING = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
UNIFORM = [r for r in range(256) if (f"{r:08b}" + f"{r:08b}"[0]).count("01") <= 1]
PATTERN_OF_RING = np.array([UNIFORM.index(r) if r in UNIFORM else 58 for r in range(256)])


def opponent_planes(grey, rgb):
    red, green, blue = rgb.astype(float)
    chroma = np.floor([128 + (red - green) / 2, 128 + (blue - (red + green) / 2) / 2])
    return np.array([halved(grey), *chroma], np.uint8)


def _signed(differences, edges):
    return len(edges) + np.sign(differences) * np.digitize(abs(differences), edges)


def _joint(codes, sizes):
    return np.bincount(np.ravel_multi_index(codes, sizes), minlength=np.prod(sizes))


def _patterns(plane, threshold, sampled):
    differences = np.array([(neighbour(plane, *offset) - plane)[sampled] for offset in RING])
    for bits in (differences > threshold, differences < -threshold):
        yield np.bincount(PATTERN_OF_RING[2 ** np.arange(8) @ bits], minlength=59)


def histograms(grey, opponent, bins, inside):
    light, red, blue = opponent[:, inside].astype(int)
    slopes = np.array([gradients(plane) for plane in opponent])[..., inside]
    contrast, chroma = abs(slopes[0]).sum(axis=0), (2, 5, 10, 20, 40)
    found = [
        np.bincount(bins[inside], minlength=160),
        np.bincount(bins[inside][contrast > 40], minlength=160),
        _joint([_signed(red - 128, chroma), _signed(blue - 128, chroma)], (11, 11)),
        _joint([light // 16, np.digitize(contrast, (3, 7, 15, 30, 60))], (16, 6)),
    ]
    for direction in range(2):
        edges = (6, 30), (2, 6, 16), (2, 6, 16)
        found.append(_joint(list(map(_signed, slopes[:, direction], edges)), (5, 7, 7)))
    for threshold, rows in ((2, [[1, 1], [0, 0]]), (6, [[0, 0], [1, 1]])):
        found += [counts / 2 for counts in _patterns(grey, threshold, np.kron(inside, rows) > 0)]
    found += [*_patterns(opponent[0], 20, inside), *_patterns(opponent[1], 1, inside)]
    return np.concatenate(found)


def zone_colours(opponent, inside):
    light, red, blue = opponent[:, inside].astype(int)
    codes = _signed(red - 128, (4, 16)), _signed(blue - 128, (4, 16)), light // 128
    return _joint(codes, (5, 5, 2))


def _features(counts, opponent, bank, inside):
    colours, textures = opponent[:, inside], [(0, 0)]
    for found in gabor.pooled(*bank, inside):
        textures.append((found.mean(), found.std()) if len(found) else textures[-1])
    return [
        *np.sqrt(counts / inside.sum()),
        *colours.mean(axis=1) / 255,
        *np.sqrt(colours.std(axis=1) / 255),
        *np.log(np.transpose(textures[1:]).ravel() + 0.2),
    ]


def raw_features(grey, opponent, hsv, bins, labels, count, bank):
    def of_region(inside):
        return _features(histograms(grey, opponent, bins, inside), opponent, bank, inside)

    height, width = labels.shape
    y, x = np.indices(labels.shape)
    zones = 3 * (3 * y // height) + np.digitize(x, [width // 3, 2 * width // 3])
    whole = [*of_region(labels <= count), 0, 0, 0]
    for inside in (zones == zone for zone in range(9)):
        whole += _features(zone_colours(opponent, inside), opponent, bank, inside)
    regions = [labels == label for label in range(count)]
    return np.array([whole]), np.array(
        [of_region(inside) + dominant_colour(hsv, bins, inside) for inside in regions]
    )
