"""The operations that change an index. They use PUT and DELETE, by which the guard knows them."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, File, Response

import rbir_fast as rbir
from rbir_fast.service import answers, parameters
from rbir_fast.service.reading import Stored, record
from rbir_fast.service.settings import Settings
from rbir_fast.service.wire import answer

Filtered = Annotated[parameters.Filtered, Depends(parameters.Filtered.parse)]
Tagged = Annotated[parameters.Tagged, Depends(parameters.Tagged.parse)]
Worded = Annotated[parameters.Worded, Depends(parameters.Worded.parse)]
Syncing = Annotated[parameters.Syncing, Depends(parameters.Syncing.parse)]
Exporting = Annotated[parameters.Exporting, Depends(parameters.Exporting.parse)]
Restoring = Annotated[parameters.Restoring, Depends(parameters.Restoring.parse)]
Purging = Annotated[parameters.Purging, Depends(parameters.Purging.parse)]


def add_images(api: APIRouter, index: rbir.Index, pool: Executor, settings: Settings) -> None:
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

        return await answer(pool, add)

    @api.delete("/image", status_code=204)
    async def remove_image(stored: Stored) -> Response:
        """Remove an image with its tags. Its file, if it has one, is left alone."""

        def remove() -> Response:
            if not index.remove(stored.id):
                raise rbir.NotFoundError(f"no image has the id {stored.id!r}")
            return Response(status_code=204)

        return await answer(pool, remove)

    @api.delete("/images", response_model=answers.Removed)
    async def remove_images(query: Filtered) -> Response:
        """Remove the images that pass a filter, with their tags."""

        def remove() -> answers.Removed:
            if not rbir.Filters(**(filters := query.filters())).narrows:
                raise rbir.ArgumentError("give a filter, to say which images to remove")
            return {"removed": index.remove(filters.pop("ids", None), **filters)}

        return await answer(pool, remove)

    @api.put("/sync", response_model=answers.Synced)
    async def sync(query: Syncing) -> Response:
        """Make the index mirror the manifest that the server was started with."""
        if (manifest := settings.manifest) is None:
            raise rbir.NotFoundError("this server has no manifest: start it with --manifest")
        return await answer(pool, lambda: vars(index.sync(manifest, **query.given())))


def add_words(api: APIRouter, index: rbir.Index, pool: Executor) -> None:
    async def change(id: str, work: Callable[[], object]) -> Response:
        return await answer(pool, lambda: (work(), record(index, id))[1])

    @api.put("/metadata", response_model=answers.Record)
    async def set_metadata(stored: Stored, metadata: Annotated[dict[str, Any], Body()]) -> Response:
        """Replace an image's metadata, without analysing it again."""
        return await change(stored.id, lambda: index.set_metadata(stored.id, metadata))

    @api.put("/tags", response_model=answers.Record)
    async def tag_image(stored: Tagged, words: Annotated[parameters.Words, Body()]) -> Response:
        """Give an image tags. They supersede its predicted words."""

        def tag() -> None:
            index.get(stored.id)  # So that an unknown id is told from a bad word.
            if failed := index.tag({stored.id: words}, replace=stored.replace).failed:
                raise rbir.ArgumentError(*failed.values())

        return await change(stored.id, tag)

    @api.delete("/tags", response_model=answers.Record)
    async def untag_image(query: Worded) -> Response:
        """Take tags off an image, whoever gave them."""
        return await change(query.id, lambda: index.untag(query.id, query.word))

    @api.delete("/predictions", response_model=answers.Record)
    async def reject_words(query: Worded) -> Response:
        """Drop predicted words from an image, and keep them from being predicted for it again."""
        return await change(query.id, lambda: index.reject(query.id, query.word))

    @api.put("/waiting", response_model=answers.Record)
    async def restore(query: Restoring) -> Response:
        """Give words that wait to an image, such as an edit that was not recognised."""
        return await change(query.id, lambda: index.restore(query.number, query.id))

    @api.delete("/waiting", response_model=answers.Purged)
    async def purge(query: Purging) -> Response:
        """Destroy the words that wait under some numbers, or all."""
        if query.all == bool(query.number):
            raise rbir.ArgumentError("give either numbers or all=true")
        return await answer(pool, lambda: {"purged": index.purge(query.number or None)})

    @api.put("/sidecars", response_model=answers.Sidecars)
    async def export_sidecars(query: Exporting) -> Response:
        """Write the tags into XMP sidecars beside the indexed files."""
        return await answer(pool, lambda: vars(index.export_sidecars(**query.given())))
