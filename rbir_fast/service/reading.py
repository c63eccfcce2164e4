"""The operations that change nothing. Each turns a request into calls of the public API."""

import itertools
import os
from collections.abc import Iterable
from concurrent.futures import Executor
from typing import Annotated, Any

from fastapi import APIRouter, Depends, File, Request, Response

import rbir_fast as rbir
from rbir_fast.service import answers, parameters
from rbir_fast.service.settings import Settings
from rbir_fast.service.thumbnails import JPEG, Thumbnails, encode, file_facts
from rbir_fast.service.wire import Json, answer

Stored = Annotated[parameters.Stored, Depends(parameters.Stored.parse)]
Search = Annotated[parameters.Search, Depends(parameters.Search.parse)]
Listing = Annotated[parameters.Listing, Depends(parameters.Listing.parse)]
Vectors = Annotated[parameters.Vectors, Depends(parameters.Vectors.parse)]
Duplicates = Annotated[parameters.Duplicates, Depends(parameters.Duplicates.parse)]
Clusters = Annotated[parameters.Clusters, Depends(parameters.Clusters.parse)]
Side = Annotated[parameters.Side, Depends(parameters.Side.parse)]
StoredSide = Annotated[parameters.StoredSide, Depends(parameters.StoredSide.parse)]
Annotating = Annotated[parameters.Annotating, Depends(parameters.Annotating.parse)]
StoredAnnotating = Annotated[
    parameters.StoredAnnotating, Depends(parameters.StoredAnnotating.parse)
]
Upload = Annotated[parameters.Upload, File()]
# With a `response_class` for JPEG, FastAPI would document the errors as JPEG too.
_JPEG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {JPEG: {}}}, 304: {"description": "The ETag is current."}},
}
_IDS_PER_READ, _MOST_FOLDERS = 1000, 10_000


def add_listing(api: APIRouter, index: rbir.Index, pool: Executor, settings: Settings) -> None:
    thumbnails = Thumbnails(index)

    @api.get("/thumbnail", **_JPEG)
    async def thumbnail(query: StoredSide, request: Request) -> Response:
        """Return a stored image as an upright sRGB JPEG."""
        held = request.headers.get("if-none-match", "")
        return await answer(
            pool, lambda: thumbnails.answer(query.id, query.side, query.stamp, held)
        )

    @api.post("/thumbnail", **_JPEG)
    async def thumbnail_upload(upload: Upload, size: Side) -> Response:
        """Return an uploaded image as an upright sRGB JPEG, whatever its format."""

        def shrink() -> Response:
            picture = rbir.preview(upload.read(), size.side, limits=index.limits)
            return Response(encode(picture), media_type=JPEG)

        return await answer(pool, shrink)

    @api.get("/info", response_model=answers.Info)
    async def info() -> Response:
        """Summarise the index and what this server allows."""

        def summarise() -> dict[str, Any]:
            facts = index.info() | vars(settings)
            return {name: facts[name] for name in answers.Info.__annotations__}

        return await answer(pool, summarise)

    @api.get("/vocabulary", response_model=answers.Vocabulary)
    async def vocabulary() -> Response:
        """List every word that can be searched for, and every field that can be filtered by."""
        return await answer(pool, lambda: {"words": index.vocabulary(), "fields": index.fields()})

    @api.get("/folders", response_model=answers.Folders)
    async def folders() -> Response:
        """List up to 10,000 folders of the images whose ids are their paths."""

        def collect() -> dict[str, list[str]]:
            found = filter(os.path.isabs, set(map(os.path.dirname, index)))
            return {"folders": sorted(found)[:_MOST_FOLDERS]}

        return await answer(pool, collect)

    @api.get("/images", response_model=answers.Ids)
    async def list_images(page: Listing) -> Response:
        """List ids in sorted order. Pass the last one as `after` to get the next page."""

        def find() -> dict[str, Any]:
            ids = index.ids(after=page.after, limit=page.limit, **page.filters())
            return {"ids": ids} | _details(index, page, [ids])

        return await answer(pool, find)

    @api.get("/vectors", response_model=answers.Vectors)
    async def vectors(page: Vectors) -> Response:
        """Give each image's vector, in the pages of `/images`."""

        def collect() -> dict[str, Any]:
            wanted = index.ids(after=page.after, limit=page.limit, **page.filters())
            ids, matrix = index.vectors(ids=wanted)
            return {"ids": ids, "vectors": matrix.tolist()}

        return await answer(pool, collect)

    @api.get("/image", response_model=answers.Record)
    async def get_image(stored: Stored) -> Response:
        """Return what is stored of an image."""
        return await answer(pool, lambda: record(index, stored.id))

    @api.get("/waiting", response_model=answers.Waiting)
    async def waiting() -> Response:
        """List what people wrote about pictures that are out of the index."""
        return await answer(pool, lambda: {"waiting": list(map(vars, index.waiting()))})


