"""Keeping a view of an index in step with its commits, and its snapshot in step with the view."""

import contextlib
import dataclasses
import logging
import threading
from collections.abc import Callable, Iterator
from sqlite3 import Connection

import numpy as np

from rbir_fast.descriptors.signature import Spec
from rbir_fast.errors import StoreError
from rbir_fast.kernels.arrays import Bool
from rbir_fast.store import snapshot
from rbir_fast.store.assets import asset_versions, delete_asset, get_asset, put_asset
from rbir_fast.store.database import Database, State, read_state
from rbir_fast.store.derived import DamagedFileError, DerivedFiles
from rbir_fast.store.graph import Graph
from rbir_fast.store.records import REMOVALS_KEPT
from rbir_fast.store.region_lists import RegionLists
from rbir_fast.store.snapshot import Manifest
from rbir_fast.store.table import GrowingTable, Labeller, Table, empty_table, read_tables
from rbir_fast.store.values import select_rows
from rbir_fast.store.view import Shortlists, View

CONCEPTS_ASSET = "concepts"
_MOST_REMOVED = 0.2  # The share of a snapshot that may be dead before it is rewritten.
_log = logging.getLogger(__name__)


class Catalogue:
    """`load_labeller` gives the concept model for the content of the "concepts" asset, if any."""

    def __init__(
        self,
        database: Database,
        spec: Spec,
        load_labeller: Callable[[Spec, bytes | None], Labeller],
    ) -> None:
        self._database, self._spec, self._load_labeller = database, spec, load_labeller
        self._files = DerivedFiles(database.folder)
        self._view: View | None = None
        self._growing = GrowingTable(empty_table(spec))
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def read(self) -> Iterator[tuple[Connection, View]]:
        """Lend a transaction, and a view of the very commit that it sees."""
        with self._database.read() as connection:
            view = self._view_for(connection)
            yield connection, view
        if view.shortlists.damaged:
            view.shortlists.damaged = False
            self._repair(view)

    def release(self) -> None:
        self._view, self._growing = None, GrowingTable(empty_table(self._spec))

    def maintain(self, workers: int) -> None:
        """Save a snapshot if the tail has grown long, or many of its images are gone.

        The images are safe in SQLite either way, so a failure here is only logged.
        """
        with self._database.read() as connection:
            state, saved = read_state(connection), _manifest(connection)
        if saved is None:
            due = state.images >= snapshot.TAIL_LIMIT
        else:
            removed = saved.removed + state.last_removal - saved.last_removal
            due = state.last_row - saved.last_row >= snapshot.TAIL_LIMIT
            due |= removed > _MOST_REMOVED * saved.images
        if due:
            self._try_to_save(workers)

    def save_snapshot(self, workers: int, *, rebuild: bool = False, wait: bool = True) -> None:
        """Bring the derived files up to date. One process does so at a time, beside any writer."""
        import filelock

        try:
            with filelock.FileLock(self._database.folder / "derived.lock", blocking=wait):
                self._files.folder.mkdir(exist_ok=True)
                try:
                    self._save(workers, rebuild)
                finally:
                    with self._database.read() as connection:
                        saved = _manifest(connection)
                    self._files.keep_only({file["name"] for file in saved.files} if saved else ())
        except filelock.Timeout:
            _log.debug("another writer is saving a snapshot")
        except OSError as error:
            raise StoreError(f"cannot save the derived files: {error}") from error

    def damaged_files(self) -> list[str]:
        with self._database.read() as connection:
            content = get_asset(connection, snapshot.ASSET)
        if (saved := Manifest.parse(content)) is None:
            return ["the manifest: its checksum is wrong"] if content else []
        problems = []
        for file in saved.files:
            try:
                self._files.verified(file)
            except DamagedFileError as error:
                problems.append(str(error))
        with self._database.read() as connection:
            superseded = get_asset(connection, snapshot.ASSET) != content
        return self.damaged_files() if problems and superseded else problems

    def _view_for(self, connection: Connection) -> View:
        view = self._view
        (version,) = connection.execute("SELECT version FROM state").fetchone()
        if view is None or view.version != version:
            with self._lock:
                # Another thread may have moved the view past this transaction: start anew.
                connection.rollback()
                connection.execute("BEGIN")
                view = self._view = self._catch_up(connection, read_state(connection))
        return view

    def _repair(self, view: View) -> None:
        with self._database.read() as connection:
            superseded = (
                asset_versions(connection).get(snapshot.ASSET) != view.assets[snapshot.ASSET]
            )
        if not superseded and self._database.writable:
            self._try_to_save(workers=1)

    def _try_to_save(self, workers: int) -> None:
        try:
            self.save_snapshot(workers, wait=False)
        except StoreError as error:
            _log.warning("searches will scan more than they need to: %s", error)

    def _save(self, workers: int, rebuild: bool) -> None:
        damaged = self.damaged_files()
        with self._database.read() as connection:
            if damaged:  # What is mapped may have changed since it was verified.
                with self._lock:
                    self._view = None
            view, saved = self._view_for(connection), _manifest(connection)
        if view.count == 0:
            with self._database.write() as connection:
                delete_asset(connection, snapshot.ASSET)
            return
        table, graph, lists = view.table, None, None
        if rebuild or len(table) - view.count > _MOST_REMOVED * len(table) / 2:
            table = table.take(np.flatnonzero(view.alive)) if view.count < len(table) else table
        elif saved and view.shortlists.covered:
            # Searches still use the view's graph, so a copy is extended.
            earlier = Shortlists(self._files, saved)
            graph, lists = earlier.graph(), earlier.region_lists()
        if graph:
            graph.extend(table.keys, workers)
        graph = graph or Graph.build(table.keys, workers)
        parts = snapshot.save_parts(
            self._files, table, graph, RegionLists.build(table, workers, lists)
        )
        counts = len(table), len(table) - view.count, view.last_row, view.last_removal
        manifest = Manifest(*counts, view.labeller.fingerprint, **parts)
        with self._database.write() as connection:
            put_asset(connection, snapshot.ASSET, manifest.dump())

    def _catch_up(self, connection: Connection, state: State) -> View:
        view, assets = self._view, asset_versions(connection)
        if view and view.version == state.version:
            return view
        self._view = None  # If reading fails half way, the next call starts afresh.
        if view and assets.get(CONCEPTS_ASSET) == view.assets.get(CONCEPTS_ASSET):
            labeller = view.labeller
        else:
            labeller = self._load_labeller(self._spec, get_asset(connection, CONCEPTS_ASSET))
        if view is None or assets.get(snapshot.ASSET) != view.assets.get(snapshot.ASSET):
            view = self._open_snapshot(connection, labeller)
        elif not view.shortlists.covered and len(view.table) > 2 * state.images + 1000:
            view = self._open_snapshot(connection, labeller)  # Mostly dead rows: drop them.
        elif labeller.fingerprint != view.labeller.fingerprint:
            self._growing.relabel(labeller)
        for more in read_tables(connection, self._spec, labeller, view.last_row):
            self._growing.append(more)
        table = self._growing.table
        alive = _still_alive(connection, state, view, table)
        progress = state.version, state.last_row, state.last_removal, int(np.count_nonzero(alive))
        return View(*progress, table, alive, assets, labeller, view.shortlists)

    def _open_snapshot(self, connection: Connection, labeller: Labeller) -> View:
        """Return a view of the saved snapshot, or of nothing if there is none that is sound."""
        saved, damaged = _manifest(connection), False
        self._growing = GrowingTable(empty_table(self._spec))
        try:
            if saved:
                self._growing = snapshot.map_table(self._files, saved)
                if saved.labeller != labeller.fingerprint:
                    self._growing.relabel(labeller)
        except DamagedFileError as error:
            _log.warning("reading the signatures from SQLite instead of %s", error)
            saved, damaged = None, True
        table, shortlists = self._growing.table, Shortlists(self._files, saved)
        shortlists.damaged = damaged
        view = View(-1, 0, 0, 0, table, np.ones(len(table), bool), {}, labeller, shortlists)
        if saved is None:
            return dataclasses.replace(view, last_removal=read_state(connection).last_removal)
        # The files do not say which of their images were gone: go back that far in the log.
        last_removal = saved.last_removal - saved.removed
        return dataclasses.replace(view, last_row=saved.last_row, last_removal=last_removal)


def _manifest(connection: Connection) -> Manifest | None:
    return Manifest.parse(get_asset(connection, snapshot.ASSET))


def _still_alive(connection: Connection, state: State, before: View, table: Table) -> Bool:
    alive = np.concatenate([before.alive, np.ones(len(table) - len(before.alive), bool)])
    if np.count_nonzero(alive) == state.images:
        return alive
    if state.last_removal - before.last_removal <= REMOVALS_KEPT:
        query = "SELECT row FROM removals WHERE number > ?"
        alive[table.positions_of(select_rows(connection, query, (before.last_removal,)))] = False
        if np.count_nonzero(alive) == state.images:
            return alive
    return table.mask_of(select_rows(connection, "SELECT row FROM images ORDER BY row"))
