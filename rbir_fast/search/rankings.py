"""The ways to rank. Each orders images by a loss, and can say why a hit matched."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rbir_fast.kernels.arrays import F32, I8, I64, Bool
from rbir_fast.kernels.layout import Block
from rbir_fast.kernels.ranking import match, rank, rank_by_cosine
from rbir_fast.kernels.scoring import best_scores
from rbir_fast.model.hit import Match
from rbir_fast.model.request import Request
from rbir_fast.model.signature import STEP, Box, Size, box_around, boxes_of
from rbir_fast.model.table import Table
from rbir_fast.search import shortlists
from rbir_fast.store.view import View

Ranked = tuple[F32, I64]  # Losses in rising order, and the positions that have them.
Measures = tuple[list[float] | None, list[float] | None]  # Distances and scores.
REPULSION = 0.5  # The weight of the images to move away from. The examples' is 1.
_SHORTLIST_BASE, _SHORTLIST_PER_HIT = 20, 3
_SHORTLIST_WITHOUT_CONTEXT = 12  # A mean region alone says less of the distance: take more.
_LEAST_MASS_IN_BOX = 0.15


class Ranking:
    """By default, images come in the order in which they were added.

    Attributes:
        can_miss: Whether `best` works on a shortlist, unless the request asks for the exact answer.
    """

    can_miss = False

    def best(self, view: View, request: Request, allowed: Bool, count: int) -> Ranked:
        positions = np.flatnonzero(allowed)[:count]
        return np.zeros(len(positions), np.float32), positions

    def measures(self, losses: F32) -> Measures:
        return None, None

    def matches(self, table: Table, position: int, size: Size) -> list[Match]:
        return []

    def box(self, table: Table, position: int, size: Size) -> Box | None:
        return None


@dataclass
class ByScores(Ranking):
    """By scores that are known for all images, as those of keywords are."""

    scores: F32

    def best(self, view: View, request: Request, allowed: Bool, count: int) -> Ranked:
        positions = best_scores(self.scores, allowed, count)
        return -self.scores[positions], positions

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Ranking, ()  # A pickled hit needs none of the scores.


@dataclass
class ByCosine(Ranking):
    """`key` is `vector` in the form of the table's keys."""

    vector: F32
    key: I8
    can_miss = True

    def best(self, view: View, request: Request, allowed: Bool, count: int) -> Ranked:
        if request.exact:
            candidates = np.flatnonzero(allowed)
        else:  # Keys differ from the vectors by rounding alone, so few more than `count` will do.
            size, breadth = count + count // 2 + 1, 4 * count + 8
            candidates = shortlists.by_key(
                view, self.key, allowed, size, breadth, request.shortlist
            )
        limit = limit_of(request)
        return rank_by_cosine(self.vector, view.table.embeddings, candidates, count, limit)

    def measures(self, losses: F32) -> Measures:
        return losses.tolist(), None


@dataclass
class ByRegions(Ranking):
    """By the distance between contexts plus the Earth Mover's Distance, on average over examples.

    Attributes:
        sizes: The full size of each example's image.
        partial: Whether the example is a part, to be found anywhere within an image.
        labels: For a part made of an image's own regions, their numbers in that image.
        unlike: Images whose mean distance counts against that of the examples.
    """

    examples: Block
    sizes: Sequence[Size]
    partial: bool = False
    labels: Sequence[int] | None = None
    unlike: Block | None = None
    can_miss = True

    def best(self, view: View, request: Request, allowed: Bool, count: int) -> Ranked:
        images, limit = view.table.block, limit_of(request, STEP)
        if not request.exact:
            candidates = self._shortlist(view, allowed, count, request.shortlist)
        else:
            if not (self.partial or self.unlike):  # A quick search gives the distance to beat.
                near = self._shortlist(view, allowed, count, "scan")
                losses, _ = rank(self.examples, images, False, near, count, limit)
                limit = float(losses[-1]) if len(losses) == count else limit
            candidates = np.flatnonzero(allowed)
        if self.unlike is None:
            return rank(self.examples, images, self.partial, candidates, count, limit)
        # No bound holds for a difference of distances, so all are worked out.
        (towards, positions), (away, others) = (
            rank(block, images, partial, candidates, max(len(candidates), 1), math.inf)
            for block, partial in ((self.examples, self.partial), (self.unlike, False))
        )
        losses = towards[positions.argsort()] - np.float32(REPULSION) * away[others.argsort()]
        best = best_scores(-losses, losses <= limit, count)
        return losses[best], np.sort(positions)[best]

    def measures(self, losses: F32) -> Measures:
        return (losses * STEP).tolist(), None

    def matches(self, table: Table, position: int, size: Size) -> list[Match]:
        boxes = boxes_of(table.geometry[table.regions_of(position)], size)
        _, starts, _, geometry = self.examples
        matches = []
        for example, own_size in enumerate(self.sizes):
            costs, flows = match(self.examples, example, table.block, position, self.partial)
            own_boxes = boxes_of(geometry[starts[example] : starts[example + 1]], own_size)
            masses, distances = (flows / flows.sum()).tolist(), (costs * STEP).tolist()
            for own, other in np.argwhere(flows).tolist():
                label = self.labels[own] if self.labels else own
                amounts = masses[own][other], distances[own][other]
                matches.append(Match(label, other, *amounts, own_boxes[own], boxes[other], example))
        return sorted(matches, key=lambda found: -found.mass)

    def box(self, table: Table, position: int, size: Size) -> Box | None:
        if not self.partial:
            return None
        masses: dict[Box, float] = {}
        for found in self.matches(table, position, size):
            masses[found.box] = masses.get(found.box, 0) + found.mass
        least = min(_LEAST_MASS_IN_BOX, max(masses.values()))
        return box_around([box for box, mass in masses.items() if mass >= least])

    def _shortlist(self, view: View, allowed: Bool, count: int, way: str) -> I64:
        keys, _, vectors, _ = self.examples
        size = (_SHORTLIST_BASE + _SHORTLIST_PER_HIT * count) * (4 if self.unlike else 1)
        if self.partial:
            return shortlists.by_regions(view, vectors, allowed, size, way)
        size *= 1 if self.unlike else len(keys)  # With both, no bound spares any candidate.
        size *= _SHORTLIST_WITHOUT_CONTEXT if keys.shape[1] == vectors.shape[1] else 1
        alone = len(keys) == 1 and not self.unlike
        key = (
            keys[0] if alone else as_key(steered(keys, self.unlike[0] if self.unlike else keys[:0]))
        )
        return shortlists.by_key(view, key, allowed, size, size + size // 4, way)


def limit_of(request: Request, unit: float = 1) -> float:
    return math.inf if request.max_distance is None else min(request.max_distance / unit, 1e30)


def steered(examples: I8 | F32, unlike: I8 | F32) -> F32:
    """Rocchio's rule: the mean of the examples, moved away from that of the others."""
    mean: F32 = examples.mean(axis=0, dtype=np.float32)
    if len(unlike):
        mean -= np.float32(REPULSION) * unlike.mean(axis=0, dtype=np.float32)
    return mean


def as_key(values: F32) -> I8:
    key: I8 = np.rint(values).clip(-127, 127).astype(np.int8)
    return key
