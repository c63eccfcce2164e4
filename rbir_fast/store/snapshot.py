"""A table saved with its graph and its region lists, so that a large index opens quickly.

A snapshot covers the images up to some row. Later ones, the tail, are read from SQLite and
scanned, because hnswlib can only save a whole graph. The manifest is committed to SQLite after
the files are complete, so a crash leaves the previous snapshot in force.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from rbir_fast.store.derived import DerivedFiles, Description
from rbir_fast.store.graph import Graph
from rbir_fast.store.region_lists import RegionLists
from rbir_fast.store.table import GrowingTable, Table

ASSET = "snapshot"
TAIL_LIMIT = 16_384  # Up to here, scanning the keys is as fast as the graph.
_SPARE_IMAGES, _SPARE_REGIONS = 2 * TAIL_LIMIT, 16 * TAIL_LIMIT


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
    def parse(cls, content: bytes | None) -> "Manifest | None":
        return None if content is None else cls(**json.loads(content))

    def dump(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @property
    def files(self) -> Iterator[Description]:
        for group in (self.columns, self.graph, self.lists):
            yield from group.values()


def save_parts(
    files: DerivedFiles, table: Table, graph: Graph, lists: RegionLists
) -> dict[str, dict[str, Description]]:
    """Write the files of a snapshot. Columns end in holes, which a reader's tail fills privately."""
    columns = {
        name: files.write_array(
            name, column, _SPARE_IMAGES if len(column) <= len(table) + 1 else _SPARE_REGIONS
        )
        for name, column in table.columns.items()
    }
    return {"columns": columns, "graph": graph.save(files), "lists": lists.save(files)}


def map_table(files: DerivedFiles, manifest: Manifest) -> GrowingTable:
    mapped = {name: files.map_array(manifest.columns[name]) for name in Table.__dataclass_fields__}
    table = Table(**{name: column for name, (column, _) in mapped.items()})
    return GrowingTable(table, {name: buffer for name, (_, buffer) in mapped.items()})
