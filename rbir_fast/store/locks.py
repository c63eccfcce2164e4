"""A lock on a folder, between threads and processes. It needs no file, and ends with its holder."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

_LONGEST_PAUSE = 0.005


@contextlib.contextmanager
def locked(folder: Path, timeout: float) -> Iterator[None]:
    """Raise `TimeoutError` if the lock cannot be had in time. Windows cannot lock a folder."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor, started = os.open(folder, os.O_RDONLY), time.monotonic()
    try:
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if (waited := time.monotonic() - started) >= timeout:
                    raise TimeoutError from None
                time.sleep(min(waited / 2, _LONGEST_PAUSE))
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked child may hold a copy of the descriptor.
        os.close(descriptor)
