"""Doing the work of a first run ahead of time."""

import itertools
import tempfile
from pathlib import Path

import numpy as np

from rbir_fast.api.index import Index
from rbir_fast.descriptors import fast, paper
from rbir_fast.descriptors.gabor import FilterBank
from rbir_fast.kernels import cache


def warmup() -> Path:
    """Compile every kernel and plan every FFT into the cache, and return the cache's folder."""
    noise = np.random.default_rng(0).integers(256, size=(12, 8, 12, 3), dtype=np.uint8)
    for descriptor in ("fast", "paper"):
        with (
            tempfile.TemporaryDirectory() as folder,
            Index(folder, create=True, descriptor=descriptor) as index,
        ):
            index.add({str(number): image for number, image in enumerate(noise)}, workers=1)
            index.optimise(workers=1)
            for hits in (
                index.search(noise[0], shortlist="hnsw"),
                index.search(noise[0], box=(0, 0, 6, 6), shortlist="hnsw"),
                index.search(keywords=index.vocabulary()[:1]),
                index.search_colours(image=noise[0]),
            ):
                for hit in hits:
                    hit.as_dict()
    for sides in (fast.PLANE_SIDES, paper.PLANE_SIDES):
        for height, width in itertools.product(sides, sides):
            FilterBank((height, width))
    return cache.folder()
