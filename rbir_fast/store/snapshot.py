"""A table saved with its graph and its region lists, so that a large index opens quickly.

A snapshot covers the images up to some row. Later ones, the tail, are read from SQLite and
scanned. The manifest is committed to SQLite after the files are complete, so a crash leaves the
previous snapshot in force.
"""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from sqlite3 import Connection
from typing import Any

import xxhash

from rbir_fast.model.table import PER_REGION, Table
from rbir_fast.store.assets import MANIFEST, get_asset
from rbir_fast.store.derived import DamagedFileError, DerivedFiles, Description
from rbir_fast.store.graph import Graph
from rbir_fast.store.growing import GrowingTable
from rbir_fast.store.region_lists import RegionLists

TAIL_LIMIT = 16_384  # Up to here, scanning the keys is nearly as fast as the graph.
_SPARE_IMAGES = 2 * TAIL_LIMIT
_COPIED_UP_TO = 4 * TAIL_LIMIT  # Readers copy smaller tables to append to them.
_CHECKSUM_BYTES = 8
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Manifest:
    """`removed` counts the images in the files that were already gone when they were written."""

    images: int
    removed: int
    last_row: int
    last_removal: int
    labeller: str
    columns: dict[str, Description]
    graph: dict[str, Description]
    lists: dict[str, Description]

    @classmethod
    def read(cls, connection: Connection) -> "Manifest | None":
        """Return None if there is no manifest, or a damaged one."""
        content = get_asset(connection, MANIFEST) or b""
        checksum, text = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return cls(**json.loads(text)) if checksum == xxhash.xxh3_64_digest(text) else None

    def dump(self) -> bytes:
        text = json.dumps(asdict(self)).encode()
        return xxhash.xxh3_64_digest(text) + text

    @property
    def files(self) -> Iterator[Description]:
        for group in (self.columns, self.graph, self.lists):
            yield from group.values()


class Snapshot:
    """The files of a manifest, if there is one, each verified and mapped on first use.

    Where a file turns out to be damaged, searches scan instead, and `damaged` says so.
    """

    def __init__(self, files: DerivedFiles, manifest: Manifest | None) -> None:
        self.covered = manifest.images if manifest else 0
        self.damaged = False
        self._files, self._manifest = files, manifest
        self._loaded: dict[str, Any] = {}
        self._lock = threading.Lock()

    def table(self) -> GrowingTable | None:
        def load(files: DerivedFiles, described: dict[str, Description]) -> GrowingTable:
            buffers = files.map_arrays(described, with_spare_rows=True)
            columns = {name: buffers[name][: file["shape"][0]] for name, file in described.items()}
            return GrowingTable(Table(**columns), buffers)

        table: GrowingTable | None = self._load("columns", load)
        return table

    def graph(self) -> Graph | None:
        graph: Graph | None = self._load("graph", lambda f, d: Graph(**f.map_arrays(d)))
        return graph

    def forced_graph(self, table: Table) -> Graph:
        """Return the saved graph, or else one built in memory."""
        if graph := self.graph():
            return graph
        with self._lock:
            graph = self._loaded.get("unsaved graph")
            if graph is None or not 0 <= len(table) - len(graph) <= min(len(graph), TAIL_LIMIT):
                graph = self._loaded["unsaved graph"] = Graph.build(table.keys, workers=1)
            return graph

    def region_lists(self) -> RegionLists | None:
        lists: RegionLists | None = self._load("lists", lambda f, d: RegionLists(**f.map_arrays(d)))
        return lists

    def _load(self, part: str, load: Callable[..., Any]) -> Any:
        if part not in self._loaded and (described := getattr(self._manifest, part, None)):
            with self._lock:
                try:
                    if part not in self._loaded:
                        self._loaded[part] = load(self._files, described)
                except DamagedFileError as error:
                    _log.warning("cannot use a derived file: %s", error)
                    self._loaded[part], self.damaged = None, True
        return self._loaded.get(part)


def save_parts(
    files: DerivedFiles, table: Table, graph: Graph, lists: RegionLists | None
) -> dict[str, Any]:
    """Write the files of a snapshot. Large columns end in room for a reader's private tail."""
    spare = _SPARE_IMAGES if len(table) > _COPIED_UP_TO else 0
    spare_regions = spare * (len(table.vectors) // len(table) + 1)
    return {
        "columns": {
            name: files.write(name, column, spare_regions if name in PER_REGION else spare)
            for name, column in table.columns.items()
        },
        "graph": {name: files.write(name, array) for name, array in vars(graph).items()},
        "lists": {
            n: files.write(f"list-{n}", a) for n, a in (vars(lists) if lists else {}).items()
        },
    }
