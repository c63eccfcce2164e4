"""Keeping an index's snapshot in step with its images."""

import logging
import math
import threading
from collections.abc import Callable
from sqlite3 import Connection

import numpy as np

from rbir_fast.model.errors import StoreError
from rbir_fast.store import snapshot
from rbir_fast.store.assets import MANIFEST, asset_versions, delete_asset, get_asset, put_asset
from rbir_fast.store.database import Database, read_state
from rbir_fast.store.derived import DamagedFileError, DerivedFiles
from rbir_fast.store.graph import Graph
from rbir_fast.store.locks import locked
from rbir_fast.store.region_lists import RegionLists
from rbir_fast.store.snapshot import Manifest, Snapshot
from rbir_fast.store.view import View

_MOST_REMOVED = 0.2  # The share of a snapshot that may be dead before it is rewritten.
_SMALL_CHANGE = 1 / 16  # Of the longest tail.
_log = logging.getLogger(__name__)


class Saver:
    """`view_of` gives the view that a connection sees, if asked without trusting what is mapped."""

    def __init__(
        self, database: Database, files: DerivedFiles, view_of: Callable[[Connection, bool], View]
    ) -> None:
        self._database, self._files, self._view_of = database, files, view_of
        self._thread: threading.Thread | None = None

    def maintain(self, changed: float, workers: int = 1) -> None:
        """After a change to that many images, save if the tail is long or many images are gone.

        A call that changed little does not wait: a thread saves, and `finish` waits for that.
        """
        small = changed < _SMALL_CHANGE * snapshot.TAIL_LIMIT
        if not small:
            self.finish()
        if (self._thread and self._thread.is_alive()) or not self._is_due():
            return
        if small:
            self._thread = threading.Thread(target=self._try_to_save, args=[1], name="rbir-saver")
            self._thread.start()
        else:
            self._try_to_save(workers)

    def after_migrating(self, workers: int) -> None:
        """Replace the files of an earlier format."""
        if self._files.folder.exists():
            self._try_to_save(workers)

    def finish(self) -> None:
        if self._thread and self._thread.is_alive():
            self._thread.join()

    def exists(self) -> bool:
        with self._database.read() as connection:
            return MANIFEST in asset_versions(connection)

    def repair(self, view: View) -> None:
        """Save again after a view met a damaged file, unless a newer snapshot had deleted it."""
        with self._database.read() as connection:
            superseded = asset_versions(connection).get(MANIFEST) != view.assets[MANIFEST]
        if not superseded and self._database.writable:
            self._try_to_save(workers=1)

    def save(self, workers: int, *, rebuild: bool = False, wait: bool = True) -> None:
        """Bring the derived files up to date. One process does so at a time, beside any writer."""
        try:
            self._files.folder.mkdir(exist_ok=True)
            with locked(self._files.folder, math.inf if wait else 0):
                try:
                    self._save(workers, rebuild)
                finally:
                    with self._database.read() as connection:
                        saved = Manifest.read(connection)
                    self._files.keep_only({file["name"] for file in saved.files} if saved else ())
        except TimeoutError:
            _log.debug("another writer is saving a snapshot")
        except OSError as error:
            raise StoreError(f"cannot save the derived files: {error}") from error

    def damaged_files(self) -> list[str]:
        with self._database.read() as connection:
            content, saved = get_asset(connection, MANIFEST), Manifest.read(connection)
        if saved is None:
            return ["the manifest: its checksum is wrong"] if content else []
        problems = []
        for file in saved.files:
            try:
                self._files.verified(file)
            except DamagedFileError as error:
                problems.append(str(error))
        with self._database.read() as connection:
            superseded = get_asset(connection, MANIFEST) != content
        return self.damaged_files() if problems and superseded else problems

    def _is_due(self) -> bool:
        with self._database.read() as connection:
            state, saved = read_state(connection), Manifest.read(connection)
        if saved is None:
            return state.images >= snapshot.TAIL_LIMIT
        removed = saved.removed + state.last_removal - saved.last_removal
        tail = state.last_row - saved.last_row
        return tail >= snapshot.TAIL_LIMIT or removed > _MOST_REMOVED * saved.images

    def _try_to_save(self, workers: int) -> None:
        """The images are safe in SQLite either way, so a failure is only logged."""
        try:
            self.save(workers, wait=False)
        except StoreError as error:
            _log.warning("searches will scan more than they need to: %s", error)

    def _save(self, workers: int, rebuild: bool) -> None:
        # What is mapped may have changed since it was checked.
        damaged = bool(self.damaged_files())
        with self._database.read() as connection:
            view, saved = self._view_of(connection, damaged), Manifest.read(connection)
        view.snapshot.damaged = False
        if view.count == 0:
            with self._database.write() as connection:
                delete_asset(connection, MANIFEST)
            return
        table, earlier = view.table, Snapshot(self._files, saved if view.snapshot.covered else None)
        if rebuild or len(table) - view.count > _MOST_REMOVED * len(table) / 2:
            table = table.take(np.flatnonzero(view.alive)) if view.count < len(table) else table
            earlier = Snapshot(self._files, None)
        graph, lists = Graph.build(table.keys, workers, earlier.graph()), None
        if table.vectors.size:
            lists = RegionLists.build(table, workers, earlier.region_lists())
        counts = len(table), len(table) - view.count, view.last_row, view.last_removal
        parts = snapshot.save_parts(self._files, table, graph, lists)
        manifest = Manifest(*counts, view.labeller.fingerprint, **parts)
        with self._database.write() as connection:
            put_asset(connection, MANIFEST, manifest.dump())
