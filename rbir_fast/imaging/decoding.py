"""Decoding to upright sRGB, at no more resolution than the caller needs."""

import contextlib
import io
import itertools
import os
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageSequence, ImageStat, UnidentifiedImageError

from rbir_fast.imaging.files import read_file
from rbir_fast.imaging.formats import check_size, open_content
from rbir_fast.imaging.srgb import as_image, to_opaque, to_srgb
from rbir_fast.kernels.arrays import U8, Array
from rbir_fast.kernels.resampling import resample
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError, ImageError, LimitError, RbirError
from rbir_fast.model.limits import DEFAULT_LIMITS, Limits
from rbir_fast.model.signature import Size

ImageLike = PathLike | bytes | bytearray | memoryview | Array | Image.Image
Window = tuple[float, float, float, float]

WORKING_SIDE = 192
_SIDE_STEP, _SHORTEST_SIDE = 16, 32
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_JPEG_END = b"\xff\xd9"
_ANIMATED = {"GIF", "WEBP", "PNG", "AVIF"}
_FAINT, _PIXELS_TO_BROWSE, _FRAMES_TO_BROWSE = 16, 100_000_000, 100


class Frame(NamedTuple):
    """A decoded image: upright and opaque, but perhaps reduced, and not yet in sRGB.

    Attributes:
        size: The (width, height) of the full-size image.
        extent: The same in `pixels`, whose last row and column may be partly filled.
        info: What Pillow found in the file.
    """

    pixels: Image.Image | U8
    size: Size
    extent: tuple[float, float]
    info: Mapping[Any, Any]

    def at(self, size: Size) -> U8:
        """Return (height, width, 3) sRGB pixels."""
        pixels, extent = self.pixels, self.extent
        own = pixels.size if isinstance(pixels, Image.Image) else pixels.shape[1::-1]
        factors = int(extent[0] / size[0] / 2) or 1, int(extent[1] / size[1] / 2) or 1
        if factors != (1, 1):  # Averaging blocks first is far quicker, and looks the same.
            pixels = _as_image(pixels).reduce(factors)
        # Numba compiles a kernel apart for read-only arrays, which is what Pillow gives.
        array = np.atleast_3d(np.asarray(pixels)).view()
        array.flags.writeable = False
        if own != size:
            box = 0.0, 0.0, extent[0] / factors[0], extent[1] / factors[1]
            array = resample(array, box, *size, max(own) <= max(size))
        return to_srgb(array, self.info)

    def preview(self, side: int) -> Image.Image:
        """Return pixels alone, with none of the file's tags or comments."""
        return Image.fromarray(self.at(fitted(self.size, side)))


def working_size(size: Size) -> Size:
    """Scale the long side to 192. Sides are multiples of 16, which keeps the FFTs' shapes few."""
    steps = WORKING_SIDE / max(size) / _SIDE_STEP
    width, height = round(size[0] * steps) * _SIDE_STEP, round(size[1] * steps) * _SIDE_STEP
    return max(_SHORTEST_SIDE, width), max(_SHORTEST_SIDE, height)


def fitted(size: Size, side: int) -> Size:
    """Shrink a size until its long side is at most `side`."""
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def load_preview(image: ImageLike, side: int, limits: Limits = DEFAULT_LIMITS) -> Image.Image:
    return load_frame(image, lambda size: fitted(size, side), limits).preview(side)


def load_frame(image: ImageLike, needed: Callable[[Size], Size], limits: Limits) -> Frame:
    """Decode an image. `needed` gives the largest size that will be asked of the frame."""
    with explained(image):
        opened = open_image(image, limits)
        return frame_of(opened, None if opened is image else needed)


def open_image(image: ImageLike, limits: Limits) -> Image.Image:
    """Read an image's header, and check its size. Call this and `frame_of` within `explained`."""
    if isinstance(image, bytes | bytearray | memoryview):
        limits.check("file_bytes", memoryview(image).nbytes)
        opened = open_content(bytes(image), limits)
    elif isinstance(image, str | os.PathLike):
        opened = open_content(read_file(image, limits), limits)
    elif isinstance(image, np.ndarray):
        _check_array(image, limits)
        opened = Image.fromarray(image)
    elif isinstance(image, Image.Image):
        opened = image
    else:
        raise _not_an_image(image)
    check_size(opened.size, limits)
    return opened


