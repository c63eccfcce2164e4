"""The first level of the holistic annotator: how images compare with tagged exemplars."""

import numpy as np

from .arrays import F32, I8, I16, I64
from .jit import int64, kernel, tight
from .nearest import new_heap, replace_worst

NEIGHBOURS = 24
SHARPNESS = 6  # A neighbour's vote is its squared distance to the minus this power.


@kernel
def view_distances(vectors: I8, exemplars: I8, edges: I64) -> F32:
    """Return squared distances, (images, views, m), to the m columns of `exemplars`.

    View v is the values from edges[v] to edges[v + 1], which are multiples of 4. Views are short,
    so running along the exemplars is three times as fast as running along each vector.
    """
    distances = np.zeros((len(vectors), len(edges) - 1, exemplars.shape[1]), np.float32)
    for image in range(len(vectors)):
        for view in range(len(edges) - 1):
            for first in range(edges[view], edges[view + 1], 4):
                _add_squares(vectors, image, exemplars, first, distances[image, view])
    return distances


@tight
def _add_squares(vectors: I8, image: int, exemplars: I8, first: int, sums: F32) -> None:
    own, rows = vectors[image, first:], exemplars[first:]
    x0, x1, x2, x3 = np.float32(own[0]), np.float32(own[1]), np.float32(own[2]), np.float32(own[3])
    r0, r1, r2, r3 = rows[0], rows[1], rows[2], rows[3]
    for i in range(sums.size):
        g0, g1 = np.float32(r0[i]) - x0, np.float32(r1[i]) - x1
        g2, g3 = np.float32(r2[i]) - x2, np.float32(r3[i]) - x3
        sums[i] += g0 * g0 + g1 * g1 + g2 * g2 + g3 * g3


@kernel
def fuzzy_memberships(distances: F32, starts: I64, words: I64, vocabulary: int) -> F32:
    """Let the nearest exemplars in each view vote for their words: (images, views, vocabulary).

    Exemplar e has words[starts[e]:starts[e + 1]]. One at an infinite distance has no vote. The
    votes of a view add up to 1, so a membership is the share of them that a word gets.
    """
    images, views, exemplars = distances.shape
    memberships = np.zeros((images, views, vocabulary), np.float32)
    for image in range(images):
        for view in range(views):
            nearest, voters = new_heap(int64(NEIGHBOURS), np.inf)
            for exemplar in range(exemplars):
                if distances[image, view, exemplar] < nearest[0]:
                    replace_worst(nearest, voters, distances[image, view, exemplar], exemplar)
            _vote(nearest, voters, starts, words, memberships[image, view])
    return memberships


@tight
def _vote(nearest: F32, voters: I64, starts: I64, words: I64, memberships: F32) -> None:
    total = 0.0
    for distance in nearest:
        total += (1.0 + distance) ** -SHARPNESS
    for place in range(len(voters)):
        if voters[place] >= 0:
            vote = (1.0 + nearest[place]) ** -SHARPNESS / total
            for tag in range(starts[voters[place]], starts[voters[place] + 1]):
                memberships[words[tag]] += vote


@kernel
def weigh(similarities: F32, weights: I16) -> F32:
    """Return similarities @ weights.T. Reading the weights is the cost, so they have 16 bits."""
    sums = np.empty((len(similarities), len(weights)), np.float32)
    _weigh(similarities, weights, sums)
    return sums


@tight
def _weigh(similarities: F32, weights: I16, sums: F32) -> None:
    for word in range(len(weights)):
        for image in range(len(similarities)):
            row, own, total = weights[word], similarities[image], np.float32(0)
            for i in range(row.size):
                total += own[i] * np.float32(row[i])
            sums[image, word] = total
