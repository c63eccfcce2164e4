import itertools

import numpy as np


def fit(context, region, key, vectors):
    return context @ key[: len(context)].astype(float) + (vectors.astype(float) @ region).max()


def ward(points, columns, count):
    """Return the groups of patches, working out every union's squared error afresh."""

    def error(group):
        return np.square(points[group] - points[group].mean(axis=0)).sum()

    def touch(one, other):
        steps = (np.subtract(divmod(a, columns), divmod(b, columns)) for a in one for b in other)
        return any(np.abs(step).sum() == 1 for step in steps)

    groups = [[patch] for patch in range(len(points))]
    while len(groups) > count:
        pairs = (pair for pair in itertools.combinations(groups, 2) if touch(*pair))
        one, other = min(pairs, key=lambda p: error(p[0] + p[1]) - error(p[0]) - error(p[1]))
        groups = [group for group in groups if group not in (one, other)] + [sorted(one + other)]
    return sorted(groups, key=lambda group: (-len(group), group[0]))
