"""Search results. What is costly to work out is left until it is read."""

import functools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

import numpy as np

from rbir_fast.descriptors.signature import STEP, Box, boxes_of
from rbir_fast.kernels.arrays import I64
from rbir_fast.kernels.ranking import match
from rbir_fast.pixels.decoding import ImageLike, Size
from rbir_fast.pixels.drawable import Drawable
from rbir_fast.retrieval.query import Query
from rbir_fast.store.table import Table
from rbir_fast.store.values import from_blob, select_in
from rbir_fast.store.view import View

if TYPE_CHECKING:
    from PIL import Image

_DETAILS = "SELECT row, id, path, width, height, metadata, {words} FROM images WHERE row IN ({{}})"
_WORDS = """
    (SELECT group_concat(word, char(10)) FROM tags WHERE row = images.row),
    (SELECT group_concat(score || ' ' || word, char(10)) FROM predictions WHERE row = images.row)
"""
_QUERY = _DETAILS.format(words=_WORDS)
_LEAST_MASS_IN_BOX = 0.15


@dataclass(frozen=True)
class Match:
    """Mass that the Earth Mover's Distance moves from a region of the query to one of a hit.

    Attributes:
        query_region: The region's number in the query, as `segment` gives it. A box or mask on
            an image is segmented on its own, and then this numbers its pieces.
        region: The region's number in the hit.
        mass: The share of the query that moves. An example's masses add up to 1.
        distance: Between the two regions.
        example: Which of several example images `query_region` belongs to.
    """

    query_region: int
    region: int
    mass: float
    distance: float
    query_box: Box
    box: Box
    example: int = 0


class Hit:
    """One image found.

    Attributes:
        id: Its id.
        path: The file that it was added from, if any.
        distance: From the example, or None in a search by keywords alone.
        score: How well it has the keywords, in (0, 1], or None in a search without any.
    """

    def __init__(
        self,
        details: tuple[Any, ...],
        distance: float | None,
        score: float | None,
        origin: tuple[Table, Sequence[str], Query | None],
        position: int,
    ) -> None:
        self.id: str = from_blob(details[1])
        self.path: str | None = details[2] and from_blob(details[2])
        self.distance, self.score = distance, score
        self._details, self._origin, self._position = details, origin, position

    @property
    def size(self) -> Size:
        """The (width, height) of the upright, full-size image."""
        return self._details[3], self._details[4]

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        return json.loads(self._details[5]) if self._details[5] else {}

    @property
    def tags(self) -> list[str]:
        """The words that people gave it."""
        return sorted(set(self._details[6].split("\n"))) if self._details[6] else []

    @property
    def concepts(self) -> list[str]:
        """The concepts of its regions, largest region first."""
        table, words, _ = self._origin
        labels = table.concepts[table.regions_of(self._position), 0].tolist()
        return [words[label - 1] for label in dict.fromkeys(labels) if label]

    @property
    def predicted(self) -> list[str]:
        """The words that annotating the index gave it, likeliest first."""
        lines = self._details[7].split("\n") if self._details[7] else []
        scored = [line.split(" ", 1) for line in lines]
        return [word for _, word in sorted(scored, key=lambda pair: -float(pair[0]))]

    @property
    def keywords(self) -> list[str]:
        """Its tags, concepts and predicted words, in that order and each once."""
        return list(dict.fromkeys([*self.tags, *self.concepts, *self.predicted]))

    @functools.cached_property
    def matches(self) -> list[Match]:
        """Which region matched which, heaviest first. Empty without an example."""
        table, _, query = self._origin
        if query is None:
            return []
        boxes = boxes_of(table.geometry[table.regions_of(self._position)], self.size)
        _, starts, _, geometry = query.block
        matches = []
        for example, size in enumerate(query.sizes):
            costs, flows = match(query.block, example, table.block, self._position, query.partial)
            own_boxes = boxes_of(geometry[starts[example] : starts[example + 1]], size)
            masses, distances = (flows / flows.sum()).tolist(), (costs * STEP).tolist()
            for own, other in np.argwhere(flows).tolist():
                label = query.labels[own] if query.labels else own
                amounts = masses[own][other], distances[own][other]
                matches.append(Match(label, other, *amounts, own_boxes[own], boxes[other], example))
        return sorted(matches, key=lambda found: -found.mass)

    @property
    def box(self) -> Box | None:
        """In a search by part, the (x, y, width, height) of the regions that matched it."""
        query = self._origin[2]
        if query is None or not query.partial:
            return None
        masses: dict[Box, float] = {}
        for found in self.matches:
            masses[found.box] = masses.get(found.box, 0) + found.mass
        least = min(_LEAST_MASS_IN_BOX, max(masses.values()))
        boxes = np.array([box for box, mass in masses.items() if mass >= least])
        start, end = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
        return int(start[0]), int(start[1]), int(end[0] - start[0]), int(end[1] - start[1])

    def as_dict(self, *, matches: bool = True) -> dict[str, Any]:
        """Return the hit as plain values, ready for JSON."""
        names = ("id", "path", "size", "distance", "score", "metadata", "keywords", "box")
        plain = {name: getattr(self, name) for name in names}
        return plain | {"matches": [dict(vars(m)) for m in self.matches]} if matches else plain

    def __repr__(self) -> str:
        measures = {"distance": self.distance, "score": self.score}
        shown = "".join(f", {k}={v:.4f}" for k, v in measures.items() if v is not None)
        return f"Hit({self.id!r}{shown})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle this image's own rows, and not the whole table."""
        table, words, query = self._origin
        own = table.take(np.array([self._position])), list(words), query
        return Hit, (self._details, self.distance, self.score, own, 0)


class Hits(list[Hit], Drawable):
    """A list of hits, best first, that can draw itself as a contact sheet."""

    def __init__(
        self,
        hits: Iterable[Hit] = (),
        folder: Path | None = None,
        examples: Sequence[ImageLike | None] = (),
        example_ids: Sequence[str] = (),
    ) -> None:
        super().__init__(hits)
        self._folder, self._examples, self._example_ids = folder, examples, example_ids

    @overload
    def __getitem__(self, which: SupportsIndex) -> Hit: ...
    @overload
    def __getitem__(self, which: slice) -> "Hits": ...
    def __getitem__(self, which: SupportsIndex | slice) -> "Hit | Hits":
        if isinstance(which, slice):
            return Hits(super().__getitem__(which), self._folder, self._examples, self._example_ids)
        return super().__getitem__(which)

    def draw(self) -> "Image.Image":
        """Return the query and the hits side by side, with matched regions outlined alike."""
        from rbir_fast.display.contact_sheet import draw_hits

        return draw_hits(self, self._folder, self._examples, self._example_ids)


def read_hits(
    connection: Connection,
    view: View,
    positions: I64,
    distances: Sequence[float] | None = None,
    scores: Sequence[float] | None = None,
    query: Query | None = None,
) -> list[Hit]:
    rows = view.table.rows[positions].tolist()
    details = {found[0]: found for found in select_in(connection, _QUERY, rows)}
    origin, nothing = (view.table, view.labeller.words, query), [None] * len(rows)
    columns = rows, distances or nothing, scores or nothing, positions.tolist()
    return [
        Hit(details[row], distance, score, origin, position)
        for row, distance, score, position in zip(*columns, strict=True)
    ]
