"""Turning the forms that `add` and `sync` accept into one stream of items."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from PIL import Image

from rbir_fast.ingest import catalogues, folders
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError, NotFoundError
from rbir_fast.model.items import Item
from rbir_fast.model.reports import AddReport

Images = PathLike | Item | Mapping[str, Any] | Iterable[PathLike | Item]


def items_of(images: Images, report: AddReport) -> Iterator[Item]:
    """Return the items. If the paths are all known now, a mistyped folder is refused now.

    Rows that give no item, and files that are left out, are noted in the report.
    """
    table: Any = images
    if hasattr(table, "itertuples"):
        return catalogues.from_frame(table, report.failed)
    if hasattr(table, "to_frame") and catalogues.has_ids(table):  # A series of pandas.
        return (Item(catalogues.as_id(id), image) for id, image in table.items())
    if isinstance(images, Mapping):
        return (Item(id, image) for id, image in images.items())
    if isinstance(images, str | os.PathLike | Item):
        images = [images]
    one_image = isinstance(images, bytes | Image.Image | np.ndarray)
    if one_image or not isinstance(images, Iterable):
        raise _needs_id(images)
    for source in images if isinstance(images, list | tuple) else ():
        if not isinstance(source, Item) and not _is_picture(path := _path_of(source)):
            _require(path)
    return _expand(images, report.skipped)


def find_images(*paths: PathLike) -> Iterator[str]:
    """Yield the absolute paths of the images in these folders and files, as `add` finds them.

    Hidden and system files are passed over. A file with an unfamiliar extension is taken if it
    starts like an image.
    """
    for path in paths:
        _require(_path_of(path))
    return (item.id for item in _expand(paths, {}))


def _expand(sources: Iterable[PathLike | Item], skipped: dict[str, str]) -> Iterator[Item]:
    for source in sources:
        if isinstance(source, Item):
            yield source
        elif os.path.isdir(path := _path_of(source)):
            yield from (Item(file, file) for file in folders.walk(path, skipped))
        else:
            yield Item(path, path)


def _is_picture(path: str) -> bool:
    return folders.suffix_of(path) in folders.SUFFIXES


def _path_of(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        raise _needs_id(source)
    return arguments.absolute(source)


def _require(path: str) -> None:
    if not os.path.lexists(path):
        raise NotFoundError(f"{path} does not exist")


def _needs_id(source: object) -> ArgumentError:
    return ArgumentError(
        f"expected a path, not {type(source).__name__}: "
        "give other images an id, as {id: image} or Item(id, image)"
    )
