"""What a photograph says of itself, in EXIF, IPTC, XMP and sidecars."""

import contextlib
import datetime
import logging
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from PIL import ExifTags, Image, IptcImagePlugin

from rbir_fast.imaging import xmp
from rbir_fast.model import arguments
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.facts import Facts, dump

_LONGEST_TEXT, _MOST_KEYWORDS = 4000, 1000
_TAGS, _GPS = ExifTags.Base, ExifTags.GPS
_IPTC_KEYWORDS, _IPTC_DATE, _IPTC_TIME, _IPTC_CAPTION = (2, 25), (2, 55), (2, 60), (2, 120)
_MOMENT = re.compile(
    r"(\d{4})[:-]?(\d\d)[:-]?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d))?[.\d]*(Z|[+-]\d\d:?\d\d)?)?"
)
_log = logging.getLogger(__name__)


def dump_facts(
    image: Image.Image, sidecars: Sequence[Facts], positions: bool, mark: int = 0
) -> str | None:
    """Return the JSON of `model.facts`, or None if there is nothing to say.

    Within the file, EXIF has the last word on what the camera recorded, and XMP on what people
    added. Parts that are damaged are passed over.
    """
    if image.format == "JPEG" and not (mark or image.info.keys() & {"exif", "xmp", "photoshop"}):
        return None
    exif, iptc, packet = (_tried(read, image) for read in (_from_exif, _from_iptc, _from_packet))
    exif |= _tried(_from_gps, image) if positions else {}
    own = iptc | exif | packet | {n: exif[n] for n in ("taken", "camera") if n in exif}
    own["keywords"] = [word for part in (exif, iptc, packet) for word in part.get("keywords", ())]
    beside = {name: value for sidecar in sidecars for name, value in sidecar.items()}
    for layer in (own, beside):
        if "keywords" in layer:
            layer["keywords"] = sorted(as_words(layer["keywords"]))[:_MOST_KEYWORDS]
        if not positions:
            layer.pop("position", None)
    return dump(own, beside if sidecars else None, mark)


def from_xmp(packet: bytes) -> Facts:
    found = xmp.read_properties(packet)

    def first(*names: str) -> str:
        return next((found[name][0] for name in names if found.get(name)), "")

    facts = _known(
        taken=_moment(first("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate")),
        camera=_camera(first("tiff:Make"), first("tiff:Model")),
        rating=_rating(first("xmp:Rating")),
        caption=_text(first("dc:description")),
        position=_position(
            *((re.findall(r"[\d.]+", at), at[-1:]) for at in map(first, xmp.POSITION))
        ),
    )
    return facts | ({"keywords": found[xmp.KEYWORDS]} if xmp.KEYWORDS in found else {})


def as_words(keywords: Iterable[str]) -> set[str]:
    """Return those that can be tags, in their stored form."""
    words = set()
    for keyword in keywords:
        with contextlib.suppress(ArgumentError):
            words.add(arguments.tag(keyword))
    return words


def _tried(read: Callable[[Image.Image], Facts], image: Image.Image) -> Facts:
    try:
        return read(image)
    except Exception as error:  # Pillow's parsers raise many kinds of error on damaged tags.
        _log.debug("passing over embedded facts: %s", error)
        return {}


def _from_exif(image: Image.Image) -> Facts:
    if not (main := image.getexif()):
        return {}
    shot = main.get_ifd(ExifTags.IFD.Exif)
    moment = _text(shot.get(_TAGS.DateTimeOriginal) or shot.get(_TAGS.DateTimeDigitized))
    return _known(
        taken=_moment(moment + _text(shot.get(_TAGS.OffsetTimeOriginal))),
        camera=_camera(_text(main.get(_TAGS.Make)), _text(main.get(_TAGS.Model))),
        rating=_rating(main.get(_TAGS.Rating)),
        caption=_text(main.get(_TAGS.ImageDescription)),
        keywords=bytes(main.get(_TAGS.XPKeywords, b"")).decode("utf-16-le").strip("\0").split(";"),
    )


def _from_gps(image: Image.Image) -> Facts:
    place = image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
    return _known(
        position=_position(
            (place.get(_GPS.GPSLatitude), place.get(_GPS.GPSLatitudeRef)),
            (place.get(_GPS.GPSLongitude), place.get(_GPS.GPSLongitudeRef)),
        ),
    )


def _from_iptc(image: Image.Image) -> Facts:
    found = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    return _known(
        taken=_moment(f"{_text(found.get(_IPTC_DATE))} {_text(found.get(_IPTC_TIME))}"),
        caption=_text(found.get(_IPTC_CAPTION)),
        keywords=[_text(keyword) for keyword in arguments.several(found.get(_IPTC_KEYWORDS, []))],
    )


def _from_packet(image: Image.Image) -> Facts:
    packet = image.info.get("xmp")
    return from_xmp(packet.encode() if isinstance(packet, str) else packet) if packet else {}


def _known(**facts: Any) -> Facts:
    return {name: value for name, value in facts.items() if value not in (None, "")}


def _text(value: Any) -> str:
    """EXIF and IPTC seldom name their encoding. Programs write UTF-8, and old ones Latin-1."""
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    if not isinstance(text, str):
        return ""
    with contextlib.suppress(UnicodeError):
        text = text.encode("latin-1").decode()
    return text.partition("\0")[0].strip()[:_LONGEST_TEXT]


def _moment(text: str) -> str | None:
    if not (found := _MOMENT.match(text)):
        return None
    year, month, day, hour, minute, second, zone = found.groups("")
    try:
        date = datetime.date(int(year), int(month), int(day)).isoformat()
        clock = hour and datetime.time.fromisoformat(f"{hour}:{minute}:{second or '00'}{zone}")
    except ValueError:  # Cameras whose clock was never set write zeros.
        return None
    return f"{date}T{clock.isoformat()}" if isinstance(clock, datetime.time) else date


def _camera(make: str, model: str) -> str:
    """Some makers repeat their name in the model's, and some do not."""
    repeated = model.lower().startswith(make.lower().partition(" ")[0])
    return _text(model if repeated else f"{make} {model}")


def _rating(value: Any) -> int | None:
    """XMP's scale runs to 5 stars, with -1 for a rejected picture."""
    with contextlib.suppress(TypeError, ValueError):
        if -1 <= float(value) <= 5:
            return round(float(value))
    return None


def _position(*axes: tuple[Any, Any]) -> dict[str, float] | None:
    """Take the latitude and the longitude, each as (degrees, minutes, seconds) and a hemisphere."""
    try:
        latitude, longitude = (
            sum(float(part) / 60**n for n, part in enumerate(parts)) * (-1 if side in "SW" else 1)
            for parts, side in axes
            if parts and side
        )
    except (TypeError, ValueError):
        return None
    known = math.isfinite(latitude + longitude)
    return {"latitude": round(latitude, 7), "longitude": round(longitude, 7)} if known else None
