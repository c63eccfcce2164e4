"""Whether one picture is a retouched version of another, from what their signatures hold."""

from typing import Protocol

import numpy as np

from rbir_fast.kernels.arrays import F64, U8
from rbir_fast.kernels.sketch import likeness

_TRIES = 4
_LEAST_LIKENESS = 0.65
# Two products of one shape on a plain backdrop share their outline, which is most of their detail.
_LEAST_ON_A_BACKDROP, _BACKDROP_SHARE = 0.82, 0.25
_COST_OF_CHROMA = 0.002  # In likeness per 8-bit level.
_NOTABLE_SHARE = 13  # In 255ths of the picture.
_ROUNDING = 2  # In 8-bit levels.


class Sketched(Protocol):
    """A signature, or anything else with its (16, 16) sketch and its packed palette."""

    @property
    def sketch(self) -> U8: ...

    @property
    def palette(self) -> U8: ...


def is_retouch(before: Sketched, after: Sketched) -> bool:
    """Tell whether `after` is `before` with other tones, size, crop, frame or orientation.

    A slight straightening, a caption and a small painted patch are retouches too. In doubt the
    answer is no. A sketch cannot show text, so two pages of one layout may pass for one.
    """
    first, second = np.array(before.sketch), np.array(after.sketch)
    change = recolouring(before, after)
    if max(change, np.abs(first.astype(int) - second).max()) <= _ROUNDING:
        return True  # Even if there is no detail to go by.
    least = _LEAST_ON_A_BACKDROP if _on_one_backdrop(first, second) else _LEAST_LIKENESS
    return likeness(first, second, _TRIES)[0] - _COST_OF_CHROMA * change >= least


def recolouring(before: Sketched, after: Sketched) -> float:
    """A frame adds a colour and a crop loses one, but only another picture does both."""
    return min(_lacking(before, after), _lacking(after, before))


def _on_one_backdrop(first: U8, second: U8) -> bool:
    """Tell whether much of both sketches has the very level of the first one's corners."""
    level = np.sort(first[:: len(first) - 1, :: len(first) - 1], axis=None)[2]
    plain = np.abs(np.array([first, second], np.int16) - level) <= _ROUNDING
    return bool(plain.mean(axis=(1, 2)).min() >= _BACKDROP_SHARE)


def _lacking(picture: Sketched, other: Sketched) -> float:
    """Return how far the worst of `other`'s notable colours is from all of the picture's."""
    gaps = _chromas(other.palette, _NOTABLE_SHARE)[:, None] - _chromas(picture.palette, 1)
    return float(np.sqrt(np.square(gaps).sum(axis=2).min(axis=1, initial=255**2).max(initial=0)))


def _chromas(palette: U8, least_share: int) -> F64:
    slots = palette[:-1].reshape(-1, 5)  # Share, red, green, blue and variance bits.
    colours = slots[slots[:, 0] >= least_share, 1:4]
    chromas: F64 = colours - colours.sum(axis=1, keepdims=True) / 3
    return chromas
