"""The images nearest to a query: a shortlist by key, then the exact distance.

Pages are stable because the ranking does not depend on k. It is built in tiers of 10, 40, 160, ...
results, each from a longer shortlist, and leaving out the earlier tiers. An image that one tier
missed turns up in the next, so no page repeats or skips a hit.
"""

import numpy as np

from rbir_fast.kernels.arrays import F32, I8, I64, Bool
from rbir_fast.kernels.nearest import scan
from rbir_fast.kernels.ranking import rank
from rbir_fast.retrieval.query import Query
from rbir_fast.store.graph import Graph
from rbir_fast.store.view import View

SHORTLISTS = ("auto", "scan", "hnsw")
_FIRST_TIER, _TIER_GROWTH = 10, 4
_SHORTLIST_BASE, _SHORTLIST_PER_HIT = 20, 3
_SHORTLIST_WITHOUT_CONTEXT = 12  # A mean region alone says less of the distance: take more.
_GRAPH_BREADTH = 3  # The graph sees reduced keys and misses some, so it is asked for more.
_KEYS_PER_GRAPH_RESULT = 150  # Scanning this many keys takes as long as one result of the graph.
_PARTS_RANKED_IN_FULL = 8192


def nearest(
    view: View, query: Query, allowed: Bool, count: int, limit: float, shortlist: str
) -> tuple[F32, I64]:
    """Return the distances, in steps, and the positions of up to `count` images, tier by tier."""
    distances, positions = _tier(view, query, allowed, _FIRST_TIER, limit, shortlist)
    tier = _FIRST_TIER
    while len(positions) == tier < count:
        allowed = allowed.copy()
        allowed[positions] = False
        tier *= _TIER_GROWTH
        more = _tier(view, query, allowed, tier - len(positions), limit, shortlist)
        distances, positions = np.r_[distances, more[0]], np.r_[positions, more[1]]
    return distances[:count], positions[:count]


def exact_nearest(
    view: View, query: Query, allowed: Bool, count: int, limit: float
) -> tuple[F32, I64]:
    """Rank every allowed image. A quick search first gives the distance that they have to beat."""
    if not query.partial:
        distances, _ = _tier(view, query, allowed, count, limit, "scan")
        limit = float(distances[-1]) if len(distances) == count else limit
    return rank(query.block, view.table.block, query.partial, np.flatnonzero(allowed), count, limit)


def _tier(
    view: View, query: Query, allowed: Bool, count: int, limit: float, shortlist: str
) -> tuple[F32, I64]:
    size = _SHORTLIST_BASE + _SHORTLIST_PER_HIT * count
    if query.partial:
        candidates = _by_regions(view, query, allowed, size, shortlist)
    else:
        keys, _, vectors, _ = query.block
        size *= len(keys) * (_SHORTLIST_WITHOUT_CONTEXT if keys.shape[1] == vectors.shape[1] else 1)
        candidates = _by_key(view, query.key, allowed, size, shortlist)
    return rank(query.block, view.table.block, query.partial, candidates, count, limit)


def _by_key(view: View, key: I8, allowed: Bool, size: int, shortlist: str) -> I64:
    keys, graph = view.table.keys, None
    if shortlist == "hnsw" and len(keys):
        graph = view.shortlists.forced_graph(view.table)
    elif shortlist == "auto" and view.shortlists.covered > _KEYS_PER_GRAPH_RESULT * size:
        graph = view.shortlists.graph()
    if graph:
        found = _from_graph(graph, key, allowed, _GRAPH_BREADTH * size, shortlist == "hnsw")
        if found is not None:
            return np.concatenate([found, scan(key, keys, allowed, len(graph), size)])
    return scan(key, keys, allowed, 0, size)


def _from_graph(graph: Graph, key: I8, allowed: Bool, size: int, forced: bool) -> I64 | None:
    """Widen the search until enough results pass the filter, or a scan would be quicker.

    hnswlib's own filter calls Python for every node, which is slower than either.
    """
    passing = int(np.count_nonzero(allowed[: len(graph)]))
    widest = len(graph) if forced else passing // _KEYS_PER_GRAPH_RESULT
    breadth = size * len(graph) // max(passing, 1)
    while breadth <= widest and (found := graph.nearest(key, breadth)) is not None:
        found = found[found < len(allowed)]  # A graph built in memory may be newer than this view.
        found = found[allowed[found]]
        if 2 * len(found) >= size:
            return found
        breadth *= 4
    return None


def _by_regions(view: View, query: Query, allowed: Bool, size: int, shortlist: str) -> I64:
    covered = view.shortlists.covered
    few = np.count_nonzero(allowed[:covered]) <= _PARTS_RANKED_IN_FULL and shortlist != "hnsw"
    if not few and shortlist != "scan" and (lists := view.shortlists.region_lists()):
        found = lists.nearest(query.block[2], allowed, 2 * size)
        if len(found) >= size:
            return np.concatenate([found, covered + np.flatnonzero(allowed[covered:])])
    return np.flatnonzero(allowed)
