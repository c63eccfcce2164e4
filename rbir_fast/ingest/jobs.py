"""Checking items, and telling which of them would change nothing."""

import os
from collections.abc import Sequence

from rbir_fast.encoders.describer import Describer
from rbir_fast.imaging.sidecars import SidecarFinder, mark_of
from rbir_fast.ingest.analysis import Job
from rbir_fast.model import arguments
from rbir_fast.model.items import Item, Stamp
from rbir_fast.model.metadata import dump_metadata, merge_metadata, without_facts
from rbir_fast.store import records, writing
from rbir_fast.store.database import Database

_WITH_POSITION = 1  # The lowest bit of a stamp's extras.
_63_BITS = 2**63 - 1


def stamp_of(path: str, extras: int = 0) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    times = status.st_mtime_ns & _63_BITS, status.st_ctime_ns & _63_BITS
    return Stamp(status.st_size, *times, status.st_ino & _63_BITS, extras)


class Planner:
    """For one run. `shared` is JSON to merge into the metadata of every image."""

    def __init__(self, describer: Describer, positions: bool, shared: str | None) -> None:
        self._describer, self._positions, self._shared = describer, positions, shared
        self._sidecars = SidecarFinder()

    @property
    def merging(self) -> bool:
        return self._shared is not None

    def job_of(self, item: Item) -> tuple[Job, int]:
        """Return the job, and its size in bytes. A file that is missing fails in the worker."""
        id, image, metadata = arguments.image_id(item.id), item.image, item.metadata
        text = None if metadata is None else dump_metadata(metadata, self._describer.limits)
        text = merge_metadata(self._shared, text)
        if not isinstance(image, str | os.PathLike):
            # A camera loop refills its buffer while the image waits for a worker.
            own, size = self._describer.own_copy(image)
            return Job(id, own, metadata=text), size
        path = arguments.absolute(image)
        sidecars = self._sidecars.of(path)
        mark = mark_of(sidecars) if sidecars else 0
        stamp = stamp_of(path, mark << 1 | self._positions)
        return Job(id, None, path, stamp, text, sidecars, mark), stamp.size if stamp else 0

    def unchanged(self, database: Database, jobs: Sequence[Job]) -> dict[str, int]:
        """Return the rows of those jobs, by id, whose files and metadata are stored just so.

        A path also stands for an image that has the file under an id of the caller's.
        """
        if not (files := {job.id: job for job in jobs if job.stamp}):
            return {}
        with database.read() as connection:
            stored = records.stored(connection, list(files))
            others = [id for id, job in files.items() if id not in stored and id == job.path]
            stored |= records.stored(connection, others, by="path")
        return {id: old.row for id, old in stored.items() if self._is_stored(files[id], old)}

    def _is_stored(self, job: Job, old: records.Stored) -> bool:
        if not (job.stamp and old.stamp) or (job.path, job.stamp[:4]) != (old.path, old.stamp[:4]):
            return False
        if old.stamp.extras not in (job.stamp.extras, job.stamp.extras | _WITH_POSITION):
            return False
        if job.metadata in (None, old.metadata):
            return True
        given = job.metadata and without_facts(job.metadata, old.facts)
        return writing.metadata_after(given, old.metadata, self.merging) == old.metadata
