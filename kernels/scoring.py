"""Scores and masks over all the images."""

import numpy as np

from .arrays import F32, I64, U8, U16, Bool
from .jit import kernel
from .layout import AREA, CENTRE_Y, WHOLE
from .nearest import drain, new_heap, offer

ANYWHERE = -1


@kernel
def concept_scores(concepts: U8, starts: I64, geometry: U16, label: int, third: int) -> F32:
    """Score each image by the regions that carry a label, and lie in that third or ANYWHERE.

    The score is the best confidence times the fourth root of the area that they cover, each
    region counting by its confidence. It is 0 without such a region, and below 1.
    """
    scores = np.zeros(len(starts) - 1, np.float32)
    image, area, best = 0, 0.0, 0.0
    for region in range(len(concepts)):
        if concepts[region, 0] != label:
            continue
        if third != ANYWHERE and third != 3 * np.int64(geometry[region, CENTRE_Y]) // (WHOLE + 1):
            continue
        while region >= starts[image + 1]:
            image, area, best = image + 1, 0.0, 0.0
        confidence = max(concepts[region, 1], 1) / 256
        area, best = area + confidence * geometry[region, AREA] / WHOLE, max(best, confidence)
        scores[image] = best * np.sqrt(np.sqrt(area))
    return scores


@kernel
def mark(mask: Bool, positions: I64, value: bool) -> None:
    """Set mask[positions] = value, in a third of NumPy's time."""
    for position in positions:
        mask[np.uint64(position)] = value


@kernel
def raise_scores(scores: F32, positions: I64, values: F32, factor: float, passed: Bool) -> None:
    """Raise the scores at some positions to factor * values, unless they are `passed` over."""
    for number, position in enumerate(positions):
        if not passed[position]:
            scores[position] = max(scores[position], factor * values[number])


@kernel
def best_scores(scores: F32, allowed: Bool, k: int) -> I64:
    """Return the k allowed positions that score highest, the earlier first among equals."""
    losses, positions = new_heap(k, np.inf)
    for position in range(scores.size):
        if (-scores[position] < losses[0]) & allowed[position]:
            offer(losses, positions, -scores[position], position)
    return drain(losses, positions)[1]
