"""Runs of the pipeline: adding images, and making an index mirror a source."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from rbir_fast.encoders.describer import Describer
from rbir_fast.ingest import catalogues
from rbir_fast.ingest.analysis import Analyser, Job
from rbir_fast.ingest.catalogues import ManifestOptions
from rbir_fast.ingest.jobs import Planner, stamp_of
from rbir_fast.ingest.pipeline import Pipeline
from rbir_fast.ingest.settling import Settled, Settler
from rbir_fast.ingest.sources import Images, items_of
from rbir_fast.model import arguments
from rbir_fast.model.errors import ArgumentError, plain_interrupts
from rbir_fast.model.items import Entry, Item
from rbir_fast.model.metadata import Metadata, dump_metadata
from rbir_fast.model.reports import AddReport, Progress, SyncReport
from rbir_fast.model.signature import Signature
from rbir_fast.model.threads import worker_count
from rbir_fast.store import pictures, records, writing
from rbir_fast.store.collection import Collection

_EXAMINED_AT_ONCE = 16


@dataclass(frozen=True)
class AddOptions:
    """Attributes:
    workers: How many images are analysed at once. The default is every available core.
    progress: Called with the report after each commit. If it returns False, the run stops.
    thumbnails: Keep a small JPEG of each image that is not a file.
    executor: Where to analyse the images, instead of on threads of this process.
    metadata: Merged into that of every image.
    positions: Also read where photographs were taken, which is private.
    """

    workers: int | None = None
    progress: Progress | None = None
    thumbnails: bool = False
    executor: Executor | None = None
    metadata: Metadata | None = None
    positions: bool = False


@dataclass(frozen=True)
class Adder:
    collection: Collection
    describer: Describer

    def add(self, images: Images, options: AddOptions) -> AddReport:
        report = AddReport()
        self.run(items_of(images, report), report, options)
        return report

    def sync(
        self, source: Any, dry_run: bool, options: AddOptions, columns: ManifestOptions
    ) -> SyncReport:
        report, seen, database = AddReport(), set[int](), self.collection.database
        before = database.state().last_row  # What others add meanwhile is not ours to remove.
        self.run(self._source(source, columns, report), report, options, seen, dry_run=dry_run)
        if not report.done:
            raise ArgumentError("the source is empty, so nothing was changed: is it the right one?")
        gone = []
        # A row that cannot be read could be any image's. If all fail, the fault is the source's.
        unnamed = any(map(catalogues.UNNAMED.fullmatch, report.failed))
        if seen and not (report.cancelled or unnamed):
            spared = (*report.failed, *report.skipped)
            with database.read() as connection:
                for by in ("id", "path"):
                    seen.update(old.row for old in records.stored(connection, spared, by).values())
                gone = [
                    row
                    for row in records.all_rows(connection).tolist()
                    if row <= before and row not in seen
                ]
        if gone and not dry_run:
            with database.write() as connection:
                pictures.set_aside(connection, gone)
            self.collection.after_removing(len(gone))
        counts = report.added - report.replaced, report.updated + report.replaced, report.unchanged
        return SyncReport(*counts, len(gone), report.failed, report.cancelled)

    def run(
        self,
        items: Iterable[Item],
        report: AddReport,
        options: AddOptions,
        rows: set[int] | None = None,
        settle: Callable[[list[Entry], bool], dict[str, Settled]] | None = None,
        dry_run: bool = False,
    ) -> None:
        """By default, entries are settled by the model of identity."""
        executor, workers = options.executor, worker_count(options.workers)
        if not (executor is None or hasattr(executor, "submit")):
            raise arguments.wrong("executor", "a concurrent.futures.Executor", executor)
        shared = (
            None
            if options.metadata is None
            else dump_metadata(options.metadata, self.describer.limits)
        )
        thumbnails, positions = (
            arguments.flag(n, getattr(options, n)) for n in ("thumbnails", "positions")
        )
        planner, database = Planner(self.describer, positions, shared), self.collection.database
        recall = _recall_all if dry_run else None if executor else self._recall
        settle = self._guess if dry_run else settle
        with plain_interrupts(), contextlib.ExitStack() as stack:
            if executor is None and workers > 1:
                executor = stack.enter_context(ThreadPoolExecutor(workers, "rbir"))
            Pipeline(
                database,
                planner,
                Analyser(self.describer, thumbnails and not dry_run, positions, recall),
                settle or Settler(database, self.examine, planner.merging),
                report,
                arguments.callback("progress", options.progress),
                executor,
                workers,
                rows,
            ).run(items)
        if not (report.cancelled or dry_run):
            self.collection.saver.maintain(report.added, workers)

    def examine(self, paths: Sequence[str]) -> dict[str, Entry]:
        """Analyse files without adding them. Those that cannot be read are left out."""
        analyse, found = Analyser(self.describer, recall=self._recall), dict[str, Entry]()
        for start in range(0, len(paths), _EXAMINED_AT_ONCE):
            jobs = [Job(p, None, p, stamp_of(p)) for p in paths[start : start + _EXAMINED_AT_ONCE]]
            found |= {entry.id: entry for entry in analyse(jobs).entries}
        return found

    def _source(self, source: Any, columns: ManifestOptions, report: AddReport) -> Iterator[Item]:
        if isinstance(source, str | os.PathLike) and not os.path.isdir(source):
            return catalogues.from_manifest(source, self.describer.limits, columns, report.failed)
        if hasattr(source, "itertuples"):
            return catalogues.from_frame(source, report.failed, columns)
        return items_of(source, report)

    def _recall(self, digests: Sequence[bytes]) -> dict[bytes, Signature]:
        with self.collection.database.read() as connection:
            return records.signatures_by_digest(connection, self.collection.spec, digests)

    def _guess(self, entries: list[Entry], _settle_all: bool) -> dict[str, Settled]:
        """Say what writing would do, as far as hashes tell."""
        with self.collection.database.read() as connection:
            stored = records.stored(connection, [entry.id for entry in entries])
        pairs = ((entry, stored.get(entry.id)) for entry in entries)
        return {
            e.id: Settled(writing.outcome_of(e, old), [old.row] if old else []) for e, old in pairs
        }


def _recall_all(digests: Sequence[bytes]) -> dict[bytes, Any]:
    """For a dry run, which needs no signatures: any stand-in spares the analysis."""
    return dict.fromkeys(digests, True)
