"""The operations. Each turns a request into one call of the public API, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, File, Response

import rbir_fast as rbir
from rbir_fast.service import answers, parameters
from rbir_fast.service.settings import Settings
from rbir_fast.service.wire import Jpeg, Json

Stored = Annotated[parameters.Stored, Depends(parameters.Stored.parse)]
Search = Annotated[parameters.Search, Depends(parameters.Search.parse)]
Filtered = Annotated[parameters.Filtered, Depends(parameters.Filtered.parse)]
Listing = Annotated[parameters.Listing, Depends(parameters.Listing.parse)]
Duplicates = Annotated[parameters.Duplicates, Depends(parameters.Duplicates.parse)]
Clusters = Annotated[parameters.Clusters, Depends(parameters.Clusters.parse)]
Side = Annotated[parameters.Side, Depends(parameters.Side.parse)]
StoredSide = Annotated[parameters.StoredSide, Depends(parameters.StoredSide.parse)]
Annotating = Annotated[parameters.Annotating, Depends(parameters.Annotating.parse)]
StoredAnnotating = Annotated[
    parameters.StoredAnnotating, Depends(parameters.StoredAnnotating.parse)
]
Tagged = Annotated[parameters.Tagged, Depends(parameters.Tagged.parse)]
Worded = Annotated[parameters.Worded, Depends(parameters.Worded.parse)]
Syncing = Annotated[parameters.Syncing, Depends(parameters.Syncing.parse)]
Upload = Annotated[parameters.Upload, File()]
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
        """List every word that can be searched for, and every field that can be filtered by."""
        return await _answer(pool, lambda: {"words": index.vocabulary(), "fields": index.fields()})

    @api.get("/images", response_model=answers.Ids)
    async def list_images(page: Listing) -> Response:
        """List ids in sorted order. Pass the last one as `after` to get the next page."""
        return await _answer(
            pool, lambda: {"ids": index.ids(after=page.after, limit=page.limit, **page.filters())}
        )

    @api.get("/image", response_model=answers.Record)
    async def get_image(stored: Stored) -> Response:
        """Return what is stored of an image."""
        return await _answer(pool, lambda: index.get(stored.id).as_dict())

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
    def hits(query: parameters.Search, **pictures: bytes | None) -> dict[str, Any]:
        found = index.run(query.request(**pictures))
        return {"hits": [hit.as_dict(matches=query.matches) for hit in found]}

    def tags(query: parameters.Annotating, image: bytes | None = None) -> dict[str, Any]:
        return {"tags": [tag.as_dict() for tag in index.annotate(image, **query.given())]}

    @api.get("/search", response_model=answers.Hits)
    async def search(query: Search) -> Response:
        """Search by a stored image or a part of one, by text, keyword, colour or filter."""
        return await _answer(pool, lambda: hits(query))

    @api.post("/search", response_model=answers.Hits)
    async def search_upload(
        upload: Annotated[parameters.Example, File()], query: Search
    ) -> Response:
        """Search by an uploaded image or a part of it. The image is not kept."""
        mask = upload.mask.file if upload.mask else None
        return await _answer(
            pool, lambda: hits(query, image=upload.read(), mask=mask.read() if mask else None)
        )

    @api.get("/segment", response_model=answers.Segmentation)
    async def segment(stored: Stored) -> Response:
        """Return the regions of a stored image, with their concepts and outlines."""
        return await _answer(pool, lambda: _outlined(index.segment(id=stored.id)))

    @api.post("/segment", response_model=answers.Segmentation)
    async def segment_upload(upload: Upload) -> Response:
        """Return the regions of an uploaded image, with their concepts and outlines."""
        return await _answer(pool, lambda: _outlined(index.segment(upload.read())))

    @api.get("/annotate", response_model=answers.Tags)
    async def annotate(query: StoredAnnotating) -> Response:
        """Predict words for a stored image."""
        return await _answer(pool, lambda: tags(query))

    @api.post("/annotate", response_model=answers.Tags)
    async def annotate_upload(upload: Upload, query: Annotating) -> Response:
        """Predict words for an uploaded image."""
        return await _answer(pool, lambda: tags(query, upload.read()))


def add_grouping(api: APIRouter, index: rbir.Index, pool: Executor) -> None:
    """These go through the whole index, so they take turns, and leave the readers to searches."""

    @api.get("/duplicates", response_model=answers.Duplicates)
    async def duplicates(query: Duplicates) -> Response:
        """List the groups of copies, each with the one to keep first."""

        def find() -> dict[str, Any]:
            groups: list[Any] = index.duplicates(query.likeness, **query.filters())
            return {"groups": [{"ids": group, "kinds": group.kinds} for group in groups]}

        return await _answer(pool, find)

    @api.get("/clusters", response_model=answers.Clusters)
    async def clusters(query: Clusters) -> Response:
        """Divide the images into groups of like ones, the most typical first in each."""
        return await _answer(pool, lambda: {"clusters": index.clusters(query.n, **query.filters())})


def add_writing(api: APIRouter, index: rbir.Index, pool: Executor, settings: Settings) -> None:
    """These use PUT and DELETE, by which the guard knows a write."""

    async def change(id: str, work: Callable[[], object]) -> Response:
        return await _answer(pool, lambda: (work(), index.get(id).as_dict())[1])

    @api.put("/image", response_model=answers.Added)
    async def add_image(stored: Stored, new: Annotated[parameters.NewImage, File()]) -> Response:
        """Add an image, or replace the one of that id. It is on disk when the answer comes."""

        def add() -> answers.Added:
            path = index.get(stored.id).path if stored.id in index else None
            report = index.add(
                rbir.Item(stored.id, new.read(), new.metadata), workers=1, thumbnails=True
            )
            if report.failed:
                raise rbir.ImageError(report.failed[stored.id])
            replaced = bool(report.replaced or path)
            return {"added": bool(report.added), "replaced": replaced, "former_path": path}

        return await _answer(pool, add)

    @api.put("/tags", response_model=answers.Record)
    async def tag_image(stored: Tagged, words: Annotated[parameters.Words, Body()]) -> Response:
        """Give an image tags. They supersede its predicted words."""
        return await change(
            stored.id, lambda: index.tag({stored.id: words}, replace=stored.replace)
        )

    @api.delete("/tags", response_model=answers.Record)
    async def untag_image(query: Worded) -> Response:
        """Take tags off an image, whoever gave them."""
        return await change(query.id, lambda: index.untag(query.id, query.word))

    @api.delete("/predictions", response_model=answers.Record)
    async def reject_words(query: Worded) -> Response:
        """Drop predicted words from an image, and keep them from being predicted for it again."""
        return await change(query.id, lambda: index.reject(query.id, query.word))

    @api.delete("/image", status_code=204)
    async def remove_image(stored: Stored) -> Response:
        """Remove an image with its tags. Its file, if it has one, is left alone."""

        def remove() -> None:
            if not index.remove(stored.id):
                raise rbir.NotFoundError(f"no image has the id {stored.id!r}")

        await _answer(pool, remove)
        return Response(status_code=204)

    @api.delete("/images", response_model=answers.Removed)
    async def remove_images(query: Filtered) -> Response:
        """Remove the images that pass a filter, with their tags."""

        def remove() -> dict[str, int]:
            if not (filters := query.filters()):
                raise rbir.ArgumentError("give a filter")
            return {"removed": index.remove(filters.pop("ids", None), **filters)}

        return await _answer(pool, remove)

    @api.put("/sync", response_model=answers.Synced)
    async def sync(query: Syncing) -> Response:
        """Make the index mirror the manifest that the server was started with."""
        if (manifest := settings.manifest) is None:
            raise rbir.NotFoundError("this server has no manifest: start it with --manifest")
        return await _answer(pool, lambda: vars(index.sync(manifest, dry_run=query.dry_run)))

    @api.put("/sidecars", response_model=answers.Sidecars)
    async def export_sidecars() -> Response:
        """Write the tags into XMP sidecars beside the indexed files."""
        return await _answer(pool, lambda: vars(index.export_sidecars()))


def _outlined(found: rbir.Segmentation) -> dict[str, Any]:
    return found.as_dict() | {"outlines": found.outlines()}
