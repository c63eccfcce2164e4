"""Rows as a pandas frame."""

from collections.abc import Iterable, Sequence
from typing import Any

from rbir_fast.model.errors import RbirError


def frame_of(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Any:
    """The last column is the metadata. Each of its fields gets a column, under its dotted name."""
    try:
        import pandas
    except ImportError as error:
        raise RbirError("to_frame needs pandas: pip install pandas") from error
    frame = pandas.DataFrame(list(rows), columns=list(names))
    fields = pandas.json_normalize(frame.pop(names[-1]).tolist())
    clashes = {name: f"{names[-1]}.{name}" for name in fields.columns.intersection(frame.columns)}
    return frame.join(fields.rename(columns=clashes))
