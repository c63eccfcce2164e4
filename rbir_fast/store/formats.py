"""Creating the tables of the present format, and bringing those of format 1 up to it."""

import json
from dataclasses import asdict
from pathlib import Path
from sqlite3 import Connection

from rbir_fast.model.errors import NotFoundError, StoreError
from rbir_fast.model.signature import Spec
from rbir_fast.store.values import look_of

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"RBIR")
_NEW_COLUMNS = {
    "state": ["spec TEXT"],
    "images": ["facts TEXT", "inode INTEGER", "look INTEGER", "edited INTEGER NOT NULL DEFAULT 0"],
    "signatures": ["embedding BLOB NOT NULL DEFAULT x''"],
}
# Temporary objects hide the stored ones of the same name.
_AS_FORMAT_2 = """
    PRAGMA temp_store = MEMORY;
    CREATE TEMP VIEW images AS SELECT *, NULL AS facts, NULL AS inode, NULL AS look,
        (SELECT version FROM main.state) AS edited FROM main.images;
    CREATE TEMP VIEW signatures AS SELECT *, x'' AS embedding FROM main.signatures;
"""


def is_blank(connection: Connection) -> bool:
    return not connection.execute("SELECT 1 FROM sqlite_schema LIMIT 1").fetchall()


def format_of(connection: Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    return version


def read_spec(connection: Connection, folder: Path) -> Spec:
    """Check that this is an index that can be read. For format 1, the spec has no sizes."""
    if is_blank(connection):
        raise NotFoundError(f"there is no index at {folder}")
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StoreError(f"{folder} is not an rbir index")
    if (version := format_of(connection)) not in {1, FORMAT_VERSION}:
        raise StoreError(
            f"{folder} has format {version}, but this release reads up to format "
            f"{FORMAT_VERSION}: upgrade rbir_fast"
        )
    state = connection.execute("SELECT * FROM state").fetchone()
    sizes = json.loads(state[-1]) if version > 1 else {"views": {}, "region_size": 0}
    return Spec(*state[:2], **sizes)


def create(connection: Connection, spec: Spec) -> None:
    connection.executescript(
        "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL"
    )
    connection.execute("BEGIN IMMEDIATE")
    if is_blank(connection):  # Another process may have been quicker.
        _run(connection, _script("schema.sql"))
        connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        query = "INSERT INTO state (descriptor, descriptor_version) VALUES (?, ?)"
        connection.execute(query, (spec.name, spec.version))
        _finish(connection, spec)
    connection.execute("COMMIT")


def migrate(connection: Connection, spec: Spec) -> None:
    """Bring format 1 up to date, within the caller's one transaction."""
    for table, columns in _NEW_COLUMNS.items():
        for column in columns:
            connection.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
    connection.create_function("look_of", 4, look_of, deterministic=True)
    connection.execute("""
        UPDATE images SET look = (
            SELECT look_of(width, height, palette, outline) FROM signatures WHERE row = images.row
        ) WHERE path NOT NULL
    """)
    connection.execute("DELETE FROM assets WHERE name = 'snapshot'")  # Its graph has another form.
    _finish(connection, spec)


def disguise(connection: Connection) -> None:
    """Let a connection that cannot write read format 1 as if it had been migrated."""
    tables = [s for s in _script("schema-2.sql").split(";\n") if "CREATE TABLE" in s]
    _run(connection, _AS_FORMAT_2 + ";\n".join(tables).replace("CREATE", "CREATE TEMP"))


def _finish(connection: Connection, spec: Spec) -> None:
    _run(connection, _script("schema-2.sql"))
    sizes = {name: value for name, value in asdict(spec).items() if name not in {"name", "version"}}
    connection.execute("UPDATE state SET spec = ?", (json.dumps(sizes),))
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _run(connection: Connection, script: str) -> None:
    """`executescript` would commit first."""
    for statement in script.split(";\n"):
        connection.execute(statement)
