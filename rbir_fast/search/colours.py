"""Ranking by dominant colours."""

from dataclasses import dataclass

import numpy as np

from rbir_fast.kernels.arrays import F32, U8, Bool
from rbir_fast.kernels.palettes import LUV_STEPS, Located, locate, mpeg7_distances, nearest_palettes
from rbir_fast.kernels.scoring import best_scores
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.request import Request
from rbir_fast.search.rankings import Measures, Ranked, Ranking, limit_of
from rbir_fast.store.view import View


@dataclass
class ByColour(Ranking):
    """`palette` is packed. `rest` is a further share of the query that any colour matches."""

    palette: U8
    rest: float = 0

    def best(self, view: View, request: Request, allowed: Bool, count: int) -> Ranked:
        limit = limit_of(request)
        if request.metric == "mpeg7":
            if self.rest:
                raise ArgumentError('the "mpeg7" distance needs shares that add up to 100%')
            distances = mpeg7_distances(self.palette, view.table.palettes, False, False)
            positions = best_scores(-distances, allowed & (distances <= limit), count)
            return distances[positions], positions
        own = self.palette[None], *locate(self.palette[None])
        steps, positions = nearest_palettes(
            own, round(255 * self.rest), _located(view), allowed, count, LUV_STEPS * limit
        )
        return steps / np.float32(LUV_STEPS), positions

    def measures(self, losses: F32) -> Measures:
        return losses.tolist(), None


def _located(view: View) -> Located:
    """Keep the LUV points of the palettes between searches, and add those of new images."""
    palettes = view.table.palettes
    points, means = view.columns.get("colours") or locate(palettes[:0])
    if len(points) < len(palettes):
        more = locate(palettes[len(points) :])
        points, means = np.concatenate([points, more[0]]), np.concatenate([means, more[1]])
        view.columns["colours"] = points, means
    return palettes, points, means
