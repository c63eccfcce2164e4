"""An HNSW graph (Malkov and Yashunin 2018) over the keys of the first images of a table."""

import os
from pathlib import Path

import hnswlib
import numpy as np

from rbir_fast.kernels.arrays import F32, I8, I64
from rbir_fast.kernels.projection import reduce_keys
from rbir_fast.store.derived import DerivedFiles, Description

_DIMENSIONS = 128  # hnswlib stores floats, so keys are reduced to their principal axes.
_LINKS, _BUILD_BREADTH = 16, 64
_SAMPLE, _ROWS_PER_ADD = 4096, 16384
_JITTER = 0.25  # In steps. Identical points would cut other images off from the graph.


class Graph:
    """Searches may run together, but not with `extend`."""

    def __init__(self, axes: F32, index: hnswlib.Index) -> None:
        self._axes, self._index = axes, index
        index.set_ef(1)  # hnswlib then searches as broadly as the number of results asked for.

    def __len__(self) -> int:
        return int(self._index.element_count)

    @classmethod
    def build(cls, keys: I8, workers: int) -> "Graph":
        axes = _principal_axes(keys[:: max(1, len(keys) // _SAMPLE)])
        index = hnswlib.Index("l2", len(axes))
        index.init_index(len(keys), M=_LINKS, ef_construction=_BUILD_BREADTH)
        graph = cls(axes, index)
        graph.extend(keys, workers)
        return graph

    @classmethod
    def load(cls, files: DerivedFiles, described: dict[str, Description]) -> "Graph":
        axes = np.array(files.map_array(described["axes"])[0])
        index = hnswlib.Index("l2", len(axes))
        index.load_index(os.fsencode(files.verified(described["links"])))
        return cls(axes, index)

    def save(self, files: DerivedFiles) -> dict[str, Description]:
        def save_links(path: Path) -> None:
            self._index.save_index(os.fsencode(path))
            if path.stat().st_size != self._index.index_file_size():  # hnswlib reports no errors.
                raise OSError(f"{path} was cut short; the disk may be full")

        return {
            "axes": files.write_array("axes", self._axes),
            "links": files.write("links", save_links),
        }

    def extend(self, keys: I8, workers: int) -> None:
        """Add the keys that come after those already in the graph."""
        if len(keys) > self._index.max_elements:
            self._index.resize_index(len(keys))
        for start in range(len(self), len(keys), _ROWS_PER_ADD):
            points = reduce_keys(keys[start : start + _ROWS_PER_ADD], self._axes)
            points += _JITTER * np.random.default_rng(start).random(points.shape, np.float32)
            self._index.add_items(points, np.arange(start, start + len(points)), workers)

    def nearest(self, key: I8, count: int) -> I64 | None:
        """Return about the `count` nearest positions, or None if the graph reaches fewer."""
        try:
            labels, _ = self._index.knn_query(reduce_keys(key[None], self._axes), count, 1)
        except RuntimeError:
            return None
        positions: I64 = labels[0].view(np.int64)
        return positions


def _principal_axes(keys: I8) -> F32:
    centred = keys - keys.mean(axis=0, dtype=np.float32)
    _, vectors = np.linalg.eigh(np.einsum("ni,nj->ij", centred, centred))
    return np.ascontiguousarray(vectors.T[::-1][:_DIMENSIONS], np.float32)
