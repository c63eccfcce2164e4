"""From small label maps to smooth shapes at any size."""

from typing import Any

import contourpy
import numpy as np
from PIL import Image

from rbir_fast.kernels.arrays import U8, Array, Bool
from rbir_fast.model.signature import Size

Ring = list[tuple[float, float]]
_SMOOTHED_SIDE = 768
_TRACED_SIDE, _POINTS_PER_CORNER = 288, 3


def enlarge(labels: U8, size: Size) -> U8:
    """Give each pixel the label that weighs most around it, which rounds off the steps."""
    scale = min(1, _SMOOTHED_SIDE / max(size))
    middle = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
    enlarged, heaviest = np.zeros((2, middle[1], middle[0]), np.uint8)
    for label in np.unique(labels):
        member = Image.fromarray((labels == label) * np.uint8(255))
        weight = np.asarray(member.resize(middle, Image.Resampling.BILINEAR))
        np.copyto(enlarged, label, where=weight > heaviest)
        np.maximum(heaviest, weight, out=heaviest)
    return np.array(Image.fromarray(enlarged).resize(size, Image.Resampling.NEAREST))


def depth_inside(member: Bool) -> Array:
    """Return how many pixels each one lies inside a shape. The picture's edge counts as outside."""
    from scipy.ndimage import distance_transform_cdt  # It takes a fifth of a second.

    return np.asarray(distance_transform_cdt(np.pad(member, 1), "taxicab")[1:-1, 1:-1])


def trace(labels: U8, count: int, size: Size) -> list[list[Ring]]:
    """Return the outer and inner borders of the first `count` labels, in pixels of `size`."""
    height, width = (side * _TRACED_SIDE // max(labels.shape) for side in labels.shape)
    fine, outlines = enlarge(labels, (width, height)), []
    for label in range(count):
        member = fine == label
        left, top, right, bottom = Image.fromarray(member).getbbox() or (0, 0, 1, 1)
        field = np.pad(member[top:bottom, left:right], 1)
        borders: Any = contourpy.contour_generator(z=field).lines(0.5)
        corner = np.array([left, top]) - 0.5
        rings = [(_corners(border) + corner) * size / (width, height) for border in borders]
        outlines.append([[(x, y) for x, y in r.round(1).tolist()] for r in rings if len(r) > 2])
    return outlines


def _corners(border: Array) -> Array:
    """Thin out a closed line, and drop the points at which it runs straight on."""
    points = border[:-1:_POINTS_PER_CORNER]
    steps = np.roll(points, -1, axis=0) - points
    return np.asarray(points[(steps != np.roll(steps, 1, axis=0)).any(axis=1)])
