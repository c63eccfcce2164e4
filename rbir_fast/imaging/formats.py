"""Which library opens which kind of file. Each gives a Pillow image."""

import importlib
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile

from rbir_fast.imaging.srgb import from_samples
from rbir_fast.model.errors import ImageError, LimitError
from rbir_fast.model.limits import Limits
from rbir_fast.model.signature import Size

try:  # The same decoder with an encoder under the GPL. A host that has it must keep its opener.
    import pillow_heif as heif
except ImportError:
    import pi_heif as heif  # type: ignore[no-redef, unused-ignore]

heif.register_heif_opener()

# Pillow also opens EPS, by running Ghostscript, and formats that it recognises by guesswork.
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP", "PPM", "JPEG2000")
RAW_SUFFIXES = frozenset(
    "3fr arw cr2 cr3 crw dng erf iiq mrw nef nrw orf pef raf rw2 rwl sr2 srf srw".split()  # noqa: SIM905
)
_TIFF = rb"II[*+]\0|MM\0[*+]"
_CAMERA_RAW = rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx |\0MRM|II\x1a\0\0\0HEAP"
_SENSOR_DATA = {32803, 34892}  # TIFF's photometric values for a colour filter array, linear raw.
_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)  # From LibRaw's numbers to EXIF's.


def open_content(content: bytes, limits: Limits) -> Image.Image:
    """Open an encoded image. Pillow's own formats are not decoded yet."""
    if special := _SPECIAL.match(content):
        return _OPENERS[special.lastindex or 0][1](content, limits)
    return _open_by_pillow(content, limits)


def looks_like_image(path: str) -> bool:
    """Tell whether a file has the header of a supported format."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return bool(_SPECIAL.match(file.read(16)) or Image.open(file, formats=_FORMATS))
    except Exception as error:
        return isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning)


def check_size(size: Size, limits: Limits) -> None:
    pixels = size[0] * size[1]
    if not pixels:
        raise ImageError("the image has no pixels")
    limits.check("pixels", pixels)
    if Image.MAX_IMAGE_PIXELS and pixels > 2 * Image.MAX_IMAGE_PIXELS:
        raise LimitError(f"{pixels:,} pixels are above the limit of {2 * Image.MAX_IMAGE_PIXELS:,}")


class _WholeFile(io.BytesIO):
    """Ends in an error, where a host's LOAD_TRUNCATED_IMAGES would have Pillow fill in grey."""

    def read(self, size: int | None = -1, /) -> bytes:
        found = super().read(size)
        if not found and self.tell() >= len(self.getvalue()):
            raise ImageError("image file is truncated")
        return found


def _open_by_pillow(content: bytes, _limits: Limits) -> Image.Image:
    as_file = _WholeFile if ImageFile.LOAD_TRUNCATED_IMAGES else io.BytesIO
    try:
        return Image.open(as_file(content), formats=_FORMATS)
    except UserWarning:  # Of a JPEG's damaged EXIF, in a host that turns warnings into errors.
        return Image.open(as_file(content.replace(b"Exif\0\0", bytes(6), 1)), formats=_FORMATS)


def _open_avif(content: bytes, limits: Limits) -> Image.Image:
    """Pillow does not tell an AVIF's transfer function. libheif reads the same container."""
    image = _open_by_pillow(content, limits)
    if re.search(rb"nclx..\0[\x10\x12]", content[:65536], re.DOTALL):
        image.info["nclx_profile"] = heif.open_heif(content).info.get("nclx_profile")
    return image


