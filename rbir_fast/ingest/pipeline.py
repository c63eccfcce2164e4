"""Bulk adding: batches flow from the caller, through the workers, to a single writer, in order."""

import collections
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field

from rbir_fast.ingest.analysis import Analysed, Job
from rbir_fast.ingest.jobs import Planner
from rbir_fast.ingest.settling import Settled
from rbir_fast.model.errors import RbirError
from rbir_fast.model.items import Entry, Item
from rbir_fast.model.reports import AddReport, Progress
from rbir_fast.store.database import Database

_FEWEST_PER_BATCH, _JOBS_PER_BATCH, _BYTES_PER_BATCH = 4, 32, 4 << 20
_SECONDS_PER_BATCH = 0.2  # Slow encoders get small batches, so that every worker has some.
_FILES_PER_LOOKUP = 256
_ENTRIES_PER_COMMIT, _SECONDS_PER_COMMIT = 1024, 0.25


@dataclass
class Pipeline:
    """One run of `add`. Without an executor, the calling thread does all the work.

    Attributes:
        settle: Writes entries. Unless it is told that they are the last, it may hold some back.
        rows: Collects the rows of the images that the items stand for, if it is not None.
    """

    database: Database
    planner: Planner
    analyse: Callable[[Sequence[Job]], Analysed]
    settle: Callable[[list[Entry], bool], dict[str, Settled]]
    report: AddReport
    progress: Progress
    executor: Executor | None = None
    workers: int = 1
    rows: set[int] | None = None
    _batch: list[Job] = field(default_factory=list)
    _batch_bytes: int = 0
    _batch_size: int = _FEWEST_PER_BATCH
    _running: collections.deque[Future[Analysed]] = field(default_factory=collections.deque)
    _finished: list[Entry] = field(default_factory=list)
    _unwritten: set[str] = field(default_factory=set)
    _last_commit: float = field(default_factory=time.monotonic)

    def run(self, items: Iterable[Item]) -> None:
        try:
            for group, waited in _lookups(self._checked(items)):
                self._queue(group)
                if waited and self._batch:
                    self._submit()
                self._commit_if_due(settle_all=waited)
                if self.report.cancelled:
                    return
            self._drain()
        finally:
            for future in self._running:
                future.cancel()

    def _checked(self, items: Iterable[Item]) -> Iterator[tuple[Job, int]]:
        for item in items:
            try:
                yield self.planner.job_of(item)
            except RbirError as error:
                self.report.failed[str(item.id)] = str(error)

    def _queue(self, group: list[tuple[Job, int]]) -> None:
        """Pass on the jobs that need a worker."""
        counts = collections.Counter(job.id for job, _ in group)
        alone = [job for job, _ in group if counts[job.id] == 1 and job.id not in self._unwritten]
        unchanged = self.planner.unchanged(self.database, alone)
        self.report.unchanged += len(unchanged)
        if self.rows is not None:
            self.rows.update(unchanged.values())
        for job, size in group:
            if job.id in unchanged or self.report.cancelled:
                continue
            if job.id in self._unwritten:  # The same id again: the later one must win.
                self._drain()
            self._unwritten.add(job.id)
            self._batch.append(job)
            self._batch_bytes += size
            full = len(self._batch) >= min(self._batch_size, _JOBS_PER_BATCH)
            if full or self._batch_bytes >= _BYTES_PER_BATCH:
                self._submit()

    def _submit(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        if self.executor is None:
            self._collect(self.analyse(batch))
            return
        self._running.append(self.executor.submit(self.analyse, batch))
        while self._running and (len(self._running) > 3 * self.workers or self._running[0].done()):
            self._collect(self._running.popleft().result())

    def _drain(self) -> None:
        if self._batch and not self.report.cancelled:
            self._submit()
        while self._running and not self.report.cancelled:
            self._collect(self._running.popleft().result())
        self._commit(settle_all=True)

    def _collect(self, analysed: Analysed) -> None:
        self._finished += analysed.entries
        self.report.failed |= analysed.failed
        self._unwritten -= analysed.failed.keys()
        self._batch_size = max(_FEWEST_PER_BATCH, int(_SECONDS_PER_BATCH / (analysed.pace + 1e-9)))
        self._commit_if_due()

    def _commit_if_due(self, settle_all: bool = False) -> None:
        waited = time.monotonic() - self._last_commit
        if len(self._finished) >= _ENTRIES_PER_COMMIT or waited >= _SECONDS_PER_COMMIT:
            self._commit(settle_all)

    def _commit(self, settle_all: bool) -> None:
        if (report := self.report).cancelled:
            return
        finished, self._finished = self._finished, []
        for id, (outcome, rows, reason) in self.settle(finished, settle_all).items():
            self._unwritten.discard(id)
            if self.rows is not None:
                self.rows.update(rows)
            if reason:
                getattr(report, outcome)[id] = reason
            else:
                setattr(report, outcome, getattr(report, outcome) + 1)
                report.added += outcome == "replaced"
        report.cancelled = self.progress(report) is False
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
            yield group, slow and len(group) < _FILES_PER_LOOKUP
            group, asked = [], time.monotonic()
    yield group, False
