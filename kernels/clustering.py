"""k-means on 8-bit vectors. The distances are a kernel's, and the rest is NumPy."""

import numpy as np

from .arrays import I8
from .nearest import nearest_centres

_TRIALS = 4


def k_means(vectors: I8, centres: I8, rounds: int) -> I8:
    """Improve the centres by Lloyd's algorithm."""
    centres = centres.copy()
    for _ in range(rounds):
        homes, _ = nearest_centres(vectors, centres)
        order = np.argsort(homes)
        used, firsts, sizes = np.unique(homes[order], return_index=True, return_counts=True)
        sums = np.add.reduceat(vectors[order], firsts, dtype=np.int32)
        centres[used] = np.rint(sums / sizes[:, None])
    return centres


def seeds_apart(vectors: I8, count: int, random: np.random.Generator) -> I8:
    """Choose up to `count` distinct vectors by greedy k-means++ (Arthur and Vassilvitskii 2007)."""
    chosen, gaps = [0], nearest_centres(vectors, vectors[:1])[1]
    while len(chosen) < count and gaps.any():
        trials = random.choice(len(vectors), _TRIALS, p=gaps / gaps.sum())
        after = [np.minimum(gaps, nearest_centres(vectors, vectors[t : t + 1])[1]) for t in trials]
        best = int(np.argmin([trial.sum() for trial in after]))
        chosen, gaps = [*chosen, trials[best]], after[best]
    return vectors[chosen]
