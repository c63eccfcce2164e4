"""Keeping Pillow's warnings about a file from being printed, or raised, while it is decoded.

`warnings.catch_warnings` swaps the filters of the whole process, so threads cannot share it. The
filter here matches only in threads that are decoding, and is there only while they do.
"""

import re
import threading
import warnings
from typing import Any, cast


class _Modules(threading.local):
    """Stands where a filter has its pattern of module names. Each thread has its own."""

    match: Any = re.compile("(?!)").match


_PILLOW = re.compile(r"PIL\.").match
_modules = _Modules()
_FILTER = ("ignore", None, Warning, _modules, 0)


class QuietPillow:
    def __enter__(self) -> None:
        self._filters = cast(list[Any], warnings.filters)
        self._filters.insert(0, _FILTER)
        self._outer, _modules.match = _modules.match, _PILLOW

    def __exit__(self, *_: object) -> None:
        _modules.match = self._outer
        if _FILTER in self._filters:  # The host may have reset its filters meanwhile.
            self._filters.remove(_FILTER)


def is_made_an_error(category: type[Warning]) -> bool:
    """Tell whether the host has asked, by name, for a kind of warning to be raised."""
    return any(action == "error" and kind is category for action, _, kind, *_ in warnings.filters)
