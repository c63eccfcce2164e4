"""Distances between palettes, in the packed form of `regions.palette_record`."""

import numpy as np

from .arrays import F32, F64, I16, I64, U8, Bool
from .emd import Workspace, lower_bound, new_workspace, solve
from .jit import int64, kernel, tight
from .layout import MAX_COLOURS, SLOT
from .nearest import drain, new_heap, offer
from .quantise import MERGE_BELOW, to_luv

LUV_STEPS = 64  # Per unit of LUV, in the points that `locate` gives.
COHERENT_FROM = 0.7
_ROUNDING = 1e-3
_SIMILAR_WITHIN = MERGE_BELOW**0.5
Located = tuple[U8, I16, F32]  # Packed palettes, and what `locate` returns for them.


@kernel
def locate(palettes: U8) -> tuple[I16, F32]:
    """Return the LUV points of n palettes, (n, 3, 8), and their means by share, (n, 3).

    An empty slot repeats the first colour, so that the nearest colour can be sought in all 8.
    """
    points = np.empty((len(palettes), 3, MAX_COLOURS), np.int16)
    means = np.zeros((len(palettes), 3), np.float32)
    for row in range(len(palettes)):
        whole = max(_whole(palettes[row]), 1)
        for colour in range(MAX_COLOURS):
            share = palettes[row, SLOT * colour]
            slot = SLOT * colour if share else 0
            luv = to_luv(
                int64(palettes[row, slot + 1]),
                int64(palettes[row, slot + 2]),
                int64(palettes[row, slot + 3]),
            )
            for axis in range(3):
                points[row, axis, colour] = np.rint(LUV_STEPS * luv[axis])
                means[row, axis] += share * points[row, axis, colour] / whole
    return points, means


@kernel
def nearest_palettes(
    query: Located, rest: int, images: Located, allowed: Bool, k: int, limit: float
) -> tuple[F32, I64]:
    """Return the exact EMD, in LUV steps, and the positions of the k palettes nearest to a query.

    `rest` is a further share of the query, in 255ths, that any colour matches at no cost.
    """
    distances, positions = new_heap(k, limit)
    problem = (
        np.empty((MAX_COLOURS, MAX_COLOURS), np.float64),
        np.empty((2, MAX_COLOURS), np.int64),
        np.empty(MAX_COLOURS, np.float64),
    )
    workspace = new_workspace(int64(MAX_COLOURS))
    _nearest(query, rest, images, allowed, distances, positions, problem, workspace)
    return drain(distances, positions)


@tight
def _nearest(
    query: Located,
    rest: int,
    images: Located,
    allowed: Bool,
    distances: F32,
    positions: I64,
    problem: tuple[F64, I64, F64],
    workspace: Workspace,
) -> None:
    palette, points, mean = query[0][0], query[1][0], query[2][0]
    costs, masses, scratch = problem
    sources, whole = _count(palette), _whole(palette)
    for position in range(len(allowed)):
        allowance = distances[0] * (1 + _ROUNDING)
        squares = np.float32(0)
        for axis in range(3):
            squares += (mean[axis] - images[2][position, axis]) ** 2
        # EMD is at least the distance between the means, if all of the image has to be matched.
        if not allowed[position] or (rest == 0 and squares > allowance * allowance + 1):
            continue
        # It is also at least the cost of sending each colour to its nearest.
        others, bound = images[1][position], 0.0
        for source in range(sources):
            least = np.int32(np.iinfo(np.int32).max)
            for sink in range(MAX_COLOURS):
                least = min(least, _squared(points, source, others, sink))
            bound += palette[SLOT * source] * np.sqrt(np.float32(least))
            if bound > allowance * whole:
                break
        other = images[0][position]
        if bound > allowance * whole or other[0] == 0:
            continue
        sinks, other_whole = _count(other), _whole(other)
        for source in range(sources):
            masses[0, source] = palette[SLOT * source] * other_whole
            for sink in range(sinks):
                costs[source, sink] = np.sqrt(np.float32(_squared(points, source, others, sink)))
        for sink in range(sinks):
            masses[1, sink] = other[SLOT * sink] * (whole + rest)
        supplies, room = masses[0, :sources], masses[1, :sinks]
        if lower_bound(costs, supplies, room, rest > 0, scratch) <= allowance:
            offer(distances, positions, solve(costs, supplies, room, workspace), position)


