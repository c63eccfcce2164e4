"""Named pieces of data in an index: trained models, and the manifest of the derived files."""

import io
import zipfile
from collections.abc import Mapping
from sqlite3 import Connection

import numpy as np

from rbir_fast.kernels.arrays import Array

CONCEPTS, MANIFEST = "concepts", "manifest"


def put_asset(connection: Connection, name: str, content: bytes) -> None:
    connection.execute("REPLACE INTO assets SELECT ?, version, ? FROM state", (name, content))


def get_asset(connection: Connection, name: str) -> bytes | None:
    found = connection.execute("SELECT content FROM assets WHERE name = ?", (name,)).fetchone()
    return bytes(found[0]) if found else None


def delete_asset(connection: Connection, name: str) -> None:
    connection.execute("DELETE FROM assets WHERE name = ?", (name,))


def asset_versions(connection: Connection) -> dict[str, int]:
    return dict(connection.execute("SELECT name, version FROM assets"))


def model_names(connection: Connection) -> list[str]:
    """Format 1 called its manifest "snapshot"."""
    return sorted(asset_versions(connection).keys() - {MANIFEST, "snapshot"})


def is_sound(content: bytes) -> bool:
    """Verify a result of `pack_arrays` against the checksums that it holds."""
    try:
        return zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError):
        return False


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    """Write plain arrays in NumPy's npz format. Reading it back never runs a pickle."""
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def unpack_arrays(content: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        return dict(archive)
