"""An HNSW graph over the keys of the first images of a table, as arrays that can be mapped."""

import functools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from rbir_fast.kernels import hnsw
from rbir_fast.kernels.arrays import I8, I32, I64, Bool
from rbir_fast.model.signature import starts_from

_BUILD_BREADTH, _NODES_PER_ROUND = 192, 256


@dataclass(frozen=True)
class Graph:
    """The arrays that `kernels.hnsw` describes.

    A crowd of copies would link only to one another, and trap the searches that pass through it.
    So each key has one node, and `twins` chains the other positions to it.
    """

    links: I32
    layers: I64
    twins: I32

    def __len__(self) -> int:
        return len(self.twins)

    @classmethod
    def build(cls, keys: I8, workers: int, earlier: "Graph | None" = None) -> "Graph":
        """Link the keys, going on from a graph of the first ones. Workers do not affect it."""
        sizes = [len(keys)]
        while sizes[-1] > hnsw.THINNING:
            sizes.append(-(-sizes[-1] // hnsw.THINNING))
        layers, done = starts_from(sizes), len(earlier) if earlier else 0
        if earlier and len(earlier.layers) != len(layers):
            done = 0  # It has grown a layer.
        links = np.full((layers[-1], hnsw.DEGREE), -1, np.int32)
        for layer in range(len(sizes) if earlier and done else 0):
            own = earlier.links[earlier.layers[layer] : earlier.layers[layer + 1]]  # type: ignore[union-attr]
            links[layers[layer] :][: len(own)] = own
        twins = _chain_twins(keys)
        nodes = np.setdiff1d(np.arange(done, len(keys)), twins, assume_unique=False)
        with ThreadPoolExecutor(workers, "rbir") as pool:
            start, shares = 0, range(workers)
            while start < len(nodes):
                # Small rounds at first, as a round's nodes all see the graph as it was before.
                new = nodes[start : start + min(_NODES_PER_ROUND, 1 + nodes[start] // 8)]
                for phase in (hnsw.link_out, hnsw.link_back):
                    given = keys, links, layers, new, _BUILD_BREADTH, workers
                    list(pool.map(functools.partial(phase, *given), shares))
                start += len(new)
        return cls(links, layers, twins)

    def nearest(self, key: I8, keys: I8, allowed: Bool, breadth: int, budget: int) -> I64:
        """Return about the nearest allowed positions, nearest first.

        Return none if that takes more than `budget` distances.
        """
        return hnsw.search(key, keys, self.links, self.layers, self.twins, allowed, breadth, budget)


def _chain_twins(keys: I8) -> I32:
    """Return, for each position, the next that has the same key, or -1."""
    hashes = hnsw.hash_rows(keys)
    order = hashes.argsort(kind="stable")
    alike = hashes[order[:-1]] == hashes[order[1:]]
    twins = np.full(len(keys), -1, np.int32)
    twins[order[:-1][alike]] = order[1:][alike]
    return twins
