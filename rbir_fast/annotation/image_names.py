"""Finding the images that the rows of a tag file name."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from sqlite3 import Connection

from rbir_fast.store import records
from rbir_fast.store.values import from_blob


def find_ids(connection: Connection, names: Collection[str], folder: Path) -> dict[str, list[str]]:
    """Return the ids that each name could mean. The first of these ways that finds any decides.

    A name is an id; a path from `folder`; or the end of an image's id or path, in any letter case
    and with either kind of slash. A file that exists but is not indexed means no other image.
    """
    found: dict[str, list[str]] = {}
    for spell in (str, str.strip, lambda name: os.path.normpath(folder / name.strip())):
        spelled = {name: spell(name) for name in names if name not in found}
        stored = records.rows_of(connection, list(spelled.values()))
        found |= {name: [id] for name, id in spelled.items() if id in stored}
    found |= {n: [] for n in names if n not in found and os.path.lexists(folder / n.strip())}
    endings: dict[tuple[str, ...], list[str]] = {_parts(n): [] for n in names if n not in found}
    lengths = defaultdict(set)
    for ending in filter(None, endings):
        lengths[ending[-1]].add(len(ending))
    for id, path in connection.execute("SELECT id, path FROM images") if lengths else ():
        spellings = filter(None, {_parts(from_blob(blob)) for blob in {id, path or id}})
        for ending in {parts[-n:] for parts in spellings for n in lengths.get(parts[-1], ())}:
            if ending in endings:
                endings[ending].append(from_blob(id))
    return {name: found[name] if name in found else endings[_parts(name)] for name in names}


def _parts(name: str) -> tuple[str, ...]:
    """An absolute path starts with an empty part, and so matches only in full."""
    plain = unicodedata.normalize("NFKC", name.strip().casefold()).replace("\\", "/")
    return tuple(part for part in plain.split("/") if part != ".")
