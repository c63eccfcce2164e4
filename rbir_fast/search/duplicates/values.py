"""What the stages of finding duplicates are given, and hand on."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, Self

from PIL import Image

from rbir_fast.kernels.arrays import U8

_LOSSLESS = {"PNG", "BMP", "PPM", "TIFF"}
_UNKNOWN_STEP = 17.0  # That of a JPEG of quality 85.
_ONLY_SAME_FROM, _SIMILAR_BELOW = 0.97, 0.9


class Stored(NamedTuple):
    """What an index holds of an image.

    Attributes:
        size: The upright, full (width, height).
        missing: It had a file, which is gone.
    """

    digest: bytes | None
    size: tuple[int, int]
    sketch: U8
    palette: U8
    missing: bool = False


class Encoding(NamedTuple):
    """How a file was saved.

    Attributes:
        step: JPEG's mean quantisation step, and 0 if nothing was lost.
        weight: The file's bytes, if nothing else shows its quality.
        table: JPEG's steps for brightness.
    """

    step: float
    weight: int = 0
    table: Sequence[int] = ()

    @classmethod
    def of(cls, opened: Image.Image, file_bytes: int) -> Self:
        """Read it from the header of a file that Pillow has opened."""
        if table := getattr(opened, "quantization", {}).get(0):
            return cls(sum(table) / len(table), 0, table)
        return cls(0) if opened.format in _LOSSLESS else cls(_UNKNOWN_STEP, file_bytes)


class Kind(IntEnum):
    """How near two images are. A greater kind is nearer."""

    NONE = 0
    SIMILAR = 1
    EDITED = 2
    SAME = 3
    IDENTICAL = 4

    @classmethod
    def least_for(cls, likeness: float) -> Self:
        return cls(cls.EDITED + (likeness >= _ONLY_SAME_FROM) - (likeness < _SIMILAR_BELOW))


class Verdict(NamedTuple):
    """A pair's `Kind`, and in what the second is better (1) or worse (-1) than the first.

    Attributes:
        whole: It is less cropped, or else less framed.
        colour: It is in colour, and the other is grey.
        detail: It shows the shared part with clearly more pixels.
        source: The other is this one saved again, at a quality that only seems higher.
    """

    kind: int
    whole: int = 0
    colour: int = 0
    detail: int = 0
    source: int = 0

    def reversed(self) -> "Verdict":
        return Verdict(self.kind, *(-advantage for advantage in self[1:]))


class Group(NamedTuple):
    """Images by number, the keeper first, and each one's kind. The keeper's is "identical"."""

    numbers: list[int]
    kinds: list[str]
