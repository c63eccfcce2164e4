"""Exact ranking of images: the distance between contexts plus the EMD between regions.

Distances are in steps of the 8-bit vectors.
"""

import numpy as np

from .arrays import F32, F64, I64
from .distance import prefetch, squared_distance
from .emd import Workspace, lower_bound, new_workspace, solve
from .jit import inlined, int64, kernel, step, tight
from .layout import AREA, MAX_REGIONS, Block
from .nearest import drain, new_heap, offer

Problem = tuple[F64, I64, F64]
_CHUNK, _NEVER = 1024, 2**63 - 1
_ROUNDING = 1e-3  # Bounds and distances are added up in different orders.


@kernel
def rank(
    examples: Block, images: Block, partial: bool, candidates: I64, k: int, limit: float
) -> tuple[F32, I64]:
    """Return the distances and positions of the k candidates nearest to the examples on average.

    With `partial`, an example is a part that only has to be found within an image: contexts are
    ignored, and regions of the image may go unmatched. Only distances up to `limit` are returned.
    """
    distances, positions = new_heap(k, limit)
    problem, workspace = _new_problem(), new_workspace(int64(MAX_REGIONS))
    for start in range(0, candidates.size, _CHUNK):
        # Solving the lowest bounds first soon leaves the others no chance.
        chunk = candidates[start : start + _CHUNK]
        bounds = np.empty(chunk.size, np.float32)
        _bound(examples, images, partial, chunk, distances[0], problem, bounds)
        _solve(examples, images, partial, chunk, bounds, (distances, positions), problem, workspace)
    return drain(distances, positions)


@kernel
def rank_by_cosine(
    query: F32, vectors: F32, candidates: I64, k: int, limit: float
) -> tuple[F32, I64]:
    """Return 1 - query . vector, and the position, for the k candidates where that is least."""
    distances, positions = new_heap(k, limit)
    for position in candidates[:_CHUNK]:
        prefetch(vectors[position])
    for position in candidates:
        vector, total = vectors[position], np.float32(0)
        for i in range(query.size):
            total += query[i] * vector[i]
        offer(distances, positions, max(1.0 - float(total), 0.0), position)
    return drain(distances, positions)


@kernel
def match(
    examples: Block, example: int, images: Block, position: int, partial: bool
) -> tuple[F64, I64]:
    """Return the costs and the optimal flows from an example's regions to an image's."""
    problem, workspace = _new_problem(), new_workspace(int64(MAX_REGIONS))
    supplies, room = _pose(examples, example, images, position, partial, problem)
    solve(problem[0], problem[1][0, :supplies], problem[1][1, :room], workspace)
    return problem[0][:supplies, :room], workspace[0][:supplies, :room]


@step
def _new_problem() -> Problem:
    """Return space for the costs, for both sides' masses and for the lower bound."""
    return (
        np.empty((MAX_REGIONS, MAX_REGIONS), np.float64),
        np.empty((2, MAX_REGIONS), np.int64),
        np.empty(MAX_REGIONS, np.float64),
    )


@tight
def _bound(
    examples: Block,
    images: Block,
    partial: bool,
    candidates: I64,
    limit: float,
    problem: Problem,
    bounds: F32,
) -> None:
    """Bound each candidate's distance from below, and no more tightly than to pass the limit."""
    costs, masses, scratch = problem
    keys, count, size = examples[0], len(examples[0]), examples[2].shape[1]
    slack = np.sqrt(size)  # Both mean regions are rounded, by up to half a step along each axis.
    for number, position in enumerate(candidates):
        total = 0.0 if partial else _context_distance(examples, images, position)
        # EMD is at least the distance between the mean regions (Rubner et al. 2000).
        bound = total
        for example in range(0 if partial else count):
            squares = squared_distance(keys[example][-size:], images[0][position][-size:])
            bound += np.sqrt(np.float32(squares)) - slack
        if bound <= count * (limit + _ROUNDING):
            for example in range(count):
                sources, sinks = _pose(examples, example, images, position, partial, problem)
                total += lower_bound(
                    costs, masses[0, :sources], masses[1, :sinks], partial, scratch
                )
        bounds[number] = max(bound, total) / count - _ROUNDING


@tight
def _solve(
    examples: Block,
    images: Block,
    partial: bool,
    candidates: I64,
    bounds: F32,
    heap: tuple[F32, I64],
    problem: Problem,
    workspace: Workspace,
) -> None:
    (costs, masses, _), (distances, positions) = problem, heap
    # Non-negative floats order like their bits, and a minimum of integers is vectorised.
    for number in range(bounds.size):
        bounds[number] = max(bounds[number], np.float32(0))
    while True:
        lowest = _NEVER
        for number in range(bounds.size):
            lowest = min(lowest, int64(np.float32(bounds[number]).view(np.int32)) << 32 | number)
        number = lowest & (_CHUNK - 1)
        if bounds[number] == np.inf or bounds[number] > distances[0]:
            return
        position, bounds[number] = candidates[number], np.inf
        total = 0.0 if partial else _context_distance(examples, images, position)
        for example in range(len(examples[0])):
            sources, sinks = _pose(examples, example, images, position, partial, problem)
            total += solve(costs, masses[0, :sources], masses[1, :sinks], workspace)
        offer(distances, positions, total / len(examples[0]), position)


@inlined
def _context_distance(examples: Block, images: Block, position: int) -> float:
    """Return the sum over the examples."""
    keys, total = examples[0], 0.0
    size = keys.shape[1] - examples[2].shape[1]
    for example in range(len(keys)):
        squares = squared_distance(keys[example][:size], images[0][position][:size])
        total += np.sqrt(np.float32(squares))
    return total


@inlined
def _pose(
    examples: Block, example: int, images: Block, position: int, partial: bool, problem: Problem
) -> tuple[int, int]:
    """Fill in the costs and the masses, and return the numbers of regions on both sides."""
    costs, masses, _ = problem
    first, other_first = examples[1][example], images[1][position]
    sources, sinks = examples[1][example + 1] - first, images[1][position + 1] - other_first
    vectors, areas = examples[2][first:], examples[3][first:, AREA]
    other_vectors, other_areas = images[2][other_first:], images[3][other_first:, AREA]
    area = other_area = 0
    for source in range(sources):
        area += areas[source]
        for sink in range(sinks):
            squares = squared_distance(vectors[source], other_vectors[sink])
            costs[source, sink] = np.sqrt(np.float32(squares))
    for sink in range(sinks):
        other_area += other_areas[sink]
    # Cross-multiplying gives both sides the same total without rounding.
    for source in range(sources):
        masses[0, source] = areas[source] * np.int64(other_area)
    for sink in range(sinks):
        masses[1, sink] = (other_area if partial else other_areas[sink]) * np.int64(area)
    return sources, sinks
