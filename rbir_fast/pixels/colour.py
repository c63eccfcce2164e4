"""Turning any of Pillow's modes and colour profiles into opaque 8-bit sRGB.

This takes two steps, so that the costly one can run after the image has been shrunk.
"""

import functools
import io
import logging

import numpy as np
from PIL import Image, ImageCms

from rbir_fast.errors import ImageError

_log = logging.getLogger(__name__)
_NEARLY_WHITE = 224


def to_opaque(image: Image.Image) -> Image.Image:
    """Return the image without transparency, in a mode that resamples: L, RGB, CMYK or LAB."""
    if image.mode.startswith(("I", "F")):
        image = _from_deep_grey(image)
    if image.mode in {"CMYK", "LAB"}:
        return image
    mode = "L" if image.mode in {"1", "L", "LA", "La"} else "RGB"
    if image.has_transparency_data:
        return _flatten(_converted(image, mode + "A"), mode)
    return _converted(image, mode)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Apply the ICC profile to a result of `to_opaque`."""
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return _converted(image, "RGB")


def _converted(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


def _from_deep_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which would turn these images white or black."""
    values = np.asarray(image)
    peak = float(values.max())
    if not np.isfinite([peak, values.min()]).all():
        raise ImageError("the image holds NaN or infinite values")
    # Sensors put 10 to 14 bits in 16-bit files, and floats run to 1 or to 255.
    bits = next((bits for bits in (1, 8, 12, 16) if peak < 2**bits), None)
    scaled = np.multiply(values, 255 / (2**bits - 1 if bits else peak), dtype=np.float32)
    grey = Image.fromarray(np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    return grey


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        # Without its one-pixel cache, a transform can be shared between threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError) as error:
        _log.debug("ignoring a colour profile, as viewers do: %s", error)
        return None


def _flatten(image: Image.Image, mode: str) -> Image.Image:
    """Lay the image on white, or on black if it would vanish on white."""
    flat = Image.new(mode, image.size, "white")
    flat.paste(image, mask=image)
    counts = np.reshape(flat.histogram(), (-1, 256))
    if not counts[:, :_NEARLY_WHITE].any() and image.getbbox():
        flat.paste("black", (0, 0, *image.size))
        flat.paste(image, mask=image)
    return flat
