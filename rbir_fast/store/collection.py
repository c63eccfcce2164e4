"""An index's images as searches need them: a view that is kept in step with its commits."""

import dataclasses
import threading
from collections.abc import Callable
from sqlite3 import Connection
from typing import TypeVar

import numpy as np

from rbir_fast.kernels.arrays import Bool
from rbir_fast.model.signature import Spec
from rbir_fast.model.table import Labeller, Table
from rbir_fast.store import copies, records, writing
from rbir_fast.store.assets import CONCEPTS, MANIFEST, asset_versions, get_asset
from rbir_fast.store.database import Database, State, read_state
from rbir_fast.store.derived import DerivedFiles
from rbir_fast.store.growing import GrowingTable
from rbir_fast.store.saving import Saver
from rbir_fast.store.signatures import read_tables, table_of
from rbir_fast.store.snapshot import Manifest, Snapshot
from rbir_fast.store.values import select_rows
from rbir_fast.store.view import View

Result = TypeVar("Result")


class Collection:
    """`load_labeller` gives the concept model for the content of the "concepts" asset, if any."""

    def __init__(
        self, database: Database, spec: Spec, load_labeller: Callable[[bytes | None], Labeller]
    ) -> None:
        self.database, self.spec, self._load_labeller = database, spec, load_labeller
        self._files = DerivedFiles(database.folder)
        self.saver = Saver(database, self._files, self._view_to_save)
        self._view: View | None = None
        self._growing = GrowingTable(table_of(spec, []))
        self._lock = threading.Lock()

    def read(self, work: Callable[[Connection, View], Result]) -> Result:
        """Run `work` in a transaction, with a view of the very commit that it sees."""
        with self.database.read() as connection:
            view = self._view_for(connection)
            result = work(connection, view)
        if view.snapshot.damaged:
            view.snapshot.damaged = False
            self.saver.repair(view)
        return result

    def view(self) -> View:
        return self.read(lambda _, view: view)

    def after_removing(self, count: int) -> None:
        self.database.reclaim()
        self.saver.maintain(count)

    def optimise(self, workers: int) -> None:
        self.saver.save(workers, rebuild=True)
        if ever_removed := self.database.state().last_removal > 0:
            with self.database.write() as connection:
                copies.drop_stale_verdicts(connection)
        self.database.reclaim(repack=ever_removed)

    def close(self, *, if_unused_delete: bool = False) -> None:
        self.saver.finish()
        self.database.close(if_unused_delete=if_unused_delete)
        self._view, self._growing = None, GrowingTable(table_of(self.spec, []))

    def _view_to_save(self, connection: Connection, afresh: bool) -> View:
        if afresh:
            with self._lock:
                self._view = None
        return self._view_for(connection)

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

    def _catch_up(self, connection: Connection, state: State) -> View:
        view, assets = self._view, asset_versions(connection)
        if view and view.version == state.version:
            return view
        self._view = None  # If reading fails half way, the next call starts afresh.
        if view and assets.get(CONCEPTS) == view.assets.get(CONCEPTS):
            labeller = view.labeller
        else:
            labeller = self._load_labeller(get_asset(connection, CONCEPTS))
        if view is None or assets.get(MANIFEST) != view.assets.get(MANIFEST):
            view = self._open_snapshot(connection, labeller)
        elif not view.snapshot.covered and len(view.table) > 2 * state.images + 1000:
            view = self._open_snapshot(connection, labeller)  # Mostly dead rows: drop them.
        elif labeller.fingerprint != view.labeller.fingerprint:
            self._growing.relabel(labeller)
        if state.last_row > view.last_row:
            for more in read_tables(connection, self.spec, labeller, view.last_row):
                self._growing.append(more)
        table = self._growing.table
        alive = _still_alive(connection, state, view, table)
        progress = state.version, state.last_row, state.last_removal, int(np.count_nonzero(alive))
        return View(*progress, table, alive, assets, labeller, view.snapshot, view.columns)

    def _open_snapshot(self, connection: Connection, labeller: Labeller) -> View:
        """Return a view of the saved snapshot, or of nothing if there is none that is sound."""
        saved = Manifest.read(connection)
        snapshot = Snapshot(self._files, saved)
        self._growing = snapshot.table() or GrowingTable(table_of(self.spec, []))
        if snapshot.damaged:
            saved, snapshot = None, Snapshot(self._files, None)
            snapshot.damaged = True
        if saved and saved.labeller != labeller.fingerprint:
            self._growing.relabel(labeller)
        table = self._growing.table
        view = View(-1, 0, 0, 0, table, np.ones(len(table), bool), {}, labeller, snapshot, {})
        if saved is None:
            return dataclasses.replace(view, last_removal=read_state(connection).last_removal)
        # The files do not say which of their images were gone: go back that far in the log.
        last_removal = saved.last_removal - saved.removed
        return dataclasses.replace(view, last_row=saved.last_row, last_removal=last_removal)


def _still_alive(connection: Connection, state: State, before: View, table: Table) -> Bool:
    alive = np.concatenate([before.alive, np.ones(len(table) - len(before.alive), bool)])
    if np.count_nonzero(alive) == state.images:
        return alive
    if state.last_removal - before.last_removal <= writing.REMOVALS_KEPT:
        query = "SELECT row FROM removals WHERE number > ?"
        alive[table.positions_of(select_rows(connection, query, (before.last_removal,)))] = False
        if np.count_nonzero(alive) == state.images:
            return alive
    return table.mask_of(records.all_rows(connection))
