"""Inverted lists over the regions of the first images of a table: the shortlist for parts.

A graph of millions of regions would take gigabytes in every process. These lists are mapped.
"""

import math
from dataclasses import dataclass

import numpy as np

from rbir_fast.kernels.arrays import F32, I8, I32, I64, Bool
from rbir_fast.kernels.clustering import k_means
from rbir_fast.kernels.nearest import nearest_centres, probe_lists
from rbir_fast.kernels.probing import raise_terms
from rbir_fast.model.signature import starts_from
from rbir_fast.model.table import Table
from rbir_fast.model.threads import in_parallel

_SAMPLES_PER_LIST, _ROUNDS = 32, 5
_FEWEST_PROBES = 40
_SHARE_FOR_PARTS = 1 / 24  # Of the lists.
_SHARE_FOR_WEIGHTS = 1 / 5  # A text is near none of them, so it needs more.


@dataclass(frozen=True)
class RegionLists:
    """List i is the rows starts[i]:starts[i + 1] of the last three columns.

    Attributes:
        vectors: A copy of the table's, since reading them in order is ten times as fast.
        owners: The position of each region's image.
        regions: Its row in the table.
    """

    centres: I8
    starts: I64
    vectors: I8
    owners: I32
    regions: I32

    @classmethod
    def build(cls, table: Table, workers: int, earlier: "RegionLists | None") -> "RegionLists":
        """Group the table's regions, reusing the earlier lists until they have grown fourfold."""
        count = math.isqrt(len(table.vectors))
        homes = np.empty(len(table.vectors), np.int32)
        if earlier and 2 * len(earlier.centres) > count:
            centres, done = earlier.centres, len(earlier.regions)
            homes[earlier.regions] = np.repeat(range(len(centres)), np.diff(earlier.starts))
        else:
            chosen = np.random.default_rng(0).integers(len(homes), size=count * _SAMPLES_PER_LIST)
            sample = table.vectors[chosen]
            centres, done = k_means(sample, sample[:count], _ROUNDS), 0
        pieces = np.array_split(table.vectors[done:], workers)
        found = in_parallel(lambda piece: nearest_centres(piece, centres)[0], pieces, workers)
        homes[done:] = np.concatenate(found)
        regions = np.argsort(homes.astype(np.uint16), kind="stable")
        owners = np.repeat(np.arange(len(table), dtype=np.int32), np.diff(table.starts))
        starts = starts_from(np.bincount(homes, minlength=len(centres)))
        return cls(
            centres, starts, table.vectors[regions], owners[regions], regions.astype(np.int32)
        )

    def nearest(self, parts: I8, allowed: Bool, count: int) -> I64:
        """Return the allowed images that hold about the `count` nearest regions to each part."""
        lists = self.centres, self.starts, self.vectors, self.owners
        return np.unique(probe_lists(parts, lists, allowed, self._probes(_SHARE_FOR_PARTS), count))

    def raise_terms(self, weights: F32, terms: F32) -> None:
        """Raise each image's term to the best product with its regions in the likely lists."""
        promise = np.einsum("ld,d->l", self.centres, weights)
        chosen = np.sort(np.argsort(-promise)[: self._probes(_SHARE_FOR_WEIGHTS)])
        raise_terms(weights, (self.starts, self.vectors, self.owners), chosen, terms)

    def _probes(self, share: float) -> int:
        return max(_FEWEST_PROBES, round(share * len(self.centres)))