@tight
def _squared(points: I16, colour: int, others: I16, other: int) -> np.int32:
    total = np.int32(0)
    for axis in range(3):
        gap = np.int32(np.int32(points[axis, colour]) - np.int32(others[axis, other]))
        total = np.int32(total + gap * gap)
    return total


@tight
def _count(palette: U8) -> int:
    count = int64(0)
    while count < MAX_COLOURS and palette[SLOT * count]:
        count += 1
    return count


@tight
def _whole(palette: U8) -> int:
    whole = int64(0)
    for colour in range(MAX_COLOURS):
        whole += palette[SLOT * colour]
    return whole


@tight
def share_code(share: int) -> int:
    """Return the standard's 5 bits for a share in 255ths."""
    return int(31.99999 * share / 255)


@tight
def coherency_code(coherency: int) -> int:
    """Return the standard's 5 bits for a coherency in 255ths. Zero stands for unknown in both."""
    if coherency < 255 * COHERENT_FROM:
        return 1 if coherency else 0
    return 2 + int(29 * (coherency / 255 - COHERENT_FROM) / (1 - COHERENT_FROM) + 0.5)


@kernel
def mpeg7_distances(query: U8, palettes: U8, variances: bool, coherency: bool) -> F32:
    """Return the distance of the MPEG-7 reference software from one palette to each of n.

    It works on the quantised form. With s(P, Q) the sum of p q a(p, q) over all pairs of colours,
    D = s(P, P) + s(Q, Q) - 2 s(P, Q). Without variances, a falls with the LUV distance and is 0
    from 15.97 on, s(P, P) pairs each colour only with itself, and the result is the root of |D|.
    With them, a is the overlap of two Gaussians.
    """
    distances = np.empty(len(palettes), np.float32)
    first, second = np.empty((MAX_COLOURS, 7)), np.empty((MAX_COLOURS, 7))
    own = first[: _decode(query, first)]
    own_term, own_code = _self_similarity(own, variances), coherency_code(query[-1])
    for row in range(len(palettes)):
        other = second[: _decode(palettes[row], second)]
        distance = own_term + _self_similarity(other, variances)
        distance = abs(distance - 2 * _similarity(own, other, variances))
        distance = distance if variances else np.sqrt(distance)
        code = coherency_code(palettes[row, -1])
        if coherency and code and own_code:
            weight = 0.6 if variances else 0.3
            distance *= 1 - weight + weight * abs(code - own_code) / 31
        distances[row] = distance
    return distances


@tight
def _decode(palette: U8, colours: F64) -> int:
    """Fill a row of share, LUV and variances for each colour that survives quantisation."""
    count, total = 0, 0.0
    for slot in range(0, SLOT * MAX_COLOURS, SLOT):
        if share_code(palette[slot]) == 0:
            continue
        colours[count, 0] = share_code(palette[slot]) + 0.5
        luv = to_luv(palette[slot + 1] & 248, palette[slot + 2] & 248, palette[slot + 3] & 248)
        for axis in range(3):
            colours[count, 1 + axis] = luv[axis]
            colours[count, 4 + axis] = 90 if palette[slot + 4] & (4 >> axis) else 60
        count, total = count + 1, total + colours[count, 0]
    for colour in range(count):
        colours[colour, 0] /= total
    return count


@tight
def _self_similarity(colours: F64, variances: bool) -> float:
    if variances:
        return _similarity(colours, colours, variances)
    total = 0.0
    for colour in range(len(colours)):
        total += colours[colour, 0] ** 2
    return total


@tight
def _similarity(colours: F64, others: F64, variances: bool) -> float:
    total = 0.0
    for i in range(len(colours)):
        for j in range(len(others)):
            squares, volume = 0.0, 1.0
            for axis in range(3):
                spread = colours[i, 4 + axis] + others[j, 4 + axis] if variances else 1.0
                squares += (colours[i, 1 + axis] - others[j, 1 + axis]) ** 2 / spread
                volume *= 2 * np.pi * spread
            if variances:
                total += colours[i, 0] * others[j, 0] * np.exp(-squares / 2) / np.sqrt(volume)
            elif squares < MERGE_BELOW:
                closeness = 1 - np.sqrt(squares) / (1.2 * _SIMILAR_WITHIN)
                total += colours[i, 0] * others[j, 0] * closeness
    return total
