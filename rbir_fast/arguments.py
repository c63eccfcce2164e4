"""Checks on the plain values that callers pass, one per kind of value."""

import math
import numbers
import os
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

from rbir_fast.errors import ArgumentError


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if type(value) is not int and (
        isinstance(value, bool) or not isinstance(value, numbers.Integral)
    ):
        raise ArgumentError(f"{name} must be a whole number, not {value!r}")
    if value < least:
        raise ArgumentError(f"{name} must be at least {least}, not {value}")
    return int(value)


def finite_numbers(name: str, values: Any, count: int) -> list[float]:
    try:
        floats = [float(value) for value in values if isinstance(value, numbers.Real)]
        if len(floats) == len(values) == count and all(map(math.isfinite, floats)):
            return floats
    except (TypeError, OverflowError):
        pass
    raise ArgumentError(f"{name} must be {count} finite number(s), not {values!r}")


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def image_id(value: Any) -> str:
    """Return an id. A path object stands for the id that its file gets by default."""
    if isinstance(value, os.PathLike):
        return absolute(value)
    if not isinstance(value, str) or not value:
        raise ArgumentError(f"an id must be a non-empty string, not {value!r}")
    return value


def several(values: Any) -> list[Any]:
    """Return a list of values. A lone string is one value, and not a list of letters."""
    if getattr(values, "ndim", None) == 0:
        return [values.item()]
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    return list(values)


def examples(image: Any, id: Any) -> tuple[list[Any], list[str]]:
    """Return a search's example images and ids. An array is one image, and not a list of rows."""
    images = [] if image is None else list(image) if isinstance(image, list | tuple) else [image]
    return images, [] if id is None else [image_id(one) for one in several(id)]


def absolute(path: Any) -> str:
    """Return a normalised absolute path. Links stay as they are, so that ids are predictable."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ArgumentError(f"a path must be a non-empty string or a Path, not {path!r}")
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100


def word(value: Any) -> str:
    """Return a keyword as it is stored: in lower case and composed form, with single spaces."""
    if not isinstance(value, str) or not value.strip():
        raise ArgumentError(f"a keyword must be a non-empty string, not {value!r}")
    text = unicodedata.normalize("NFC", " ".join(value.lower().split()))
    if not text.isprintable() and any(unicodedata.category(c) in {"Cc", "Cs"} for c in text):
        raise ArgumentError(f"a keyword cannot hold control characters or raw bytes: {value!r}")
    return text


def worker_count(workers: int | None) -> int:
    """Return `workers`, or by default as many as the affinity mask and a container allow."""
    if workers is not None:
        return whole_number("workers", workers, least=1)
    import joblib

    return int(joblib.cpu_count())
