"""The kinds of value that a request holds: how each is checked, and read from text.

The command line builds its help from these, so nothing heavy is imported.
"""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rbir_fast.model import arguments
from rbir_fast.model.errors import ArgumentError

Term = tuple[str, str | None]  # A word, and its place if it has one.
PLACES = ("top", "middle", "bottom")


@dataclass(frozen=True)
class Option:
    """How a field of a request is checked, and how the command line and HTTP offer it.

    Attributes:
        flag: Its name there.
        check: Takes the field's name and a caller's value. Returns the form that stages use.
        kind: The type of the value there, or None for a picture, which comes as a file.
        many: Whether it can be repeated, which gives a list.
        parse: Turns that value into one for `check`.
    """

    flag: str
    help: str
    check: Callable[[str, Any], Any]
    kind: type | None = str
    many: bool = False
    choices: Sequence[str] | None = None
    parse: Callable[[Any], Any] = lambda value: value


def examples(_name: str, value: Any) -> tuple[Any, ...]:
    """An array is one image and a list of numbers is one vector, not a list of examples."""
    if isinstance(value, list | tuple) and not (value and isinstance(value[0], numbers.Real)):
        return tuple(value)
    return (value,)


def ids(_name: str, values: Any) -> tuple[str, ...]:
    return tuple(arguments.image_ids(values))


def ids_or_signatures(_name: str, values: Any) -> tuple[Any, ...]:
    given = arguments.several(values)
    return tuple(one if hasattr(one, "geometry") else arguments.image_id(one) for one in given)


def terms(_name: str, keywords: Any) -> tuple[Term, ...]:
    given = keywords.items() if isinstance(keywords, Mapping) else arguments.several(keywords)
    pairs = [t if isinstance(t, tuple | list) and len(t) == 2 else (t, None) for t in given]
    for word, place in pairs:
        if place is not None:
            arguments.one_of(f"the place of {word!r}", place, PLACES)
    return tuple((arguments.word(word), place) for word, place in pairs)


def parse_terms(texts: Sequence[str]) -> list[str | Term]:
    """Read "sky:top" as a word and its place."""
    splits = ((text, *text.rpartition(":")) for text in texts)
    return [(word, place) if word and place in PLACES else text for text, word, _, place in splits]


def box(name: str, value: Any) -> tuple[float, ...]:
    checked = arguments.finite_numbers(name, value, 4)
    if min(checked) >= 0 and min(checked[2:]) > 0 and max(checked) <= 1:
        raise _in_fractions("boxes", checked)
    return checked


def point(name: str, value: Any) -> tuple[float, ...]:
    checked = arguments.finite_numbers(name, value, 2)
    if min(checked) > 0 and max(checked) < 1:
        raise _in_fractions("points", checked)
    return checked


def parse_numbers(text: str) -> list[float]:
    """Read "10,20,30"."""
    try:
        return [float(number) for number in text.replace(",", " ").split()]
    except ValueError as error:
        raise arguments.wrong("a box or point", "numbers with commas between", text) from error


def region_numbers(_name: str, regions: Any) -> tuple[int, ...]:
    """Accept labels, or the regions that `segment` gives."""
    labels = (getattr(region, "label", region) for region in arguments.several(regions))
    return tuple(arguments.whole_number("a region", label) for label in labels)


def _in_fractions(what: str, values: tuple[float, ...]) -> ArgumentError:
    return ArgumentError(
        f"{what} are in pixels, and {values} looks like fractions: "
        "multiply by the image's width and height"
    )
