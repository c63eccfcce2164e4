"""The features that the first paper compares its own with: average colour, Gabor texture of an
inner rectangle, and Tamura texture. Each function takes a `Scene` and gives a row per region.
"""

import cv2
import numpy as np

from rbir_fast.encoders import paper
from rbir_fast.encoders.gabor import BANDS, borrow_bank
from rbir_fast.kernels.gabor import largest_moments
from rbir_fast.kernels.planes import hsv_planes

_COARSENESS_SCALES = 5
_DIRECTIONS, _LEAST_EDGE = 16, 12  # The values of Tamura, Mori and Yamawaki (1978).


def average_colours(scene):
    """Return the mean point of the HSV cylinder, in the units of the dominant colour."""
    hue, saturation, value = hsv_planes(scene.rgb)[0]
    point = saturation / 255 * np.exp(2j * np.pi / 256 * hue)
    planes = (1 + point.real) / 2, (1 + point.imag) / 2, value / 255
    return np.column_stack([_means(plane, scene.labels, len(scene.boxes)) for plane in planes])


def inner_rectangle(mask):
    """Return (top, left, height, width) of the largest rectangle in a mask with sides of 2 ** n.

    The paper tries only corners on the boundary. This tries all, so it is never smaller.
    """
    best, height, tall = (0, 0, 0, 0), 1, mask
    while tall.any():  # `tall` and `fits` mark the top left corners at which a rectangle fits.
        width, fits = 1, tall
        while fits.any():
            if (height * width, min(height, width)) > (best[2] * best[3], min(best[2:])):
                best = (*divmod(int(fits.argmax()), fits.shape[1]), height, width)
            width, fits = 2 * width, fits[:, :-width] & fits[:, width:]
        height, tall = 2 * height, tall[:-height] & tall[height:]
    return best


def inner_textures(scene):
    """Filter each region's inner rectangle, and take the moments of all its responses."""
    moments = np.empty((len(scene.boxes), 2, BANDS), np.float32)
    for label, own in enumerate(moments):
        top, left, height, width = (2 * n for n in inner_rectangle(scene.labels == label))
        patch = scene.grey[top : top + height, left : left + width]
        # An FFT takes its input as periodic, so tiling a small patch changes no response.
        tiled = np.tile(patch, [max(1, paper.PLANE_SIDES[0] // side) for side in patch.shape])
        with borrow_bank(tiled.shape) as bank:
            bank.plane[:] = tiled - tiled.mean()
            bank.run()
            largest_moments(bank.responses, bank.starts, 1.0, own)
    return paper.log_moments(moments)


def tamura_textures(scene):
    labels = scene.labels.repeat(2, axis=0).repeat(2, axis=1)
    return tamura(scene.grey, labels, len(scene.boxes))


def tamura(grey, labels, count):
    """Return the coarseness, contrast and directionality of the labels below `count`."""
    grey = grey.astype(np.float32)
    squares = np.square(grey - _means(grey, labels, labels.max() + 1)[labels])
    variance, fourth = (_means(power, labels, count) for power in (squares, np.square(squares)))
    contrast = variance / np.maximum(fourth, 1e-9) ** 0.25  # The deviation over kurtosis ** 1/4.
    coarseness = _means(_best_sizes(grey), labels, count)
    return np.column_stack([coarseness, contrast, _directionality(grey, labels, count)])


def _best_sizes(grey):
    """Return at each pixel the side of the two adjoining windows whose means differ most."""
    (height, width), margin = grey.shape, 2**_COARSENESS_SCALES
    padded = np.pad(grey, margin, "reflect")
    best, sizes = np.full_like(grey, -1), np.ones_like(grey)
    for side in (2**scale for scale in range(_COARSENESS_SCALES + 1)):
        means, near, far = (
            cv2.blur(padded, (side, side)),
            margin - side // 2,
            margin - side // 2 + side,
        )
        rows, columns = means[margin : margin + height], means[:, margin : margin + width]
        across = rows[:, far : far + width] - rows[:, near : near + width]
        down = columns[far : far + height] - columns[near : near + height]
        difference = np.maximum(np.abs(across), np.abs(down))
        sizes[difference >= best] = side
        best = np.maximum(best, difference)
    return sizes


def _directionality(grey, labels, count):
    """Return 1 less the second moment of edge directions about their peak; 0 if they are even."""
    prewitt = np.float32([[-1, 0, 1]] * 3)
    across, down = cv2.filter2D(grey, -1, prewitt), cv2.filter2D(grey, -1, prewitt.T)
    edges = (np.abs(across) + np.abs(down) >= 2 * _LEAST_EDGE) & (labels < count)
    turns = np.rint(np.arctan2(down[edges], across[edges]) / np.pi * _DIRECTIONS).astype(int)
    pairs = labels[edges].astype(int) * _DIRECTIONS + turns % _DIRECTIONS
    counts = np.bincount(pairs, minlength=count * _DIRECTIONS).reshape(count, -1) + 1e-9
    half = _DIRECTIONS // 2
    gaps = np.square(
        (np.arange(_DIRECTIONS) - counts.argmax(axis=1)[:, None] + half) % _DIRECTIONS - half
    )
    return 1 - np.average(gaps, axis=1, weights=counts) / gaps.mean(axis=1)


def _means(plane, labels, count):
    sums = np.bincount(labels.ravel(), plane.ravel(), count)
    return (sums / np.maximum(np.bincount(labels.ravel(), minlength=count), 1))[:count]
