"""Searching an index by colour."""

import functools
import math
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from rbir_fast import arguments
from rbir_fast.api.base import IndexBase
from rbir_fast.colours.palette import Palette, packed_palette
from rbir_fast.colours.ranking import METRICS, ColourRanker
from rbir_fast.descriptors.signature import STEP, Signature
from rbir_fast.errors import ArgumentError
from rbir_fast.pixels.decoding import ImageLike
from rbir_fast.retrieval.hits import Hits, read_hits
from rbir_fast.retrieval.request import Filters, distance_in_steps, page, refuse_unknown, select
from rbir_fast.store import records


class ColourSearch(IndexBase):
    def search_colours(
        self,
        colours: str | Mapping[Any, float] | Palette | None = None,
        k: int = 10,
        *,
        image: ImageLike | Signature | None = None,
        id: str | None = None,
        offset: int = 0,
        max_distance: float | None = None,
        metric: str = "emd",
        **filters: Unpack[Filters],
    ) -> Hits:
        """Return the k images whose dominant colours are nearest. The ranking is exact.

        Args:
            colours: Text such as "60% #1e90ff, 40% tan", a mapping from colours to shares, or a
                `Palette`. If the shares add up to less than 100%, the rest may be any colour.
            image: Search by this image's colours instead.
            id: Or by those of a stored image, which is left out of the hits.
            metric: "emd", the mean LUV distance by which colours have to move; or "mpeg7", the
                standard's distance, to which all colours further apart than 16 are equally unlike.
        """
        refuse_unknown(filters, Filters)
        wanted, metric = page(k, offset, self.limits), arguments.one_of("metric", metric, METRICS)
        limit = math.inf if max_distance is None else distance_in_steps(max_distance) * STEP
        if sum(given is not None for given in (colours, image, id)) != 1:
            raise ArgumentError("give one of colours, an image and an id to search by")
        rest, ids = 0.0, [] if id is None else [arguments.image_id(id)]
        if colours is not None:
            named = colours if isinstance(colours, Palette) else Palette.parse(colours)
            query, rest = named.pack(), named.rest
        elif image is not None:
            query = packed_palette(image, self.limits)
        with self._catalogue.read() as (connection, view):
            allowed, scores = select(connection, view, filters)
            if ids:
                position = view.table.rows.searchsorted(records.row_of(connection, ids[0]))
                query, allowed = view.table.palettes[position].copy(), allowed.copy()
                allowed[position] = False
            found = self._colour_ranker.nearest(
                view.table, query, rest, allowed, wanted.stop, limit, metric
            )
            distances, positions = found[0][wanted].tolist(), found[1][wanted]
            means = np.mean([s[positions] for s in scores], axis=0).tolist() if scores else None
            hits = read_hits(connection, view, positions, distances, means)
        shown = [] if image is None or isinstance(image, Signature) else [image]
        return Hits(hits, self.path, shown, ids)

    @functools.cached_property
    def _colour_ranker(self) -> ColourRanker:
        return ColourRanker()
