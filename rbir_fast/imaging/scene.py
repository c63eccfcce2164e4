"""A picture cut into regions: what every descriptor starts from."""

import functools
from typing import NamedTuple

import numpy as np

from rbir_fast.imaging.decoding import WORKING_SIDE, Frame, ImageLike, load_frame, working_size
from rbir_fast.imaging.srgb import as_image
from rbir_fast.kernels.arrays import I32, U8, U16, Bool
from rbir_fast.kernels.jseg import segment_pixels
from rbir_fast.kernels.regions import MIN_AREA, OUTSIDE, keep_regions
from rbir_fast.model.limits import DEFAULT_LIMITS, Limits
from rbir_fast.model.part import Part, shrink
from rbir_fast.model.signature import Size

_CROP_SIDE, _THINNEST_CROP = 64, 16  # A small part is enlarged until its long side is the first.


class Picture(NamedTuple):
    """An image or a part of one, ready to be segmented.

    Attributes:
        pixels: (H, W, 3) upright sRGB at the working scale. H and W are multiples of 4.
        image: The same at the encoder's `input_size`.
        size: The (width, height) of the full-size image.
        mask: (H / 2, W / 2), the pixels that count. None stands for all.
    """

    pixels: U8
    image: U8
    size: Size
    mask: Bool | None = None

    @classmethod
    def of(cls, frame: Frame, input_size: Size | None = None) -> "Picture":
        pixels = frame.at(working_size(frame.size))
        return cls(pixels, frame.at(input_size) if input_size else pixels, frame.size)


class Scene(NamedTuple):
    """A segmented picture, as an encoder gets it. Label maps and colour planes are h x w.

    Attributes:
        image: (height, width, 3) sRGB, squashed to the encoder's `input_size` if it has one.
        pixels: (2h, 2w, 3) sRGB, 192 px on the long side.
        grey: (2h, 2w).
        rgb: (3, h, w).
        palette: The dominant colours, packed.
        all_labels: (h, w), every JSEG region, numbered from 0 by falling area.
        labels: (h, w), with n for regions under 3% and n + 1 for pixels that a mask hides.
        boxes: (n, 4) left, top, right and bottom of each region on the label map.
        geometry: (n, 7) area, box and centre, in 65535ths.
        outline: `labels`, run-length coded.
    """

    image: U8
    pixels: U8
    grey: U8
    rgb: U8
    palette: U8
    all_labels: U8
    labels: U8
    boxes: I32
    geometry: U16
    outline: U8


def needed_size(input_size: Size | None, size: Size) -> Size:
    """Return the most that `Picture.of` asks of an image of that size, however it is turned."""
    (width, height), least = working_size(size), max(input_size or [0])
    return max(width, least), max(height, least)


def load_picture(
    image: ImageLike, limits: Limits = DEFAULT_LIMITS, input_size: Size | None = None
) -> Picture:
    needed = functools.partial(needed_size, input_size)
    return Picture.of(load_frame(image, needed, limits), input_size)


def load_part(
    image: ImageLike, part: Part, limits: Limits, input_size: Size | None = None
) -> Picture:
    """Cut out a box or mask, at the scale of whole images unless it would be tiny."""

    def zoomed(size: Size, least_side: int = _CROP_SIDE) -> Size:
        scale = max(WORKING_SIDE / max(size), min(1, least_side / max(part.extent, 1)))
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

    def cut(zoom: Size, size: Size | None) -> U8:
        window = np.multiply(edges, np.tile(np.divide(zoom, frame.size), 2))
        width, height = (max(_THINNEST_CROP, 4 * round(s / 4)) for s in window[2:] - window[:2])
        start = np.minimum(np.rint(window[:2]), np.subtract(zoom, 1))
        end = np.maximum(np.rint(window[2:]), start + 1)
        crop = as_image(frame.at(zoom)).crop((*start, *end))
        return np.asarray(crop.resize(size or (width, height)))

    finest = max(_CROP_SIDE, 2 * max(input_size or [0]))
    frame = load_frame(image, lambda size: zoomed(size, finest), limits)
    left, top, right, bottom = edges = part.edges(frame.size)
    pixels, mask = cut(zoomed(frame.size), None), None
    if part.mask is not None:
        mask = shrink(part.mask[top:bottom, left:right], (len(pixels) // 2, pixels.shape[1] // 2))
    for_encoder = cut(zoomed(frame.size, finest), input_size) if input_size else pixels
    return Picture(pixels, for_encoder, frame.size, mask)


def find_regions(picture: Picture) -> Scene:
    grey, rgb, palette, labels = segment_pixels(pixels := read_only(picture.pixels))
    visible = labels if picture.mask is None else np.where(picture.mask, labels, np.uint8(OUTSIDE))
    return Scene(
        picture.image, pixels, grey, rgb, palette, labels, *keep_regions(visible, MIN_AREA)
    )


def read_only(pixels: U8) -> U8:
    """Numba would compile a kernel twice, for writable arrays and for those that Pillow gives."""
    view = np.ascontiguousarray(pixels).view()
    view.flags.writeable = False
    return view
