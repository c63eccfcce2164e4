"""Turning the forms that `add` accepts into one stream of items."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from rbir_fast import arguments
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import ArgumentError, NotFoundError
from rbir_fast.pixels.decoding import ImageLike, PathLike, looks_like_image
from rbir_fast.store.values import Metadata

_IMAGES = frozenset(
    """jpg jpeg jpe jfif mpo png apng webp tif tiff gif bmp
    avif heic heif hif ppm pgm pbm jp2""".split()  # noqa: SIM905
)
# Sidecars and camera RAW files can open as small images. Databases are not even opened, because
# closing a file drops the locks that SQLite holds on it in this process.
_NEVER_IMAGES = frozenset(
    """thm xmp aae json lrv mov mp4 arw cr2 cr3 dng nef nrw orf pef raf rw2 srw
    db db-shm db-wal sqlite sqlite-shm sqlite-wal sqlite3 sqlite3-shm sqlite3-wal lock""".split()  # noqa: SIM905
)
_SYSTEM_FOLDERS = frozenset(
    {"@eaDir", "__MACOSX", "#recycle", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
)


class Item(NamedTuple):
    """An image under an id of the caller's. Metadata of None keeps what is stored."""

    id: str
    image: ImageLike | Signature
    metadata: Metadata | None = None


Images = PathLike | Item | Mapping[str, ImageLike | Signature] | Iterable[PathLike | Item]


def items_of(images: Images) -> Iterator[Item]:
    """Return the items. If the paths are all known now, a mistyped folder is refused now."""
    if isinstance(images, Mapping):
        return (Item(id, image) for id, image in images.items())
    if isinstance(images, str | os.PathLike | Item):
        images = [images]
    if isinstance(images, bytes | np.ndarray | Image.Image) or not isinstance(images, Iterable):
        raise _needs_id(images)
    if isinstance(images, list | tuple):
        for source in images:
            if not isinstance(source, Item) and _suffix(path := _path_of(source)) not in _IMAGES:
                _require(path)
    return _expand(images)


def find_images(*paths: PathLike) -> Iterator[str]:
    """Yield the absolute paths of the images in these folders and files, as `add` finds them.

    Hidden and system files are passed over. A file with an unfamiliar extension is taken if it
    starts like an image.
    """
    for path in paths:
        _require(_path_of(path))
    return (item.id for item in _expand(paths))


def _expand(sources: Iterable[PathLike | Item]) -> Iterator[Item]:
    for source in sources:
        if isinstance(source, Item):
            yield source
        elif os.path.isdir(path := _path_of(source)):  # noqa: PTH112
            yield from (Item(file, file) for file in _walk(path))
        else:
            yield Item(path, path)


def _walk(root: str) -> Iterator[str]:
    """Walk in name order. Links to folders are followed once, unless they lead back here."""
    pending, followed = [root], [os.path.realpath(root)]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            yield folder  # Reading it will fail, and report why.
            continue
        inner = []
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
                continue
            if entry.is_dir(follow_symlinks=False):
                inner.append(entry.path)
            elif entry.is_symlink() and os.path.isdir(entry.path):  # noqa: PTH112
                target = os.path.realpath(entry.path)
                leads_up = any(
                    Path(os.path.realpath(p)).is_relative_to(target) for p in (folder, root)
                )
                if not leads_up and not any(Path(target).is_relative_to(p) for p in followed):
                    followed.append(target)
                    inner.append(entry.path)
            elif (suffix := _suffix(entry.name)) in _IMAGES or (
                suffix not in _NEVER_IMAGES and (_dangles(entry) or looks_like_image(entry.path))
            ):
                yield entry.path
        pending += reversed(inner)


def _dangles(entry: os.DirEntry[str]) -> bool:
    return entry.is_symlink() and not os.path.exists(entry.path)  # noqa: PTH110


def _suffix(name: str) -> str:
    return name.rpartition(".")[2].lower()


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
