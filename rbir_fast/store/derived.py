"""Arrays that can be rebuilt. Each file is named after its checksum, and verified before use."""

import math
import os
import uuid
from collections.abc import Collection, Mapping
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

    def write(self, kind: str, array: Array, spare_rows: int = 0) -> Description:
        """Store an array, followed by rows of zeros."""
        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        name, draft = f"{kind}-{xxhash.xxh3_128_hexdigest(content)}", f"{uuid.uuid4().hex}.tmp"
        try:
            with (self.folder / draft).open("wb") as file:
                file.write(content)
                # Real zeros, since touching a mapped hole can raise SIGBUS on a full disk.
                file.write(bytes(1 + spare_rows * array.itemsize * math.prod(array.shape[1:])))
                file.flush()
                os.fsync(file.fileno())
            (self.folder / draft).replace(self.folder / name)
        finally:
            (self.folder / draft).unlink(missing_ok=True)
        return {"name": name, "dtype": array.dtype.str, "shape": array.shape, "spare": spare_rows}

    def verified(self, file: Description) -> Path:
        path: Path = self.folder / Path(file["name"]).name
        size = np.dtype(file["dtype"]).itemsize * math.prod(file["shape"])
        try:
            if path.name.endswith(_checksum(path, size)):
                return path
        except OSError as error:
            raise DamagedFileError(f"{path}: {error.strerror}") from error
        raise DamagedFileError(f"{path}: its checksum is wrong")

    def map_arrays(
        self, files: Mapping[str, Description], *, with_spare_rows: bool = False
    ) -> dict[str, Any]:
        """Verify and map some files. What is written to the arrays stays in this process."""
        arrays = {}
        for name, file in files.items():
            path, (rows, *rest) = self.verified(file), file["shape"]
            shape = (rows + file["spare"] * with_spare_rows, *rest)
            try:
                arrays[name] = np.asarray(np.memmap(path, file["dtype"], "c", shape=shape))
            except (OSError, ValueError) as error:
                raise DamagedFileError(f"{path}: {error}") from error
        return arrays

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