def add_searching(api: APIRouter, index: rbir.Index, pool: Executor) -> None:
    def hits(query: parameters.Search, **pictures: bytes | None) -> dict[str, Any]:
        found = [hit.as_dict(matches=query.matches) for hit in index.run(query.request(**pictures))]
        return {"hits": [h | file_facts(h["path"]) for h in found] if query.details else found}

    def tags(query: parameters.Annotating, image: bytes | None = None) -> dict[str, Any]:
        return {"tags": [tag.as_dict() for tag in index.annotate(image, **query.options())]}

    @api.get("/search", response_model=answers.Hits)
    async def search(query: Search) -> Response:
        """Search by a stored image or a part of one, by text, keyword, colour or filter."""
        if query.is_brief:  # Handing it to a thread would take longer than it does.
            return Json(hits(query))
        return await answer(pool, lambda: hits(query))

    @api.post("/search", response_model=answers.Hits)
    async def search_upload(
        upload: Annotated[parameters.Example, File()], query: Search
    ) -> Response:
        """Search by an uploaded image or a part of it. The image is not kept."""
        mask = upload.mask.file if upload.mask else None
        return await answer(
            pool, lambda: hits(query, image=upload.read(), mask=mask.read() if mask else None)
        )

    @api.get("/segment", response_model=answers.Segmentation)
    async def segment(stored: Stored) -> Response:
        """Return the regions of a stored image, with their concepts and outlines."""
        return await answer(pool, lambda: _outlined(index.segment(id=stored.id)))

    @api.post("/segment", response_model=answers.Segmentation)
    async def segment_upload(upload: Upload) -> Response:
        """Return the regions of an uploaded image, with their concepts and outlines."""
        return await answer(pool, lambda: _outlined(index.segment(upload.read())))

    @api.get("/annotate", response_model=answers.Tags)
    async def annotate(query: StoredAnnotating) -> Response:
        """Predict words for a stored image, or score the request's own."""
        return await answer(pool, lambda: tags(query))

    @api.post("/annotate", response_model=answers.Tags)
    async def annotate_upload(upload: Upload, query: Annotating) -> Response:
        """Predict words for an uploaded image, or score the request's own."""
        return await answer(pool, lambda: tags(query, upload.read()))


def add_grouping(api: APIRouter, index: rbir.Index, pool: Executor) -> None:
    """These go through the whole index, so they take turns, and leave the readers to searches."""

    @api.get("/duplicates", response_model=answers.Duplicates)
    async def duplicates(query: Duplicates) -> Response:
        """List the groups of copies, each with the one to keep first."""

        def find() -> dict[str, Any]:
            groups: list[Any] = index.duplicates(query.likeness, **query.filters())
            plain = [{"ids": group, "kinds": group.kinds} for group in groups]
            return {"groups": plain} | _details(index, query, groups)

        return await answer(pool, find)

    @api.get("/clusters", response_model=answers.Clusters)
    async def clusters(query: Clusters) -> Response:
        """Divide the images into groups of like ones, the most typical first in each."""

        def find() -> dict[str, Any]:
            groups = index.clusters(query.n, **query.filters())
            return {"clusters": groups} | _details(index, query, groups)

        return await answer(pool, find)


def record(index: rbir.Index, id: str) -> dict[str, Any]:
    stored = index.get(id)
    return stored.as_dict() | file_facts(stored.path)


def _details(
    index: rbir.Index, query: parameters.Detailed, groups: Iterable[list[str]]
) -> dict[str, Any]:
    """An image that was removed meanwhile is left out."""
    if not query.details:
        return {}
    ids = list(itertools.chain.from_iterable(groups))
    shares = (ids[start : start + _IDS_PER_READ] for start in range(0, len(ids), _IDS_PER_READ))
    found = {
        hit.id: {"id": hit.id, "path": hit.path, "size": hit.size} | file_facts(hit.path)
        for share in shares
        for hit in index.search(ids=share, k=len(share))
    }
    return {"images": [found[id] for id in ids if id in found]}


def _outlined(found: rbir.Segmentation) -> dict[str, Any]:
    return found.as_dict() | {"outlines": found.outlines()}
