"""Checks on the plain values that callers pass, one per kind of value."""

import math
import numbers
import os
import reprlib
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

from rbir_fast.model.errors import ArgumentError, LimitError

Kind = TypeVar("Kind")
PathLike = str | os.PathLike[str]
_LONGEST_TAG = 200
_LARGEST = 2**62  # Sums of two such numbers still fit SQLite and the kernels.


def wrong(name: str, expected: str, value: Any) -> ArgumentError:
    return ArgumentError(f"{name} must be {expected}, not {reprlib.repr(value)}")


def instance(name: str, value: Any, kind: type[Kind], expected: str) -> Kind:
    if not isinstance(value, kind):
        raise wrong(name, expected, value)
    return value


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if type(value) is not int and (
        isinstance(value, bool) or not isinstance(value, numbers.Integral)
    ):
        raise wrong(name, "a whole number", value)
    if value < least:
        raise wrong(name, f"at least {least}", int(value))
    return min(int(value), _LARGEST)


def count(name: str, value: Any) -> int:
    return whole_number(name, value, least=1)


def finite_numbers(name: str, values: Any, length: int) -> tuple[float, ...]:
    try:
        if len(values) == length and not isinstance(values, bytes):
            floats = tuple(float(value) for value in values if isinstance(value, numbers.Real))
            if len(floats) == length and all(map(math.isfinite, floats)):
                return floats
    except (TypeError, OverflowError):
        pass
    raise wrong(name, f"{length} finite number(s)", values)


def number(name: str, value: Any, most: float = math.inf) -> float:
    """Return a finite number from 0 to `most`."""
    (checked,) = finite_numbers(name, [value], 1)
    if not 0 <= checked <= most:
        raise wrong(name, f"from 0 to {most:g}" if most < math.inf else "0 or more", value)
    return checked


def flag(name: str, value: Any) -> bool:
    """Text is refused, since "false" would count as true."""
    plain = value.item() if getattr(value, "ndim", None) == 0 else value
    if plain is not None and not isinstance(plain, int):
        raise wrong(name, "True or False", value)
    return bool(plain)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise wrong(name, "a non-empty string", value)
    return value


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise wrong(name, f"one of {', '.join(choices)}", value)
    return value


def callback(name: str, value: Any) -> Callable[..., Any]:
    """Return a function, which for None does nothing."""
    if not (value is None or callable(value)) or isinstance(value, type):
        raise wrong(name, "a function", value)
    return (lambda *_: None) if value is None else value


def several(values: Any) -> list[Any]:
    """Return a list of values. A lone string is one value, and not a list of letters."""
    if getattr(values, "ndim", None) == 0:
        return [values.item()]
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    return list(values)


def image_id(value: Any) -> str:
    """Return an id. A path object stands for the id that its file gets by default."""
    if isinstance(value, str) and value:
        return value
    if isinstance(value, os.PathLike):
        return absolute(value)
    raise wrong("an id", "a non-empty string", value)


def image_ids(values: Any) -> list[str]:
    return [image_id(values)] if isinstance(values, str) else list(map(image_id, several(values)))


def absolute(path: Any) -> str:
    """Return a normalised absolute path. Links stay as they are, so that ids are predictable."""
    if not isinstance(path, str | os.PathLike) or not (name := os.fsdecode(path)):
        raise wrong("a path", "a non-empty string or a Path", path)
    try:
        if b"\0" in os.fsencode(name):
            raise wrong("a path", "free of null bytes", path)
    except UnicodeError as error:
        raise wrong("a path", "a name that a file can have", path) from error
    return os.path.abspath(name)


def word(value: Any) -> str:
    """Return a keyword as it is stored: in lower case and composed form, with single spaces."""
    plain = unicodedata.normalize("NFC", " ".join(text("a keyword", value).lower().split()))
    if not plain.isprintable() and any(unicodedata.category(c) in {"Cc", "Cs"} for c in plain):
        raise wrong("a keyword", "free of control characters and raw bytes", value)
    return plain


def tag(value: Any) -> str:
    if len(plain := word(value)) > _LONGEST_TAG:
        raise LimitError(f"a tag has at most {_LONGEST_TAG} characters: {plain[:40]!r}...")
    return plain


def options(kind: type[Kind], given: dict[str, Any]) -> Kind:
    """Make a dataclass of keyword arguments, and name the right ones if one is unknown."""
    known = kind.__annotations__
    if unknown := given.keys() - known.keys():
        raise ArgumentError(f"unknown option {min(unknown)!r}; the options are {', '.join(known)}")
    return kind(**given)
