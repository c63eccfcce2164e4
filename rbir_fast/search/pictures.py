"""Stored pictures for drawings. The index is opened anew, as results outlive their handle."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from PIL import Image

from rbir_fast.display.sheets import Tile
from rbir_fast.imaging.plots import save_plot
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import NotFoundError
from rbir_fast.model.signature import Spec
from rbir_fast.store import pictures, records
from rbir_fast.store.database import Database


def stored_tiles(folder: Path | None, ids: Sequence[str]) -> dict[str, Tile]:
    tiles = {}
    for connection, spec in _opened(folder):
        rows = list(records.rows_of(connection, ids).values())
        for entry in records.entries_of(connection, spec, rows).values():
            if (signature := entry.signature).size != (0, 0):
                tiles[entry.id] = Tile(
                    entry.thumbnail or entry.path, signature.size, signature.labels
                )
    return tiles


def save_beside(
    folder: Path | None, picture: Image.Image, path: PathLike, inputs: Iterable[Any] = ()
) -> None:
    """Save a drawing, unless the file is an input, or under any name an image of the index."""
    target, indexed = Path(arguments.absolute(path)), []
    with contextlib.suppress(OSError):
        clues: dict[str, list[Any]] = {
            "path": [str(target), str(target.resolve())],
            "inode": [target.stat().st_ino % 2**63],
        }
        for connection, _ in _opened(folder):
            known = (one for c in clues for one in pictures.known_by(connection, c, clues[c]))
            indexed = [one.path for one in known if not one.waits]
    save_plot(picture, path, [*inputs, *indexed])


def _opened(folder: Path | None) -> Iterator[tuple[Connection, Spec]]:
    """Yield once, unless there is no index."""
    if folder:
        with contextlib.closing(Database(folder)) as database, contextlib.suppress(NotFoundError):
            spec = database.open()
            with database.read() as connection:
                yield connection, spec
