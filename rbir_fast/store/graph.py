"""An HNSW graph (Malkov and Yashunin 2018) over the keys of the first images of a table."""

import os
from pathlib import Path

import hnswlib
import numpy as np
import xxhash

from rbir_fast.kernels.arrays import F32, I8, I64
from rbir_fast.kernels.projection import reduce_keys
from rbir_fast.store.derived import DerivedFiles, Description

_DIMENSIONS = 128  # hnswlib stores floats, so keys are reduced to their principal axes.
_LINKS, _BUILD_BREADTH = 16, 128
_SAMPLE, _ROWS_PER_ADD = 4096, 16384


class Graph:
    """Searches may run together, but not with `extend`.

    A crowd of copies would link only to one another, and trap the searches that pass through it.
    So each key has one node. `copies` is (2, n): sorted nodes, and the positions of their twins.
    """

    def __init__(self, axes: F32, index: hnswlib.Index, copies: I64) -> None:
        self._axes, self._index, self._copies = axes, index, copies
        index.set_ef(1)  # hnswlib then searches as broadly as the number of results asked for.

    def __len__(self) -> int:
        return int(self._index.element_count + self._copies.shape[1])

    @classmethod
    def build(cls, keys: I8, workers: int) -> "Graph":
        axes = _principal_axes(keys[:: max(1, len(keys) // _SAMPLE)])
        index = hnswlib.Index("l2", len(axes))
        index.init_index(len(keys), M=_LINKS, ef_construction=_BUILD_BREADTH)
        graph = cls(axes, index, np.empty((2, 0), np.int64))
        graph.extend(keys, workers)
        return graph

    @classmethod
    def load(cls, files: DerivedFiles, described: dict[str, Description]) -> "Graph":
        axes = np.array(files.map_array(described["axes"])[0])
        index = hnswlib.Index("l2", len(axes))
        index.load_index(os.fsencode(files.verified(described["links"])))
        return cls(axes, index, np.array(files.map_array(described["copies"])[0]).T.copy())

    def save(self, files: DerivedFiles) -> dict[str, Description]:
        def save_links(path: Path) -> None:
            self._index.save_index(os.fsencode(path))
            if path.stat().st_size != self._index.index_file_size():  # hnswlib reports no errors.
                raise OSError(f"{path} was cut short; the disk may be full")

        return {
            "axes": files.write_array("axes", self._axes),
            "copies": files.write_array("copies", self._copies.T.copy()),
            "links": files.write("links", save_links),
        }

    def extend(self, keys: I8, workers: int) -> None:
        """Add the keys that come after those already in the graph."""
        if len(keys) > self._index.max_elements:
            self._index.resize_index(len(keys))
        nodes, positions = _first_occurrences(keys), np.arange(len(keys))
        new = np.flatnonzero((nodes == positions) & (positions >= len(self)))
        for start in range(0, len(new), _ROWS_PER_ADD):
            some = new[start : start + _ROWS_PER_ADD]
            self._index.add_items(reduce_keys(keys[some], self._axes), some, workers)
        copies = np.flatnonzero(nodes != positions)
        self._copies = np.stack([nodes[copies], copies])[:, np.argsort(nodes[copies])].copy()

    def nearest(self, key: I8, count: int) -> I64 | None:
        """Return about the `count` nearest positions, or None if the graph reaches fewer."""
        try:
            labels, _ = self._index.knn_query(reduce_keys(key[None], self._axes), count, 1)
        except RuntimeError:
            return None
        positions: I64 = labels[0].view(np.int64)
        if not self._copies.size:
            return positions
        nodes, twins = self._copies
        starts, ends = nodes.searchsorted(positions), nodes.searchsorted(positions, "right")
        some = np.flatnonzero(ends > starts).tolist()
        return np.concatenate([positions, *(twins[starts[i] : ends[i]] for i in some)])


def _first_occurrences(keys: I8) -> I64:
    """Return, for each key, the position of the first that equals it."""
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, keys), np.uint64, len(keys))
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[groups]


def _principal_axes(keys: I8) -> F32:
    import threadpoolctl

    centred = keys - keys.mean(axis=0, dtype=np.float32)
    with threadpoolctl.threadpool_limits(1):
        _, vectors = np.linalg.eigh(centred.T @ centred)
    return np.ascontiguousarray(vectors.T[::-1][:_DIMENSIONS], np.float32)
