import collections
import heapq
import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .planes import block_means


def j_image(classes, radius):
    """J = (S_T - S_W) / S_W, from the definition (Deng and Manjunath 2001)."""
    side = 2 * radius + 1
    windows = sliding_window_view(np.pad(classes, radius, "edge"), (side, side))
    windows = windows.reshape(classes.size, -1)

    def scatter(members):
        total = 0
        for coordinate in np.indices((side, side), float).reshape(2, -1):
            means = members @ coordinate / np.maximum(members.sum(axis=1), 1)
            total += (members * (coordinate - means[:, None]) ** 2).sum(axis=1)
        return total

    within = sum(scatter(windows == colour) for colour in np.unique(classes))
    j = (scatter(np.ones((1, side * side))) - within) / within
    return j.clip(0, 2).reshape(classes.shape)


def levels_of(j):
    return np.floor(63 * np.sqrt(j.astype(float) / 2)).astype(np.uint8)


def _around(y, x, shape):
    places = (y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x)
    return [(y, x) for y, x in places if 0 <= y < shape[0] and 0 <= x < shape[1]]


def find_seeds(levels, ceiling, min_size):
    """Pools fill pixel by pixel, and run together unless both are large enough to be seeds."""
    pools = {}
    for place in sorted(np.ndindex(levels.shape), key=lambda place: levels[place]):
        if levels[place] > ceiling:
            break
        pools[place] = [place]
        for other in _around(*place, levels.shape):
            if other in pools and pools[other] is not pools[place]:
                small, large = sorted([pools[place], pools[other]], key=len)
                if len(small) < min_size:
                    large += small
                    pools.update(dict.fromkeys(small, large))
    seeds, count = np.zeros(levels.shape, np.uint8), 0
    for place in sorted(pools):
        if len(pools[place]) >= min_size and not seeds[place] and count < 254:
            count += 1
            seeds[tuple(np.transpose(pools[place]))] = count
    return seeds, count


def grow(seeds, levels):
    """A watershed with a priority queue, in which the earlier entry wins a tie."""
    labels, clock = seeds.repeat(2, axis=0).repeat(2, axis=1), itertools.count()
    queue = [(int(levels[p]), next(clock), p) for p in np.ndindex(labels.shape) if labels[p]]
    heapq.heapify(queue)
    while queue:
        level, _, place = heapq.heappop(queue)
        for other in _around(*place, labels.shape):
            if not labels[other]:
                labels[other] = labels[place]
                heapq.heappush(queue, (max(level, int(levels[other])), next(clock), other))
    return labels


def merge_regions(labels, classes, j, merge_below):
    """Measure every border afresh after each merge."""
    labels = labels.copy()
    while costs := _merging_costs(labels, classes, j):
        cost, keep, drop = min(costs)
        if cost >= merge_below:
            break
        labels[labels == drop] = keep
    _, inverse, areas = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(np.argsort(-areas, kind="stable"))[inverse].reshape(labels.shape)


def _merging_costs(labels, classes, j):
    borders = collections.defaultdict(list)
    for here, there in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        cut = labels[here] != labels[there]
        sides = labels[here][cut], labels[there][cut], (j[here] + j[there])[cut] / 2
        for first, second, strength in zip(*(side.tolist() for side in sides), strict=True):
            borders[min(first, second), max(first, second)].append(strength)
    tallies = {n: np.bincount(classes[labels == n], minlength=8) for n in np.unique(labels)}
    costs = []
    for (first, second), strengths in borders.items():
        a, b = tallies[first], tallies[second]
        distance = np.linalg.norm(a / a.sum() - b / b.sum())
        size = 1 / (1 / a.sum() + 1 / b.sum()) / labels.size
        border = sum(strengths) / len(strengths)
        costs.append(((distance + 0.3) * size**0.35 * border**1.5, first, second))
    return costs


def jseg(classes, edges, merge_below):
    coarse = j_image(classes, 4)
    valleys = levels_of(block_means(coarse))
    seeds, count = find_seeds(valleys, valleys.mean() + valleys.std() / 2, 5)
    if count < 2:
        return np.zeros_like(classes)
    relief = levels_of(np.minimum((j_image(classes, 2) + edges / 64) / 2, 2))
    return merge_regions(grow(seeds, relief), classes, coarse, merge_below)
