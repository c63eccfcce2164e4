"""Deciding from their pixels whether two images are copies.

Look-alikes agree nearly everywhere, so the worst part of the overlap decides. What a copy suffers
is spread all over it: its worst part neither stands out from the rest nor is bad in itself.
"""

import io
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageStat

from rbir_fast.kernels.arrays import F64
from rbir_fast.kernels.differences import misfits
from rbir_fast.kernels.sketch import likeness, nearly_equal
from rbir_fast.search.duplicates.overlap import WHOLE, Overlap, place_of
from rbir_fast.search.duplicates.unseen import NEUTRAL
from rbir_fast.search.duplicates.values import Encoding, Kind, Stored, Verdict

FIRST_SIDE = 256
_PHOTOGRAPH_SIDE, _GRAPHIC_SIDE = 1024, 2048  # One digit of a screenshot needs all of its pixels.
_GRAPHIC_SHARE = 0.3  # So much of a page or a screenshot is of one level.
_CLEARLY = 1.3  # Times as many pixels along a side.
_LEAST_SHARED_DETAIL = 0.45
_NEGLIGIBLE_SHIFT = 0.05  # In pixels.
# Programs disagree about grey: BT.601, BT.709, and the plain mean.
_GREYS = ((0.299, 0.587, 0.114, 0), (0.213, 0.715, 0.072, 0), (1 / 3, 1 / 3, 1 / 3, 0))
_SAMPLE_SIDE, _LOSS_OF_A_RESAVE = 256, 0.75
# What is allowed rises with the usual misfit: steeply from a clean pair, and then more slowly.
_USUAL_MISFITS, _ALLOWED, _MOST_USUAL_AT_LARGE = (0, 0.5, 10), (1.5, 6, 55), 2.2
# By scale, for Y, Cb and Cr.
_NEVER_ALLOWED = np.array([[35, 0, 0], [17, 22, 22], [6, 10, 10], [4, 6, 6]])
_FLIPS = Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM
_UNTURNED = np.eye(2)


class UnseenError(Exception):
    """The pixels that a verdict needs are gone."""

    def __init__(self, is_graphic: bool = False) -> None:
        self.is_graphic = is_graphic


class Subject(NamedTuple):
    """`view` returns the picture, no longer than a side, or raises `UnseenError`."""

    stored: Stored
    view: Callable[[int], Image.Image]
    encoding: Callable[[], Encoding]


def verify(first: Subject, second: Subject) -> Verdict:
    """Compare two images whose bytes differ."""
    # Numba would compile the kernels a second time for read-only arrays.
    sketches = first.stored.sketch.copy(), second.stored.sketch.copy()
    overlap = Overlap(first.view(FIRST_SIDE), second.view(FIRST_SIDE), WHOLE)
    # This is the commonest copy, and the only one that a featureless picture can be shown to have.
    if nearly_equal(*sketches) and _compare(overlap) == 0:
        return _confirm(first, second, overlap, _UNTURNED, 0)
    agreement, swapped, warp = likeness(*sketches, 3)
    if agreement <= 0:
        return Verdict(Kind.NONE)
    if swapped:
        return _verify_within(second, first, warp).reversed()
    return _verify_within(first, second, warp)


def _verify_within(inner: Subject, outer: Subject, warp: F64) -> Verdict:
    turn, place = place_of(warp)
    if not turn.any(axis=0).all():
        return Verdict(Kind.NONE)
    overlap = Overlap(_turned(inner.view(FIRST_SIDE), turn), outer.view(FIRST_SIDE), place)
    overlap, shared_detail = overlap.within_frames().aligned(48)
    if shared_detail < _LEAST_SHARED_DETAIL:
        return Verdict(Kind.NONE)
    overlap, _ = overlap.aligned(96)
    # If each shows what the other does not, as when a camera pans, neither can stand for both.
    if overlap.is_panned or all(overlap.shows_more()):
        return Verdict(Kind.SIMILAR)
    overlap, colour = _compare_aligning(overlap, FIRST_SIDE)
    return (
        Verdict(Kind.SIMILAR) if colour is None else _confirm(inner, outer, overlap, turn, colour)
    )


