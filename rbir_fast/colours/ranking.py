"""The images whose palettes are nearest to a query's."""

import numpy as np

from rbir_fast.errors import ArgumentError
from rbir_fast.kernels.arrays import F32, I16, I64, U8, Bool
from rbir_fast.kernels.palettes import LUV_STEPS, Located, locate, mpeg7_distances, nearest_palettes
from rbir_fast.kernels.scoring import best_scores
from rbir_fast.store.table import Table

METRICS = ("emd", "mpeg7")


class ColourRanker:
    """Keeps the LUV points of a table's palettes between searches, and adds those of new images."""

    def __init__(self) -> None:
        self._known: tuple[int, I16, F32] | None = None  # The last row, and `locate` up to there.

    def nearest(
        self, table: Table, query: U8, rest: float, allowed: Bool, k: int, limit: float, metric: str
    ) -> tuple[F32, I64]:
        """Return the distances and positions of up to k images, nearest first."""
        if metric == "mpeg7":
            if rest:
                raise ArgumentError('the "mpeg7" distance needs shares that add up to 100%')
            distances = mpeg7_distances(query, table.palettes, False, False)
            positions = best_scores(-distances, allowed & (distances <= limit), k)
            return distances[positions], positions
        own, images = (query[None], *locate(query[None])), self._located(table)
        steps, positions = nearest_palettes(
            own, round(255 * rest), images, allowed, k, LUV_STEPS * limit
        )
        return steps / np.float32(LUV_STEPS), positions

    def _located(self, table: Table) -> Located:
        palettes, known = table.palettes, self._known
        count = len(known[1]) if known else 0
        # Tables gain rows only at the end, so if this row has not moved, none before it has.
        if not known or not 0 < count <= len(table) or table.rows[count - 1] != known[0]:
            points, means = locate(palettes)
        elif count == len(table):
            return palettes, known[1], known[2]
        else:
            points, means = locate(palettes[count:])
            points, means = np.concatenate([known[1], points]), np.concatenate([known[2], means])
        self._known = int(table.rows[-1]) if len(table) else 0, points, means
        return palettes, points, means
