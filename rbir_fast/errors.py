"""Every failure that a caller can cause."""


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
