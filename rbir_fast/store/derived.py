"""Files that can be rebuilt. Each is named after its checksum, and verified before it is used."""

import os
import uuid
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from rbir_fast.kernels.arrays import Array

Description = dict[str, Any]  # What a manifest records of one file.
_CHUNK = 1 << 18


class DamagedFileError(Exception):
    """A derived file is missing, or is not what the manifest says."""


class DerivedFiles:
    def __init__(self, index_folder: Path) -> None:
        self.folder = index_folder / "derived"

    def write(self, kind: str, save: Callable[[Path], object], spare: int = 0) -> Description:
        """Store the file that `save` writes, followed by `spare` zero bytes."""
        draft = self.folder / f"{uuid.uuid4().hex}.tmp"
        try:
            save(draft)
            size = draft.stat().st_size
            name = f"{kind}-{_checksum(draft, size)}"
            with draft.open("ab") as file:
                file.write(bytes(spare))  # Touching a mapped hole can raise SIGBUS on a full disk.
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)
        return {"name": name, "bytes": size}

    def write_array(self, kind: str, array: Array, spare_rows: int = 0) -> Description:
        spare = (spare_rows + 1) * array.itemsize * int(np.prod(array.shape[1:]))
        file = self.write(kind, lambda path: path.write_bytes(array.reshape(-1).data), spare)
        return file | {"dtype": array.dtype.str, "shape": array.shape}

    def verified(self, file: Description) -> Path:
        path: Path = self.folder / Path(file["name"]).name
        try:
            if path.name.endswith(_checksum(path, file["bytes"])):
                return path
        except OSError as error:
            raise DamagedFileError(f"{path}: {error.strerror}") from error
        raise DamagedFileError(f"{path}: its checksum is wrong")

    def map_array(self, file: Description) -> tuple[Array, Array]:
        """Return the array, and the same with its spare rows. Writes stay in this process."""
        path, (rows, *row_shape) = self.verified(file), file["shape"]
        row_bytes = np.dtype(file["dtype"]).itemsize * int(np.prod(row_shape))
        try:
            shape = (path.stat().st_size // row_bytes, *row_shape)
            buffer = np.asarray(np.memmap(path, file["dtype"], "c", shape=shape))
        except (OSError, ValueError) as error:
            raise DamagedFileError(f"{path}: {error}") from error
        return buffer[:rows], buffer

    def keep_only(self, names: Collection[str]) -> None:
        for path in self.folder.iterdir():
            if path.name not in names:
                path.unlink(missing_ok=True)


def _checksum(path: Path, size: int) -> str:
    digest, buffer = xxhash.xxh3_128(), memoryview(bytearray(_CHUNK))
    with path.open("rb", buffering=0) as file:
        while size and (count := file.readinto(buffer[: min(size, _CHUNK)])):
            digest.update(buffer[:count])
            size -= count
    return digest.hexdigest()
