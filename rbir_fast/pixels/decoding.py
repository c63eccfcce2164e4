"""Decoding with Pillow, at no more resolution than the caller needs."""

import contextlib
import io
import os
import stat
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from rbir_fast.errors import ArgumentError, ImageError, LimitError, RbirError
from rbir_fast.limits import DEFAULT_LIMITS, Limits
from rbir_fast.pixels.colour import to_opaque, to_srgb
from rbir_fast.pixels.quiet import QuietPillow, is_made_an_error

PathLike = str | os.PathLike[str]
ImageLike = PathLike | bytes | bytearray | memoryview | NDArray[Any] | Image.Image
Size = tuple[int, int]

WORKING_SIDE = 192
_SIDE_STEP, _SHORTEST_SIDE = 16, 32
# Pillow also opens EPS, by running Ghostscript, and formats that it recognises by guesswork.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "PPM", "JPEG2000")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()


@dataclass(frozen=True)
class Picture:
    """Upright sRGB pixels, (H, W, 3), and the (width, height) of the full-size image."""

    pixels: NDArray[np.uint8]
    size: Size


def working_size(size: Size) -> Size:
    """Scale the long side to 192. Sides are multiples of 16, which keeps FFT plans few."""
    width, height = (
        max(_SHORTEST_SIDE, round(side * WORKING_SIDE / max(size) / _SIDE_STEP) * _SIDE_STEP)
        for side in size
    )
    return width, height


def load_picture(image: ImageLike, limits: Limits = DEFAULT_LIMITS) -> Picture:
    """Decode an image to the working size."""
    decoded, size = decode(image, working_size, limits)
    return Picture(np.asarray(decoded), size)


def load_preview(image: ImageLike, side: int, limits: Limits = DEFAULT_LIMITS) -> Image.Image:
    """Decode an image for display, upright and in sRGB, with a long side of at most `side`."""

    def fit(size: Size) -> Size:
        scale = min(1, side / max(size))
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

    return decode(image, fit, limits)[0]


def decode(
    image: ImageLike, resized: Callable[[Size], Size], limits: Limits
) -> tuple[Image.Image, Size]:
    """Return the first frame as upright sRGB of size `resized(full size)`, and its full size."""
    with _explained(image), QuietPillow(), contextlib.ExitStack() as stack:
        opened = _open(image, limits, stack)
        size, box = opened.size, None
        _check_size(size, limits)
        target = resized(size)
        if opened is not image and size != target:
            draft = opened.draft(None, (target[0] * 3 // 2, target[1] * 3 // 2))
            box = draft[1] if draft else None
        # TIFF and HEIF turn themselves as they load, and then drop their orientation tag.
        opened.load()
        orientation, profile = _orientation(opened), opened.info.get("icc_profile")
        picture = to_opaque(opened)
        if orientation in _TURNS:
            # Turning comes first because resampling rounds each direction differently.
            picture, box = picture.transpose(_TURNS[orientation]), None
            size, target = (size[::-1], target[::-1]) if orientation > 4 else (size, target)
        if picture.size != target:
            shrinking = max(picture.size) > max(target)
            method = Image.Resampling.HAMMING if shrinking else Image.Resampling.BICUBIC
            picture = picture.resize(target, method, box, reducing_gap=2)
        return to_srgb(picture, profile), size


def open_file(path: PathLike, limits: Limits, buffering: int = -1) -> BinaryIO:
    """Open a regular file within the size limit. A pipe or a device could block for ever."""
    with _explained(path):
        status = os.stat(path)  # noqa: PTH116
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise ImageError("not a regular file")
        limits.check("file_bytes", status.st_size)
        return open(path, "rb", buffering)  # noqa: PTH123


def read_file(path: PathLike, limits: Limits) -> bytes:
    with open_file(path, limits, buffering=0) as file, _explained(path):
        return file.read()


def looks_like_image(path: PathLike) -> bool:
    """Tell whether a file has the header of a supported format."""
    try:
        with open_file(path, DEFAULT_LIMITS) as file, QuietPillow():
            Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        return True
    except Exception:
        return False
    return True


def own_copy(image: ImageLike, limits: Limits) -> tuple[ImageLike, int]:
    """Check an image held in memory. Return a copy that its owner cannot change, and its bytes."""
    if isinstance(image, bytes | bytearray | memoryview):
        limits.check("file_bytes", size := memoryview(image).nbytes)
        return bytes(image), size
    if isinstance(image, np.ndarray):
        _check_array(image, limits)
        return np.array(image, order="C"), image.nbytes
    if isinstance(image, Image.Image):
        with _explained(image), QuietPillow():
            _check_size(image.size, limits)
            return image.copy(), 4 * image.width * image.height
    raise _not_an_image(image)


def _check_size(size: Size, limits: Limits) -> None:
    pixels, warned_above = size[0] * size[1], Image.MAX_IMAGE_PIXELS
    if not pixels:
        raise ImageError("the image has no pixels")
    limits.check("pixels", pixels)
    if warned_above and pixels > warned_above:
        most = warned_above * (1 if is_made_an_error(Image.DecompressionBombWarning) else 2)
        if pixels > most:
            raise Image.DecompressionBombError(f"{pixels:,} pixels are above the limit of {most:,}")


def _check_array(array: NDArray[Any], limits: Limits) -> None:
    """Refuse arrays whose range or channels would have to be guessed."""
    if array.dtype != np.uint8:
        raise ImageError(f"an array must have dtype uint8 (0 to 255), not {array.dtype}")
    if array.ndim < 2 or array.shape[2:] not in {(), (3,), (4,)}:
        raise ImageError(
            "an array must have shape (height, width) for grey, (height, width, 3) for RGB "
            f"or (height, width, 4) for RGBA, not {array.shape}"
        )
    with _explained(array):
        _check_size((array.shape[1], array.shape[0]), limits)


def _open(image: ImageLike, limits: Limits, stack: contextlib.ExitStack) -> Image.Image:
    if isinstance(image, bytes | bytearray | memoryview):
        limits.check("file_bytes", memoryview(image).nbytes)
        return Image.open(io.BytesIO(image), formats=_FORMATS)
    if isinstance(image, str | os.PathLike):
        return Image.open(stack.enter_context(open_file(image, limits)), formats=_FORMATS)
    if isinstance(image, np.ndarray):
        _check_array(image, limits)
        return Image.fromarray(image)
    if isinstance(image, Image.Image):
        return image
    raise _not_an_image(image)


def _not_an_image(image: object) -> ArgumentError:
    return ArgumentError(
        f"an image is a path, bytes, an array or a PIL image, not {type(image).__name__}"
    )


def _orientation(image: Image.Image) -> int:
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except (OSError, SyntaxError, ValueError, struct.error):
        return 1  # Damaged EXIF is no reason to reject the picture.
    return orientation if isinstance(orientation, int) else 1


@contextlib.contextmanager
def _explained(image: ImageLike) -> Iterator[None]:
    """Decoders raise many kinds of error on bad files. Give callers one, with the file's name."""
    try:
        yield
    except Exception as error:
        name = f"{os.fspath(image)}: " if isinstance(image, str | os.PathLike) else ""
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        if isinstance(error, UnidentifiedImageError):
            cause = "empty, or not an image in a supported format"
        kind = type(error) if isinstance(error, RbirError) else ImageError
        if isinstance(error, Image.DecompressionBombError):
            kind = LimitError
        raise kind(name + cause.removeprefix(name)) from error
