"""Looking after an index as a whole: checking, moving, merging and converting it."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rbir_fast import arguments
from rbir_fast.api.collection import Collection
from rbir_fast.errors import ArgumentError, NotFoundError
from rbir_fast.indexing.pipeline import AddReport, Progress
from rbir_fast.indexing.sources import Item
from rbir_fast.pixels.decoding import ImageLike, PathLike
from rbir_fast.store import records
from rbir_fast.store.assets import asset_versions, get_asset, is_sound
from rbir_fast.store.database import FORMAT_VERSION, file_size, read_state
from rbir_fast.store.snapshot import ASSET as SNAPSHOT
from rbir_fast.store.values import from_blob, paths_under, select_in, to_blob


class Upkeep(Collection):
    def info(self) -> dict[str, Any]:
        """Return a summary in plain values."""
        with self._database.read() as connection:
            state, assets = read_state(connection), asset_versions(connection)
            (tagged,) = connection.execute("SELECT count(DISTINCT row) FROM tags").fetchone()
        return {
            "path": str(self.path),
            "format": FORMAT_VERSION,
            "descriptor": state.descriptor,
            "descriptor_version": state.descriptor_version,
            "images": state.images,
            "tagged": tagged,
            "models": sorted(assets.keys() - {SNAPSHOT}),
            "graph": SNAPSHOT in assets,
            "bytes": sum(file_size(file) for file in self.path.rglob("*")),
        }

    def check(self) -> list[str]:
        """Verify every page, signature, model and derived file, and return the problems found.

        `optimise` rebuilds damaged derived files.
        """
        with self._database.read() as connection:
            problems = records.problems(connection)
            models = [] if problems else sorted(asset_versions(connection).keys() - {SNAPSHOT})
            for name in models:
                if not is_sound(get_asset(connection, name) or b""):
                    problems.append(f"damaged model: {name}")
        return problems or [f"damaged derived file: {f}" for f in self._catalogue.damaged_files()]

    def optimise(self, *, workers: int | None = None) -> None:
        """Rebuild the derived files, as a large index does by itself, and repack the database."""
        self._catalogue.save_snapshot(arguments.worker_count(workers), rebuild=True)
        with self._database.read() as connection:
            ever_removed = read_state(connection).last_removal > 0
        self._database.reclaim(repack=ever_removed)

    def relocate(self, old: PathLike, new: PathLike) -> int:
        """Point the images under one folder at another, and return how many there were.

        An id that was its file's path becomes the new path.
        """
        before, after = (
            arguments.absolute(folder).rstrip(os.sep) + os.sep for folder in (old, new)
        )
        if not Path(after).is_dir():
            raise NotFoundError(f"the folder {after} does not exist")
        query = "SELECT row, id, path FROM images WHERE path >= ? AND path < ?"
        with self._database.write() as connection:
            moves = []
            for row, id, path in connection.execute(query, paths_under(before)).fetchall():
                moved = to_blob(after + from_blob(path).removeprefix(before))
                moves.append((moved if id == path else id, moved, row))
            taken = select_in(
                connection, "SELECT id, row FROM images WHERE id IN ({})", [m[0] for m in moves]
            )
            own = {id: row for id, _, row in moves}
            if clashes := [from_blob(id) for id, row in taken if own[id] != row]:
                raise ArgumentError(f"{clashes[0]} is already in the index, so nothing was moved")
            connection.executemany("UPDATE images SET id = ?, path = ? WHERE row = ?", moves)
        return len(moves)

    def merge(self, other: "Upkeep | PathLike", *, workers: int | None = None) -> int:
        """Copy in another index's images, metadata and tags, and return how many images.

        Where both have an id, the other's image wins and the tags of both are kept.
        """
        if not isinstance(other, Upkeep):
            with Upkeep(other) as opened:
                return self.merge(opened, workers=workers)
        if other.descriptor != self.descriptor:
            raise ArgumentError(f"{other.path} uses {other.descriptor!r}, not {self.descriptor!r}")
        count = 0
        for ids in other._id_pages():
            with other._database.read() as connection:
                entries = records.entries_of(connection, other._spec, ids)
                tags = records.tags_of(connection, ids)
            with self._database.write() as connection:
                records.put(connection, entries)
                records.put_tags(connection, tags)
            count += len(entries)
        self._catalogue.maintain(arguments.worker_count(workers))
        return count

    def convert(
        self,
        path: PathLike,
        descriptor: str,
        *,
        images: Mapping[str, ImageLike] | None = None,
        model: PathLike | None = None,
        device: str = "cpu",
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> AddReport:
        """Build an index at `path` of the same ids, metadata and tags, with another descriptor.

        This index stays as it is, and an interrupted run resumes. Files are read again; `images`
        supplies the images that have none, which are otherwise reported as failed.
        """
        missing: dict[str, str] = {}

        def items() -> Iterator[Item]:
            for ids in self._id_pages():
                with self._database.read() as connection:
                    entries = records.entries_of(connection, self._spec, ids)
                for entry in entries:
                    image = (images or {}).get(entry.id, entry.path)
                    if image is None:
                        missing[entry.id] = "it has no file: pass it in `images`"
                    else:
                        yield Item(entry.id, image, json.loads(entry.metadata or "null"))

        settings: Any = {"descriptor": descriptor, "model": model, "device": device}
        with Upkeep(path, create=True, limits=self.limits, **settings) as target:
            report = target.add(items(), workers=workers, progress=progress, thumbnails=True)
            for ids in target._id_pages():
                with self._database.read() as connection:
                    tags = records.tags_of(connection, ids)
                with target._database.write() as connection:
                    records.put_tags(connection, tags)
        report.failed |= missing
        return report
