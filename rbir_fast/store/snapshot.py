"""A table saved with its graph and its region lists, so that a large index opens quickly.

A snapshot covers the images up to some row. Later ones, the tail, are read from SQLite and
scanned, because hnswlib can only save a whole graph. The manifest is committed to SQLite after
the files are complete, so a crash leaves the previous snapshot in force.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import xxhash

from rbir_fast.store.derived import DerivedFiles, Description
from rbir_fast.store.graph import Graph
from rbir_fast.store.region_lists import RegionLists
from rbir_fast.store.table import GrowingTable, Table

ASSET = "snapshot"
TAIL_LIMIT = 16_384  # Up to here, scanning the keys is as fast as the graph.
_SPARE_IMAGES, _SPARE_REGIONS = 2 * TAIL_LIMIT, 16 * TAIL_LIMIT
_COPIED_UP_TO = 4 * TAIL_LIMIT  # Readers copy smaller tables to append to them.
_CHECKSUM_BYTES = 8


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
        """Return None if there is no manifest, or a damaged one."""
        checksum, text = (content or b"")[:_CHECKSUM_BYTES], (content or b"")[_CHECKSUM_BYTES:]
        return cls(**json.loads(text)) if checksum == xxhash.xxh3_64_digest(text) else None

    def dump(self) -> bytes:
        text = json.dumps(asdict(self)).encode()
        return xxhash.xxh3_64_digest(text) + text

    @property
    def files(self) -> Iterator[Description]:
        for group in (self.columns, self.graph, self.lists):
            yield from group.values()


def save_parts(
    files: DerivedFiles, table: Table, graph: Graph, lists: RegionLists
) -> dict[str, Any]:
    """Write the files of a snapshot. Large columns end in room for a reader's private tail."""
    columns = {}
    for name, column in table.columns.items():
        spare = _SPARE_REGIONS if name in {"vectors", "geometry", "concepts"} else _SPARE_IMAGES
        columns[name] = files.write_array(name, column, spare if len(table) > _COPIED_UP_TO else 0)
    return {"columns": columns, "graph": graph.save(files), "lists": lists.save(files)}


def map_table(files: DerivedFiles, manifest: Manifest) -> GrowingTable:
    mapped = {name: files.map_array(manifest.columns[name]) for name in Table.__dataclass_fields__}
    table = Table(**{name: column for name, (column, _) in mapped.items()})
    return GrowingTable(table, {name: buffer for name, (_, buffer) in mapped.items()})
