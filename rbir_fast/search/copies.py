"""Finding an index's duplicates: giving the finder its pictures, and keeping its verdicts."""

import contextlib
import os
from collections import ChainMap
from collections.abc import Callable
from typing import Any

import numpy as np

from rbir_fast.imaging.decoding import explained, load_preview, open_image
from rbir_fast.imaging.files import digest_of, read_file
from rbir_fast.imaging.formats import RAW_SUFFIXES
from rbir_fast.kernels.arrays import U8
from rbir_fast.model.errors import RbirError, StoreError
from rbir_fast.model.limits import Limits
from rbir_fast.model.request import Filters
from rbir_fast.search import duplicates
from rbir_fast.search.groups import Copies, Groups
from rbir_fast.search.listing import rows_passing
from rbir_fast.store import copies, records
from rbir_fast.store.collection import Collection
from rbir_fast.store.copies import Sketch


def find_copies(
    collection: Collection,
    limits: Limits,
    filters: Filters,
    likeness: float,
    workers: int,
    progress: Callable[[int, int], Any],
) -> Groups:
    database = collection.database
    stored, known = collection.read(
        lambda c, view: (copies.sketches(c, rows_passing(c, view, filters)), copies.verdicts(c))
    )
    present, gone = _by_their_files(stored, limits)
    # A file that is gone must never be the one to keep: it counts as tiny, and its verdicts lapse.
    images = present + [one._replace(size=(1, 1)) for one in gone]
    lapsed = {one.digest for one in gone} - {one.digest for one in present}

    def look(number: int, side: int) -> U8 | None:
        with contextlib.suppress(RbirError):
            source: bytes | str | None = images[number].path
            if source is None:
                with database.read() as connection:
                    source = records.picture_of(connection, images[number].id)
            if source and number < len(present):
                return np.asarray(load_preview(source, side, limits))
        return None

    def encoding(number: int) -> duplicates.Encoding | None:
        if number < len(present) and (image := images[number]).path and image.stamp:
            with contextlib.suppress(RbirError), explained(image.path):
                return duplicates.Encoding.of(open_image(image.path, limits), image.stamp.size)
        return None

    new: dict[tuple[bytes, bytes], duplicates.Verdict] = {}
    old = {pair: duplicates.Verdict(*v) for pair, v in known.items() if lapsed.isdisjoint(pair)}
    seen = [duplicates.Stored(one.digest, one.size, one.sketch, one.palette) for one in images]
    try:
        evidence = duplicates.Evidence(seen, look, encoding, ChainMap(new, old))
        found = duplicates.find_duplicates(evidence, likeness, workers, progress)
    finally:
        if new and database.writable:
            with contextlib.suppress(StoreError), database.write() as connection:
                copies.keep_verdicts(connection, new)
    groups = (Copies([images[n].id for n in numbers], kinds) for numbers, kinds in found)
    return Groups(groups, database.folder)


def _by_their_files(images: list[Sketch], limits: Limits) -> tuple[list[Sketch], list[Sketch]]:
    """Return the images that are as they were indexed, and those whose files are gone.

    What nobody may delete as a copy is left out: a further name of a file, a file that holds
    something else by now, and the RAW file of a picture that is indexed too.
    """
    named = [os.path.splitext(one.path or "") for one in images]  # noqa: PTH122
    developed = {stem for stem, suffix in named if suffix[1:].lower() not in RAW_SUFFIXES}
    present, gone = dict[Any, Sketch](), {}
    for one, (stem, suffix) in zip(images, named, strict=True):
        if one.size == (0, 0) or (suffix[1:].lower() in RAW_SUFFIXES and stem in developed):
            continue
        if one.path is None:
            present[one.id] = one
            continue
        try:
            now = os.stat(one.path)
            untouched = one.stamp and one.stamp[:3] == (
                now.st_size,
                now.st_mtime_ns,
                now.st_ctime_ns,
            )
            if untouched or digest_of(read_file(one.path, limits)) == one.digest:
                file = now.st_dev, now.st_ino or one.path
                if file not in present or os.path.islink(present[file].path or ""):  # noqa: PTH114
                    present[file] = one
        except (OSError, RbirError):
            gone[one.path] = one
    return list(present.values()), list(gone.values())
