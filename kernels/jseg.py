"""JSEG (Deng and Manjunath 2001), from pixels to regions.

The class map has half the working resolution, so a 9 x 9 window on it is JSEG's second scale and
a 5 x 5 window its first. Seeds come from the coarse scale, and grow on the fine one.
"""

import numpy as np

from .arrays import F32, U8
from .growing import LEVELS, find_seeds, grow, levels_of
from .j_image import MAX_J, j_image
from .jit import kernel, step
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
    """Return the grey plane, the half-size RGB planes, the palette and the labels of an image."""
    grey, rgb = split_planes(pixels)
    classes, colours = quantise(rgb)
    return grey, rgb, palette_record(classes, colours), jseg(classes, len(colours), contrast(rgb))


@step
def jseg(classes: U8, colours: int, edges: U8) -> U8:
    """Return (h, w) labels from 0, largest region first. `edges` is the local colour contrast."""
    coarse = j_image(classes, np.int64(colours), np.int64(COARSE_RADIUS))
    valleys = levels_of(_halved(coarse))
    seeds, count = find_seeds(valleys, _seed_ceiling(valleys), np.int64(SEED_SIZE))
    if count < 2:
        return np.zeros_like(classes)

    # J peaks in a band as wide as its window; the contrast says where in that band the edge is.
    fine = j_image(classes, np.int64(colours), np.int64(FINE_RADIUS))
    relief, steps = fine.reshape(-1), edges.reshape(-1)
    for i in range(relief.size):
        blend = (relief[i] + np.float32(steps[i]) * np.float32(1 / _CONTRAST_PER_J)) / np.float32(2)
        relief[i] = min(blend, np.float32(MAX_J))
    return merge_regions(grow(seeds, levels_of(fine)), count, classes, colours, coarse)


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
        total += np.int64(flat[i])
        squares += np.int64(flat[i]) ** 2
    mean = total / flat.size
    deviation = np.sqrt(max(squares / flat.size - mean * mean, 0.0))
    return min(int(mean + SEED_DEVIATIONS * deviation), LEVELS - 1)
