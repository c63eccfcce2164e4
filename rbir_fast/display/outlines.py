"""From small label maps to smooth shapes at any size."""

import numpy as np
from PIL import Image

from rbir_fast.kernels.arrays import U8, Array, Bool
from rbir_fast.model.signature import Size

Ring = list[tuple[float, float]]
_SMOOTHED_SIDE = 768
_TRACING_ZOOM = 4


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
    import cv2

    return cv2.distanceTransform(np.pad(member.view(np.uint8), 1), cv2.DIST_L1, 3)[1:-1, 1:-1]


def trace(labels: U8, count: int, size: Size) -> list[list[Ring]]:
    """Return the outer and inner borders of the first `count` labels, in pixels of `size`."""
    import cv2

    fine = enlarge(labels, (labels.shape[1] * _TRACING_ZOOM, labels.shape[0] * _TRACING_ZOOM))
    scale = np.divide(size, np.subtract(fine.shape[::-1], 1))
    outlines = []
    for label in range(count):
        member = (fine == label).view(np.uint8)
        contours, _ = cv2.findContours(member, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        rings = [cv2.approxPolyDP(contour, 1.0, closed=True)[:, 0] * scale for contour in contours]
        outlines.append([[(x, y) for x, y in r.round(1).tolist()] for r in rings if len(r) > 2])
    return outlines
