"""A disk cache for machine code and FFT plans, in which a bad entry is only ever a miss.

Numba's own cache misses edits to a callee in another file, runs damaged code, and raises when no
folder is writable. Here an entry is named after all that it depends on, and carries a checksum.
"""

import contextlib
import functools
import logging
import os
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import platformdirs
import xxhash
from numba.core import compiler, serialize
from numba.core.runtime import rtsys

_CHECKSUM_BYTES = 16
_log = logging.getLogger(__name__)


def folder() -> Path:
    """Return where entries are kept: `RBIR_CACHE_DIR`, or the user's cache."""
    if chosen := os.environ.get("RBIR_CACHE_DIR"):
        return Path(chosen)
    with contextlib.suppress(RuntimeError):
        if (usual := platformdirs.user_cache_path("rbir_fast")).is_absolute():
            return usual
    return Path(os.devnull, "rbir_fast")  # There is no home folder. Nothing can be written here.


def read(name: str) -> bytes | None:
    """Return an entry, or None if it is missing or damaged."""
    try:
        entry = (folder() / name).read_bytes()
    except OSError:
        return None
    checksum, content = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(name, content) else None


def write(name: str, content: bytes) -> bool:
    """Store an entry atomically, and tell whether the cache could be written."""
    draft = folder() / f"{uuid.uuid4().hex}.tmp"
    try:
        folder().mkdir(mode=0o755, parents=True, exist_ok=True)
        draft.write_bytes(_checksum(name, content) + content)
        draft.replace(folder() / name)
    except OSError as error:
        _log.debug("not cached: %s", error)
        with contextlib.suppress(OSError):
            draft.unlink()
        return False
    return True


class KernelCache:
    """Stands in for `numba.core.caching.FunctionCache` on one kernel."""

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__name__
        # Read now: by the first call, an upgrade may have replaced the code that was imported.
        self._sources = _sources(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        content = read(self._entry(signature, target_context.codegen()))
        if content is None:
            _log.info("compiling %s", self._name)
            return None
        # Compiled kernels need Numba's allocator, but none of its slow-to-import compiler.
        rtsys.initialize(target_context)
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            write(self._entry(signature, result.codegen), serialize.dumps(result._reduce()))

    def _entry(self, signature: Any, codegen: Any) -> str:
        toolchain = (sys.version, numba.__version__, numba.config.BOUNDSCHECK)
        key = (self._sources, str(signature), codegen.magic_tuple(), toolchain)
        return f"{self._name}-{xxhash.xxh3_128_hexdigest(repr(key).encode())}"


@functools.cache
def _sources(module: Path) -> str:
    """Return a digest of a kernel module and of all the kernel modules that it imports."""
    text = module.read_text(encoding="utf-8")
    imported = re.findall(r"^from \.(\w+) import", text, re.MULTILINE)
    digests = [_sources(module.with_stem(name)) for name in imported]
    return xxhash.xxh3_128_hexdigest("".join([text, *digests]).encode())


def _checksum(name: str, content: bytes) -> bytes:
    return xxhash.xxh3_128_digest(name.encode() + content)
