"""One commit of an index, as searches see it."""

import contextlib
import logging
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rbir_fast.kernels.arrays import Bool
from rbir_fast.store.derived import DamagedFileError, DerivedFiles
from rbir_fast.store.graph import Graph
from rbir_fast.store.region_lists import RegionLists
from rbir_fast.store.snapshot import TAIL_LIMIT, Manifest
from rbir_fast.store.table import Labeller, Table

Value = TypeVar("Value")
_REMEMBERED = 32
_log = logging.getLogger(__name__)


class Shortlists:
    """The graph and the region lists of a snapshot, each verified and loaded on first use.

    Where a file turns out to be damaged, searches scan instead, and `damaged` says so.
    """

    def __init__(self, files: DerivedFiles, manifest: Manifest | None) -> None:
        self.covered = manifest.images if manifest else 0
        self.damaged = False
        self._files, self._manifest = files, manifest
        self._loaded: dict[str, Any] = {}
        self._lock = threading.Lock()

    def graph(self) -> Graph | None:
        graph: Graph | None = self._load("graph", Graph.load)
        return graph

    def forced_graph(self, table: Table) -> Graph:
        """Return the saved graph, or else one built in memory."""
        if graph := self.graph():
            return graph
        with self._lock:
            graph = self._loaded.get("unsaved graph")
            if graph is None or len(table) - len(graph) > min(len(graph), TAIL_LIMIT):
                graph = self._loaded["unsaved graph"] = Graph.build(table.keys, workers=1)
            return graph

    def region_lists(self) -> RegionLists | None:
        lists: RegionLists | None = self._load("lists", RegionLists.load)
        return lists

    def _load(self, part: str, load: Callable[..., Any]) -> Any:
        if self._manifest and part not in self._loaded:
            with self._lock:
                try:
                    if part not in self._loaded:
                        self._loaded[part] = load(self._files, getattr(self._manifest, part))
                except (DamagedFileError, RuntimeError) as error:
                    _log.warning("cannot use a derived file: %s", error)
                    self._loaded[part], self.damaged = None, True
        return self._loaded.get(part)


@dataclass(frozen=True)
class View:
    """Attributes:
    alive: Which positions of the table hold an image that has not been removed or replaced.
    assets: The version of each stored model.
    """

    version: int
    last_row: int
    last_removal: int
    count: int
    table: Table
    alive: Bool
    assets: dict[str, int]
    labeller: Labeller
    shortlists: Shortlists
    _remembered: dict[Hashable, Any] = field(default_factory=dict)

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, from memory if it was among the last few asked for."""
        value: Value | None = self._remembered.pop(key, None)
        if value is None:
            value = compute()
        self._remembered[key] = value
        if len(self._remembered) > _REMEMBERED:
            with contextlib.suppress(KeyError):  # Another thread may drop it first.
                del self._remembered[list(self._remembered)[0]]  # noqa: RUF015
        return value
