"""The operations. Each turns a request into one call of the public API, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, File, Response

import rbir_fast as rbir
from rbir_fast.service import answers, queries
from rbir_fast.service.settings import Settings
from rbir_fast.service.wire import Jpeg, Json

Stored = Annotated[queries.Stored, Depends(queries.Stored.parse)]
Search = Annotated[queries.Search, Depends(queries.Search.parse)]
Listing = Annotated[queries.Listing, Depends(queries.Listing.parse)]
Side = Annotated[queries.Side, Depends(queries.Side.parse)]
StoredSide = Annotated[queries.StoredSide, Depends(queries.StoredSide.parse)]
Count = Annotated[queries.Count, Depends(queries.Count.parse)]
StoredCount = Annotated[queries.StoredCount, Depends(queries.StoredCount.parse)]
Tagged = Annotated[queries.Tagged, Depends(queries.Tagged.parse)]
Upload = Annotated[queries.Upload, File()]
# With `response_class=Jpeg`, FastAPI would document the errors as JPEG too.
_JPEG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {Jpeg.media_type: {}}}},
}


async def _answer(pool: Executor, work: Callable[[], Any], kind: type[Response] = Json) -> Response:
    return await asyncio.get_running_loop().run_in_executor(pool, lambda: kind(work()))


def add_reading(api: APIRouter, index: rbir.Index, pool: Executor, settings: Settings) -> None:
    @api.get("/info", response_model=answers.Info)
    async def info() -> Response:
        """Summarise the index and what this server allows."""

        def summarise() -> dict[str, Any]:
            facts = index.info() | vars(settings)
            return {name: facts[name] for name in answers.Info.__annotations__}

        return await _answer(pool, summarise)

    @api.get("/vocabulary", response_model=answers.Vocabulary)
    async def vocabulary() -> Response:
        """List every word that can be searched for."""
        return await _answer(pool, lambda: {"words": index.vocabulary()})

    @api.get("/images", response_model=answers.Ids)
    async def list_images(page: Listing) -> Response:
        """List ids in sorted order. Pass the last one as `after` to get the next page."""
        return await _answer(pool, lambda: {"ids": index.ids(after=page.after, limit=page.limit)})

    @api.get("/image", response_model=answers.Record)
    async def get_image(stored: Stored) -> Response:
        """Return what is stored of an image."""
        return await _answer(pool, lambda: _record(index, stored.id))

    @api.get("/thumbnail", **_JPEG)
    async def thumbnail(stored: StoredSide) -> Response:
        """Return a stored image as an upright sRGB JPEG."""
        return await _answer(pool, lambda: index.preview(stored.id, stored.side), Jpeg)

    @api.post("/thumbnail", **_JPEG)
    async def thumbnail_upload(upload: Upload, size: Side) -> Response:
        """Return an uploaded image as an upright sRGB JPEG, whatever its format."""
        return await _answer(
            pool, lambda: rbir.preview(upload.read(), size.side, limits=index.limits), Jpeg
        )


def add_searching(api: APIRouter, index: rbir.Index, pool: Executor) -> None:
    @api.get("/search", response_model=answers.Hits)
    async def search(query: Search) -> Response:
        """Search by a stored image or a part of one, by keyword or by colour."""
        return await _answer(pool, lambda: query.run(index))

    @api.post("/search", response_model=answers.Hits)
    async def search_upload(upload: Upload, query: Search) -> Response:
        """Search by an uploaded image or a part of it. The image is not kept."""
        return await _answer(pool, lambda: query.run(index, upload.read()))

    @api.get("/segment", response_model=answers.Segmentation)
    async def segment(stored: Stored) -> Response:
        """Return the regions of a stored image, with their concepts and outlines."""
        return await _answer(pool, lambda: _outlined(index.segment(id=stored.id)))

    @api.post("/segment", response_model=answers.Segmentation)
    async def segment_upload(upload: Upload) -> Response:
        """Return the regions of an uploaded image, with their concepts and outlines."""
        return await _answer(pool, lambda: _outlined(index.segment(upload.read())))

    @api.get("/annotate", response_model=answers.Tags)
    async def annotate(stored: StoredCount) -> Response:
        """Predict words for a stored image. The index must have been trained."""
        return await _answer(pool, lambda: _tags(index.annotate(id=stored.id, n=stored.n)))

    @api.post("/annotate", response_model=answers.Tags)
    async def annotate_upload(upload: Upload, count: Count) -> Response:
        """Predict words for an uploaded image. The index must have been trained."""
        return await _answer(pool, lambda: _tags(index.annotate(upload.read(), count.n)))


def add_writing(api: APIRouter, index: rbir.Index, pool: Executor) -> None:
    """These use PUT and DELETE, by which the guard knows a write."""

    @api.put("/image", response_model=answers.Added)
    async def add_image(stored: Stored, new: Annotated[queries.NewImage, File()]) -> Response:
        """Add an image, or replace the one of that id. It is on disk when the answer comes."""

        def add() -> answers.Added:
            item = rbir.Item(stored.id, new.read(), new.metadata)
            report = index.add(item, workers=1, thumbnails=True)
            if report.failed:
                raise rbir.ImageError(report.failed[stored.id])
            return {"added": bool(report.added)}

        return await _answer(pool, add)

    @api.put("/tags", response_model=answers.Record)
    async def tag_image(stored: Tagged, words: Annotated[queries.Words, Body()]) -> Response:
        """Give an image tags."""

        def tag() -> dict[str, Any]:
            index.tag({stored.id: words}, replace=stored.replace)
            return _record(index, stored.id)

        return await _answer(pool, tag)

    @api.delete("/image", status_code=204)
    async def remove_image(stored: Stored) -> Response:
        """Remove an image with its tags. Its file, if it has one, is left alone."""

        def remove() -> None:
            if not index.remove(stored.id):
                raise rbir.NotFoundError(f"no image has the id {stored.id!r}")

        await _answer(pool, remove)
        return Response(status_code=204)


def _record(index: rbir.Index, id: str) -> dict[str, Any]:
    record = index.get(id)
    return {name: getattr(record, name) for name in answers.Record.__annotations__}


def _outlined(found: rbir.Segmentation) -> dict[str, Any]:
    return found.as_dict() | {"outlines": found.outlines()}


def _tags(tags: list[rbir.Tag]) -> dict[str, Any]:
    return {"tags": [tag.as_dict() for tag in tags]}
