"""What is measured of a label map: geometry, outlines, dominant colours and the palette."""

import numpy as np

from .arrays import F32, I32, U8, U16
from .jit import int64, kernel
from .layout import (
    AREA,
    BOTTOM,
    CENTRE_X,
    CENTRE_Y,
    GEOMETRY_SIZE,
    LEFT,
    MAX_REGIONS,
    PALETTE_SIZE,
    RIGHT,
    TOP,
    WHOLE,
)
from .planes import HSV_BINS, padded

MIN_AREA = 0.03
OUTSIDE = 255  # The label of pixels that a mask hides.
_HIGH_VARIANCE = 50


@kernel
def keep_regions(labels: U8, min_area: float) -> tuple[U8, I32, U16, U8]:
    """Keep the regions with that share of the pixels that are not OUTSIDE, or else the largest.

    Returns the labels with those n regions numbered from 0, smaller ones n and hidden pixels
    n + 1; their boxes in pixels, (n, 4); their geometry, (n, 7); and the run-length code of the
    new labels: height, width, then pairs of label and length. Sides are at most 255, and some
    pixel is not OUTSIDE.
    """
    height, width = labels.shape
    stats = np.zeros((OUTSIDE + 1, GEOMETRY_SIZE), np.int32)
    outline = np.empty(2 * labels.size + 2, np.uint8)
    outline[0], outline[1], used = height, width, 2
    for y in range(height):
        row, start = labels[y], 0
        for end in range(1, width + 1):
            if end < width and row[end] == row[end - 1]:
                continue
            label, length = row[end - 1], end - start
            if stats[label, AREA] == 0:
                stats[label, LEFT], stats[label, TOP] = start, y
            stats[label, AREA] += length
            stats[label, LEFT] = min(stats[label, LEFT], start)
            stats[label, RIGHT], stats[label, BOTTOM] = max(stats[label, RIGHT], end), y + 1
            stats[label, CENTRE_X] += length * (start + end)
            stats[label, CENTRE_Y] += length * (2 * y + 1)
            outline[used], outline[used + 1] = label, length
            used, start = used + 2, end

    visible, largest = labels.size - stats[OUTSIDE, AREA], 0
    for label in range(OUTSIDE):
        largest = max(largest, stats[label, AREA])
    least = max(min(min_area * visible, largest), 1)
    numbers, count = np.full(OUTSIDE + 1, OUTSIDE, np.uint8), 0
    for label in range(OUTSIDE):
        if stats[label, AREA] >= least and count < MAX_REGIONS:
            numbers[label], count = count, count + 1
    boxes, geometry = np.empty((count, 4), np.int32), np.empty((count, GEOMETRY_SIZE), np.uint16)
    for label in range(OUTSIDE):
        region = numbers[label] = min(numbers[label], count)
        if region == count:
            continue
        area = stats[label, AREA]
        geometry[region, AREA] = max(WHOLE * area // labels.size, 1)
        for side in range(4):
            boxes[region, side] = stats[label, LEFT + side]
            geometry[region, LEFT + side] = (
                WHOLE * boxes[region, side] // labels.shape[1 - side % 2]
            )
        geometry[region, CENTRE_X] = WHOLE * stats[label, CENTRE_X] // (2 * area * width)
        geometry[region, CENTRE_Y] = WHOLE * stats[label, CENTRE_Y] // (2 * area * height)
    numbers[OUTSIDE] = count + 1

    kept = np.empty_like(labels)
    flat, start = kept.reshape(-1), 0
    for run in range(2, used, 2):
        label = outline[run] = numbers[outline[run]]
        flat[start : start + outline[run + 1]] = label
        start += outline[run + 1]
    return kept, boxes, geometry, outline[:used].copy()


@kernel
def dominant_colours(hsv: U8, bins: U8, labels: U8, count: int) -> F32:
    """Return, for labels below `count`, the mean colour of the fullest HSV bin, (count, 3).

    A colour is (S cos H, S sin H, V), scaled to [0, 1]: a point of the HSV cylinder, on which
    reds on both sides of zero are neighbours, and so are greys of any hue.
    """
    owners, codes, channels = labels.reshape(-1), bins.reshape(-1), hsv.reshape(3, -1)
    tallies = np.zeros((count + 2, HSV_BINS), np.int32)
    for i in range(owners.size):
        tallies[owners[i], codes[i]] += 1
    colours = np.empty((count, 3), np.float32)
    hues, saturations, values = channels[0], channels[1], channels[2]
    for label in range(count):
        fullest = 0
        for code in range(HSV_BINS):
            if tallies[label, code] > tallies[label, fullest]:
                fullest = code
        # Hues are averaged as offsets from the bin's centre, because the red bin spans zero.
        centre = np.uint8(256 * (fullest // 16) // 10)
        turn = saturation = value = np.float32(0)
        for i in range(owners.size):
            member = np.float32((owners[i] == np.uint8(label)) & (codes[i] == np.uint8(fullest)))
            turn += member * np.float32(np.int8(hues[i] - centre))
            saturation += member * np.float32(saturations[i])
            value += member * np.float32(values[i])
        size = tallies[label, fullest]
        angle, radius = (centre + turn / size) * (2 * np.pi / 256), saturation / size / 255
        colours[label, 0] = (1 + radius * np.cos(angle)) / 2
        colours[label, 1] = (1 + radius * np.sin(angle)) / 2
        colours[label, 2] = value / size / 255
    return colours


@kernel
def palette_record(classes: U8, colours: F32) -> U8:
    """Pack the result of `quantise` as an MPEG-7 dominant colour descriptor, commonest first.

    Each of 8 slots holds a share in 255ths, red, green, blue, and one variance bit per LUV axis
    (L is the highest). The last byte is the spatial coherency in 255ths: how many of a pixel's 8
    neighbours share its class, on average. Pixels of class OUTSIDE do not count.
    """
    record = np.zeros(PALETTE_SIZE, np.uint8)
    for colour in range(len(colours)):
        slot = 0
        for other in range(len(colours)):
            lead = colours[other, 0] - colours[colour, 0]
            slot += 5 * (lead > 0 or (lead == 0 and other < colour))
        record[slot] = int(255 * colours[colour, 0] + 0.5)
        for axis in range(3):
            record[slot + 1 + axis] = int(colours[colour, 1 + axis] + 0.5)
            record[slot + 4] |= (colours[colour, 7 + axis] > _HIGH_VARIANCE) << (2 - axis)

    framed, alike, visible = padded(classes, int64(1)), 0, 0
    for y in range(len(classes)):
        above, level, below = framed[y], framed[y + 1], framed[y + 2]
        row_alike = row_visible = np.uint16(0)
        for x in range(classes.shape[1]):
            centre = level[x + 1]
            same = np.uint8(level[x] == centre) + np.uint8(level[x + 2] == centre)
            for dx in range(3):
                same += np.uint8(above[x + dx] == centre) + np.uint8(below[x + dx] == centre)
            row_alike = np.uint16(
                row_alike + (np.uint8(same) if centre != OUTSIDE else np.uint8(0))
            )
            row_visible = np.uint16(row_visible + np.uint8(centre != OUTSIDE))
        alike, visible = alike + int64(row_alike), visible + int64(row_visible)
    record[-1] = int(255 * alike / (8 * visible) + 0.5)
    return record
