"""The raw features of the "fast" descriptor."""

import numpy as np

from .arrays import C64, F32, I32, U8, U32
from .gabor import pool_responses
from .jit import int64, kernel, tight
from .patterns import (
    HISTOGRAM_SIZE,
    MOMENTS_SIZE,
    ZONE_COLOURS,
    colour_sums,
    count_patterns,
    count_zone_colours,
)
from .planes import HSV_BINS, hsv_planes
from .regions import dominant_colours

BANDS = 24
ZONES = 9
_DOMINANT = HISTOGRAM_SIZE + MOMENTS_SIZE + 2 * BANDS
FEATURE_SIZE = _DOMINANT + 3
ZONE_SIZE = ZONE_COLOURS + MOMENTS_SIZE + 2 * BANDS
_GABOR_FLOOR = 0.2


@kernel
def raw_features(
    planes: tuple[U8, U8, U8], labels: U8, count: int, bank: tuple[C64, U32, I32]
) -> tuple[F32, F32]:
    """Describe the whole image, (1, FEATURE_SIZE + 9 * ZONE_SIZE), and each of `count` regions.

    A region has the histograms of `patterns`, its colour moments, the log mean and deviation of
    its Gabor magnitudes, and its dominant colour. The image has the same, with zeros for that
    colour; then, for each zone of a 3 x 3 grid, a coarse colour histogram, moments and Gabor
    values.
    """
    grey, rgb, opponent = planes
    responses, starts, shapes = bank
    hsv, bins = hsv_planes(rgb)
    histograms = count_patterns(grey, opponent, bins, labels, count + 2)
    moments = colour_sums(opponent, labels, count + 1).astype(np.float32)
    energies = np.zeros((count + 2, 3, BANDS), np.float32)
    pool_responses(responses, starts, shapes, labels, energies)
    # Row `count` holds the small regions. With the others added, it is the whole image.
    for region in range(count):
        _add(histograms[region], histograms[count])
        _add(moments[region], moments[count])
        _add(energies[region].reshape(-1), energies[count].reshape(-1))
    whole = np.zeros((1, FEATURE_SIZE + ZONES * ZONE_SIZE), np.float32)
    _normalise(histograms[count], HSV_BINS, moments[count], energies[count], whole[0])
    regions = np.zeros((count, FEATURE_SIZE), np.float32)
    colours = dominant_colours(hsv, bins, labels, count)
    for row in range(count):
        _normalise(histograms[row], HSV_BINS, moments[row], energies[row], regions[row])
        _add(colours[row], regions[row, _DOMINANT:])

    height, width = labels.shape
    zones = np.empty_like(labels)
    for y in range(height):
        for third in range(3):
            zones[y, third * width // 3 : (third + 1) * width // 3] = 3 * (3 * y // height) + third
    histograms = count_zone_colours(opponent, zones, int64(ZONES))
    moments = colour_sums(opponent, zones, int64(ZONES)).astype(np.float32)
    energies = np.zeros((ZONES, 3, BANDS), np.float32)
    pool_responses(responses, starts, shapes, zones, energies)
    layout = whole[0, FEATURE_SIZE:].reshape(ZONES, ZONE_SIZE)
    for zone in range(ZONES):
        _normalise(histograms[zone], ZONE_COLOURS, moments[zone], energies[zone], layout[zone])
    return whole, regions


@tight
def _add(source: F32, target: F32) -> None:
    for i in range(source.size):
        target[i] += source[i]


@tight
def _normalise(histograms: F32, first_bins: int, moments: F32, energies: F32, row: F32) -> None:
    """Turn sums into features. The first histogram, of `first_bins` bins, counts every pixel."""
    area = np.float32(0)
    for i in range(first_bins):
        area += histograms[i]
    for i in range(histograms.size):
        row[i] = np.sqrt(histograms[i] / area)
    colour, texture = row[histograms.size :], row[histograms.size + MOMENTS_SIZE :]
    for channel in range(3):
        mean = moments[channel] / area
        deviation = np.sqrt(max(moments[3 + channel] / area - mean * mean, 0.0))
        colour[channel], colour[3 + channel] = mean / 255, np.sqrt(deviation / 255)
    mean = deviation = 0.0
    for band in range(BANDS):
        # A thin region can slip between the samples of a coarse band: it keeps the last value.
        if energies[0, band] > 0:
            mean = energies[1, band] / energies[0, band]
            deviation = np.sqrt(max(energies[2, band] / energies[0, band] - mean * mean, 0.0))
        texture[band] = np.log(np.float32(mean + _GABOR_FLOOR))
        texture[BANDS + band] = np.log(np.float32(deviation + _GABOR_FLOOR))
