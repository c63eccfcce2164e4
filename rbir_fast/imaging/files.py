"""Reading and replacing files, with errors that name them."""

import contextlib
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError, ImageError, LimitError, RbirError
from rbir_fast.model.limits import Limits

_DIGEST_BYTES = 16
# Without waiting, since opening a pipe could block for ever.
_TO_READ = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


def read_file(path: PathLike, limits: Limits, failure: type[RbirError] = ImageError) -> bytes:
    """Read a regular file within the size limit."""
    try:
        descriptor = os.open(path, _TO_READ)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise OSError("not a regular file")
            limits.check("file_bytes", status.st_size)
            content = os.read(descriptor, status.st_size)
            while len(content) < status.st_size and (more := os.read(descriptor, status.st_size)):
                content += more
            return content
        finally:
            os.close(descriptor)
    except LimitError as error:
        raise LimitError(f"{path}: {error}") from error
    except (OSError, ValueError) as error:
        raise failure(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def digest_of(*parts: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(parts[0])
    for part in parts[1:]:
        digest.update(part)
    return digest.digest()[:_DIGEST_BYTES]


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft that takes the file's place once it is whole, so a failure destroys nothing."""
    target = Path(os.path.realpath(arguments.absolute(path)))
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
            yield (draft := Path(folder, Path(path).name))
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except RbirError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ArgumentError(f"cannot write {path}: {cause}") from error


def is_same_file(first: PathLike, second: PathLike) -> bool:
    try:
        return Path(first).samefile(second)
    except (OSError, ValueError):
        return False
