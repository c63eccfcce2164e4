"""The SQLite file of an index: creating it, and lending transactions on it to any thread."""

import contextlib
import logging
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rbir_fast.errors import BusyError, NotFoundError, StoreError

FORMAT_VERSION = 1
FILE_NAME = "index.sqlite"
_APPLICATION_ID = int.from_bytes(b"RBIR")
_LONGEST_LOG, _CHECKPOINT_WAIT_MS = 32 << 20, 250
_SETTINGS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 16777216;
"""
_log = logging.getLogger(__name__)


class State(NamedTuple):
    descriptor: str
    descriptor_version: int
    version: int
    images: int
    last_row: int
    last_removal: int


def read_state(connection: sqlite3.Connection) -> State:
    return State(*connection.execute("SELECT * FROM state").fetchone())


class Database:
    """A pool of connections to one index.

    A thread borrows one transaction at a time, and runs none of the caller's code meanwhile:
    `close` and `fork` wait for the transactions of other threads to end.
    """

    def __init__(self, folder: Path, timeout: float = 30) -> None:
        self.folder = folder
        self._file, self._timeout = folder / FILE_NAME, timeout
        self._log_file = folder / f"{FILE_NAME}-wal"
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

    def open(self, create_as: tuple[str, int] | None) -> State:
        """Check the format. A missing index is made for the given descriptor and its version."""
        with self._explained():
            if not self._file.exists():
                self._prepare_folder(create_as is not None)
            with self._borrow() as connection:
                if create_as and _is_blank(connection):
                    _create_schema(connection, *create_as)
                self._check_format(connection)
                return read_state(connection)

    @contextlib.contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection that sees one commit throughout."""
        with self._borrow() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextlib.contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection whose changes are durable when the block ends, or all undone."""
        with self._borrow() as connection:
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
            with self._borrow() as connection:
                if repack or connection.execute("PRAGMA freelist_count").fetchone()[0] > 16:
                    connection.executescript("VACUUM" if repack else "PRAGMA incremental_vacuum")
                    self._empty_log(connection)
        except StoreError as error:
            _log.warning("free space was not reclaimed: %s", error)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._disconnect()

    def is_open_elsewhere(self) -> bool:
        """Tell, after `close`, whether another handle is open. The last one deletes the log."""
        return self._log_file.exists()

    @contextlib.contextmanager
    def _borrow(self) -> Iterator[sqlite3.Connection]:
        thread = threading.get_ident()
        with self._lock:
            while self._paused:
                self._changed.wait()
            if self._closed:
                raise StoreError(f"the index {self.folder} is closed")
            self._borrowers.add(thread)
            connection = self._idle.pop() if self._idle else None
        reusable = True
        try:
            if connection is None:
                connection, reusable = self._connect()
            try:
                yield connection
            finally:
                connection.rollback()
        except sqlite3.Error as error:
            reusable = False
            raise self._store_error(error) from error
        finally:
            with self._lock:
                if connection and reusable and not (self._closed or connection.in_transaction):
                    self._idle.append(connection)
                elif connection:
                    connection.close()
                self._borrowers.discard(thread)
                if self._paused or self._closed:
                    self._changed.notify_all()

    def _empty_log(self, connection: sqlite3.Connection) -> None:
        """Readers that always overlap keep SQLite from ever doing so itself: wait for them."""
        connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_WAIT_MS}")
        try:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError as error:  # The commits are safe in the log.
            _log.debug("no checkpoint: %s", error)
        finally:
            connection.execute(f"PRAGMA busy_timeout = {int(1000 * self._timeout)}")

    def _connect(self) -> tuple[sqlite3.Connection, bool]:
        """Return a new connection, and whether it may be kept."""
        # SQLite reads a WAL database only if it can create the log, or is told that nothing
        # changes. That holds while there is no log, so such a connection lasts one transaction.
        frozen = not self.writable and not self._log_file.exists()
        connection = sqlite3.connect(
            f"{self._file.as_uri()}?{'immutable=1' if frozen else 'mode=rw'}",
            timeout=self._timeout,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            connection.executescript(_SETTINGS)
        except sqlite3.Error:
            connection.close()
            raise
        return connection, not frozen

    def _prepare_folder(self, create: bool) -> None:
        if not create:
            raise NotFoundError(f"there is no index at {self.folder}")
        self.folder.mkdir(exist_ok=True)
        harmless = (FILE_NAME, ".", "lost+found")  # A mounted volume is rarely quite empty.
        if any(not entry.name.startswith(harmless) for entry in self.folder.iterdir()):
            raise StoreError(f"{self.folder} holds other files: choose a new or empty folder")
        sqlite3.connect(self._file).close()

    def _check_format(self, connection: sqlite3.Connection) -> None:
        if _is_blank(connection):
            raise NotFoundError(f"there is no index at {self.folder}")
        if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise StoreError(f"{self.folder} is not an rbir index")
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version != FORMAT_VERSION:
            raise StoreError(
                f"{self.folder} has format {version}, but this release reads format "
                f"{FORMAT_VERSION}: upgrade rbir_fast"
            )

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, sqlite3.Error) as error:
            raise self._store_error(error) from error

    def _store_error(self, error: Exception) -> StoreError:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            return BusyError(f"another writer has held {self.folder} for {self._timeout:g} s")
        return StoreError(f"index {self.folder}: {getattr(error, 'strerror', None) or error}")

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


def file_size(file: Path) -> int:
    """Return 0 for a folder, and for a file that a writer has just deleted."""
    try:
        return file.stat().st_size if file.is_file() else 0
    except OSError:
        return 0


def _is_blank(connection: sqlite3.Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_schema").fetchall()


def _create_schema(connection: sqlite3.Connection, descriptor: str, version: int) -> None:
    connection.executescript(
        "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
    )
    connection.execute("BEGIN IMMEDIATE")
    if _is_blank(connection):  # Another process may have been quicker.
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        for statement in schema.split(";\n"):
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        connection.execute(
            "INSERT INTO state (descriptor, descriptor_version) VALUES (?, ?)",
            (descriptor, version),
        )
    connection.execute("COMMIT")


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
