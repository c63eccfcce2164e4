"""Finding an index's duplicates: giving the finder its pictures, and keeping its verdicts."""

import contextlib
import os
from collections import ChainMap
from collections.abc import Callable, Iterable
from sqlite3 import Connection
from typing import Any

import numpy as np

from rbir_fast.imaging.decoding import explained, load_preview, open_image
from rbir_fast.imaging.files import digest_of, read_file
from rbir_fast.imaging.formats import RAW_SUFFIXES
from rbir_fast.kernels.arrays import U8
from rbir_fast.model.errors import RbirError, StoreError
from rbir_fast.model.limits import Limits
from rbir_fast.model.request import Filters
from rbir_fast.search.duplicates.evidence import Evidence
from rbir_fast.search.duplicates.finder import find_duplicates
from rbir_fast.search.duplicates.values import Encoding, Group, Kind, Stored, Verdict
from rbir_fast.search.duplicates.vectors import near_vectors
from rbir_fast.search.groups import Copies, Groups
from rbir_fast.search.listing import rows_passing
from rbir_fast.store import copies, records
from rbir_fast.store.collection import Collection
from rbir_fast.store.copies import Sketch
from rbir_fast.store.database import Database
from rbir_fast.store.view import View


def find_copies(
    collection: Collection,
    limits: Limits,
    filters: Filters,
    likeness: float,
    workers: int,
    progress: Callable[[int, int], Any],
) -> Groups:
    def read(connection: Connection, view: View) -> tuple[View, list[Sketch]]:
        return view, copies.sketches(connection, rows_passing(connection, view, filters))

    view, images = collection.read(read)
    found: Iterable[Group]
    if any(one.size == (0, 0) for one in images):
        positions = view.table.rows.searchsorted([one.row for one in images]).tolist()
        found = near_vectors(view, positions, [one.digest for one in images], likeness, progress)
    else:
        present, gone = _by_their_files(images, limits)
        images, least = present + gone, Kind.least_for(likeness)
        found = _of_pictures(collection.database, limits, present, gone, least, workers, progress)
    groups = (
        Copies([images[number].id for number in numbers], kinds)
        for numbers, kinds in sorted(found, key=lambda group: (-len(group.numbers), group.numbers))
    )
    return Groups(groups, collection.database.folder)


def _of_pictures(
    database: Database,
    limits: Limits,
    present: list[Sketch],
    gone: list[Sketch],
    least: Kind,
    workers: int,
    progress: Callable[[int, int], Any],
) -> list[Group]:
    def look(number: int, side: int) -> U8 | None:
        if number < len(present):
            with contextlib.suppress(RbirError):
                source: bytes | str | None = present[number].path
                if source is None:
                    with database.read() as connection:
                        source = records.picture_of(connection, present[number].id)
                return np.asarray(load_preview(source, side, limits)) if source else None
        return None

    def encoding(number: int) -> Encoding | None:
        if number < len(present) and (image := present[number]).path and image.stamp:
            with contextlib.suppress(RbirError), explained(image.path):
                return Encoding.of(open_image(image.path, limits), image.stamp.size)
        return None

    # A file that is gone must never be the one to keep, so its verdicts lapse.
    lapsed = {one.digest for one in gone} - {one.digest for one in present}
    with database.read() as connection:
        known = copies.verdicts(connection)
    old = {pair: Verdict(*found) for pair, found in known.items() if lapsed.isdisjoint(pair)}
    new: dict[copies.Pair, Verdict] = {}
    images = [
        Stored(one.digest, one.size, one.sketch, one.palette, number >= len(present))
        for number, one in enumerate(present + gone)
    ]
    try:
        evidence = Evidence(images, look, encoding, ChainMap(new, old))
        return find_duplicates(evidence, least, workers, progress)
    finally:
        if new and database.writable:
            with contextlib.suppress(StoreError), database.write() as connection:
                copies.keep_verdicts(connection, new)


def _by_their_files(images: list[Sketch], limits: Limits) -> tuple[list[Sketch], list[Sketch]]:
    """Return the images that are as they were indexed, oldest first; and those that are gone.

    What nobody may delete as a copy is left out: a further name of a file, a file that holds
    something else by now, and the RAW file of a picture that is indexed too.
    """
    named = [os.path.splitext(one.path or "") for one in images]  # noqa: PTH122
    developed = {stem for stem, suffix in named if suffix[1:].lower() not in RAW_SUFFIXES}
    present, gone = dict[Any, Sketch](), {}
    for one, (stem, suffix) in zip(images, named, strict=True):
        if suffix[1:].lower() in RAW_SUFFIXES and stem in developed:
            continue
        if one.path is None:
            present[one.id] = one
            continue
        try:
            now = os.stat(one.path)
            stamp = now.st_size, now.st_mtime_ns, now.st_ctime_ns
            untouched = one.stamp and one.stamp[:3] == stamp
            if untouched or digest_of(read_file(one.path, limits)) == one.digest:
                file = now.st_dev, now.st_ino or one.path
                if file not in present or os.path.islink(present[file].path or ""):  # noqa: PTH114
                    present[file] = one
        except (OSError, RbirError):
            gone[one.path] = one
    by_age = sorted(present.values(), key=lambda one: one.stamp.modified if one.stamp else 2**63)
    return by_age, list(gone.values())