def _open_tiff(content: bytes, limits: Limits) -> Image.Image:
    """Pillow reads 8-bit samples. It refuses many others, and misreads some."""
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        if page.is_dng or any(p.photometric in _SENSOR_DATA for p in (page, *(page.pages or ()))):
            return _open_raw(content, limits)
        kind, extras = page.photometric, page.extrasamples
        unsigned = page.sampleformat == 1 and len(extras) <= (kind != 0)
        if kind not in {0, 1, 2, 5} or (unsigned and page.bitspersample <= 8 and 0 not in extras):
            return _open_by_pillow(content, limits)
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            if unsigned and kind:
                return _open_by_pillow(content, limits)
            _library("imagecodecs", "this TIFF's compression")
        check_size((page.imagewidth * -(-page.samplesperpixel // 4), page.imagelength), limits)
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        samples = np.concatenate(list(planes), axis=2)
        colours = {2: 3, 5: 4}.get(kind, 1)
        alpha = [colours + number for number, extra in enumerate(extras) if extra][:1]
        mode = {2: "RGB", 5: "CMYK"}.get(kind, "L") + "A" * (kind != 5 and len(alpha))
        image = from_samples(samples[..., [*range(colours), *alpha][: len(mode)]], mode, kind == 0)
        if alpha and kind != 5 and extras[alpha[0] - colours] == 1:  # Premultiplied.
            image = Image.frombytes(mode[:-1] + "a", image.size, image.tobytes()).convert(mode)
        image.info |= {"icc_profile": page.iccprofile, "exif": content}
        return image


def _open_raw(content: bytes, limits: Limits) -> Image.Image:
    """Take the camera's own preview, or develop the file at half size if it has none."""
    rawpy = _library("rawpy", "camera RAW")
    with rawpy.imread(io.BytesIO(content)) as raw:
        check_size((raw.sizes.width, raw.sizes.height), limits)
        orientation = _ORIENTATION_OF_FLIP[raw.sizes.flip & 7]
        try:
            preview = raw.extract_thumb().data
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            preview = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0)
    encoded = isinstance(preview, bytes)
    image = _open_by_pillow(preview, limits) if encoded else Image.fromarray(preview)
    if re.match(_TIFF, content):
        image.getexif().load(content)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.info.setdefault("exif", b"")  # A JPEG without this is not asked for its orientation.
    return image


def _open_jpeg_xl(content: bytes, limits: Limits) -> Image.Image:
    """The decoder cannot tell the size beforehand, but refuses a buffer that is too small."""
    codecs = _library("imagecodecs", "JPEG XL")
    most = min(limits.pixels or 2**29, 2 * (Image.MAX_IMAGE_PIXELS or 2**28))
    try:  # Pages that are never written take no memory.
        samples = codecs.jpegxl_decode(content, 0, numthreads=1, out=np.empty(8 * most, "B").data)
    except ValueError as error:
        if "buffer" in str(error):
            raise LimitError(f"the image is above the limit of {most:,} pixels") from error
        raise
    check_size(samples.shape[1::-1], limits)
    samples = np.atleast_3d(samples)[..., :4]
    return from_samples(samples, ("L", "LA", "RGB", "RGBA")[samples.shape[2] - 1])


def _open_photoshop(content: bytes, limits: Limits) -> Image.Image:
    document = _library("psd_tools", "PSD").PSDImage.open(io.BytesIO(content))
    check_size(document.size, limits)
    image: Image.Image | None = document.topil()
    if image is None:
        raise ImageError('the PSD holds no merged picture: save it with "Maximize Compatibility"')
    return image


def _library(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImageError(f'{purpose} needs the extra: pip install ".[formats]"') from error


_OPENERS: dict[int, tuple[bytes, Callable[[bytes, Limits], Image.Image]]] = {
    1: (_CAMERA_RAW, _open_raw),
    2: (_TIFF, _open_tiff),
    3: (rb"....ftypavi[fs]", _open_avif),
    4: (rb"\xff\x0a|\0\0\0\x0cJXL ", _open_jpeg_xl),
    5: (rb"8BPS", _open_photoshop),
}
_SPECIAL = re.compile(b"|".join(b"(%b)" % magic for magic, _ in _OPENERS.values()), re.DOTALL)
