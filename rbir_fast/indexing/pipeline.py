"""Bulk adding: batches flow from the caller, through the workers, to a single writer, in order."""

import collections
import os
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

from rbir_fast import arguments
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import RbirError
from rbir_fast.indexing.analysis import Analyser, Job
from rbir_fast.indexing.sources import Item
from rbir_fast.pixels.decoding import own_copy
from rbir_fast.store import records
from rbir_fast.store.database import Database
from rbir_fast.store.records import Entry
from rbir_fast.store.values import dump_metadata, select_in, to_blob

Outcome = tuple[list[Entry], dict[str, str]]
_JOBS_PER_BATCH, _BYTES_PER_BATCH = 32, 4 << 20
_FILES_PER_LOOKUP = 256
_ENTRIES_PER_COMMIT, _SECONDS_PER_COMMIT = 1024, 0.25
_STAMP = struct.Struct("<3q")


@dataclass
class AddReport:
    """What `add` has done so far. All that it counts is safely on disk.

    Attributes:
        added: Images that are new, or whose content changed.
        unchanged: Images whose content was already stored under that id.
        failed: The reason, for each id that could not be added.
        cancelled: Whether the progress callback stopped the run.
    """

    added: int = 0
    unchanged: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    cancelled: bool = False

    @property
    def done(self) -> int:
        return self.added + self.unchanged + len(self.failed)


Progress = Callable[[AddReport], bool | None]


class Pipeline:
    """One run of `add`. Without an executor, the calling thread does all the work."""

    def __init__(
        self,
        database: Database,
        analyser: Analyser,
        executor: Executor | None,
        workers: int,
        progress: Progress | None,
    ) -> None:
        self._database, self._analyser, self._progress = database, analyser, progress
        self._executor, self._most_running = executor, 3 * workers
        self._report = AddReport()
        self._batch: list[Job] = []
        self._batch_bytes = 0
        self._running: collections.deque[Future[Outcome]] = collections.deque()
        self._finished: dict[str, Entry] = {}
        self._unwritten: set[str] = set()
        self._last_commit = time.monotonic()

    def run(self, items: Iterable[Item]) -> AddReport:
        try:
            for job, size in self._changed_jobs(items):
                self._batch.append(job)
                self._batch_bytes += size
                if len(self._batch) >= _JOBS_PER_BATCH or self._batch_bytes >= _BYTES_PER_BATCH:
                    self._submit()
            self._drain()
        finally:
            for future in self._running:
                future.cancel()
        return self._report

    def _changed_jobs(self, items: Iterable[Item]) -> Iterator[tuple[Job, int]]:
        """Yield the jobs that need a worker, with their sizes in bytes."""
        for jobs, waited in _lookups(self._checked(items)):
            stored = self._stored_files(jobs)
            for job, size in jobs:
                if self._report.cancelled:
                    return
                if job.id in self._unwritten:  # The same id again: the later one must win.
                    self._drain()
                current = job.path and to_blob(job.path), job.stamp, job.metadata
                if stored.get(to_blob(job.id)) == current:
                    self._report.unchanged += 1
                else:
                    self._unwritten.add(job.id)
                    stored.pop(to_blob(job.id), None)
                    yield job, size
            if waited and self._batch:
                self._submit()
            self._commit_if_due()
            if self._report.cancelled:
                return

    def _checked(self, items: Iterable[Item]) -> Iterator[tuple[Job, int]]:
        limits = self._analyser.describer.limits
        for id, image, metadata in items:
            try:
                id = arguments.image_id(id)
                text = None if metadata is None else dump_metadata(metadata, limits)
                if isinstance(image, str | os.PathLike):
                    path = arguments.absolute(image)
                    stamp, size = _stamp(path)
                    yield Job(id, None, path, stamp, text), size
                elif isinstance(image, Signature):
                    yield Job(id, image, None, None, text), 0
                else:
                    # A camera loop refills its buffer while the image waits for a worker.
                    own, size = own_copy(image, limits)
                    yield Job(id, own, None, None, text), size
            except RbirError as error:
                self._report.failed[str(id)] = str(error)

    def _stored_files(self, jobs: list[tuple[Job, int]]) -> dict[bytes, tuple[object, ...]]:
        """Return the path, stamp and metadata that a job must have to change nothing."""
        waiting = self._unwritten
        wanted = {to_blob(j.id): j.metadata for j, _ in jobs if j.stamp and j.id not in waiting}
        if not wanted:
            return {}
        query = "SELECT id, path, stamp, metadata FROM images WHERE id IN ({})"
        with self._database.read() as connection:
            found = select_in(connection, query, list(wanted))
        return {id: (path, stamp, wanted[id] and text) for id, path, stamp, text in found}

    def _submit(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        if self._executor is None:
            self._collect(self._analyser(batch))
            return
        self._running.append(self._executor.submit(self._analyser, batch))
        while self._running and (
            len(self._running) > self._most_running or self._running[0].done()
        ):
            self._collect(self._running.popleft().result())

    def _drain(self) -> None:
        if self._batch and not self._report.cancelled:
            self._submit()
        while self._running and not self._report.cancelled:
            self._collect(self._running.popleft().result())
        self._commit()

    def _collect(self, outcome: Outcome) -> None:
        entries, failed = outcome
        self._finished |= {entry.id: entry for entry in entries}
        self._report.failed |= failed
        self._unwritten -= failed.keys()
        self._commit_if_due()

    def _commit_if_due(self) -> None:
        waited = time.monotonic() - self._last_commit
        if len(self._finished) >= _ENTRIES_PER_COMMIT or waited >= _SECONDS_PER_COMMIT:
            self._commit()

    def _commit(self) -> None:
        if self._report.cancelled:
            return
        if self._finished:
            with self._database.write() as connection:
                added = records.put(connection, list(self._finished.values()))
            self._report.added += added
            self._report.unchanged += len(self._finished) - added
            self._unwritten -= self._finished.keys()
            self._finished = {}
        if self._progress and self._progress(self._report) is False:
            self._report.cancelled = True
        self._last_commit = time.monotonic()


def _lookups(jobs: Iterable[tuple[Job, int]]) -> Iterator[tuple[list[tuple[Job, int]], bool]]:
    """Group files, so that one query covers many. Images held in memory pass at once.

    Each group comes with whether the stream has kept it waiting, as a camera would. Such images
    are not held back until a batch fills.
    """
    group, waited, asked = [], 0.0, time.monotonic()
    for job, size in jobs:
        group.append((job, size))
        slow = waited + time.monotonic() - asked >= _SECONDS_PER_COMMIT
        if slow or job.path is None or len(group) == _FILES_PER_LOOKUP:
            waited = 0 if slow else waited + time.monotonic() - asked
            yield group, slow
            group, asked = [], time.monotonic()
    yield group, False


def _stamp(path: str) -> tuple[bytes | None, int]:
    """The change time is included because editors can put the modification time back."""
    try:
        status = os.stat(path)  # noqa: PTH116
        return _STAMP.pack(status.st_size, status.st_mtime_ns, status.st_ctime_ns), status.st_size
    except (OSError, ValueError, struct.error):
        return None, 0  # The worker will fail to read it, and say why.
