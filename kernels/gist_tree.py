"""A k-d tree of sketches' cores, and the search for those that are a window of another sketch.

The tree is implicit: node n has children 2n and 2n + 1, and all leaves are equally full. Gists are
turned to a standard orientation first, so one search finds mirrored and turned copies too.
"""

from typing import NamedTuple

import numpy as np

from .arrays import F32, I64, U8
from .jit import kernel, step, tight
from .sketch import (
    GIST_SIZE,
    ORDER,
    SEARCHED,
    aligned_likeness,
    core_of,
    nearest_window,
    nearly_equal,
    orient,
    trims_of,
    warp_of,
    windows_of,
)

NEIGHBOURS = 3
LEAF_SIZE = 32
_LEAVES = 4  # Searched for each window, so a picture costs the same in any collection.
_NOWHERE = 1e3  # Fills the leaves' empty places.
_NEARLY_STANDARD = 0.06  # A copy's gist may be this far off, and so choose another orientation.
_MOST_CORES = 16  # Of one sketch: two trims in eight orientations.
_LEAST_LIKENESS = 0.5
# A crop disturbs the finer terms most, so the tree prefers to split on the coarser ones. Making a
# picture grey disturbs the level and the contrast.
_STEADINESS = np.r_[0.3, 1 / (1 + np.hypot(*np.indices((ORDER, ORDER))).ravel()[1:]), 0.2]


class Tree(NamedTuple):
    """Each node splits on a term at a value. Leaves are (count, GIST_SIZE, LEAF_SIZE)."""

    terms: I64
    values: F32
    leaves: F32
    owners: I64  # Of each place in the leaves: a sketch's number, or -1.


