"""How well images fit a probe: a weighted sum of the context, plus that of the best region."""

import numpy as np

from .arrays import F32, I8, I32, I64
from .distance import prefetch
from .jit import inlined, kernel, tight
from .layout import Block


@kernel
def fits(context: F32, region: F32, images: Block, positions: I64) -> F32:
    """Return the fit of the images at those positions."""
    found = np.empty(positions.size, np.float32)
    _fits(context, region, images, positions, found)
    return found


@tight
def _fits(context: F32, region: F32, images: Block, positions: I64, found: F32) -> None:
    keys, starts, vectors, _ = images
    for number, position in enumerate(positions):
        prefetch(keys[positions[min(number + 1, positions.size - 1)]])
        best = np.float32(-np.inf)
        for row in range(starts[position], starts[position + 1]):
            best = max(best, _weighted(region, vectors[row]))
        found[number] = _weighted(context, keys[position]) + best


@kernel
def key_terms(context: F32, region: F32, keys: I8, positions: I64) -> F32:
    """Return (2, images): the terms of the context and of the mean region, or -inf if not asked.

    The mean region fits no better than the best, so the sum of the two is a lower bound.
    """
    terms = np.full((2, len(keys)), -np.inf, np.float32)
    _key_terms(context, region, keys, positions, terms)
    return terms


@tight
def _key_terms(context: F32, region: F32, keys: I8, positions: I64, terms: F32) -> None:
    for position in positions:
        terms[0, position] = _weighted(context, keys[position])
        terms[1, position] = _weighted(region, keys[position][context.size :])


@kernel
def raise_terms(region: F32, lists: tuple[I64, I8, I32], chosen: I64, terms: F32) -> None:
    """Raise each image's term to that of its best region in the chosen inverted lists.

    `lists` holds their starts, and each member's vector and image.
    """
    for number in chosen:
        _raise_terms(region, lists, number, terms)


@tight
def _raise_terms(region: F32, lists: tuple[I64, I8, I32], number: int, terms: F32) -> None:
    starts, vectors, owners = lists
    for member in range(starts[number], starts[number + 1]):
        terms[owners[member]] = max(terms[owners[member]], _weighted(region, vectors[member]))


@inlined
def _weighted(weights: F32, values: I8) -> np.float32:
    """`values` may be the longer."""
    total = np.float32(0)
    for i in range(weights.size):
        total += weights[i] * np.float32(values[i])
    return total
