"""Pairs that may be copies, from their sketches alone, in time linear in the images."""

import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from rbir_fast.kernels.gist_tree import copies_within, plant
from rbir_fast.search.duplicates.unseen import is_grey
from rbir_fast.search.duplicates.values import Kind, Stored

_IMAGES_PER_TASK = 256
_LEVEL_LEEWAY = 3  # In 8-bit levels.


def candidates(
    images: Sequence[Stored], among: list[int], asking: set[int], least: Kind, pool: Executor
) -> Iterator[tuple[int, list[int]]]:
    """Yield each of `asking`, with the few others of `among` that seem to be cut from it."""
    sketches = np.array([images[number].sketch for number in among])
    grey = is_grey(np.array([images[number].palette for number in among]))
    # A copy is as bright as its original, unless some other formula has made it grey.
    leeways = np.where(grey | (least <= Kind.SIMILAR), 255, _LEVEL_LEEWAY).astype(np.float32)
    tree = plant(sketches)
    # In the tree's own order, each search finds the last one's leaves in the processor's cache.
    order = dict.fromkeys(tree.owners[tree.owners >= 0].tolist())
    rows = np.array([row for row in order if among[row] in asking])
    tasks = np.array_split(rows, len(rows) // _IMAGES_PER_TASK + 1)
    found = pool.map(functools.partial(copies_within, tree, sketches, leeways), tasks)
    for task, neighbours in zip(tasks, found, strict=True):
        for row, others in zip(task.tolist(), neighbours.tolist(), strict=True):
            yield among[row], [among[other] for other in others if other >= 0]
