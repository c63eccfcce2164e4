"""Regions from a network's patches: neighbours are merged by Ward's rule (Ward 1963).

Each step joins the two touching regions whose union adds least to the squared error. A small object
that is unlike its surroundings therefore lasts, whatever its area.
"""

import numpy as np

from .arrays import F32, I64, U8
from .jit import kernel, step


@kernel
def merge_patches(products: F32, columns: int, count: int) -> U8:
    """Return a label for each of n patches, from 0 to count - 1 by falling area.

    `products` is (n, n), the dot products of the patches, which lie in rows of `columns`.
    """
    size = len(products)
    costs = np.empty((size, size), np.float32)
    for one in range(size):
        for other in range(size):
            costs[one, other] = products[one, one] + products[other, other]
            costs[one, other] -= products[one, other] + products[other, one]
    owners, areas = np.arange(size), np.ones(size, np.int64)
    for _ in range(size - count):
        kept, gone = _cheapest_neighbours(costs, owners, columns)
        for other in range(size):  # The update of Lance and Williams.
            cost = (areas[kept] + areas[other]) * costs[kept, other]
            cost += (areas[gone] + areas[other]) * costs[gone, other]
            cost -= areas[other] * costs[kept, gone]
            if other != kept and other != gone:
                cost /= areas[kept] + areas[gone] + areas[other]
                costs[kept, other] = costs[other, kept] = cost
            if owners[other] == gone:
                owners[other] = kept
        areas[kept], areas[gone] = areas[kept] + areas[gone], 0

    labels = np.zeros(size, np.uint8)
    for patch in range(size):
        own = owners[patch]
        for other in range(size):
            labels[patch] += areas[other] > areas[own] or (
                areas[other] == areas[own] and other < own
            )
    return labels


@step
def _cheapest_neighbours(costs: F32, owners: I64, columns: int) -> tuple[int, int]:
    kept = gone = -1
    for patch in range(owners.size):
        right = patch + 1 if (patch + 1) % columns else patch
        below = patch + columns if patch + columns < owners.size else patch
        for neighbour in (right, below):
            one, other = owners[patch], owners[neighbour]
            if one != other and (kept < 0 or costs[one, other] < costs[kept, gone]):
                kept, gone = min(one, other), max(one, other)
    return kept, gone
