"""Adding, reading and removing images."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from rbir_fast import arguments
from rbir_fast.api.base import IndexBase
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import ArgumentError, NotFoundError, plain_interrupts
from rbir_fast.indexing.analysis import THUMBNAIL_SIDE, Analyser
from rbir_fast.indexing.pipeline import AddReport, Pipeline, Progress
from rbir_fast.indexing.sources import Images, items_of
from rbir_fast.pixels.decoding import PathLike, load_preview
from rbir_fast.store import records
from rbir_fast.store.records import Record
from rbir_fast.store.values import Metadata, dump_metadata, from_blob, paths_under, to_blob

_IDS_PER_READ = 4096


class Collection(IndexBase):
    def add(
        self,
        images: Images,
        *,
        workers: int | None = None,
        progress: Progress | None = None,
        thumbnails: bool = False,
        executor: Executor | None = None,
    ) -> AddReport:
        """Add images, or replace those whose id exists. A bad one is reported, and the rest go on.

        Args:
            images: Paths of files and folders, whose absolute paths become the ids; a mapping from
                ids to images; or any iterable of paths and `Item`s, which is read as it is needed.
            workers: How many images are analysed at once. The default is every available core.
            progress: Called with the report after each commit, a few times a second. If it
                returns False, the run stops.
            thumbnails: Keep a small JPEG of each image that is not a file.
            executor: Where to analyse the images, instead of on threads of this process.
        """
        if not (progress is None or callable(progress)):
            raise ArgumentError(f"progress must be a function of the report, not {progress!r}")
        if not (executor is None or hasattr(executor, "submit")):
            raise ArgumentError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
        items, workers = items_of(images), arguments.worker_count(workers)
        analyser = Analyser(self._describer, thumbnails, None if executor else self._recall)
        with plain_interrupts(), contextlib.ExitStack() as stack:
            if executor is None and workers > 1:
                executor = stack.enter_context(ThreadPoolExecutor(workers, "rbir"))
            report = Pipeline(self._database, analyser, executor, workers, progress).run(items)
        if not report.cancelled:
            self._catalogue.maintain(workers)
        return report

    def remove(self, ids: str | Iterable[str]) -> int:
        """Remove images with their tags, and return how many of the ids existed."""
        checked = [arguments.image_id(id) for id in arguments.several(ids)]
        with self._database.write() as connection:
            removed = records.remove(connection, checked)
        self._database.reclaim()
        self._catalogue.maintain(workers=1)
        return removed

    def prune(self, folder: PathLike) -> list[str]:
        """Remove the images under a folder whose files are gone, and return their ids.

        A file that was renamed, and has been added under its new name, keeps its tags and metadata.
        A folder that is missing or holds no file is refused, since it may be an absent mount.
        """
        root = arguments.absolute(folder)
        if not any(not name.startswith(".") for _, _, names in os.walk(root) for name in names):
            raise NotFoundError(
                f"{root} is missing or empty, so nothing was pruned: is it mounted?"
            )
        query = "SELECT id, path FROM images WHERE path >= ? AND path < ?"
        with self._database.read() as connection:
            stored = connection.execute(query, paths_under(root)).fetchall()
        gone = [from_blob(id) for id, path in stored if _is_gone(from_blob(path))]
        with self._database.write() as connection:
            records.hand_on(connection, gone)
        self.remove(gone)
        return gone

    def get(self, id: str) -> Record:
        with self._database.read() as connection:
            return records.get(connection, self._spec, arguments.image_id(id))

    def set_metadata(self, id: str, metadata: Metadata) -> None:
        """Replace an image's metadata, without analysing it again."""
        text = dump_metadata(metadata, self.limits)
        with self._database.write() as connection:
            records.set_metadata(
                connection, records.row_of(connection, arguments.image_id(id)), text
            )

    def preview(self, id: str, side: int = THUMBNAIL_SIDE) -> Image.Image:
        """Return a stored image for display, from its thumbnail or its file."""
        with self._database.read() as connection:
            source = records.picture_of(connection, arguments.image_id(id))
        if source is None:
            raise NotFoundError(f"{id!r} has no file, and was added without a thumbnail")
        return load_preview(source, arguments.whole_number("side", side, least=1), self.limits)

    def ids(self, *, after: str | None = None, limit: int = _IDS_PER_READ) -> list[str]:
        """Return a page of ids in sorted order. Pass the last one as `after` to get the next."""
        start = b"" if after is None else to_blob(arguments.image_id(after))
        count = min(arguments.whole_number("limit", limit), 2**62)
        query = "SELECT id FROM images WHERE id > ? ORDER BY id LIMIT ?"
        with self._database.read() as connection:
            return [from_blob(id) for (id,) in connection.execute(query, (start, count))]

    def __iter__(self) -> Iterator[str]:
        for ids in self._id_pages():
            yield from ids

    def __contains__(self, id: object) -> bool:
        if not isinstance(id, str | os.PathLike) or not id:
            return False
        with self._database.read() as connection:
            return bool(records.rows_of(connection, [arguments.image_id(id)]))

    def _id_pages(self) -> Iterator[list[str]]:
        ids = self.ids()
        while ids:
            yield ids
            ids = self.ids(after=ids[-1])

    def _recall(self, digests: Sequence[bytes]) -> dict[bytes, Signature]:
        with self._database.read() as connection:
            return records.signatures_by_digest(connection, self._spec, digests)


def _is_gone(path: str) -> bool:
    """A file that merely cannot be read, as on a failing disk, is not gone."""
    try:
        Path(path).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
