"""Colours as people write them: "60% #1e90ff, 40% sandy brown"."""

import re
from collections.abc import Mapping
from typing import Any

from PIL import ImageColor

from rbir_fast.kernels.layout import MAX_COLOURS
from rbir_fast.model import arguments
from rbir_fast.model.errors import ArgumentError

Rgb = tuple[int, int, int]
SLACK = 0.015  # Three thirds may be written as 33% each, or six sixths as 16.7%.
_LONGEST_TEXT = 1000
_SEPARATOR = re.compile(r"(?:[,;+\n]|\band\b)(?![^()]*\))")
_PERCENTAGE = re.compile(r"(?<![\w#.])(\d+\.?\d*|\.\d+)\s*%(?![^()]*\))")


def named_shares(colours: Any) -> list[tuple[Rgb, float]]:
    """Return colours with their shares. Those that were given none divide what is left."""
    if isinstance(colours, Mapping):
        values = arguments.finite_numbers("the shares", list(colours.values()), len(colours))
        unit = 100 if abs(sum(values) / 100 - 1) <= SLACK else 1
        terms: list[tuple[Any, float | None]] = [
            (colour, share / unit) for colour, share in zip(colours, values, strict=True)
        ]
    elif isinstance(colours, str) and len(colours) <= _LONGEST_TEXT:
        terms = [_term(text) for text in _SEPARATOR.split(colours.lower()) if text.strip()]
    else:
        raise ArgumentError(
            f'colours must be text of up to {_LONGEST_TEXT} characters, such as "60% #1e90ff, '
            '40% tan", a mapping from colours to shares, or a Palette'
        )
    if not 1 <= len(terms) <= MAX_COLOURS:
        raise ArgumentError(f"name 1 to {MAX_COLOURS} colours, not {len(terms)}")
    rgbs = [_rgb(colour) for colour, _ in terms]
    given = [share for _, share in terms if share is not None]
    if sum(given) > 1 + SLACK:
        raise ArgumentError(f"the shares add up to {sum(given):.0%}, which is more than the image")
    even = (1 - sum(given)) / max(len(terms) - len(given), 1)
    shares = [even if share is None else share for _, share in terms]
    if min(shares) < 1e-9:
        raise ArgumentError(f"{terms[shares.index(min(shares))][0]!r} has no share of the image")
    return list(zip(rgbs, shares, strict=True))


def _term(text: str) -> tuple[str, float | None]:
    found = _PERCENTAGE.search(text)
    name = _PERCENTAGE.sub("", text, count=1).strip(" :=\t\r")
    return name, float(found[1]) / 100 if found else None


def _rgb(colour: Any) -> Rgb:
    try:
        if isinstance(colour, str):
            name = re.sub(r"^(?=[0-9a-f]{6}$)", "#", "".join(colour.lower().split()))
            colour = ImageColor.getrgb(name)[:3]
        red, green, blue = (arguments.whole_number("a channel", value) for value in colour)
        if max(red, green, blue) <= 255:
            return red, green, blue
    except (TypeError, ValueError):
        pass
    raise ArgumentError(
        f"{colour!r} is not a colour: write #1e90ff, rgb(30, 144, 255) or a CSS name, "
        "with any share as a percentage, and commas between colours"
    )
