"""Doing the work of a first run ahead of time."""

import itertools
import tempfile
from pathlib import Path

import numpy as np

from rbir_fast.api.index import Index
from rbir_fast.concepts.examples import Example
from rbir_fast.descriptors import fast, paper
from rbir_fast.descriptors.gabor import FilterBank
from rbir_fast.errors import StoreError
from rbir_fast.kernels import cache


def warmup() -> Path:
    """Compile every kernel and plan every FFT into the cache, and return the cache's folder."""
    if not cache.write("writable", b""):
        raise StoreError(f"cannot write to the cache {cache.folder()}: set RBIR_CACHE_DIR")
    for descriptor in ("fast", "paper"):
        with (
            tempfile.TemporaryDirectory() as folder,
            Index(folder, create=True, descriptor=descriptor) as index,
        ):
            _use_every_feature(index)
    for sides in (fast.PLANE_SIDES, paper.PLANE_SIDES):
        for height, width in itertools.product(sides, sides):
            FilterBank((height, width))
    return cache.folder()


def _use_every_feature(index: Index) -> None:
    noise = np.random.default_rng(0).integers(256, size=(12, 8, 12, 3), dtype=np.uint8)
    images = {str(number): image for number, image in enumerate([*noise, noise[0]])}
    index.add(images, workers=1)
    index.optimise(workers=1)
    index.duplicates(workers=1)
    index.segment(noise[0])
    index.tag({id: ["odd" if int(id) % 2 else "even"] for id in images})
    index.train(workers=1)
    index.annotate(noise[0])
    index.annotate_all(workers=1)
    index.teach(Example("noise", id="0", regions=[0]))
    for hits in (
        index.search(noise[0], shortlist="hnsw"),
        index.search(noise[0], box=(0, 0, 6, 6), shortlist="hnsw"),
        index.search(keywords=index.vocabulary()),
        index.search_colours(image=noise[0]),
        index.search_colours(image=noise[0], metric="mpeg7"),
    ):
        for hit in hits:
            hit.as_dict()
