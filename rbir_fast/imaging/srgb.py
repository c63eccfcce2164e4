"""Turning any mode, depth, colour profile or HDR encoding into opaque 8-bit sRGB.

This takes two steps, so that the costly one can run after the image has been shrunk.
"""

import functools
import io
import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from rbir_fast.kernels.arrays import F32, U8, Array
from rbir_fast.model.errors import ImageError

_NEARLY_WHITE, _BRIGHTEST_FLOAT = 224, 32
_PQ, _HLG = 16, 18  # Transfer functions, as ITU-T H.273 numbers them.
_PAPER_WHITE = 203  # The cd/m2 at which HDR shows SDR's white (ITU-R BT.2408).
# From linear BT.2020 and Display P3, by H.273's numbers, to linear sRGB.
_TO_SRGB = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
_log = logging.getLogger(__name__)


def to_opaque(image: Image.Image) -> Image.Image:
    """Return the image without transparency, as L, RGB or CMYK."""
    if image.mode.startswith(("I", "F")):
        values, clear = np.asarray(image), image.info.get("transparency")
        image = from_samples(values[..., None], "L")
        if clear is not None:
            image.putalpha(Image.fromarray(values != clear))
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in {"1", "L", "LA", "La"} else "RGB"
    if image.has_transparency_data:
        return _flatten(_converted(image, mode + "A"), mode)
    return _converted(image, mode)


def to_srgb(pixels: U8, info: Mapping[Any, Any]) -> U8:
    """Convert (H, W, C) grey, RGB or CMYK by what a Pillow image's `info` says of its colours."""
    profile, coding = info.get("icc_profile"), info.get("nclx_profile") or {}
    if pixels.shape[2] == 3 and coding.get("transfer_characteristics") in {_PQ, _HLG}:
        return _from_hdr(pixels, coding["transfer_characteristics"], coding["color_primaries"])
    if pixels.shape[2] == 3 and not (isinstance(profile, bytes) and _changes_rgb(profile)):
        return pixels
    image = as_image(pixels)
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    return np.asarray(transform.apply(image) if transform else _converted(image, "RGB"))


def as_image(pixels: U8) -> Image.Image:
    mode = {1: "L", 3: "RGB", 4: "CMYK"}[pixels.shape[2]]
    return Image.frombytes(mode, pixels.shape[1::-1], np.ascontiguousarray(pixels).data)


def from_samples(samples: Array, mode: str, white_is_zero: bool = False) -> Image.Image:
    """Scale (H, W, channels) samples of any type to 8 bits. Pillow's conversion would clip them."""
    colours = len(mode.removesuffix("A"))
    parts = [_to_bytes(samples[..., :colours], white_is_zero)]
    parts += [_to_bytes(samples[..., colours:], False)] if colours < len(mode) else []
    return Image.frombytes(mode, samples.shape[1::-1], np.concatenate(parts, axis=2).tobytes())


def _black_and_white(values: Array) -> tuple[float, float]:
    """Return the usual range that the samples fit, or else their own. No file says which it is."""
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        raise ImageError("the image holds NaN or infinite values")
    bits, own = 8 * values.itemsize, (low, max(high, low + 1e-30))
    if values.dtype.kind == "f":
        if low < -0.25 * abs(high):
            return own
        if high < _BRIGHTEST_FLOAT:  # They run to 1, with highlights above; or they are no light.
            return (0, 1) if np.quantile(values[::4, ::4], 0.9) < 1.5 else (0, high)
    elif low < 0:
        half = 2 ** (bits - 1)
        return (-half, half - 1) if high - low > half / 8 else own
    bits -= values.dtype.kind == "i"
    # Sensors put 10 to 14 bits in 16-bit files, and masks have only 0 and 1.
    for depth in (8,) if values.itemsize == 1 else (1, 8, 12, 16):
        if high < 2**depth:
            return 0, 2 ** min(depth, bits) - 1
    return 0, 2**bits - 1 if high > 2**bits / 16 else high


def _to_bytes(values: Array, inverted: bool) -> U8:
    start, end = _black_and_white(values)
    scaled = np.subtract(values, start, dtype=np.float32)
    scaled *= np.float32(255 / (end - start))
    levels: U8 = np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
    return ~levels if inverted else levels


def _from_hdr(pixels: U8, transfer: int, primaries: int) -> U8:
    """Decode by ITU-R BT.2100. What is brighter than paper white is dimmed to it, in its hue."""
    signal = np.arange(256) / 255
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        curve = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
        light: F32 = np.float32(10_000 * curve)[pixels]  # type: ignore[index]
    else:
        high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, high).astype(np.float32)[pixels]
        light = 1000 * scene * np.average(scene, 2, (0.2627, 0.678, 0.0593), keepdims=True) ** 0.2
    linear = np.einsum("ij,yxj->yxi", _TO_SRGB.get(primaries, np.eye(3)), light / _PAPER_WHITE)
    linear = (linear / linear.max(axis=2, keepdims=True).clip(1)).clip(0)
    coded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * coded), np.uint8)


def _converted(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


@functools.lru_cache(maxsize=16)
def _changes_rgb(profile: bytes) -> bool:
    """Most profiles are sRGB under another name, and are not worth applying."""
    colours = (np.indices((16, 16, 16), np.uint8) * 17).reshape(3, 64, 64).transpose(1, 2, 0)
    transform = _transform(profile, "RGB")
    converted = transform.apply(as_image(colours)) if transform else colours
    return bool(np.abs(np.asarray(converted, np.int16) - colours).max() > 1)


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
