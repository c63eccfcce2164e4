"""Metadata as JSON, and its plain values as filters see them."""

import datetime
import decimal
import json
import math
import os
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from rbir_fast.model.errors import ArgumentError, LimitError
from rbir_fast.model.limits import Limits

Metadata = Mapping[str, Any]
Field = int | float | str | bytes
FACTS = "photo"  # The name under which a file's own facts show in its metadata.
_DEEPEST, _LONGEST_NAME = 32, 1024  # Each stored value repeats its dotted name.
_ENCODER = json.JSONEncoder(allow_nan=False, separators=(",", ":"))


def dump_metadata(metadata: Metadata, limits: Limits) -> str:
    """Return JSON. The size is checked on the way, so that a huge value is refused early."""
    if not isinstance(metadata, Mapping):
        raise ArgumentError(f"metadata must be a mapping, not {type(metadata).__name__}")
    least_bytes = 0

    def plain(value: Any, depth: int, name_length: int) -> Any:
        nonlocal least_bytes
        if depth > _DEEPEST or name_length > _LONGEST_NAME:
            raise LimitError(
                f"metadata may nest {_DEEPEST} deep, with dotted names {_LONGEST_NAME} long"
            )
        least_bytes += len(value) if isinstance(value, str) else 1
        if least_bytes > limits.metadata_bytes:
            limits.check("metadata_bytes", least_bytes)
        if isinstance(value, Mapping):
            return {k: plain(v, depth + 1, name_length + len(str(k)) + 1) for k, v in value.items()}
        if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
            return [plain(inner, depth + 1, name_length) for inner in value]
        return plain_value(value)

    try:
        text = _ENCODER.encode(plain(metadata, 0, 0))
    except LimitError:
        raise
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"metadata must be JSON: {error}") from error
    limits.check("metadata_bytes", len(text))
    return text


def plain_value(value: Any) -> Any:
    """Return the JSON form of a value from a table or a database. One that is missing is None."""
    if value is None or type(value) in {str, int, bool}:
        return value
    if type(value).__name__ in {"NAType", "NaTType"}:  # Of pandas, which need not be installed.
        return None
    if getattr(value, "ndim", None) == 0:
        kind = getattr(getattr(value, "dtype", None), "kind", "")
        value = (value.astype("datetime64[us]") if kind == "M" else value).item()
    if isinstance(value, decimal.Decimal):
        whole = value.is_finite() and value.adjusted() < 100 and value == int(value)
        value = int(value) if whole else None if value.is_nan() else float(value)
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value) if isinstance(value, uuid.UUID | os.PathLike) else value


def merge_metadata(older: str | None, newer: str | None) -> str | None:
    """Join two pieces of JSON, at every depth. Where both have a value, the newer wins."""
    if not (older and newer):
        return older or newer
    return _ENCODER.encode(_joined(json.loads(older), json.loads(newer)))


def shown_metadata(metadata: str | None, facts: str | None) -> dict[str, Any]:
    """Return what a person gave, laid over what the file says of itself."""
    given: dict[str, Any] = json.loads(metadata) if metadata else {}
    told = json.loads(facts)[FACTS] if facts else None
    return _joined({FACTS: told}, given) if told else given


def without_facts(metadata: str, facts: str | None) -> str:
    """Drop the file's facts from metadata that was read and written back, or they would freeze."""
    given = json.loads(metadata) if facts else {}
    if not (facts and isinstance(given.get(FACTS), dict)):
        return metadata
    told = json.loads(facts)[FACTS]
    own = {name: value for name, value in given.pop(FACTS).items() if told.get(name, ...) != value}
    return _ENCODER.encode(given | {FACTS: own} if own else given)


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Field]]:
    """Yield the dotted name and the stored form of each value in parsed JSON.

    An object or an empty list gets a form that equals nothing, only to show that it exists.
    """
    if name and (isinstance(value, dict) or value == []):
        yield name, b"{}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from leaves(inner, name)
    else:
        yield name, to_field(value)


def to_field(value: int | float | str | None) -> Field:
    """Return a plain JSON value as it is stored for filters.

    SQLite sorts numbers before text, and text before BLOBs. So true, false and null become BLOBs,
    which keeps them from equalling 1 and 0.
    """
    if value is None or isinstance(value, bool):
        return json.dumps(value).encode()
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, int) and value.bit_length() > 63:
        return float(value) if value.bit_length() < 1024 else str(value).encode()
    return int(value) if isinstance(value, int) else float(value)  # Not an enum, say.


def _joined(older: dict[str, Any], newer: dict[str, Any]) -> dict[str, Any]:
    both = [k for k, v in newer.items() if isinstance(v, dict) and isinstance(older.get(k), dict)]
    return older | newer | {key: _joined(older[key], newer[key]) for key in both}
