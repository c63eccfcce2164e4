"""The exact Earth Mover's Distance between two small sets of regions, and a lower bound on it.

The transport problem is solved by successive shortest paths with node potentials. Masses are
integers, so no tolerance is needed, and every path moves at least one unit: it always ends.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .arrays import F64, I64
from .jit import inlined, int64, kernel, step, tight

Workspace = tuple[I64, I64, F64]
# Rows of a workspace's integers: the path so far, and the sources that ship to each sink.
_VIA_SOURCE, _VIA_SINK, _SHIPPERS = range(3)
_POTENTIAL, _DISTANCE = range(2)


@step
def new_workspace(size: int) -> Workspace:
    """Return the flows, and the solver's integer and real state, for up to `size` regions."""
    return (
        np.empty((size, size), np.int64),
        np.empty((3, size), np.int64),
        np.empty((2, size), np.float64),
    )


@kernel
def transport(costs: F64, supplies: I64, capacities: I64) -> tuple[float, I64]:
    """Ship all supplies at least cost. Returns the cost per unit and the (n, m) flows.

    The capacities add up to at least the supplies.
    """
    workspace = new_workspace(max(supplies.size, capacities.size))
    cost = solve(costs, supplies, capacities.copy(), workspace)
    return cost, workspace[0][: supplies.size, : capacities.size].copy()


@tight
def solve(costs: F64, supplies: I64, room: I64, workspace: Workspace) -> float:
    """Like `transport`, without allocating. It uses up `room`, and leaves the flows in place."""
    flows, integers, reals = workspace
    for sink in range(room.size):
        reals[_POTENTIAL, sink] = integers[_SHIPPERS, sink] = 0
    total, mass = 0.0, 0
    for start in range(supplies.size):
        for sink in range(room.size):
            flows[start, sink] = 0
        left = supplies[start]
        mass += left
        while left > 0:
            end, length = _shortest_path(costs, start, room, integers, reals)
            amount = _ship(start, end, min(left, room[end]), flows, integers)
            room[end] -= amount
            left -= amount
            total += amount * length
    return total / mass


@inlined
def _shortest_path(
    costs: F64, start: int, room: I64, integers: I64, reals: F64
) -> tuple[int, float]:
    """Run Dijkstra on reduced costs to the nearest sink with room, and update the potentials.

    A full sink is left through any source that ships to it, which could ship elsewhere instead.
    Sinks with room have no potential, so the length returned is the true cost of the path.
    """
    end, least = 0, np.inf
    for sink in range(room.size):
        distance = reals[_DISTANCE, sink] = costs[start, sink] - reals[_POTENTIAL, sink]
        integers[_VIA_SOURCE, sink] = start
        end, least = (sink, distance) if distance < least else (end, least)
    unsettled, visited = (1 << room.size) - 1, 1 << start  # Sets, as bits.
    while room[end] == 0:
        full, shippers = end, integers[_SHIPPERS, end]
        unsettled, sources, visited = unsettled ^ 1 << full, shippers & ~visited, visited | shippers
        while sources:
            source, sources = trailing_zeros(sources), sources & (sources - 1)
            integers[_VIA_SINK, source] = full
            base = least - costs[source, full] + reals[_POTENTIAL, full]
            for sink in range(room.size):
                distance = base + costs[source, sink] - reals[_POTENTIAL, sink]
                known, via = reals[_DISTANCE, sink], integers[_VIA_SOURCE, sink]
                closer = (distance < known) & (unsettled >> sink & 1 != 0)
                reals[_DISTANCE, sink] = distance if closer else known
                integers[_VIA_SOURCE, sink] = source if closer else via
        least = np.inf
        for sink in range(room.size):
            distance = reals[_DISTANCE, sink]
            closer = (distance < least) & (unsettled >> sink & 1 != 0)
            end, least = (sink, distance) if closer else (end, least)
    for sink in range(room.size):
        reals[_POTENTIAL, sink] += min(reals[_DISTANCE, sink] - least, 0.0)
    return end, least


@inlined
def _ship(start: int, end: int, amount: int, flows: I64, integers: I64) -> int:
    """Move as much of `amount` as the path can carry, and return how much that is."""
    source = integers[_VIA_SOURCE, end]
    while source != start:
        sink = integers[_VIA_SINK, source]
        amount, source = min(amount, flows[source, sink]), integers[_VIA_SOURCE, sink]
    sink = end
    while True:
        source = integers[_VIA_SOURCE, sink]
        flows[source, sink] += amount
        integers[_SHIPPERS, sink] |= 1 << source
        if source == start:
            return amount
        sink = integers[_VIA_SINK, source]
        flows[source, sink] -= amount
        integers[_SHIPPERS, sink] ^= int64(flows[source, sink] == 0) << source


@inlined
def lower_bound(costs: F64, supplies: I64, demands: I64, partial: bool, scratch: F64) -> float:
    """Bound the cost per unit from below: reduce the rows, and the columns if all get filled."""
    total, mass = 0.0, 0
    scratch[: demands.size] = np.inf
    for source in range(supplies.size):
        cheapest = np.inf
        for sink in range(demands.size):
            cheapest = min(cheapest, costs[source, sink])
        for sink in range(demands.size):
            scratch[sink] = min(scratch[sink], costs[source, sink] - cheapest)
        total += supplies[source] * cheapest
        mass += supplies[source]
    for sink in range(0 if partial else demands.size):
        total += demands[sink] * scratch[sink]
    return total / mass
