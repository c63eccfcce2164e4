"""Finding candidates cheaply: by a scan, the graph or the region lists, whichever is quickest."""

import numpy as np

from rbir_fast.kernels.arrays import I8, I64, Bool
from rbir_fast.kernels.nearest import scan
from rbir_fast.store.view import View

_KEYS_PER_GRAPH_STEP = 4  # Scanning this many keys takes as long as one distance in the graph.
_STEPS_PER_BREADTH = 20  # About how many distances each place in the graph's beam costs.
_PARTS_RANKED_IN_FULL = 8192
# An image can be near all the pieces of a part, and among the best for none.
_REGIONS_PER_PLACE = 8


def by_key(view: View, key: I8, allowed: Bool, size: int, breadth: int, way: str) -> I64:
    """Return about the `size` nearest keys, and as many again from beyond the graph.

    `breadth` is how widely the graph is searched. `way` is the request's `shortlist`.
    """
    keys, covered, graph = view.table.keys, view.snapshot.covered, None
    budget = 2**31
    if way == "hnsw" and len(keys):
        graph = view.snapshot.forced_graph(view.table)
    elif way == "auto" and covered > (steps := _STEPS_PER_BREADTH * breadth):
        # The graph has to pass through the images that fail the filter, and a scan does not.
        passing = int(np.count_nonzero(allowed[:covered]))
        budget = passing // _KEYS_PER_GRAPH_STEP
        graph = view.snapshot.graph() if steps * covered < budget * passing else None
    if graph and len(graph) <= len(keys):
        found = graph.nearest(key, keys, allowed, breadth, 2 * budget)[:size]
        if len(found) == size:
            tail = len(keys) > len(graph)
            return (
                np.concatenate([found, scan(key, keys, allowed, len(graph), size)])
                if tail
                else found
            )
    return scan(key, keys, allowed, 0, size)


def by_regions(view: View, parts: I8, allowed: Bool, size: int, way: str) -> I64:
    """Return images with regions near the parts; or all that are allowed, if they are few."""
    covered = view.snapshot.covered
    few = np.count_nonzero(allowed[:covered]) <= _PARTS_RANKED_IN_FULL and way != "hnsw"
    if not few and way != "scan" and (lists := view.snapshot.region_lists()):
        found = lists.nearest(parts, allowed, _REGIONS_PER_PLACE * size)
        if len(found) >= size:
            return np.concatenate([found, covered + np.flatnonzero(allowed[covered:])])
    return np.flatnonzero(allowed)
