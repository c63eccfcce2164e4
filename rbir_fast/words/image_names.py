"""Finding the images that the rows of a table name."""

import functools
import os
import unicodedata
from collections import defaultdict
from pathlib import Path

from rbir_fast.imaging.files import is_same_file
from rbir_fast.model.errors import ArgumentError
from rbir_fast.store import records
from rbir_fast.store.database import Database


class ImageNames:
    """`folder` is the table's own."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder
        self._found: dict[tuple[str, str], list[str]] = {}

    def only_id_for(self, name: str, folder: str = "") -> str:
        if (name, folder) not in self._found:
            self._found[name, folder] = self.ids_for(name, folder)
        if len(ids := self._found[name, folder]) != 1:
            some = f"{len(ids)} images are" if ids else "no image in the index is"
            raise ArgumentError(f"{some} called {name!r}" + (f" in {folder!r}" if folder else ""))
        return ids[0]

    def ids_for(self, name: str, folder: str = "") -> list[str]:
        """Return the ids that a name could mean. The first of these ways that finds any decides.

        A name is an id; a path from the table's folder; or the end of an image's id or path, in
        any letter case and with either kind of slash. A file that exists but is not indexed means
        no other image. A relative name has to be in the `folder` that its row gives.
        """
        place = _joined(folder, name.strip())
        file = os.path.normpath(self._folder / place)
        with self._database.read() as connection:
            stored = records.rows_of(connection, [name, name.strip(), file])
        if stored:
            return [id for id in (name, name.strip(), file) if id in stored][:1]
        ending = _parts(place)
        namesakes = self._by_last_part.get(ending[-1], ()) if ending else ()
        if os.path.lexists(file):
            return list({id: None for _, id, path in namesakes if is_same_file(path, file)})
        return list({id: None for parts, id, _ in namesakes if parts[-len(ending) :] == ending})

    @functools.cached_property
    def _by_last_part(self) -> dict[str, list[tuple[tuple[str, ...], str, str]]]:
        found = defaultdict(list)
        with self._database.read() as connection:
            for id, path in records.paths_by_id(connection):
                for parts in filter(None, map(_parts, {id, path or id})):
                    found[parts[-1]].append((parts, id, path or ""))
        return found


def _joined(folder: str, name: str) -> str:
    """Put a name in a folder, unless it is absolute or says that it is there."""
    folder = folder.rstrip("/\\")
    inner, outer = _parts(name), _parts(folder)
    says_so = inner[: len(outer)] == outer or inner[:-1][-len(outer) :] == outer
    return name if not folder or inner[:1] == ("",) or says_so else f"{folder}/{name}"


def _parts(name: str) -> tuple[str, ...]:
    """An absolute path starts with an empty part, and so matches only in full."""
    plain = unicodedata.normalize("NFKC", name.strip().casefold()).replace("\\", "/")
    return tuple(part for part in plain.split("/") if part != ".")
