"""What sketches and palettes show of two images whose pixels are gone.

A sketch of a photograph changes when anything the size of a cell does. It cannot show text, so a
picture with a plain background, as a page or a screenshot has, is never more than similar.
"""

import numpy as np

from rbir_fast.imaging.retouch import is_retouch, recolouring
from rbir_fast.kernels.alignment import align
from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.sketch import likeness
from rbir_fast.search.duplicates.overlap import WHOLE, place_of
from rbir_fast.search.duplicates.values import Kind, Stored, Verdict

NEUTRAL = 3  # The most by which the channels of a grey picture differ.
_ROUNDING, _RESAMPLING, _RECOLOURING = 2, 3.0, 25  # In 8-bit levels.
_PLAIN_SHARE, _SLACK, _LEAST_LIKENESS = 0.2, 0.005, 0.9


def is_grey(palettes: U8) -> np.ndarray:
    """Take one packed palette, or rows of them."""
    colours = palettes[..., :-1].reshape(*palettes.shape[:-1], -1, 5)[..., 1:4]
    return np.asarray(np.ptp(colours, axis=-1).max(axis=-1) <= NEUTRAL)


def judge_unseen(first: Stored, second: Stored, may_be_copies: bool) -> Verdict:
    if not is_retouch(first, second):
        return Verdict(Kind.NONE)
    one, other = first.sketch.copy(), second.sketch.copy()
    colour = int(is_grey(first.palette)) - int(is_grey(second.palette))
    recoloured = not colour and recolouring(first, second) > _RECOLOURING
    if recoloured or not may_be_copies or _is_plain(one) or _is_plain(other):
        return Verdict(Kind.SIMILAR)
    turns = np.array([np.rot90(side, n) for side in (other, other.T) for n in range(4)], np.int16)
    if (equal := np.abs(turns - one).max(axis=(1, 2)) <= _ROUNDING).any():
        return Verdict(Kind.SAME if equal[0] and not colour else Kind.EDITED, 0, colour)
    agreement, swapped, warp = likeness(one, other, 3)
    kept, seen = align(*((other, one) if swapped else (one, other)), (1, 1), warp)
    margins = (place_of(warp)[1] - WHOLE) * [[1], [-1]]
    cropped = margins.min() > -_SLACK and margins.max() > 2 * _SLACK
    if cropped and agreement >= _LEAST_LIKENESS and np.abs(kept - seen).max() <= _RESAMPLING:
        return Verdict(Kind.EDITED, -1 if swapped else 1, colour)
    return Verdict(Kind.SIMILAR)


def _is_plain(sketch: U8) -> bool:
    return bool(np.bincount(sketch.ravel()).max() >= _PLAIN_SHARE * sketch.size)
