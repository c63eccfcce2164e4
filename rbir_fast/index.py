"""The index that callers hold. Each method checks its arguments, and calls one stage."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
from PIL import Image

from rbir_fast.display.sheets import Tile
from rbir_fast.encoders.registry import DEFAULT, Descriptor, describer_for, describer_of
from rbir_fast.imaging.decoding import ImageLike, load_preview
from rbir_fast.ingest import following, transfer
from rbir_fast.ingest.adding import Adder, AddOptions
from rbir_fast.ingest.analysis import THUMBNAIL_SIDE
from rbir_fast.ingest.catalogues import ManifestOptions
from rbir_fast.ingest.sources import Images
from rbir_fast.kernels.arrays import F32
from rbir_fast.model import arguments
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.errors import ArgumentError, NotFoundError, RbirError
from rbir_fast.model.items import Record, Waiting
from rbir_fast.model.limits import DEFAULT_LIMITS, Limits
from rbir_fast.model.metadata import Metadata, dump_metadata
from rbir_fast.model.reports import (
    AddReport,
    Progress,
    Pruned,
    SidecarReport,
    SyncReport,
    Tag,
    TagReport,
    TrainReport,
)
from rbir_fast.model.request import Filters, Request
from rbir_fast.model.signature import Signature
from rbir_fast.model.threads import in_parallel, worker_count
from rbir_fast.search import keywords, listing, pipeline, probes
from rbir_fast.search.clusters import clusters
from rbir_fast.search.filters import select
from rbir_fast.search.groups import Groups
from rbir_fast.search.hits import Hits
from rbir_fast.search.segmentation import Segmentation, segment_image, segmentation_of
from rbir_fast.store import columns, health, pictures, records, tags, writing
from rbir_fast.store.collection import Collection
from rbir_fast.store.database import Database
from rbir_fast.words import tagging
from rbir_fast.words.annotators.methods import METHODS
from rbir_fast.words.annotators.predicting import Annotators
from rbir_fast.words.concepts.examples import Example
from rbir_fast.words.concepts.labellers import load_labeller
from rbir_fast.words.concepts.teaching import Taught, Teacher
from rbir_fast.words.concepts.tree import ConceptTree
from rbir_fast.words.tag_files import TagFileOptions

Ids = str | Iterable[str]


class Index:
    """A collection of images in a folder on disk.

    One object serves many threads. Other processes may read beside a writer, and see its commits.

    Args:
        path: The folder.
        create: Make the index if there is none. An existing one is opened as it is.
        descriptor: The name of a built-in one, an `Encoder`, or `Vectors(n)`. An existing index
            knows its own and refuses another. It needs a user's encoder only for new images.
        model: For a descriptor with a network, a folder that holds its model.
        device: Where that network runs: "cpu", or such as "cuda".
        limits: The largest inputs to accept.
        timeout: How many seconds a write waits for another writer.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        create: bool = False,
        descriptor: Descriptor | None = None,
        model: PathLike | None = None,
        device: str = "cpu",
        limits: Limits = DEFAULT_LIMITS,
        timeout: float = 30,
    ) -> None:
        self.path, self.limits = Path(arguments.absolute(path)), Limits.of(limits)
        self._settings: dict[str, Any] = {"descriptor": descriptor, "device": device}
        self._settings |= {"model": None if model is None else arguments.absolute(model)}
        self._settings |= {"limits": limits, "timeout": arguments.number("timeout", timeout)}
        given = None if descriptor is None else describer_of(descriptor, model, device, limits)
        new = arguments.flag("create", create) and (
            given or describer_of(DEFAULT, model, device, limits)
        )
        database = self._database = Database(self.path, self._settings["timeout"])
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(database.close)
            stored = database.open(new.spec if new else None)
            describer = self._describer = describer_for(stored, given, model, device, limits)
            migrated = database.migrate(describer.spec)
            on_failure.pop_all()
        labeller = functools.partial(load_labeller, describer.spec, describer.concepts)
        collection = self._collection = Collection(database, describer.spec, labeller)
        self._adder, self._teacher = Adder(collection, describer), Teacher(collection, describer)
        self._annotators = Annotators(collection)
        if migrated:
            collection.saver.after_migrating(worker_count(None))

    @property
    def descriptor(self) -> str:
        """The descriptor's name."""
        return self._describer.spec.name

    def close(self) -> None:
        """Wait for running work, and release the files. Nothing is left to save."""
        self._collection.close()

    def load(self) -> None:
        """Fetch and prepare the descriptor's model now, so that no later call waits for it."""
        self._describer.load()

    # Adding and removing

    def add(self, images: Images, **options: Any) -> AddReport:
        """Add images, or bring them up to date. A bad one is reported, and the rest go on.

        Args:
            images: Paths of files and folders, whose absolute paths become the ids; a mapping or
                a pandas series from ids to images; a pandas frame with a column of paths; or any
                iterable of paths and `Item`s, which is read as it is needed.
            options: Those of `AddOptions`.
        """
        return self._adder.add(images, arguments.options(AddOptions, options))

    def sync(self, source: Images, *, dry_run: bool = False, **options: Any) -> SyncReport:
        """Make the index mirror a source. The words of images that it lacks wait for them.

        Args:
            source: What `add` takes, or the path of a manifest in CSV, TSV or JSON Lines.
            dry_run: Only count. A file that has moved then counts as added and as removed.
            options: Those of `AddOptions` and `ManifestOptions`.
        """
        own = {name: options.pop(name) for name in options.keys() & ManifestOptions.__annotations__}
        checked = arguments.options(AddOptions, options), ManifestOptions(**own)
        return self._adder.sync(source, arguments.flag("dry_run", dry_run), *checked)

    def remove(self, ids: Ids | None = None, **filters: Any) -> int:
        """Remove images for good, with all their words, and return how many there were.

        Args:
            filters: Those of `Filters`. With ids too, an image has to pass both.
        """
        if not (chosen := Filters(**filters)).narrows:
            return following.remove(self._collection, arguments.image_ids(ids))
        chosen = chosen if ids is None else chosen.replace(ids=ids)
        passing = functools.partial(listing.rows_to_remove, filters=chosen)
        return following.remove(self._collection, [], self._collection.read(passing))

    def prune(self, folder: PathLike, *, force: bool = False) -> Pruned:
        """Take out the images under a folder whose files are gone. Their words wait for them.

        Args:
            force: Also those that may only be unmounted, which otherwise stay.
        """
        checked = arguments.absolute(folder), arguments.flag("force", force)
        return following.prune(self._collection, *checked)

    def relocate(self, old: PathLike, new: PathLike) -> int:
        """Point the images under one folder at another, and return how many there were."""
        folders = arguments.absolute(old), arguments.absolute(new)
        return following.relocate(self._database, self._adder.examine, *folders)

    def waiting(self) -> list[Waiting]:
        """Return what people wrote about pictures that are out of the index."""
        with self._database.read() as connection:
            return pictures.list_waiting(connection)

    def restore(self, number: int, id: str) -> None:
        """Give words that wait to an image, such as an edit that was not recognised."""
        checked = arguments.whole_number("number", number), arguments.image_id(id)
        with self._database.write() as connection:
            following.restore(connection, *checked)

    def purge(self, numbers: Iterable[int] | None = None) -> int:
        """Destroy the words that wait under some numbers, or all, and count their pictures."""
        rows = (
            None
            if numbers is None
            else [arguments.whole_number("a number", n) for n in arguments.several(numbers)]
        )
        with self._database.write() as connection:
            return pictures.purge(connection, rows)

    # Reading

    def get(self, id: str) -> Record:
        """Return what is stored of an image."""
        with self._database.read() as connection:
            return records.get(connection, self._describer.spec, arguments.image_id(id))

    def set_metadata(self, id: str, metadata: Metadata) -> None:
        """Replace an image's metadata, without analysing it again."""
        checked = arguments.image_id(id), dump_metadata(metadata, self.limits)
        with self._database.write() as connection:
            writing.set_metadata(connection, *checked)

    def preview(self, id: str, side: int = THUMBNAIL_SIDE) -> Image.Image:
        """Return a stored image for display, from its thumbnail or its file."""
        if (source := self._picture_of(id)) is None:
            raise NotFoundError(f"{id!r} has no file, and was added without a thumbnail")
        return load_preview(source, arguments.count("side", side), self.limits)

    def ids(
        self, *, after: str | None = None, limit: int | None = None, **filters: Any
    ) -> list[str]:
        """Return the ids that pass `Filters`, sorted. For pages, pass the last one as `after`."""
        start = "" if after is None else arguments.image_id(after)
        most = arguments.whole_number("limit", 2**40 if limit is None else limit)
        return listing.ids(self._collection, Filters(**filters), start, min(most, 2**40))

    def vectors(self, **filters: Any) -> tuple[list[str], F32]:
        """Return the sorted ids that pass `Filters`, and a float32 row for each."""
        ids, matrix = listing.vectors(self._collection, Filters(**filters))
        return ids, self._describer.exported(matrix)

    def to_frame(self, **filters: Any) -> Any:
        """Return a pandas frame of the images that pass `Filters`, with their tags and metadata."""
        return listing.frame(self._collection, Filters(**filters))

    def vocabulary(self) -> list[str]:
        """Return every word that `keywords=` accepts."""
        return list(self._collection.read(keywords.vocabulary))

    def fields(self) -> list[str]:
        """Return every field that `where=` and `group_by=` accept."""
        with self._database.read() as connection:
            return columns.field_names(connection)

    # Searching

    def search(self, image: Any = None, k: int = 10, **options: Any) -> Hits:
        """Return the k best images by example, text, keywords or colours, or by a filter alone.

        Args:
            image: A path, bytes, an array, a PIL image or a signature; or a list of them.
            options: Those of `Request` and `Filters`.
        """
        return pipeline.search(
            self._collection, self._describer, Request(image=image, k=k, **options)
        )

    def run(self, request: Request) -> Hits:
        """Like `search`, for a request that has been made already."""
        arguments.instance("request", request, Request, "an rbir_fast.Request")
        return pipeline.search(self._collection, self._describer, request)

    def search_colours(self, colours: Any = None, k: int = 10, **options: Any) -> Hits:
        """Like `search` with `colours`; or else with `by_colour` and an `image` or `id`."""
        return self.search(k=k, **options | {"colours": colours, "by_colour": colours is None})

    def search_many(
        self,
        images: Iterable[Any] = (),
        k: int = 10,
        *,
        id: Ids = (),
        workers: int | None = None,
        **options: Any,
    ) -> list[Hits]:
        """Run one search per image and then one per id, on all cores, and return them in order."""
        rank = 4 if self._describer.reads_pictures else 2
        one_array = isinstance(images, np.ndarray) and images.ndim < rank
        if one_array or isinstance(images, str | bytes) or not isinstance(images, Iterable):
            raise ArgumentError("search_many takes a list of images; use search for one")
        queries: list[dict[str, Any]] = [{"image": image} for image in images]
        queries += [{"id": one} for one in arguments.image_ids(id)]
        requests = [Request(k=k, **options | query) for query in queries[:1]]
        requests += [requests[0].replace(**{"image": None, "id": None} | q) for q in queries[1:]]
        workers = worker_count(workers)
        size = max(1, min(64, len(requests) // (4 * workers)))
        shares = [requests[start : start + size] for start in range(0, len(requests), size)]
        found = in_parallel(lambda share: list(map(self.run, share)), shares, workers)
        return [hits for some in found for hits in some]

    def duplicates(
        self,
        likeness: float = 0.95,
        *,
        workers: int | None = None,
        progress: Callable[[int, int], Any] | None = None,
        **filters: Any,
    ) -> Groups:
        """Return `Copies` for each picture that has some, among the images that pass `Filters`.

        Args:
            likeness: 0.99 groups resized and recompressed copies, the default adds edited ones,
                and 0.8 adds similar pictures.
            progress: Called with how many steps are done, and how many are known.
        """
        from rbir_fast.search.copies import find_copies  # Other commands need not wait for it.

        checked = (
            Filters(**filters),
            arguments.number("likeness", likeness, 1),
            worker_count(workers),
        )
        return find_copies(
            self._collection, self.limits, *checked, arguments.callback("progress", progress)
        )

    def clusters(self, n: int, **filters: Any) -> Groups:
        """Divide the images that pass `Filters` into up to n groups, the most typical first."""
        return clusters(self._collection, arguments.count("n", n), Filters(**filters))

    def describe(self, image: ImageLike | Signature) -> Signature:
        """Return an image's signature under this index's descriptor, without adding it."""
        return self._describer.describe(image)

    def segment(self, image: ImageLike | None = None, *, id: str | None = None) -> Segmentation:
        """Return the regions of an image or of a stored one, named with this index's concepts."""
        labeller = self._collection.view().labeller
        if image is not None and id is None:
            return segment_image(image, self._describer, labeller, self.path)
        signature = self._signature_of(image, id)
        tile = Tile(self._picture_of(id), signature.size, signature.labels)
        return segmentation_of(signature, labeller, tile, self.path)

    # Tags and annotators

    def tag(
        self,
        tags: Mapping[Any, Any] | PathLike,
        *,
        person: str = "",
        replace: bool = False,
        **options: Any,
    ) -> TagReport:
        """Give words to images, in one commit. They supersede those images' predictions.

        Args:
            tags: A mapping from ids to words, or the path of a CSV, TSV or JSON Lines file.
            person: Who gave them, unless the file says. Several people may tag one image.
            replace: First remove the words that the same person gave to these images.
            options: Those of `TagFileOptions`.
        """
        checked = arguments.flag("replace", replace), arguments.options(TagFileOptions, options)
        return tagging.tag(self._database, self.limits, tags, person, *checked)

    def untag(self, ids: Ids, words: Ids | None = None) -> int:
        """Remove some or all given words from images, whoever gave them, and return how many."""
        checked, unwanted = (
            arguments.image_ids(ids),
            None if words is None else tagging.unwanted_words(words),
        )
        with self._database.write() as connection:
            return tags.untag(
                connection, [records.row_of(connection, id) for id in checked], unwanted
            )

    def reject(self, id: str, words: Ids) -> None:
        """Drop predicted words from an image, and keep them from being predicted for it again."""
        id, unwanted = arguments.image_id(id), tagging.unwanted_words(words)
        with self._database.write() as connection:
            tags.reject(connection, records.row_of(connection, id), unwanted)

    def export_tags(self, path: PathLike, *, predicted: bool = False) -> int:
        """Write one row per tag to a .csv, .tsv or .jsonl file, and return how many.

        With `predicted`, predicted words are included, and marked so that `tag` passes over them.
        """
        return tagging.export_tags(self._database, path, arguments.flag("predicted", predicted))

    def export_sidecars(self, *, short_names: bool = False) -> SidecarReport:
        """Write the tags into XMP sidecars beside the files. No picture is written to.

        Args:
            short_names: Call a new sidecar "a.xmp" and not "a.jpg.xmp", as is done for RAW files.
        """
        return tagging.export_sidecars(self._database, arguments.flag("short_names", short_names))

    def train(self, method: str = "holistic", *, workers: int | None = None) -> TrainReport:
        """Fit an annotator, "holistic" or "rules", to the given tags, and store it in the index."""
        return self._annotators.train(
            arguments.one_of("method", method, METHODS), worker_count(workers)
        )

    def annotate(
        self,
        image: ImageLike | Signature | None = None,
        n: int | None = None,
        *,
        id: str | None = None,
        method: str | None = None,
        words: Ids | None = None,
    ) -> list[Tag]:
        """Return words for an image or a stored one, best first. Nothing is stored.

        Args:
            n: The most words to return. The default is 5, or all of `words`.
            method: Which trained annotator to ask. The default is the one trained last.
            words: Score these instead, each with a box, if the descriptor takes text.
        """
        most = None if n is None else arguments.count("n", n)
        if words is None:
            signature = self._signature_of(image, id)
            annotator = self._collection.read(lambda c, v: self._annotators.get(c, v, method))
            with self._database.read() as connection:
                unwanted = (
                    set() if id is None else tags.rejected_for(connection, arguments.image_id(id))
                )
            found = self._annotators.annotate(annotator, signature, (most or 5) + len(unwanted))
            return [tag for tag in found if tag.word not in unwanted][: most or 5]
        if method is not None:
            raise ArgumentError("words are scored without an annotator: leave out the method")
        own = list(dict.fromkeys(arguments.text("a word", w) for w in arguments.several(words)))
        return probes.score_words(self._describer, self._signature_of(image, id), own)[:most]

    def annotate_all(
        self,
        n: int = 5,
        *,
        min_score: float = 0.1,
        tagged: bool = False,
        method: str | None = None,
        workers: int | None = None,
        **filters: Any,
    ) -> int:
        """Store predicted words for the untagged images that pass `Filters`, and count those.

        `keywords=` then finds them. Earlier predictions are replaced, and given tags never change.

        Args:
            n: The most words that an image gets.
            min_score: Leave out words that score less, so that no image is padded with guesses.
            tagged: Also predict for the images that have given tags.
        """
        chosen, tagged = Filters(**filters), arguments.flag("tagged", tagged)
        checked = (
            arguments.count("n", n),
            arguments.number("min_score", min_score, 1),
            worker_count(workers),
        )
        found = self._collection.read(
            lambda c, view: (
                self._annotators.get(c, view, method),
                view,
                select(c, view, chosen)[0],
            )
        )
        return self._annotators.annotate_all(*found, tagged, *checked)

    # Concepts

    def teach(self, examples: Example | Iterable[Example] | PathLike) -> Taught:
        """Learn concepts from examples or a table of them, relabel all, and return `taught`.

        Calls add up, and the built-in concepts stay. A region that is taught twice keeps its last
        word. If any example is bad, none is learned.
        """
        return self._teacher.teach(examples)

    def taught(self) -> Taught:
        """Return how many regions have been taught for each concept, and for None."""
        return self._teacher.taught()

    def undo_teaching(self) -> Taught:
        """Take back the latest call of `teach` that still stands, and return `taught`."""
        return self._teacher.undo()

    def forget(self, concepts: str | Iterable[str | None]) -> Taught:
        """Drop every example of some concepts, and return `taught`. Built-in ones stay."""
        return self._teacher.forget(concepts)

    def use_tree(self, examples: Iterable[Example] | PathLike | None = None) -> ConceptTree:
        """Name regions with a fuzzy-ID3 tree, built in or learned from examples. Return it."""
        return self._teacher.use_tree(examples)

    def drop_tree(self) -> None:
        """Undo `use_tree`: go back to the descriptor's own model."""
        self._teacher.set_tree("")

    def reset_concepts(self) -> None:
        """Drop all that was taught, and any chosen tree."""
        self._teacher.reset()

    # Upkeep

    def info(self) -> dict[str, Any]:
        """Return a summary in plain values."""
        return health.summary(self._database, self._describer.spec) | self._describer.abilities

    def check(self) -> list[str]:
        """Verify every page, signature, model and derived file, and return the problems found."""
        with self._database.read() as connection:
            problems = health.problems(connection)
        return problems or [
            f"damaged derived file: {f}" for f in self._collection.saver.damaged_files()
        ]

    def optimise(self, *, workers: int | None = None) -> None:
        """Rebuild the derived files, as a large index does by itself, and repack the database."""
        self._collection.optimise(worker_count(workers))

    def merge(self, other: "Index | PathLike", *, workers: int | None = None) -> int:
        """Copy in another index's images, words and models, and return how many images.

        Where both have an id, the other's image is added under it, and their metadata is merged.
        """
        with contextlib.nullcontext(other) if isinstance(other, Index) else Index(other) as opened:
            return transfer.merge(opened._adder, self._adder, worker_count(workers))

    def create_like(self, path: PathLike) -> "Index":
        """Open another index, such as a shard. A new one gets this one's descriptor."""
        with contextlib.closing(Database(Path(arguments.absolute(path)))) as database:
            database.open(self._describer.spec)
        return Index(path, **self._settings)

    def convert(
        self,
        path: PathLike,
        descriptor: Descriptor,
        *,
        images: Mapping[str, ImageLike] | None = None,
        model: PathLike | None = None,
        device: str = "cpu",
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> AddReport:
        """Build an index at `path` of the same images, words and models, with another descriptor.

        This index stays as it is, and an interrupted run resumes. Files are read again; `images`
        supplies the images that have none, which are otherwise reported as failed.
        """
        if not isinstance(supplied := {} if images is None else images, Mapping):
            raise arguments.wrong("images", "a mapping", images)
        settings: Any = {"descriptor": descriptor, "model": model, "device": device}
        with Index(path, create=True, limits=self.limits, **settings) as target:
            options = AddOptions(workers, progress, thumbnails=True)
            return transfer.convert(self._adder, target._adder, supplied, options)

    def __len__(self) -> int:
        return self._database.state().images

    def __iter__(self) -> Iterator[str]:
        return (id for page in records.id_pages(self._database) for id in page)

    def __contains__(self, id: object) -> bool:
        if not (isinstance(id, os.PathLike) or (isinstance(id, str) and id)):
            return False
        with self._database.read() as connection:
            return bool(records.rows_of(connection, [arguments.image_id(id)]))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # A mistyped folder should not leave a new, empty index behind.
        self._collection.close(if_unused_delete=isinstance(error, RbirError))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets its own handle on the same folder."""
        return functools.partial(Index, **self._settings), (self.path,)

    def __repr__(self) -> str:
        return f"Index({str(self.path)!r}, descriptor={self.descriptor!r})"

    def _signature_of(self, image: ImageLike | Signature | None, id: str | None) -> Signature:
        if (image is None) == (id is None):
            raise ArgumentError("give either an image or an id")
        return self.get(id).signature if id is not None else self._describer.describe(image)

    def _picture_of(self, id: str | None) -> bytes | str | None:
        with self._database.read() as connection:
            return records.picture_of(connection, arguments.image_id(id))
