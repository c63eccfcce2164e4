"""Searching an index."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from sqlite3 import Connection
from typing import Any, Unpack

import numpy as np

from rbir_fast import arguments
from rbir_fast.api.base import IndexBase
from rbir_fast.api.images import Segmentation, segment_with
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import ArgumentError
from rbir_fast.pixels.decoding import ImageLike
from rbir_fast.retrieval import keywords
from rbir_fast.retrieval.duplicates import DEFAULT_LIKENESS, duplicate_groups
from rbir_fast.retrieval.hits import Hits
from rbir_fast.retrieval.query import Part, Query
from rbir_fast.retrieval.request import (
    Filters,
    SearchOptions,
    page,
    refuse_unknown,
    reusable,
    run_search,
    select,
)
from rbir_fast.store import records
from rbir_fast.store.view import View

Example = ImageLike | Signature


class Searching(IndexBase):
    def search(
        self,
        image: Example | list[Example] | None = None,
        k: int = 10,
        *,
        id: str | Sequence[str] | None = None,
        box: Sequence[float] | None = None,
        mask: Any = None,
        point: Sequence[float] | None = None,
        regions: Any = None,
        **options: Unpack[SearchOptions],
    ) -> Hits:
        """Return the k images most like an example, or that best have some keywords.

        Args:
            image: A path, bytes, an array, a PIL image or a signature; or a list of them, for the
                images nearest to all on average.
            id: One or several stored images as examples. They are left out of the hits.
            box: Search for the part (x, y, width, height) of the example, anywhere in an image.
            mask: The same for the true pixels of a (height, width) array.
            point: The same for the region that holds (x, y).
            regions: The same for some of the regions that `segment` gives, or their labels.
            options: See `SearchOptions` and `Filters`.
        """
        refuse_unknown(options, SearchOptions)
        wanted = page(k, options.get("offset", 0), self.limits)
        images, ids = arguments.examples(image, id)
        query = part = None
        if not (box is None and mask is None and point is None and regions is None):
            if len(images) + len(ids) != 1:
                raise ArgumentError("a box, mask, point or regions need exactly one example image")
            part = Part(box, mask, point, regions)
        # Images are analysed first, so that no transaction stays open meanwhile.
        if part and images:
            query = part.query(images[0], self._describer)
        signatures = [] if part else [self._describer.describe(one) for one in images]
        with self._catalogue.read() as (connection, view):
            positions: list[int] = []
            if len(ids) == 1 and not (signatures or part):
                query, positions = _stored_query(connection, view, ids[0])
            elif ids or signatures:
                signatures += [records.get(connection, self._spec, one).signature for one in ids]
                positions = [_stored_query(connection, view, one)[1][0] for one in ids]
                query = part.query(signatures[0], self._describer) if part else Query.of(signatures)
            hits = run_search(connection, view, query, positions, wanted, options)
        shown = [None if isinstance(one, Signature) else one for one in images]
        return Hits(hits, self.path, shown, ids)

    def search_many(
        self,
        images: Iterable[Example] = (),
        k: int = 10,
        *,
        id: Iterable[str] = (),
        workers: int | None = None,
        **options: Unpack[SearchOptions],
    ) -> list[Hits]:
        """Run one search per image and then one per id, on all cores, and return them in order."""
        refuse_unknown(options, SearchOptions)
        one_array = isinstance(images, np.ndarray) and images.ndim < 4
        if one_array or isinstance(images, str | bytes) or not isinstance(images, Iterable):
            raise ArgumentError("search_many takes a list of images; use search for one")
        queries: list[dict[str, Any]] = [{"image": image} for image in images]
        queries += [{"id": one} for one in arguments.several(id)]
        shared, workers = reusable(options), arguments.worker_count(workers)
        size = max(1, min(64, len(queries) // (4 * workers)))

        def run(start: int) -> list[Hits]:
            return [self.search(k=k, **query, **shared) for query in queries[start : start + size]]

        with ThreadPoolExecutor(workers, "rbir") as pool:
            return [hits for some in pool.map(run, range(0, len(queries), size)) for hits in some]

    def duplicates(
        self,
        likeness: float = DEFAULT_LIKENESS,
        *,
        workers: int | None = None,
        **filters: Unpack[Filters],
    ) -> list[list[str]]:
        """Return the groups of ids that are copies of one picture, largest group first.

        `likeness` runs from 0 to 1. The default takes in resized, recompressed and slightly
        cropped copies; 0.99 leaves out the cropped ones, and 0.8 adds shots of a burst.
        """
        refuse_unknown(filters, Filters)
        (least,) = arguments.finite_numbers("likeness", [likeness], 1)
        if not 0 <= least <= 1:
            raise ArgumentError(f"likeness must lie between 0 and 1, not {least:g}")
        with self._catalogue.read() as (connection, view):
            allowed, _ = select(connection, view, filters)
        workers = arguments.worker_count(workers)
        return duplicate_groups(self._database, self._spec, view, allowed, least, workers)

    def segment(self, image: ImageLike | None = None, *, id: str | None = None) -> Segmentation:
        """Return the regions of an image or of a stored one, named with this index's concepts."""
        if (image is None) == (id is None):
            raise ArgumentError("give either an image or an id to segment")
        with self._catalogue.read() as (connection, view):
            if image is None:
                record = records.get(connection, self._spec, arguments.image_id(id))
                signature, source = record.signature, records.picture_of(connection, record.id)
                return Segmentation.of(signature, view.labeller, signature.labels, source)
        return segment_with(self._describer, view.labeller, image)

    def vocabulary(self) -> list[str]:
        """Return every word that `keywords=` accepts."""
        with self._catalogue.read() as (connection, view):
            return list(keywords.vocabulary(connection, view))


def _stored_query(connection: Connection, view: View, id: str) -> tuple[Query, list[int]]:
    """Return a stored image as a query, straight from the table, and its position."""
    row, size = records.locate(connection, id)
    position = int(view.table.rows.searchsorted(row))
    return Query.stored(view.table, position, size), [position]
