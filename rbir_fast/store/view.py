"""One commit of an index, as searches see it."""

import contextlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rbir_fast.kernels.arrays import Bool
from rbir_fast.model.table import Labeller, Table
from rbir_fast.store.snapshot import Snapshot

Value = TypeVar("Value")
_REMEMBERED = 32


@dataclass(frozen=True)
class View:
    """Attributes:
    alive: Which positions of the table hold an image that has not been removed or replaced.
    assets: The version of each stored model.
    columns: What later views can build on, for as long as positions mean the same.
    """

    version: int
    last_row: int
    last_removal: int
    count: int
    table: Table
    alive: Bool
    assets: dict[str, int]
    labeller: Labeller
    snapshot: Snapshot
    columns: dict[Hashable, Any]
    _remembered: dict[Hashable, Any] = field(default_factory=dict)

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, from memory if it was among the last few asked for."""
        value: Value | None = self._remembered.pop(key, None)
        if value is None:
            value = compute()
        self._remembered[key] = value
        if len(self._remembered) > _REMEMBERED:
            with contextlib.suppress(KeyError):  # Another thread may drop it first.
                del self._remembered[list(self._remembered)[0]]  # noqa: RUF015
        return value
