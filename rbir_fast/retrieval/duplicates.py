"""Groups of images that are copies of one another, or nearly so."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rbir_fast.kernels.arrays import I64, Bool
from rbir_fast.retrieval.nearest import nearest
from rbir_fast.retrieval.query import Query
from rbir_fast.store.view import View

_NEIGHBOURS = 10  # Larger groups still join up, through their members' neighbours.


def duplicate_groups(view: View, allowed: Bool, limit: float, workers: int) -> list[I64]:
    """Return the positions of each set of images that distances up to `limit` connect."""
    keys, starts, vectors, geometry = view.table.block

    def close_pairs(positions: I64) -> list[tuple[int, int]]:
        pairs = []
        for position in positions.tolist():
            block = (
                keys[position : position + 1],
                starts[position : position + 2],
                vectors,
                geometry,
            )
            _, found = nearest(view, Query(block, []), allowed, _NEIGHBOURS, limit, "auto")
            pairs += [(position, other) for other in found.tolist() if other != position]
        return pairs

    leaders = list(range(len(keys)))

    def leader(position: int) -> int:
        while leaders[position] != position:
            leaders[position] = leaders[leaders[position]]
            position = leaders[position]
        return position

    members = np.flatnonzero(allowed)
    with ThreadPoolExecutor(workers) as pool:
        for pairs in pool.map(close_pairs, np.array_split(members, len(members) // 256 + 1)):
            for first, second in pairs:
                leaders[leader(first)] = leader(second)
    groups: dict[int, list[int]] = {}
    for position in members.tolist():
        groups.setdefault(leader(position), []).append(position)
    return [np.array(group) for group in groups.values() if len(group) > 1]
