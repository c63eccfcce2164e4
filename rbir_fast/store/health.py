"""Summarising and verifying a database."""

from sqlite3 import Connection, DatabaseError
from typing import Any

from rbir_fast.model.signature import Spec
from rbir_fast.store import assets, formats, pictures, signatures
from rbir_fast.store.database import Database, file_size, read_state
from rbir_fast.store.values import from_blob


def summary(database: Database, spec: Spec) -> dict[str, Any]:
    with database.read() as connection:
        state = read_state(connection)
        return {
            "path": str(database.folder),
            "format": formats.format_of(connection),
            "descriptor": spec.name,
            "descriptor_version": spec.version,
            "version": state.version,
            "images": state.images,
            "tagged": connection.execute("SELECT count(DISTINCT row) FROM tags").fetchone()[0],
            "waiting": pictures.count_waiting(connection),
            "models": assets.model_names(connection),
            "graph": assets.MANIFEST in assets.asset_versions(connection),
            "bytes": sum(file_size(file) for file in database.folder.rglob("*")),
        }


def problems(connection: Connection) -> list[str]:
    """Verify every page, every signature and every model."""
    try:
        found = [line for (line,) in connection.execute("PRAGMA main.integrity_check")]
    except DatabaseError as error:
        found = [str(error)]
    if found != ["ok"]:
        return [f"damaged database: {line}" for line in found]
    query = f"SELECT id, {signatures.PARTS} FROM images LEFT JOIN signatures USING (row)"
    found = [
        f"damaged signature: {from_blob(id)}"
        for id, *parts in connection.execute(query)
        if not signatures.is_sound(parts)
    ]
    (count,) = connection.execute("SELECT count(*) FROM images").fetchone()
    if count != read_state(connection).images:
        found.append("the stored count of images is wrong")
    if connection.execute("PRAGMA main.foreign_key_check").fetchall():
        found.append("some rows belong to no image")
    return found + [
        f"damaged model: {name}"
        for name in assets.model_names(connection)
        if not assets.is_sound(assets.get_asset(connection, name) or b"")
    ]
