"""The MPEG-7 dominant colour descriptor of an image, or of a part of one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from PIL import Image

from rbir_fast.imaging import palette_bits
from rbir_fast.imaging.colour_names import SLACK, Rgb, named_shares
from rbir_fast.imaging.decoding import ImageLike
from rbir_fast.imaging.plots import encode_picture, save_plot
from rbir_fast.imaging.scene import Picture, load_part, load_picture, read_only
from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.layout import PALETTE_SIZE, SLOT
from rbir_fast.kernels.palettes import mpeg7_distances
from rbir_fast.kernels.planes import split_planes
from rbir_fast.kernels.quantise import quantise
from rbir_fast.kernels.regions import OUTSIDE, palette_record
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.limits import DEFAULT_LIMITS, Limits
from rbir_fast.model.part import Part
from rbir_fast.model.signature import Signature

_SWATCH = (480, 80)


class Colour(NamedTuple):
    """A dominant colour.

    Attributes:
        rgb: The mean of its pixels, in 8-bit sRGB.
        share: Its part of the image, from 0 to 1.
        varied: Whether its pixels have a high variance along L, U and V.
    """

    rgb: Rgb
    share: float
    varied: tuple[bool, ...] = (False, False, False)

    @property
    def hex(self) -> str:
        return f"#{bytes(self.rgb).hex()}"


@dataclass(frozen=True)
class Palette:
    """Up to 8 dominant colours, commonest first. As text it is a query for `search_colours`.

    Attributes:
        coherency: How often neighbouring pixels share a colour, from 0 to 1; None if unknown.
        rest: In named colours, the share that was left open, and that any colour matches.
    """

    colours: tuple[Colour, ...]
    coherency: float | None = None
    rest: float = 0
    _source: Any = field(default=None, repr=False, compare=False)

    @classmethod
    def parse(cls, colours: str | Mapping[Any, float]) -> Self:
        """Read "60% #1e90ff, 40% tan", or {"#1e90ff": 0.6, (210, 180, 140): 0.4}."""
        named = sorted(named_shares(colours), key=lambda pair: -pair[1])
        rest = 1 - sum(share for _, share in named)
        return cls(tuple(Colour(*pair) for pair in named), rest=rest if rest > SLACK else 0)

    @classmethod
    def unpack(cls, packed: U8) -> Self:
        """Read the 41 bytes that a signature holds."""
        colours = tuple(
            Colour(
                (red, green, blue), share / 255, (bool(bits & 4), bool(bits & 2), bool(bits & 1))
            )
            for share, red, green, blue, bits in packed[:-1].reshape(-1, SLOT).tolist()
            if share
        )
        return cls(colours, int(packed[-1]) / 255 or None)

    def pack(self) -> U8:
        packed = np.zeros(PALETTE_SIZE, np.uint8)
        try:
            slots = bytes(
                byte
                for rgb, share, (along_l, along_u, along_v) in self.colours
                for byte in (max(round(255 * share), 1), *rgb, 4 * along_l + 2 * along_u + along_v)
            )
            if not slots or len(slots) != SLOT * len(self.colours) or not 0 <= self.rest < 1:
                raise ValueError("it needs RGB colours, and a rest from 0 to 1")
            packed[: len(slots)] = list(slots)
            packed[-1] = round(255 * (self.coherency or 0))
        except (TypeError, ValueError, OverflowError) as error:
            raise ArgumentError(f"the palette is malformed: {error}") from error
        return packed

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Read the standard's binary form. Each share is the middle of its 1/32 step."""
        return cls.unpack(palette_bits.decode(content))

    def to_bytes(self, *, variances: bool = True) -> bytes:
        """Return the standard's quantised binary form, of at most 25 bytes."""
        return palette_bits.encode(self.pack(), arguments.flag("variances", variances))

    def distance(
        self, other: "Palette", *, variances: bool = False, coherency: bool = False
    ) -> float:
        """Return the standard's distance between the quantised forms, with its optional terms."""
        if not isinstance(other, Palette):
            raise ArgumentError(f"expected a Palette, not {other!r}: Palette.parse reads text")
        options = arguments.flag("variances", variances), arguments.flag("coherency", coherency)
        return float(mpeg7_distances(self.pack(), other.pack()[None], *options)[0])

    def as_dict(self) -> dict[str, Any]:
        """Return the colours and the coherency as plain values, ready for JSON."""
        colours = [{"hex": colour.hex, **colour._asdict()} for colour in self.colours]
        return {"colours": colours, "coherency": self.coherency}

    def draw(self) -> Image.Image:
        """Return a strip of the colours, each as wide as its share."""
        ends = np.cumsum([colour.share for colour in self.colours])
        columns = ends.searchsorted(np.linspace(0, ends[-1], _SWATCH[0]))
        strip = np.array([colour.rgb for colour in self.colours], np.uint8)[columns]
        return Image.fromarray(strip[None]).resize(_SWATCH)

    def plot(self, path: PathLike) -> None:
        """Save the drawing, in the format that the file's extension names."""
        save_plot(self.draw(), path, [self._source])

    def _repr_png_(self) -> bytes:
        return encode_picture(self.draw())

    def __str__(self) -> str:
        return ", ".join(f"{colour.share:.1%} {colour.hex}" for colour in self.colours)


def palette(
    image: ImageLike | Signature,
    *,
    box: Sequence[float] | None = None,
    mask: Any = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Palette:
    """Return the dominant colours of an image.

    Args:
        image: A path, bytes, an array, a PIL image or a signature.
        box: Only of the part (x, y, width, height).
        mask: Only of the true pixels of a (height, width) array, such as `found.labels == 2`.
    """
    part, limits = None if box is None and mask is None else Part(box, mask), Limits.of(limits)
    if not isinstance(image, Signature):
        picture = load_part(image, part, limits) if part else load_picture(image, limits)
        source = image if isinstance(image, str | os.PathLike) else None
        return replace(Palette.unpack(_extract(picture)), _source=source)
    if part:
        raise ArgumentError("a signature holds the colours of its whole image: pass the image")
    image.check()
    return Palette.unpack(image.palette)


def _extract(picture: Picture) -> U8:
    """Return what `Signature.palette` would hold, without the rest of the analysis."""
    (_, rgb), mask = split_planes(read_only(picture.pixels)), picture.mask
    if mask is None:
        return palette_record(*quantise(rgb))
    # In a single column, each pixel's weight comes from the next visible one.
    inside, colours = quantise(np.ascontiguousarray(rgb[:, mask, None]))
    classes = np.full(mask.shape, OUTSIDE, np.uint8)
    classes[mask] = inside[:, 0]
    return palette_record(classes, colours)
