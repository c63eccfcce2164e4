"""Indexing and searching on a Dask cluster: a thin layer over the public API.

Workers must see the same paths as the caller, for image files and for shards.
"""

import contextlib
import functools
import json
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import rbir_fast as rbir

if TYPE_CHECKING:
    from distributed import Client


def add(index: rbir.Index, images: Any, client: "Client", **options: Any) -> rbir.AddReport:
    """Like `index.add`, with the cluster's workers reading and describing the images.

    They send back signatures, and this process writes them. Dask repeats the work of a worker
    that dies.
    """
    cluster: Any = client
    options.setdefault("workers", max(1, sum(cluster.nthreads().values())))
    with cluster.get_executor(pure=False) as executor:
        return index.add(images, executor=executor, **options)


class Shards:
    """Indexes of one descriptor, searched as if they were one. An id belongs in one shard only.

    `settings` are those of `Index`, such as `descriptor` for an encoder of your own.
    """

    def __init__(
        self, paths: Sequence[str | os.PathLike[str]], client: "Client", **settings: Any
    ) -> None:
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        self._paths = [os.path.abspath(path) for path in several]
        self._client: Any = client
        self._opener = _Opener(settings)
        descriptors = set(self._on_each(lambda index: index.descriptor))
        if len(descriptors) != 1:
            raise rbir.ArgumentError(f"shards need one descriptor, not {sorted(descriptors)}")

    def __len__(self) -> int:
        return sum(self._on_each(len))

    def search(self, image: Any = None, k: int = 10, **options: Any) -> rbir.Hits:
        """Like `Index.search`. Each shard gives its own best hits, so merging them loses none."""
        request = rbir.Request(image=image, k=k, **options)
        named = [one for one in (*request.id, *request.unlike) if isinstance(one, str)]
        stored = self._signatures(named) if named else {}
        # Only one shard knows an id, and any may lack a word that another has.
        for_shard = request.replace(
            image=[*request.image, *(stored[id] for id in request.id)],
            id=None,
            unlike=[stored[one] if isinstance(one, str) else one for one in request.unlike],
            exclude_ids=[*request.exclude_ids, *named],
            k=request.offset + request.k,
            offset=None,
            lenient=True,
        )
        answers = self._on_each(
            lambda index: (list(index.run(for_shard)), _unknown(index, request))
        )
        if not request.lenient and (unknown := set.intersection(*(lacks for _, lacks in answers))):
            raise rbir.NotFoundError(f"no shard knows the {min(unknown)}")
        hits = [hit for found, _ in answers for hit in found]
        hits.sort(key=lambda hit: -(hit.score or 0) if hit.distance is None else hit.distance)
        if field := request.group_by:
            firsts = {_group(hit, field): hit for hit in reversed(hits)}
            hits = [hit for hit in hits if firsts[_group(hit, field)] is hit]
        return rbir.Hits(hits[request.offset :][: request.k])

    def _signatures(self, ids: list[str]) -> dict[str, rbir.Signature]:
        shards = self._on_each(lambda index: {i: index.get(i).signature for i in ids if i in index})
        found = {id: signature for shard in shards for id, signature in shard.items()}
        if missing := [id for id in ids if id not in found]:
            raise rbir.NotFoundError(f"no shard has the id {missing[0]!r}")
        return found

    def _on_each(self, work: Callable[[rbir.Index], Any]) -> list[Any]:
        task = functools.partial(self._opener.apply, work)
        return list(self._client.gather(self._client.map(task, self._paths, pure=False)))


class _Opener:
    """A worker keeps its shards open. It still sees their later commits."""

    _open: ClassVar[dict[str, tuple[tuple[bytes, int], rbir.Index]]] = {}

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._token = settings, os.urandom(8) if settings else b""

    def apply(self, work: Callable[[rbir.Index], Any], path: str) -> Any:
        # A handle holds its file open, so a shard that is built anew has another inode.
        state = self._token, _inode_of(path)
        known, index = self._open.get(path, (None, None))
        if index is None or known != state:
            self._open[path] = state, (index := rbir.Index(path, **self._settings))
        return work(index)


def _inode_of(path: str) -> int:
    with contextlib.suppress(OSError):
        return os.stat(path).st_ino
    return 0


def _unknown(index: rbir.Index, request: rbir.Request) -> set[str]:
    words, fields = {word for word, _ in request.keywords}, {request.group_by or ""} - {""}
    fields |= request.where.fields if request.where else set()
    lacking = {
        f"keyword {word!r}" for word in words.difference(index.vocabulary() if words else ())
    }
    return lacking | {
        f"field {name!r}" for name in fields.difference(index.fields() if fields else ())
    }


def _group(hit: rbir.Hit, field: str) -> str:
    value: Any = hit.metadata
    for name in [field] if field in value else field.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    values = [one for one in (value if isinstance(value, list) else [value]) if one is not None]
    # As in one index, the least of several values counts, and 1 is 1.0.
    numbers = [one for one in values if type(one) in {int, float}]
    least = min(numbers) if numbers else min(values, key=str, default=None)
    return f"id {hit.id}" if least is None else json.dumps(least).removesuffix(".0")
