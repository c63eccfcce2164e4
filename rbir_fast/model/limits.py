"""The largest inputs that are accepted."""

from dataclasses import dataclass

from rbir_fast.model import arguments
from rbir_fast.model.errors import LimitError


@dataclass(frozen=True)
class Limits:
    """Each limit is checked before memory is spent on the input.

    Attributes:
        pixels: Per image. None follows the host's setting for Pillow, which refuses images of
            more than twice `PIL.Image.MAX_IMAGE_PIXELS`; a number can only tighten that.
        file_bytes: Per encoded image.
        metadata_bytes: Per image, as JSON.
        k: Results per search, offset included.
    """

    pixels: int | None = None
    file_bytes: int = 512 << 20
    metadata_bytes: int = 1 << 20
    k: int = 100_000

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if name != "pixels" or limit is not None:
                arguments.count(f"the limit {name}", limit)

    @classmethod
    def of(cls, value: object) -> "Limits":
        return arguments.instance("limits", value, cls, "an rbir_fast.Limits")

    def check(self, name: str, value: int) -> None:
        """Raise `LimitError` if `value` is above the limit of that name."""
        limit = getattr(self, name)
        if limit is not None and value > limit:
            raise LimitError(f"{value:,} is above the limit {name}={limit:,}")


DEFAULT_LIMITS = Limits()
