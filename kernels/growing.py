"""JSEG's seeds, the valleys of the J image, and their growth into regions."""

import numpy as np

from .arrays import F32, I32, U8, U32
from .j_image import MAX_J
from .jit import int64, kernel, step, tight

LEVELS = 64
MAX_SEEDS = 254
_WALL = 255


@kernel
def levels_of(j: F32) -> U8:
    """Quantise J so that pixels can be ordered by counting. Steps are finer in the valleys."""
    levels = np.empty(j.shape, np.uint8)
    source, target = j.reshape(-1), levels.reshape(-1)
    for i in range(source.size):
        target[i] = np.int32(np.sqrt(source[i] * np.float32(1 / MAX_J)) * np.float32(LEVELS - 1))
    return levels


@kernel
def find_seeds(levels: U8, ceiling: int, min_size: int) -> tuple[U8, int]:
    """Label the valleys, up to level `ceiling`, from 1, leave the rest 0, and count them.

    JSEG tries several thresholds and keeps the one that gives most seeds. Here the threshold
    rises through every level, and a valley is a seed if it reaches `min_size` pixels before it
    meets another seed. Those past the first MAX_SEEDS in reading order are left out.
    """
    height, width = levels.shape
    stride = width + 2
    parents = np.zeros((height + 2) * stride, np.int32)  # 0 stands for a pixel not yet reached.
    sizes = np.zeros(parents.size, np.int32)
    _join_valleys(_ascending(levels, ceiling, stride), stride, min_size, parents, sizes)

    seeds = np.zeros((height, width), np.uint8)
    numbers = np.zeros(parents.size, np.uint8)
    count = 0
    for y in range(height):
        for x in range(width):
            root = _root(parents, (y + 1) * stride + x + 1)
            if sizes[root] >= min_size and numbers[root] == 0 and count < MAX_SEEDS:
                count += 1
                numbers[root] = count
            seeds[y, x] = numbers[root]
    return seeds, count


@step
def _ascending(levels: U8, ceiling: int, stride: int) -> I32:
    """Return the places, in a frame one pixel wider all round, of the pixels up to `ceiling`."""
    height, width = levels.shape
    starts = np.zeros(LEVELS + 1, np.int32)
    for value in levels.reshape(-1):
        starts[value + 1] += 1
    for level in range(LEVELS):
        starts[level + 1] += starts[level]
    order = np.empty(levels.size, np.int32)
    for y in range(height):
        for x in range(width):
            order[np.uint32(starts[levels[y, x]])] = (y + 1) * stride + x + 1
            starts[levels[y, x]] += 1
    return order[: starts[ceiling]]


@tight
def _join_valleys(order: I32, stride: int, min_size: int, parents: I32, sizes: I32) -> None:
    for place in order:
        parents[place], sizes[place] = place, 1
        root = int64(place)
        for offset in (-1, 1, -stride, stride):
            other = _root(parents, place + offset)
            if other == 0 or other == root or min(sizes[root], sizes[other]) >= min_size:
                continue
            if sizes[other] >= sizes[root]:
                root, other = other, root
            parents[other] = root
            sizes[root] += sizes[other]


@tight
def _root(parents: I32, place: int) -> int:
    root = parents[np.uint32(parents[np.uint32(place)])]
    while parents[np.uint32(root)] != root:
        root = parents[np.uint32(root)]
    return int64(root)


@kernel
def grow(seeds: U8, levels: U8) -> U8:
    """Flood the unlabelled pixels of `seeds` in ascending order of `levels`, 4-connected.

    `seeds` has half the height and width of `levels`, and at least one label.
    """
    height, width = levels.shape
    stride = width + 2
    labels = np.full((height + 2, stride), _WALL, np.uint8)
    framed = np.zeros((height + 2, stride), np.uint8)
    for y in range(height):
        label_row, level_row = labels[y + 1, 1:], framed[y + 1, 1:]
        for x in range(width):
            label_row[x], level_row[x] = seeds[y >> 1, x >> 1], levels[y, x]
    links = np.empty(labels.size + LEVELS, np.uint32)
    _flood(labels.reshape(-1), framed.reshape(-1), stride, np.empty(LEVELS, np.uint32), links)
    return labels[1:-1, 1:-1].copy()


@tight
def _flood(labels: U8, levels: U8, stride: int, tails: U32, links: U32) -> None:
    """Each level has a first-in, first-out queue: a linked list with its head past the pixels."""
    for level in range(LEVELS):
        tails[level] = labels.size + level
    for place in range(stride, labels.size - stride):
        at = np.uint64(place)
        open_side = min(
            labels[np.uint64(place - 1)],
            labels[np.uint64(place + 1)],
            labels[np.uint64(place - stride)],
            labels[np.uint64(place + stride)],
        )
        if (open_side == 0) & (np.uint8(labels[at] - 1) < MAX_SEEDS):
            links[tails[levels[at]]] = place
            tails[levels[at]] = place
    for level in range(LEVELS):
        at = np.uint64(labels.size + level)
        while at != tails[level]:
            at = np.uint64(links[at])
            for offset in (-1, 1, -stride, stride):
                other = np.uint64(int64(at) + offset)
                if labels[other] == 0:
                    labels[other] = labels[at]
                    queue = np.uint64(max(int64(levels[other]), level))
                    links[tails[queue]] = other
                    tails[queue] = other
