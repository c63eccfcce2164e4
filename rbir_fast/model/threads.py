"""Using the machine's cores without disturbing the host."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from rbir_fast.model import arguments

Result = TypeVar("Result")
_MOST_WORKERS = 1024
_limiting = threading.RLock()


def worker_count(workers: int | None) -> int:
    """Return `workers`, or by default as many as the affinity mask and a container allow."""
    if workers is not None:
        return min(arguments.count("workers", workers), _MOST_WORKERS)
    import joblib

    return int(joblib.cpu_count())


def in_parallel(work: Callable[[Any], Result], tasks: Iterable[Any], workers: int) -> list[Result]:
    """Return the results in order. A single worker is the calling thread."""
    if workers == 1:
        return list(map(work, tasks))
    with ThreadPoolExecutor(workers, "rbir") as pool:
        return list(pool.map(work, tasks))


@contextlib.contextmanager
def blas_threads(count: int) -> Iterator[None]:
    """Limit BLAS for a while. Callers take turns, as overlapping ones would restore it wrongly."""
    import threadpoolctl

    with _limiting, threadpoolctl.threadpool_limits(count):
        yield
