"""Indexing and searching on a Dask cluster: a thin layer over the public API.

Workers must see the same paths as the caller, for image files and for shards.
"""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import rbir_fast as rbir
from rbir_fast import arguments
from rbir_fast.indexing.sources import Images
from rbir_fast.pixels.decoding import PathLike
from rbir_fast.retrieval.keywords import terms_of
from rbir_fast.retrieval.request import page, reusable

if TYPE_CHECKING:
    from distributed import Client


def add(index: rbir.Index, images: Images, client: "Client", **options: Any) -> rbir.AddReport:
    """Like `index.add`, with the cluster's workers reading and describing the images.

    They send back signatures, and this process writes them. Dask repeats the work of a worker
    that dies.
    """
    cluster: Any = client
    options.setdefault("workers", max(1, sum(cluster.nthreads().values())))
    with cluster.get_executor(pure=False) as executor:
        return index.add(images, executor=executor, **options)


class Shards:
    """Indexes of one descriptor, searched as if they were one. An id belongs in one shard only."""

    def __init__(self, paths: Sequence[PathLike], client: "Client") -> None:
        self._paths = [arguments.absolute(path) for path in arguments.several(paths)]
        self._client: Any = client
        descriptors = set(self._on_each(_descriptor))
        if len(descriptors) != 1:
            raise rbir.ArgumentError(f"shards need one descriptor, not {sorted(descriptors)}")

    def __len__(self) -> int:
        return sum(self._on_each(len))

    def search(
        self, image: Any = None, k: int = 10, *, id: Any = None, offset: int = 0, **options: Any
    ) -> rbir.Hits:
        """Like `Index.search`. Each shard gives its own best hits, so merging them loses none."""
        wanted = page(k, offset, rbir.Limits())
        examples, ids = arguments.examples(image, id)
        examples += [self._signature(one) for one in ids]
        answers = self._on_each(_search, examples, wanted.stop + len(ids), reusable(options))
        if unknown := set.intersection(*(unknown for unknown, _ in answers)):
            raise rbir.NotFoundError(f"no shard knows the keyword {min(unknown)!r}")
        hits = [hit for _, found in answers for hit in found if hit.id not in ids]
        hits.sort(key=lambda hit: hit.distance if examples else -hit.score)
        return rbir.Hits(hits[wanted])

    def _signature(self, id: str) -> rbir.Signature:
        signatures: list[rbir.Signature] = list(filter(None, self._on_each(_stored, id)))
        if not signatures:
            raise rbir.NotFoundError(f"no shard has the id {id!r}")
        return signatures[0]

    def _on_each(self, work: Any, *values: Any) -> list[Any]:
        # A partial hides the values from Dask, which would search them for tasks to run.
        task = functools.partial(_on_shard, work, values)
        return list(self._client.gather(self._client.map(task, self._paths, pure=False)))


@functools.cache
def _open(path: str) -> rbir.Index:
    """A worker keeps its shards open. It still sees their later commits."""
    return rbir.Index(path)


def _on_shard(work: Any, values: tuple[Any, ...], path: str) -> Any:
    return work(_open(path), *values)


def _descriptor(index: rbir.Index) -> str:
    return index.descriptor


def _stored(index: rbir.Index, id: str) -> rbir.Signature | None:
    return index.get(id).signature if id in index else None


def _search(
    index: rbir.Index, examples: list[Any], k: int, options: dict[str, Any]
) -> tuple[set[str], list[rbir.Hit]]:
    """Return the words that this shard does not know, which another may, and its hits."""
    required, excluded = (terms_of(options.get(name) or ()) for name in ("keywords", "exclude"))
    words = {word for word, _ in (*required, *excluded)}
    unknown = words - set(index.vocabulary() if words else ())
    if any(word in unknown for word, _ in required):
        return unknown, []
    options = options | {"exclude": [term for term in excluded if term[0] not in unknown]}
    return unknown, list(index.search(examples, k, **options))
