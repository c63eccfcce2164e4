"""JSEG's measure of how far apart the colour classes lie within a window.

Over the positions z of a window, S_T = sum |z - mean|^2, S_W is the same sum taken class by class,
and J = (S_T - S_W) / S_W. It is near 0 inside a flat or evenly textured area and high on a border.
With s_c the sum of the offsets of class c from the centre, S_T - S_W = sum_c |s_c|^2 / n_c, so box
filters give the whole image.
"""

import numpy as np

from .arrays import F32, U8, U32
from .jit import kernel, tight
from .planes import padded

# A count and two sums of coordinates share one word, so that one box filter serves all three.
_X_SHIFT, _Y_SHIFT = 8, 20
MAX_J = 2.0


@kernel
def j_image(classes: U8, colours: int, radius: int) -> F32:
    """Return J, clipped to [0, 2], in square windows of side 2 * radius + 1 <= 11.

    `classes` is (h, w) with values below `colours`. Edges are repeated.
    """
    height, width = classes.shape
    wider = padded(classes, radius).reshape(-1)
    side, stride = 2 * radius + 1, width + 2 * radius
    places = np.empty(wider.size, np.uint32)
    for y in range(height + 2 * radius):
        row = places[y * stride :]
        for x in range(stride):
            row[x] = 1 + (x << _X_SHIFT) + (y << _Y_SHIFT)
    between = np.zeros(height * stride, np.float32)
    scratch = np.empty((3, wider.size), np.uint32)
    for colour in range(colours):
        _add_class(wider, colour, places, radius, stride, scratch, between)

    total = np.float32(side**2 * (side**2 - 1) / 6)
    j = np.empty((height, width), np.float32)
    for y in range(height):
        source, target = between[y * stride :], j[y]
        for x in range(width):
            target[x] = min(source[x] / (total - source[x]), np.float32(MAX_J))
    return j


@tight
def _add_class(
    classes: U8, colour: int, places: U32, radius: int, stride: int, scratch: U32, between: F32
) -> None:
    members, columns, windows = scratch[0], scratch[1], scratch[2]
    for i in range(classes.size):
        place = places[i]
        members[i] = place if classes[i] == colour else np.uint32(0)
    _box_sum(members, radius, stride, columns[: between.size])
    windows = windows[: between.size - 2 * radius]
    _box_sum(columns, radius, 1, windows)
    centres = places[radius * stride + radius :]
    for i in range(windows.size):
        count = np.int32(windows[i] & 255)
        offsets = np.int32(windows[i] - np.uint32(count * centres[i]))
        x = np.int32(offsets << (32 - _Y_SHIFT)) >> (32 - _Y_SHIFT + _X_SHIFT)
        y = np.int32(offsets + (1 << (_Y_SHIFT - 1))) >> _Y_SHIFT
        spread = np.float32(np.int32(x * x + y * y))
        between[i] += spread / max(np.float32(count), np.float32(1))


@tight
def _box_sum(source: U32, radius: int, stride: int, sums: U32) -> None:
    """Set sums[i] to the sum of the 2 * radius + 1 values at source[i], `stride` apart."""
    first, second, third = source, source[stride:], source[2 * stride :]
    for i in range(sums.size):
        sums[i] = first[i] + second[i] + third[i]
    for tap in range(3, 2 * radius, 2):
        first, second = source[tap * stride :], source[(tap + 1) * stride :]
        for i in range(sums.size):
            sums[i] += first[i] + second[i]
