"""JSEG (Deng and Manjunath 2001), from pixels to regions.

The class map has half the working resolution, so a 9 x 9 window on it is JSEG's second scale and
a 5 x 5 window its first. Seeds come from the coarse scale, and grow on the fine one.
"""

import numpy as np

from .arrays import F32, U8
from .growing import LEVELS, find_seeds, grow, levels_of
from .j_image import MAX_J, j_image
from .jit import int64, kernel, step
from .merging import merge_regions
from .planes import contrast, split_planes
from .quantise import quantise
from .regions import palette_record

COARSE_RADIUS, FINE_RADIUS = 4, 2
SEED_DEVIATIONS = 0.5  # Seeds lie below the mean of J plus this many standard deviations.
SEED_SIZE = 5  # In cells of 4 x 4 working pixels.
_CONTRAST_PER_J = 64


@kernel
def segment_pixels(pixels: U8) -> tuple[U8, U8, U8, U8]:
    """Return the grey plane, the half-size RGB planes, the palette and the labels of an image.

    `pixels` is (H, W, 3), with sides that are multiples of 4. The labels are (H/2, W/2), and run
    from 0 by falling area.
    """
    grey, rgb = split_planes(pixels)
    classes, table = quantise(rgb)
    palette, colours = palette_record(classes, table), len(table)
    coarse = j_image(classes, colours, int64(COARSE_RADIUS))
    valleys = levels_of(_halved(coarse))
    seeds, count = find_seeds(valleys, _seed_ceiling(valleys), int64(SEED_SIZE))
    if count < 2:
        return grey, rgb, palette, np.zeros(classes.shape, np.uint8)

    # J peaks in a band as wide as its window; the contrast says where in that band the edge is.
    fine = j_image(classes, colours, int64(FINE_RADIUS))
    relief, steps = fine.reshape(-1), contrast(rgb).reshape(-1)
    for i in range(relief.size):
        blend = (relief[i] + np.float32(steps[i]) * np.float32(1 / _CONTRAST_PER_J)) / np.float32(2)
        relief[i] = min(blend, np.float32(MAX_J))
    labels = merge_regions(grow(seeds, levels_of(fine)), count, classes, colours, coarse)
    return grey, rgb, palette, labels


@step
def _halved(j: F32) -> F32:
    half = np.empty((j.shape[0] // 2, j.shape[1] // 2), np.float32)
    for y in range(half.shape[0]):
        upper, lower = j[2 * y], j[2 * y + 1]
        for x in range(half.shape[1]):
            total = upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]
            half[y, x] = total / np.float32(4)
    return half


@step
def _seed_ceiling(levels: U8) -> int:
    total = squares = 0
    flat = levels.reshape(-1)
    for i in range(flat.size):
        total += int64(flat[i])
        squares += int64(flat[i]) ** 2
    mean = total / flat.size
    deviation = np.sqrt(max(squares / flat.size - mean * mean, 0.0))
    return min(int(mean + SEED_DEVIATIONS * deviation), LEVELS - 1)
