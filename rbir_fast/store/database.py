"""The SQLite file of an index: opening it, and lending transactions on it to any thread."""

import contextlib
import logging
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import NamedTuple

from rbir_fast.model.errors import BusyError, NotFoundError, StoreError
from rbir_fast.model.signature import Spec
from rbir_fast.store import formats
from rbir_fast.store.locks import locked

FILE_NAME = "index.sqlite"
_OLDEST_SQLITE = (3, 35)  # For RETURNING.
_LONGEST_TIMEOUT = 2_000_000  # Seconds. SQLite counts milliseconds in 32 bits.
_LONGEST_LOG, _CHECKPOINT_WAIT_MS = 32 << 20, 250
_SETTINGS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 16777216;
"""
_log = logging.getLogger(__name__)


class State(NamedTuple):
    version: int
    images: int
    last_row: int
    last_removal: int


def read_state(connection: sqlite3.Connection) -> State:
    query = "SELECT version, images, last_row, last_removal FROM state"
    return State(*connection.execute(query).fetchone())


class Database:
    """A pool of connections to one index.

    A thread borrows one transaction at a time, and runs none of the caller's code meanwhile:
    `close` and `fork` wait for the transactions of other threads to end.
    """

    def __init__(self, folder: Path, timeout: float = 30) -> None:
        self.folder, self.timeout = folder, min(timeout, _LONGEST_TIMEOUT)
        self._file, self._log_file = folder / FILE_NAME, folder / f"{FILE_NAME}-wal"
        self._made_folder = False
        self._idle: list[sqlite3.Connection] = []
        self._borrowers: set[int] = set()
        self._paused, self._closed = False, False
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        with _forking:
            _databases.add(self)

    @property
    def writable(self) -> bool:
        return os.access(self.folder, os.W_OK) and os.access(self._file, os.W_OK)

    def open(self, create_as: Spec | None = None) -> Spec:
        """Check the format, and return the descriptor. A missing index is made for `create_as`."""
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"this Python uses SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed"
            )
        try:
            if not self._file.exists():
                self._prepare_folder(create_as is not None)
            with Loan(self) as connection:
                if create_as and formats.is_blank(connection):
                    with locked(self.folder, self.timeout):
                        formats.create(connection, create_as)
                connection.execute("BEGIN")
                return formats.read_spec(connection, self.folder)
        except (OSError, TypeError, ValueError, sqlite3.Error) as error:
            raise self.explain(error) from error

    def migrate(self, spec: Spec) -> bool:
        """Bring an index of an older format up to date, if it can be written. Say if it was."""
        if self.format == formats.FORMAT_VERSION or not self.writable:
            return False
        with self.write() as connection:
            if formats.format_of(connection) < formats.FORMAT_VERSION:  # Others may have tried too.
                formats.migrate(connection, spec)
        return True

    @property
    def format(self) -> int:
        with self.read() as connection:
            return formats.format_of(connection)

    def read(self) -> "Loan":
        """Lend a connection that sees one commit throughout."""
        return Loan(self, "BEGIN")

    def state(self) -> State:
        with Loan(self) as connection:
            return read_state(connection)

    @contextlib.contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection whose changes are durable when the block ends, or all undone."""
        with self._alone() as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute("UPDATE state SET version = version + 1")
            yield connection
            connection.execute("COMMIT")
            if file_size(self._log_file) > _LONGEST_LOG:
                self._empty_log(connection)

    def reclaim(self, *, repack: bool = False) -> None:
        """Give free pages back to the file system. Repacking also frees the half-empty ones.

        The removals are committed either way, so a failure here is only logged.
        """
        try:
            with self._alone() as connection:
                if repack or connection.execute("PRAGMA freelist_count").fetchone()[0] > 128:
                    connection.executescript("VACUUM" if repack else "PRAGMA incremental_vacuum")
                    self._empty_log(connection)
        except StoreError as error:
            _log.warning("free space was not reclaimed: %s", error)

    def close(self, *, if_unused_delete: bool = False) -> None:
        """With the option, undo the making of an index that nobody has written to or has open."""
        unused = False
        with contextlib.suppress(StoreError):
            unused = if_unused_delete and self._made_folder and not self.state().version
        with self._lock:
            self._closed = True
            self._disconnect()
        if unused and not self._log_file.exists():  # The last handle to close deletes the log.
            with contextlib.suppress(OSError):
                self._file.unlink()
                self.folder.rmdir()

    def explain(self, error: BaseException) -> StoreError:
        busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        if busy or isinstance(error, TimeoutError):
            return BusyError(f"another writer has held {self.folder} for {self.timeout:g} s")
        return StoreError(f"index {self.folder}: {getattr(error, 'strerror', None) or error}")

    def lend(self) -> tuple[sqlite3.Connection, bool]:
        """Return a connection, and whether it may be kept afterwards."""
        with self._lock:
            while self._paused:
                self._changed.wait()
            if self._closed:
                raise StoreError(f"the index {self.folder} is closed")
            self._borrowers.add(threading.get_ident())
            if self._idle:
                return self._idle.pop(), True
        return self._connect()

    def take_back(self, connection: sqlite3.Connection | None, keep: bool) -> None:
        with self._lock:
            if connection and keep and not (self._closed or connection.in_transaction):
                self._idle.append(connection)
            elif connection:
                connection.close()
            self._borrowers.discard(threading.get_ident())
            if self._paused or self._closed:
                self._changed.notify_all()

    @contextlib.contextmanager
    def _alone(self) -> Iterator[sqlite3.Connection]:
        """Keep every other connection from writing or checkpointing.

        SQLite lets one do each at once. Before 3.51.3, a commit that restarts the log just as a
        checkpoint begins can then corrupt the database (sqlite.org/wal.html#walresetbug).
        """
        with Loan(self) as connection, contextlib.ExitStack() as stack:
            try:
                stack.enter_context(locked(self.folder, self.timeout))
            except OSError as error:
                raise self.explain(error) from error
            stack.callback(connection.rollback)
            yield connection

    def _empty_log(self, connection: sqlite3.Connection) -> None:
        """Readers that always overlap keep SQLite from ever doing so itself: wait for them."""
        connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_WAIT_MS}")
        try:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError as error:  # The commits are safe in the log.
            _log.debug("no checkpoint: %s", error)
        finally:
            connection.execute(f"PRAGMA busy_timeout = {int(1000 * self.timeout)}")

    def _connect(self) -> tuple[sqlite3.Connection, bool]:
        # SQLite reads a WAL database only if it can create the log, or is told that nothing
        # changes. That holds while there is no log, so such a connection lasts one transaction.
        writable = self.writable
        passing = not writable and not self._log_file.exists()
        connection = sqlite3.connect(
            f"{self._file.as_uri()}?{'immutable=1' if passing else 'mode=rw'}",
            timeout=self.timeout,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            connection.executescript(_SETTINGS)
            if not writable and formats.format_of(connection) == 1:
                formats.disguise(connection)
                passing = True  # A writer may migrate it meanwhile.
        except sqlite3.Error:
            connection.close()
            raise
        return connection, not passing

    def _prepare_folder(self, create: bool) -> None:
        if not create:
            raise NotFoundError(f"there is no index at {self.folder}")
        with contextlib.suppress(FileExistsError):
            self.folder.mkdir()
            self._made_folder = True
        harmless = (FILE_NAME, ".", "lost+found")  # A mounted volume is rarely quite empty.
        if any(not entry.name.startswith(harmless) for entry in self.folder.iterdir()):
            raise StoreError(f"{self.folder} holds other files: choose a new or empty folder")
        sqlite3.connect(self._file).close()

    def _disconnect(self) -> None:
        """With the lock held, wait for transactions to end, and close every connection."""
        # Ctrl-C can leave this thread with a loan, for which it would wait for ever.
        self._changed.wait_for(lambda: self._borrowers <= {threading.get_ident()})
        while self._idle:
            self._idle.pop().close()

    def _pause(self) -> None:
        self._lock.acquire()
        self._paused = True
        self._disconnect()

    def _resume(self) -> None:
        self._paused = False
        self._changed.notify_all()
        self._lock.release()


class Loan:
    """A connection for the length of a `with` block. Every search takes one, so it is kept lean."""

    __slots__ = ("_connection", "_database", "_keep", "_opening")

    def __init__(self, database: Database, opening: str = "") -> None:
        self._database, self._opening = database, opening
        self._connection: sqlite3.Connection | None = None
        self._keep = False

    def __enter__(self) -> sqlite3.Connection:
        try:
            self._connection, self._keep = self._database.lend()
            if self._opening:
                self._connection.execute(self._opening)
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self._connection

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if self._connection:
                self._connection.rollback()
        except sqlite3.Error as failure:
            error = failure
        finally:
            failed = isinstance(error, sqlite3.Error)
            self._database.take_back(self._connection, self._keep and not failed)
        if error and failed:
            raise self._database.explain(error) from error


def file_size(file: Path) -> int:
    """Return 0 for a folder, and for a file that a writer has just deleted."""
    try:
        return file.stat().st_size if file.is_file() else 0
    except OSError:
        return 0


# A child that inherits an open connection believes that it holds file locks which it does not,
# and can corrupt the database (sqlite.org/howtocorrupt.html). So none is open during a fork.
_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_paused: list[Database] = []
_forking = threading.Lock()


def _before_fork() -> None:
    _forking.acquire()
    for database in list(_databases):
        _paused.append(database)
        database._pause()


def _after_fork() -> None:
    while _paused:
        _paused.pop()._resume()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
