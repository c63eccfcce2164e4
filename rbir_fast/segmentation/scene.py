"""A picture cut into regions: what every descriptor starts from."""

from typing import NamedTuple

import numpy as np

from rbir_fast.kernels.arrays import I32, U8, U16, Bool
from rbir_fast.kernels.jseg import segment_pixels
from rbir_fast.kernels.regions import OUTSIDE, keep_regions


class Scene(NamedTuple):
    """The working image is H x W; label maps and colour planes are h x w, half that.

    Attributes:
        pixels: (H, W, 3) sRGB.
        grey: (H, W).
        rgb: (3, h, w).
        palette: The dominant colours, as `palette_record` packs them.
        all_labels: (h, w), every JSEG region, numbered from 0 by falling area.
        labels: (h, w), with n for regions under 3% and n + 1 for pixels that a mask hides.
        boxes: (n, 4) left, top, right and bottom on the label map.
        geometry: (n, 7) area, box and centre, as `keep_regions` gives them.
        outline: `labels`, run-length coded.
    """

    pixels: U8
    grey: U8
    rgb: U8
    palette: U8
    all_labels: U8
    labels: U8
    boxes: I32
    geometry: U16
    outline: U8


def find_regions(pixels: U8, mask: Bool | None = None) -> Scene:
    """Segment pixels whose sides are multiples of 4, keeping what lies in the (h, w) mask."""
    # Numba compiles a kernel apart for read-only arrays, which is what Pillow gives.
    pixels = np.ascontiguousarray(pixels).view()
    pixels.flags.writeable = False
    grey, rgb, palette, labels = segment_pixels(pixels)
    visible = labels if mask is None else np.where(mask, labels, np.uint8(OUTSIDE))
    return Scene(pixels, grey, rgb, palette, labels, *keep_regions(visible))


def decode_outline(outline: bytes) -> U8:
    """Return the label map that `Scene.outline` holds."""
    code = np.frombuffer(outline, np.uint8)
    height, width = code[:2].tolist()
    return np.repeat(code[2::2], code[3::2])[: height * width].reshape(height, width)
