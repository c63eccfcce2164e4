"""The exact Earth Mover's Distance between two small sets of regions, and a lower bound on it.

The transport problem is solved by successive shortest paths with node potentials. Masses are
integers, so no tolerance is needed, and every path moves at least one unit: it always ends.
"""

import numpy as np

from .arrays import F64, I64
from .jit import kernel, step, tight

MAX_REGIONS = 33  # Each has at least 3% of its image.
Workspace = tuple[I64, I64, F64]


@step
def new_workspace(size: int) -> Workspace:
    """Return the flows, and the solver's integer and real state, for up to `size` regions."""
    return (
        np.empty((size, size), np.int64),
        np.empty((4, size), np.int64),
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
    sinks = room.size
    potentials = reals[0]
    for sink in range(sinks):
        potentials[sink] = 0
        for source in range(supplies.size):
            flows[source, sink] = 0
    via_source, via_sink = integers[0], integers[1]
    for source in range(supplies.size):
        left = supplies[source]
        while left > 0:
            end = _shortest_path(costs, source, room, workspace)
            amount, sink = min(left, room[end]), end
            while via_sink[sink] >= 0:
                amount = min(amount, flows[via_source[sink], via_sink[sink]])
                sink = via_sink[sink]
            sink = end
            while via_sink[sink] >= 0:
                flows[via_source[sink], sink] += amount
                flows[via_source[sink], via_sink[sink]] -= amount
                sink = via_sink[sink]
            flows[source, sink] += amount
            room[end] -= amount
            left -= amount

    total, mass = 0.0, 0
    for source in range(supplies.size):
        mass += supplies[source]
        for sink in range(sinks):
            total += flows[source, sink] * costs[source, sink]
    return total / mass


@tight
def _shortest_path(costs: F64, start: int, room: I64, workspace: Workspace) -> int:
    """Run Dijkstra on reduced costs to the nearest sink with room, and update the potentials.

    A full sink is left through any source that ships to it, which could ship elsewhere instead.
    """
    flows, integers, reals = workspace
    via_source, via_sink, settled, visited = integers[0], integers[1], integers[2], integers[3]
    potentials, distances = reals[0], reals[1]
    for sink in range(room.size):
        distances[sink] = costs[start, sink] - potentials[sink]
        via_sink[sink], settled[sink] = -1, 0
    for source in range(start):
        visited[source] = 0
    while True:
        nearest, least = 0, np.inf
        for sink in range(room.size):
            closer = (settled[sink] == 0) & (distances[sink] < least)
            nearest, least = (sink, distances[sink]) if closer else (nearest, least)
        if room[nearest] > 0:
            break
        settled[nearest] = 1
        for source in range(start):
            if flows[source, nearest] == 0 or visited[source]:
                continue
            visited[source] = 1
            base = least - costs[source, nearest] + potentials[nearest]
            for sink in range(room.size):
                distance = base + costs[source, sink] - potentials[sink]
                if (settled[sink] == 0) & (distance < distances[sink]):
                    distances[sink], via_source[sink], via_sink[sink] = distance, source, nearest
    for sink in range(room.size):
        potentials[sink] += settled[sink] * (distances[sink] - least)
    return nearest


@tight
def lower_bound(costs: F64, supplies: I64, demands: I64, partial: bool, scratch: F64) -> float:
    """Bound the cost per unit from below by reducing rows, and columns too if all must be filled."""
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