def frame_of(opened: Image.Image, needed: Callable[[Size], Size] | None) -> Frame:
    """Without `needed`, the image is the caller's own, and must be left as it is."""
    size, extent, pixels = opened.size, None, None
    if needed:
        if (target := needed(size)) != size:
            draft = opened.draft(None, (target[0] * 3 // 2, target[1] * 3 // 2))
            extent = draft[1][2:] if draft else None
        pixels = _decode_jpeg(opened) if opened.format in {"JPEG", "MPO"} else None
    picture: Image.Image | U8
    if pixels is None:
        # TIFF and HEIF turn themselves as they load, and then drop their orientation tag.
        opened.load()
        picture = _telling_frame(opened) if needed else to_opaque(opened)
        size = size if extent else picture.size
    else:
        picture = pixels
    if (orientation := _orientation(opened)) in _TURNS:
        # Turning comes first because resampling rounds each direction differently.
        picture = _as_image(picture).transpose(_TURNS[orientation])
        size, extent = size[::-1] if orientation > 4 else size, picture.size
    return Frame(picture, size, extent or opened.size, opened.info)


def own_copy(image: Any, limits: Limits) -> tuple[ImageLike, int]:
    """Check an image held in memory. Return a copy that its owner cannot change, and its bytes."""
    with explained(None):
        if isinstance(image, bytes | bytearray | memoryview):
            limits.check("file_bytes", size := memoryview(image).nbytes)
            return bytes(image), size
        if isinstance(image, np.ndarray):
            _check_array(image, limits)
            return np.array(image, order="C"), image.nbytes
        opened = open_image(image, limits)
        return opened.copy(), 4 * opened.width * opened.height


@contextlib.contextmanager
def explained(image: Any) -> Iterator[None]:
    """Decoders raise many kinds of error on bad files. Give callers one, with the file's name."""
    try:
        yield
    except Exception as error:
        name = f"{os.fspath(image)}: " if isinstance(image, str | os.PathLike) else ""
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if isinstance(error, UnidentifiedImageError):
            cause = "empty, or not an image in a supported format"
        kind = type(error) if isinstance(error, RbirError) else ImageError
        if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
            kind = LimitError
        raise kind(name + cause.removeprefix(name)) from error


def _decode_jpeg(opened: Any) -> U8 | None:
    """Decode at the size of the draft, without the GIL. Return None at the slightest irregularity.

    Unlike Pillow, this decoder tells data that is cut short from an end marker that is missing.
    """
    content = opened.fp.getvalue() if isinstance(opened.fp, io.BytesIO) else b""
    space, (width, height) = {"L": "GRAY"}.get(opened.mode, opened.mode), opened.size
    try:
        whole = content if content.endswith(_JPEG_END) else content + _JPEG_END
        pixels: U8 = simplejpeg.decode_jpeg(whole, space, min_height=height, min_width=width)
    except (KeyError, ValueError):
        return None
    if pixels.shape[:2] != (height, width):
        return None
    return ~pixels if space == "CMYK" else pixels


def _telling_frame(opened: Image.Image) -> Image.Image:
    """Return the first frame, unless an animation fades in: then the one with most contrast."""
    first = to_opaque(opened)
    if opened.format not in _ANIMATED or not getattr(opened, "is_animated", False):
        return first
    best, most = first.copy(), _contrast(first)
    if most < _FAINT:
        most, count = 2 * most, _PIXELS_TO_BROWSE // (opened.width * opened.height)
        with contextlib.suppress(OSError, ImageError):  # A later frame may be damaged.
            for frame in itertools.islice(
                ImageSequence.Iterator(opened), min(count, _FRAMES_TO_BROWSE)
            ):
                if (contrast := _contrast(opaque := to_opaque(frame))) > most:
                    best, most = opaque.copy(), contrast
    return best


def _contrast(image: Image.Image) -> float:
    return max(ImageStat.Stat(image).stddev)


def _as_image(pixels: Image.Image | U8) -> Image.Image:
    return pixels if isinstance(pixels, Image.Image) else as_image(pixels)


def _check_array(array: Array, limits: Limits) -> None:
    """Refuse arrays whose range or channels would have to be guessed."""
    if array.dtype != np.uint8:
        raise ImageError(f"an array must have dtype uint8 (0 to 255), not {array.dtype}")
    if array.ndim < 2 or array.shape[2:] not in {(), (3,), (4,)}:
        raise ImageError(
            "an array must have shape (height, width) for grey, (height, width, 3) for RGB "
            f"or (height, width, 4) for RGBA, not {array.shape}"
        )
    check_size((array.shape[1], array.shape[0]), limits)


def _not_an_image(image: object) -> ArgumentError:
    return ArgumentError(
        f"an image is a path, bytes, an array or a PIL image, not {type(image).__name__}"
    )


def _orientation(image: Image.Image) -> int:
    if image.format == "JPEG" and not image.info.keys() & {"exif", "xmp"}:
        return 1
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (OSError, SyntaxError, ValueError, struct.error, UserWarning):
        return 1  # Damaged EXIF is no reason to reject the picture.
    return orientation if isinstance(orientation, int) else 1
