import itertools

import numpy as np

from .planes import neighbour

HIDDEN = 255


def keep_regions(labels):
    """Return the new labels, the boxes, the geometry as fractions, and the outline."""
    height, width = labels.shape
    names, areas = np.unique(labels[labels != HIDDEN], return_counts=True)
    names = names[(areas >= 0.03 * areas.sum()) | (areas == areas.max())][:33]
    kept = np.where(labels == HIDDEN, len(names) + 1, len(names))
    boxes, geometry = [], []
    for number, name in enumerate(names):
        ys, xs = np.nonzero(labels == name)
        kept[ys, xs] = number
        boxes.append([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])
        places = np.divide([*boxes[-1], xs.mean() + 0.5, ys.mean() + 0.5], [width, height] * 3)
        geometry.append([len(xs) / labels.size, *places])
    outline = [height, width]
    for old, new in zip(labels.tolist(), kept.tolist(), strict=True):
        for (_, label), run in itertools.groupby(zip(old, new, strict=True)):
            outline += [label, len(list(run))]
    return kept, np.array(boxes), np.array(geometry), outline


def dominant_colour(hsv, bins, inside):
    fullest = np.bincount(bins[inside]).argmax()
    hues, saturations, values = hsv[:, inside & (bins == fullest)].astype(float)
    hue = np.unwrap(hues, period=256).mean()
    chroma = saturations.mean() / 255 * np.exp(2j * np.pi * hue / 256)
    return [(1 + chroma.real) / 2, (1 + chroma.imag) / 2, values.mean() / 255]


def palette_record(classes, table):
    record = []
    for row in sorted(table.tolist(), key=lambda row: -row[0]):
        bits = "".join("1" if variance > 50 else "0" for variance in row[7:])
        record += [255 * row[0], *row[1:4], int(bits, 2)]
    offsets = [offset for offset in itertools.product((-1, 0, 1), repeat=2) if any(offset)]
    alike = np.mean([neighbour(classes, *offset) == classes for offset in offsets], axis=0)
    record += [0] * (40 - len(record)) + [255 * alike[classes != HIDDEN].mean()]
    return np.floor(np.add(record, 0.5))
