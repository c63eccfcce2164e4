"""Finding where one picture lies in another, and cutting the shared part out of both."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image, ImageChops

from rbir_fast.kernels.alignment import align, detail_likeness
from rbir_fast.kernels.arrays import F64, I64, U8

# A box is [[left, top], [right, bottom]], in fractions of a picture.
WHOLE = np.array([[0.0, 0.0], [1.0, 1.0]])
_UNFRAMED, _WIDEST_FRAME = np.zeros((2, 2)), 0.22
_INWARDS = np.array([[1], [-1]])
_SLIVER = 0.012  # A cut of less than this share of a side is no crop.
_LEAST_PAN = 0.6  # In pixels.
_OWN_BORDER = 0.04  # A scan's dark edge may be this wide, and is taken for a frame.
_FRAME_NOISE = 14  # In 8-bit levels. JPEG rings beside the picture's edge.
_BANDING = 4  # The sharpest bend, in 8-bit levels, that rounding puts into a gradient.
_FARTHEST_MOVE = 5  # In pixels. An alignment that goes further has lost its way.
_SHORTEST = 40  # In pixels: enough to compare at every scale.


def place_of(warp: F64) -> tuple[F64, F64]:
    """Return the mirroring or quarter turn that is nearest to a warp, and the box that it fills."""
    turn = np.sign(warp[:, :2]) * (np.abs(warp[:, :2]) > 0.5)
    return turn, 0.5 + warp[:, 2] + (warp[:, :2] * turn).sum(axis=1) * (WHOLE - 0.5)


@dataclass(frozen=True)
class Overlap:
    """Two pictures in one orientation.

    Attributes:
        place: The box that `inner` takes up on `outer`. It may reach beyond it.
        frames: How wide each side of the frame of `inner` is, and of that of `outer`.
    """

    inner: Image.Image
    outer: Image.Image
    place: F64
    frames: tuple[F64, F64] = (_UNFRAMED, _UNFRAMED)

    @property
    def span(self) -> F64:
        span: F64 = self.place[1] - self.place[0]
        return span

    @property
    def is_whole(self) -> bool:
        return bool(np.abs(self.place - WHOLE).max() <= _SLIVER)

    @property
    def is_panned(self) -> bool:
        """Whether opposite edges have moved the same way, which no crop or frame does."""
        moves, pixel = self.place - WHOLE, 1 / np.minimum(self.inner.size, self.outer.size)
        slid = (moves[0] * moves[1] > 0) & (np.abs(moves).min(axis=0) > _LEAST_PAN * pixel)
        return bool((slid & (np.abs(self.span - 1) <= _SLIVER)).any())

    def within_frames(self) -> Self:
        return replace(self, frames=(_frame(self.inner), _frame(self.outer)))

    def aligned(self, side: int) -> tuple[Self, float]:
        """Correct `place` at that resolution, and return also how alike the detail is."""
        size = np.minimum(self.inner.size, self.outer.size * self.span)
        size = np.maximum(size * min(side / size.max(), 1), _SHORTEST / 2)
        columns, rows = (self.frames[0].max(axis=0) * size + 2.5).astype(int).tolist()
        warp = np.column_stack([np.diag(self.span), self.place.mean(axis=0) - 0.5])
        fixed, moving = _grey(self.inner, size), _grey(self.outer, size / self.span)
        kept, seen = align(fixed, moving, (columns, rows), warp)
        if np.abs(np.diff(kept, 2)).max() <= _BANDING:
            return self, 0.0  # One gradient is a turned crop of many others.
        # Any rotation is dropped here, so a tilted second shot will not pass for a copy.
        place = 0.5 + warp[:, 2] + warp.diagonal() * (WHOLE - 0.5)
        if np.abs(place - self.place).max() * side < _FARTHEST_MOVE:
            return replace(self, place=place), detail_likeness(kept, seen)
        return self, 0.0

    def shows_more(self) -> tuple[bool, bool]:
        """Tell, of `inner` and of `outer`, whether it has content that the other lacks."""
        inner, outer = self._contents()
        beyond = _INWARDS * (outer - inner)
        slacks = np.where(self.frames, _OWN_BORDER, _SLIVER)
        return bool((beyond > slacks[1]).any()), bool((-beyond > slacks[0]).any())

    def shared(self) -> tuple[Image.Image, Image.Image]:
        """Return the part that both show, at the resolution of the coarser."""
        inner, outer = self._contents()
        box = _INWARDS * np.maximum(_INWARDS * inner, _INWARDS * outer)
        size = (box[1] - box[0]) * np.minimum(self.inner.size / self.span, self.outer.size)
        on_inner = (box - self.place[0]) / self.span
        return _cut(self.inner, on_inner, size), _cut(self.outer, box, size)

    def _contents(self) -> tuple[F64, F64]:
        """Return what lies within each frame, as boxes on `outer`."""
        if self.is_whole:
            return self.place, WHOLE  # Neither was framed, so a plain border is content too.
        inner, outer = (WHOLE + _INWARDS * frame for frame in self.frames)
        return self.place[0] + inner * self.span, outer


def _grey(picture: Image.Image, size: F64) -> U8:
    width, height = np.rint(size).astype(int).tolist()
    return np.array(picture.convert("L").resize((width, height), Image.Resampling.BILINEAR))


def _cut(picture: Image.Image, box: F64, size: F64) -> Image.Image:
    width, height = np.rint(size).clip(_SHORTEST).astype(int).tolist()
    left, top, right, bottom = (box.clip(0, 1) * picture.size).ravel().tolist()
    return picture.resize((width, height), Image.Resampling.BICUBIC, (left, top, right, bottom))


def _frame(picture: Image.Image) -> F64:
    """Return the widths of a plain border. A margin round text or a product has no clear edge."""
    plain = Image.new("RGB", picture.size, picture.getpixel((0, 0)))
    marked = np.asarray(ImageChops.difference(picture, plain).convert("L")) > _FRAME_NOISE
    shares = marked.mean(axis=0, dtype=np.float32), marked.mean(axis=1, dtype=np.float32)
    lines = [[line[::way] for line in shares] for way in (1, -1)]  # From each side inwards.
    own = np.array([[(line > 0.1).argmax() for line in pair] for pair in lines])
    least = own.min(axis=0)
    if not 0 < (least / picture.size).max() < _WIDEST_FRAME:
        return _UNFRAMED

    def edges(depths: I64) -> F64:
        """How much of the picture's length each side's first lines mark."""
        found = [[lines[s][a][depths[s, a] :][:5].max() for a in (0, 1)] for s in (0, 1)]
        lengths: F64 = 1 - depths.sum(axis=0) / picture.size
        return np.asarray(found / lengths[::-1])

    # One side may be wider, as an instant print's is. Without an edge, that is a pale sky.
    depths = np.where(
        (edges(own) > 0.8) & (own < _WIDEST_FRAME * np.array(picture.size)), own, least
    )
    widths: F64 = np.where(least, depths + 1, 0) / picture.size
    return widths if edges(depths)[:, least > 0].mean() > 0.55 else _UNFRAMED
