"""Appending to a table without copying it."""

from collections.abc import Mapping

import numpy as np

from rbir_fast.kernels.arrays import Array
from rbir_fast.model.table import Labeller, Table


class GrowingTable:
    """A table, and the spare room behind each of its columns."""

    def __init__(self, table: Table, buffers: Mapping[str, Array] | None = None) -> None:
        self.table = table
        self._buffers = dict(buffers or table.columns)

    def append(self, more: Table) -> None:
        additions = more.columns | {"starts": more.starts[1:] + self.table.starts[-1]}
        grown = {}
        for name, column in self.table.columns.items():
            buffer, size = self._buffers[name], len(column) + len(additions[name])
            if size > len(buffer):
                # Pages that are never written take no memory.
                buffer = self._buffers[name] = np.empty((2 * size, *column.shape[1:]), column.dtype)
                buffer[: len(column)] = column
            buffer[len(column) : size] = additions[name]
            grown[name] = buffer[:size]
        self.table = Table(**grown)

    def relabel(self, labeller: Labeller) -> None:
        self._buffers["concepts"] = labeller.label(self.table.block)
        self.table = Table(**self.table.columns | {"concepts": self._buffers["concepts"]})
