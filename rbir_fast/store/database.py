"""The SQLite file of an index: creating it, and lending transactions on it to any thread."""

import contextlib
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
_SETTINGS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = FULL;
    PRAGMA journal_size_limit = 16777216;
"""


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
    `close` and `fork` wait for all transactions to end.
    """

    def __init__(self, folder: Path, timeout: float = 30) -> None:
        self.folder = folder
        self._file, self._timeout = folder / FILE_NAME, timeout
        self._idle: list[sqlite3.Connection] = []
        self._lent, self._pauses, self._closed = 0, 0, False
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        _databases.add(self)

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

    def reclaim(self) -> None:
        """Give the pages that removals freed back to the file system."""
        with self._borrow() as connection:
            if connection.execute("PRAGMA freelist_count").fetchone()[0] > 16:
                connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint")

    def close(self) -> None:
        self._pause()
        self._closed = True
        self._resume()

    @contextlib.contextmanager
    def _borrow(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            while self._pauses:
                self._changed.wait()
            if self._closed:
                raise StoreError(f"the index {self.folder} is closed")
            self._lent += 1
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
                if connection and reusable:
                    self._idle.append(connection)
                elif connection:
                    connection.close()
                self._lent -= 1
                if self._pauses:
                    self._changed.notify_all()

    def _connect(self) -> tuple[sqlite3.Connection, bool]:
        """Return a new connection, and whether it may be kept."""
        # SQLite reads a WAL database only if it can create the log, or is told that nothing
        # changes. That holds while there is no log, so such a connection lasts one transaction.
        frozen = not os.access(self.folder, os.W_OK) and not Path(f"{self._file}-wal").exists()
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
        if any(not entry.name.startswith(FILE_NAME) for entry in self.folder.iterdir()):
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

    def _pause(self) -> None:
        """Wait for all transactions to end, close every connection and keep the lock."""
        self._lock.acquire()
        self._pauses += 1
        self._changed.wait_for(lambda: self._lent == 0)
        while self._idle:
            self._idle.pop().close()

    def _resume(self) -> None:
        self._pauses -= 1
        self._changed.notify_all()
        self._lock.release()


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
_paused = threading.local()


def _before_fork() -> None:
    _paused.databases = sorted(_databases, key=id)
    for database in _paused.databases:
        database._pause()


def _after_fork() -> None:
    while _paused.databases:
        _paused.databases.pop()._resume()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
