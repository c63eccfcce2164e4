"""What finding duplicates reads, and what it keeps."""

import json
from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np

from rbir_fast.kernels.arrays import U8
from rbir_fast.kernels.layout import SKETCH_SIDE
from rbir_fast.model.items import Stamp
from rbir_fast.model.signature import Size, sketch_in
from rbir_fast.store.values import from_blob, insert, select_in, unpack_stamp

Pair = tuple[bytes, bytes]  # Digests, the lower first.


class Sketch(NamedTuple):
    row: int
    id: str
    path: str | None
    stamp: Stamp | None
    digest: bytes | None
    size: Size
    sketch: U8
    palette: U8


def sketches(connection: Connection, rows: Sequence[int]) -> list[Sketch]:
    query = f"""
        SELECT row, id, path, stamp, digest, width, height,
            substr(outline, -{SKETCH_SIDE**2}), palette
        FROM images JOIN signatures USING (row) WHERE row IN ({{}})
    """
    return [
        Sketch(
            row,
            from_blob(id),
            path and from_blob(path),
            unpack_stamp(stamp),
            digest,
            (width, height),
            sketch_in(sketch),
            np.frombuffer(palette, np.uint8),
        )
        for row, id, path, stamp, digest, width, height, sketch, palette in select_in(
            connection, query, rows
        )
    ]


def verdicts(connection: Connection) -> dict[Pair, list[int]]:
    found = connection.execute("SELECT first, second, verdict FROM verdicts")
    return {(first, second): json.loads(verdict) for first, second, verdict in found}


def keep_verdicts(connection: Connection, new: Mapping[Pair, Sequence[int]]) -> None:
    insert(connection, "verdicts", [(*pair, json.dumps(verdict)) for pair, verdict in new.items()])


def drop_stale_verdicts(connection: Connection) -> None:
    kept = "(SELECT digest FROM images WHERE digest NOT NULL)"
    connection.execute(f"DELETE FROM verdicts WHERE first NOT IN {kept} OR second NOT IN {kept}")
