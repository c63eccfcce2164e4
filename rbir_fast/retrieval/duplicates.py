"""Groups of images that are copies of one another, or nearly so.

A search gives each image's neighbours. But a copy can lie as far from its original as another
picture of the same things does, so their sketches and their colours have to agree as well.
"""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from rbir_fast.descriptors.signature import STEP, Spec
from rbir_fast.kernels.arrays import F64, I64, U8, Bool
from rbir_fast.kernels.quantise import MAX_COLOURS
from rbir_fast.kernels.sketch import SIDE, likeness
from rbir_fast.retrieval.nearest import nearest
from rbir_fast.retrieval.query import Query
from rbir_fast.store.database import Database
from rbir_fast.store.values import from_blob, select_in
from rbir_fast.store.view import View

DEFAULT_LIKENESS = 0.95
_NEIGHBOURS = 5  # Larger groups still join up, through their members' neighbours.
_IMAGES_PER_TASK = 256
_NOTABLE_SHARE, _CHROMA_GAP = 13, 60  # In 255ths of the image, and in 8-bit levels.
_SKETCHES = f"""
    SELECT row, id, substr(outline, -{SIDE**2}), palette FROM images JOIN signatures USING (row)
    WHERE row IN ({{}})
"""


def duplicate_groups(
    database: Database, spec: Spec, view: View, allowed: Bool, least: float, workers: int
) -> list[list[str]]:
    """Return the ids of each set of images that likenesses of `least` or more connect."""
    leaders: dict[str, str] = {}

    def leader(id: str) -> str:
        while leaders.setdefault(id, id) != id:
            leaders[id] = leaders[leaders[id]]
            id = leaders[id]
        return id

    members = np.flatnonzero(allowed)
    tasks = np.array_split(members, len(members) // _IMAGES_PER_TASK + 1)
    find = functools.partial(_copies, database, view, allowed, spec.duplicates_within / STEP, least)
    with ThreadPoolExecutor(workers, "rbir") as pool:
        for pairs in pool.map(find, tasks):
            for first, second in pairs:
                leaders[leader(first)] = leader(second)
    groups: dict[str, list[str]] = {}
    for id in sorted(leaders):
        groups.setdefault(leader(id), []).append(id)
    return sorted(groups.values(), key=lambda ids: (-len(ids), ids))


def _copies(
    database: Database, view: View, allowed: Bool, limit: float, least: float, positions: I64
) -> list[tuple[str, str]]:
    rows, pairs = view.table.rows, set()
    for position in positions.tolist():
        query = Query.stored(view.table, position, (1, 1))
        _, found = nearest(view, query, allowed, _NEIGHBOURS, limit, "auto")
        pairs |= {(int(rows[position]), row) for row in rows[found[found != position]].tolist()}
    with database.read() as connection:
        stored = select_in(connection, _SKETCHES, list({row for pair in pairs for row in pair}))
    images = {row: _Look.of(*rest) for row, *rest in stored}
    present = ((images[a], images[b]) for a, b in pairs if a in images and b in images)
    return [
        (a.id, b.id)
        for a, b in present
        if likeness(a.sketch, b.sketch) >= least and a.has_colours_of(b) and b.has_colours_of(a)
    ]


class _Look(NamedTuple):
    id: str
    sketch: U8
    palette: bytes

    @classmethod
    def of(cls, id: bytes, sketch: bytes, palette: bytes) -> "_Look":
        return cls(from_blob(id), np.frombuffer(sketch, np.uint8).reshape(SIDE, SIDE), palette)

    def has_colours_of(self, other: "_Look") -> bool:
        """Sketches are grey, so they would take one product in two colours for a copy."""
        gaps = other._chromas(_NOTABLE_SHARE)[:, None] - self._chromas(1)
        return bool((np.linalg.norm(gaps, axis=2).min(axis=1) <= _CHROMA_GAP).all())

    def _chromas(self, least_share: int) -> F64:
        slots = np.frombuffer(self.palette[:-1], np.uint8).reshape(MAX_COLOURS, -1)
        colours = slots[slots[:, 0] >= least_share, 1:4]
        chromas: F64 = colours - colours.mean(axis=1, keepdims=True)
        return chromas