def _confirm(inner: Subject, outer: Subject, overlap: Overlap, turn: F64, colour: int) -> Verdict:
    """Look again at larger pictures, since small ones hide small differences; then judge."""
    # How many pixels each has, at its full size, along a side of `outer`.
    share = 1 if overlap.is_whole else overlap.span.prod()
    inner_pixels = np.sqrt(np.prod(inner.stored.size) / share)
    outer_pixels = np.sqrt(np.prod(outer.stored.size))
    useful = max(outer.stored.size) * min(inner_pixels / outer_pixels, 1)
    if useful > _CLEARLY * FIRST_SIDE:
        graphic = _is_graphic(overlap.inner)
        side = min(
            1 << int(useful - 1).bit_length(), _GRAPHIC_SIDE if graphic else _PHOTOGRAPH_SIDE
        )
        large = inner.view(side), outer.view(side)
        for subject, picture in zip((inner, outer), large, strict=True):
            if graphic and _CLEARLY * max(picture.size) < min(side, max(subject.stored.size)):
                raise UnseenError(is_graphic=True)  # A thumbnail does not show what a page says.
        closer = replace(overlap, inner=_turned(large[0], turn), outer=large[1])
        overlap, agreed = _compare_aligning(closer, 2 * FIRST_SIDE)
        if agreed is None:
            return Verdict(Kind.SIMILAR)
        colour = agreed

    detail = int(outer_pixels > _CLEARLY * inner_pixels) - int(
        inner_pixels > _CLEARLY * outer_pixels
    )
    if overlap.is_whole:
        same = not colour and (turn == _UNTURNED).all()
        source = _source(inner, outer, turn) if inner_pixels == outer_pixels else 0
        return Verdict(Kind.SAME if same else Kind.EDITED, 0, colour, detail, source)
    inner_more, outer_more = overlap.shows_more()
    # With the same content, the one that takes up more room has the frame.
    whole = outer_more - inner_more or (1 if overlap.span.prod() > 1 else -1)
    return Verdict(Kind.EDITED, whole, colour, detail)


def _source(inner: Subject, outer: Subject, turn: F64) -> int:
    """Return 1 if `inner` is `outer` saved again at a finer quality, -1 for the reverse, or 0.

    Then the two differ by clearly less than the coarser one's JPEG table would cost a picture
    that had not been through it. Off the grid of its blocks, the finer one is such a picture.
    """
    encodings = inner.encoding(), outer.encoding()
    coarser = int(encodings[1].step > encodings[0].step)
    if (
        not encodings[coarser].table
        or _CLEARLY * encodings[1 - coarser].step > encodings[coarser].step
    ):
        return 0
    side = max(outer.stored.size)
    pictures = _turned(inner.view(side), turn), outer.view(side)
    if pictures[0].size != pictures[1].size:
        return 0
    left, top = (max(length - _SAMPLE_SIDE, 0) // 16 * 8 + 3 for length in pictures[0].size)
    box = left, top, pictures[0].width - left, pictures[0].height - top
    if box[2] <= left or box[3] <= top:
        return 0
    coarse, fine = (pictures[n].crop(box).convert("L") for n in (coarser, 1 - coarser))
    fine.save(saved := io.BytesIO(), "JPEG", qtables=[list(encodings[coarser].table)])
    gap, loss = (
        ImageStat.Stat(ImageChops.difference(fine, one)).mean[0]
        for one in (coarse, Image.open(saved))
    )
    return (2 * coarser - 1) * bool(gap < _LOSS_OF_A_RESAVE * loss)


def _compare_aligning(overlap: Overlap, side: int) -> tuple[Overlap, int | None]:
    """Compare; and if they differ, see whether aligning them at that resolution is the cure."""
    if (colour := _compare(overlap)) is not None:
        return overlap, colour
    better, _ = overlap.aligned(side)
    moved = np.abs((better.place - overlap.place) * overlap.outer.size).max()
    return better, _compare(better) if moved > _NEGLIGIBLE_SHIFT else None


def _compare(overlap: Overlap) -> int | None:
    """Return None if some part differs; or else 1 if only `outer` is in colour, or -1 or 0."""
    one, other = overlap.shared()
    colour = _is_grey(one) - _is_grey(other)
    if colour:
        one, other = (one, other)[::colour]
        levels = np.asarray(one.convert("L"), np.int16)
        greys = (other.convert("L", weights) for weights in _GREYS)
        other = min(greys, key=lambda grey: np.abs(levels - np.asarray(grey)).sum()).convert("RGB")
    worst, usual = misfits(np.asarray(one), np.asarray(other))
    allowed = np.minimum(np.interp(usual, _USUAL_MISFITS, _ALLOWED), _NEVER_ALLOWED)
    return colour if (worst <= allowed).all() and usual[-1].max() <= _MOST_USUAL_AT_LARGE else None


def _turned(picture: Image.Image, turn: F64) -> Image.Image:
    if turn[0, 1]:
        picture = picture.transpose(Image.Transpose.TRANSPOSE)
    for sign, flip in zip(turn.sum(axis=1), _FLIPS, strict=True):
        picture = picture.transpose(flip) if sign < 0 else picture
    return picture


def _is_grey(picture: Image.Image) -> bool:
    red, green, blue = picture.split()
    gaps = ImageChops.lighter(ImageChops.difference(red, green), ImageChops.difference(blue, green))
    return not any(gaps.histogram()[NEUTRAL + 1 :])


def _is_graphic(picture: Image.Image) -> bool:
    counts = np.convolve(picture.convert("L").histogram(), np.ones(3))
    return bool(counts.max() >= _GRAPHIC_SHARE * picture.width * picture.height)
