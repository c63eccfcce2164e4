"""Doing the work of a first run ahead of time."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from rbir_fast.encoders.registry import DEFAULT, OF_THE_TREE
from rbir_fast.encoders.vectors import Vectors
from rbir_fast.index import Index
from rbir_fast.kernels import cache
from rbir_fast.model.errors import StoreError
from rbir_fast.words.concepts.examples import Example


def warmup() -> Path:
    """Compile every kernel and plan every FFT into the cache, and return the cache's folder."""
    if not cache.write("writable", b""):
        raise StoreError(f"cannot write to the cache {cache.folder()}: set RBIR_CACHE_DIR")
    with tempfile.TemporaryDirectory() as folder:
        for descriptor in (DEFAULT, OF_THE_TREE):
            with Index(Path(folder, descriptor), create=True, descriptor=descriptor) as index:
                index.load()
                _use_every_feature(index)
        with Index(Path(folder, "vectors"), create=True, descriptor=Vectors(2)) as index:
            index.add({"one": [1, 0]}, workers=1)
            index.search([0, 1])
    return cache.folder()


def _use_every_feature(index: Index) -> None:
    noise = np.random.default_rng(0).integers(256, size=(12, 8, 12, 3), dtype=np.uint8)
    images = {str(number): image for number, image in enumerate([*noise, noise[0]])}
    smooth = Image.fromarray(noise[1]).resize((300, 200), Image.Resampling.BICUBIC)
    copies = {"large": np.asarray(smooth), "cut": np.asarray(smooth.crop((9, 9, 280, 190)))}
    index.add(images | copies, workers=1, thumbnails=True, metadata={"field": 1})
    index.optimise(workers=1)
    index.duplicates(workers=1)
    index.clusters(2)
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
        index.search(where={"field": list(range(300))}),
        index.search_colours(image=noise[0]),
        index.search_colours(image=noise[0], metric="mpeg7"),
    ):
        for hit in hits:
            hit.as_dict()
