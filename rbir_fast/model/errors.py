"""Every failure that a caller can cause."""

import contextlib
from collections.abc import Iterator


class RbirError(Exception):
    """The root of this package's errors."""


class ArgumentError(RbirError, ValueError):
    """An argument has the wrong type or value, or does not go with another."""


class LimitError(ArgumentError):
    """An input is larger than `Limits` allows."""


class ImageError(RbirError, ValueError):
    """An image cannot be read."""


class NotFoundError(RbirError, LookupError):
    """An id, a keyword, a folder or an index does not exist."""


class StoreError(RbirError):
    """An index cannot be opened, read or written."""


class BusyError(StoreError):
    """Another writer held the index for longer than the timeout."""


class ModelError(RbirError):
    """A model is not trained, cannot be trained on what it was given, or cannot be loaded."""


@contextlib.contextmanager
def plain_interrupts() -> Iterator[None]:
    """Raise Ctrl-C as itself. Numba wraps it in `SystemError` if it comes as a kernel returns."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt | SystemExit):
            raise cause from None
        raise