def plant(sketches: U8) -> Tree:
    """Build the tree of (n, 16, 16) sketches."""
    cores, owners = _cores(sketches)
    count = 1 << ((len(cores) - 1) // LEAF_SIZE).bit_length()
    tree = Tree(
        np.zeros(count, np.int64),
        np.zeros(count, np.float32),
        np.full((count, GIST_SIZE, LEAF_SIZE), _NOWHERE, np.float32),
        np.full((count, LEAF_SIZE), -1),
    )
    nodes = [(1, np.arange(len(cores)))]
    while nodes:
        node, rows = nodes.pop()
        if node >= count:
            tree.leaves[node - count, :, : len(rows)] = cores[rows].T
            tree.owners[node - count, : len(rows)] = owners[rows]
            continue
        sample, half = cores[rows[:: len(rows) // 256 + 1]], len(rows) // 2
        term = (sample.var(axis=0) * _STEADINESS).argmax()
        rows = rows[cores[rows, term].argsort(kind="stable")]
        tree.terms[node], tree.values[node] = term, cores[rows[half - 1 : half + 1], term].mean()
        nodes += [(2 * node, rows[:half]), (2 * node + 1, rows[half:])]
    return tree


@kernel
def _cores(sketches: U8) -> tuple[F32, I64]:
    """Return each core in every orientation that is nearly standard, and whose it is."""
    owners: list[int] = []
    cores = np.empty((_MOST_CORES, GIST_SIZE), np.float32)
    for number in range(len(sketches)):
        if len(owners) + _MOST_CORES > len(cores):
            cores = np.concatenate((cores, cores))
        for trim in trims_of(sketches[number]):
            core = core_of(sketches[number], trim)
            for orientation in range(8):
                turned = cores[len(owners)]
                orient(core, orientation, turned)
                if min(turned[ORDER], (turned[1] - turned[ORDER]) / 2**0.5) >= -_NEARLY_STANDARD:
                    owners.append(number)
    return cores[: len(owners)], np.array(owners)


@kernel
def copies_within(tree: Tree, sketches: U8, leeways: F32, numbers: I64) -> I64:
    """For each of those sketches, return a row of others that seem to be cut from it, or -1.

    A pair's mean levels may differ by the greater of their `leeways`.
    """
    found = np.full((len(numbers), NEIGHBOURS), -1)
    turned, squares = np.empty(GIST_SIZE, np.float32), np.empty(LEAF_SIZE, np.float32)
    nodes, detours = np.empty(32 * _LEAVES, np.int64), np.empty(32 * _LEAVES, np.float32)
    for row, number in enumerate(numbers):
        outer, trims = sketches[number], trims_of(sketches[number])
        views = [windows_of(outer, trim) for trim in trims]
        distances, others = np.full(NEIGHBOURS, _NOWHERE, np.float32), found[row]
        for gists in views:
            for window in SEARCHED:
                orient(gists[window], _standard_orientation(gists[window]), turned)
                _search(tree, turned, number, distances, others, (nodes, detours, squares))
        for place, other in enumerate(others):
            leeway = max(leeways[number], leeways[other])
            if other >= 0 and not _agrees(sketches[other], outer, trims, views, leeway):
                others[place] = -1
    return found


@tight
def _standard_orientation(gist: F32) -> int:
    """Return the one that makes the left the brightest half, and the top the next brightest."""
    across, down = gist[1], gist[ORDER]
    if abs(across) >= abs(down):
        return int(across < 0) + 2 * int(down < 0)
    return 4 + int(down < 0) + 2 * int(across < 0)


@tight
def _search(
    tree: Tree, gist: F32, own: int, distances: F32, others: I64, scratch: tuple[I64, F32, F32]
) -> None:
    """Offer the owners in the leaves nearest to `gist`, the least detour across splits first."""
    nodes, detours, squares = scratch
    nodes[0], detours[0], waiting = 1, 0, 1
    for _ in range(min(_LEAVES, len(tree.leaves))):
        waiting -= 1
        nearest = 0
        for place in range(waiting + 1):
            nearest = place if detours[place] < detours[nearest] else nearest
        node, detour = nodes[nearest], detours[nearest]
        nodes[nearest], detours[nearest] = nodes[waiting], detours[waiting]
        while node < len(tree.terms):
            gap = gist[tree.terms[node]] - tree.values[node]
            node = 2 * node + int(gap > 0)
            nodes[waiting], detours[waiting] = node ^ 1, detour + gap * gap
            waiting += 1
        leaf, owners = tree.leaves[node - len(tree.terms)], tree.owners[node - len(tree.terms)]
        # Loops of constant length, a row of terms at a time, are what LLVM vectorises well.
        for place in range(LEAF_SIZE):
            squares[place] = np.square(leaf[0, place] - gist[0])
        for row in range(ORDER):
            for place in range(LEAF_SIZE):
                total = squares[place]
                for term in range(ORDER):
                    at = 1 + row * ORDER + term
                    total += np.square(leaf[at, place] - gist[at])
                squares[place] = total
        near = 0
        for place in range(LEAF_SIZE):
            near += squares[place] < distances[-1]
        for place in range(LEAF_SIZE if near else 0):
            if squares[place] < distances[-1] and owners[place] != own:
                _offer(distances, others, squares[place], owners[place])


@tight
def _offer(distances: F32, others: I64, distance: float, other: int) -> None:
    """Keep the nearest first, and nobody twice."""
    place = 0
    while place < len(others) - 1 and others[place] != other:
        place += 1
    if distance < distances[place]:
        while place and distances[place - 1] > distance:
            distances[place], others[place] = distances[place - 1], others[place - 1]
            place -= 1
        distances[place], others[place] = distance, other


@step
def _agrees(
    inner: U8, outer: U8, outer_trims: list[tuple[int, int]], views: list[F32], leeway: float
) -> bool:
    """The tree does not say how the two lie, so that is looked up again."""
    if nearly_equal(inner, outer):
        return True  # Even if there is no detail to go by.
    best, turned = (-2.0, (1, 1), (1, 1), 0, 0), np.empty(GIST_SIZE, np.float32)
    for inner_trim in trims_of(inner):
        core = core_of(inner, inner_trim)
        for view in range(len(views)):
            for orientation in range(8):
                orient(core, orientation, turned)
                fit, window = nearest_window(turned, views[view])
                if fit > best[0]:
                    best = fit, inner_trim, outer_trims[view], window, orientation
    agreement, gap = aligned_likeness(inner, outer, best[1], warp_of(*best[1:]))
    return agreement >= _LEAST_LIKENESS and gap <= leeway
