"""Learning concepts from a few examples of each, and no examples of anything else.

Each concept gets a linear score, fitted by least squares to be 1 on its own examples, 0 on the
other examples, and near 0 on the background: the collection at large, known only by its mean and
covariance. With one example this is exemplar LDA (Hariharan, Malik and Ramanan 2012). Leaving
each example out in turn shows what a new region of the concept would score, and the threshold
goes where that becomes likelier than the background.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rbir_fast.kernels.arrays import F64, I8, I64, U16, Array
from rbir_fast.kernels.labelling import EXTRA_FEATURES, UNIT, region_features
from rbir_fast.kernels.layout import Block
from rbir_fast.model.table import Table
from rbir_fast.model.threads import blas_threads
from rbir_fast.words.concepts.network import Network
from rbir_fast.words.concepts.shipped import shipped_arrays

# Chosen on training images. `python -m bench.concepts.teaching` scores the result.
_KEY_WEIGHT, _GEOMETRY_WEIGHT = 0.2, 0.5
_SHRINKAGE = 2.0  # Added to the background's variances, in units of their mean.
_BACKGROUND_WEIGHT = 20.0  # In examples.
_LOG_ODDS = 2.5  # Against a region showing any one concept.
_LONE_SCORE = 0.3  # What a second region would score, as a share of a lone example's score.
_BACKGROUND_REGIONS = 4000
_TYPICAL_WEIGHT = 50  # In regions of the index.
_GAIN = 0.5  # Log-odds per standard deviation. More would round all the best hits to certain.
_LIFT = 64.0


class Regions(NamedTuple):
    """One row per region, each with its image's key."""

    keys: I8
    vectors: I8
    geometry: U16

    @classmethod
    def of(cls, images: Block) -> "Regions":
        keys, starts, vectors, geometry = images
        return cls(np.repeat(keys, np.diff(starts), axis=0), vectors, geometry)

    @classmethod
    def drawn_from(cls, table: Table, positions: I64) -> "Regions":
        """Return the regions of as many of the images as the background needs, evenly spread."""
        per_image = len(table.vectors) // max(len(table), 1)
        some = table.take(positions[:: 1 + len(positions) * per_image // _BACKGROUND_REGIONS])
        return cls.of(some.block)

    @property
    def scales(self) -> F64:
        """What each feature is multiplied by. The key's mean region is left out."""
        size = self.vectors.shape[1]
        weights = [_KEY_WEIGHT, 0, 1, _GEOMETRY_WEIGHT, 1]
        return np.repeat(weights, [self.keys.shape[1] - size, size, size, EXTRA_FEATURES - 1, 1])

    def features(self) -> F64:
        own = region_features(self.vectors, self.geometry)
        scaled: F64 = np.hstack([self.keys / UNIT, own]) * self.scales
        return scaled


def fit_taught(
    examples: Regions, words: Sequence[str], background: Regions, shipped: Path | None
) -> Network:
    """Return a network whose output 0 says that no taught concept applies."""
    concepts = list(dict.fromkeys(words))
    targets = np.array(words)[:, None] == np.array(concepts)
    with blas_threads(1):
        mean, covariance = _moments(background.features(), shipped)
        weights, thresholds = _fit(examples.features() - mean, targets, covariance)
        offsets = -mean @ weights - thresholds
    # A rectifier that is lifted clear of zero passes a linear score on unchanged.
    of_key, of_region = np.hsplit(weights.T * examples.scales, [examples.keys.shape[1]])
    outputs = _GAIN * np.eye(len(concepts) + 1, len(concepts), k=-1)
    return Network.of(
        concepts, of_key, of_region, offsets + _LIFT, outputs, -_LIFT * outputs.sum(axis=1)
    )


def _fit(centred: F64, targets: Array, covariance: F64) -> tuple[F64, list[float]]:
    """Return each concept's weights, on which the background has unit variance, and threshold."""
    variance = np.trace(covariance) / np.count_nonzero(np.diagonal(covariance) > 1e-9)
    prior = _BACKGROUND_WEIGHT * (covariance + _SHRINKAGE * variance * np.eye(len(covariance)))
    solved = np.linalg.solve(centred.T @ centred + prior, centred.T)
    weights, leverages = solved @ targets, np.einsum("nd,dn->n", centred, solved)[:, None]
    spreads = np.sqrt(np.sum(weights * (covariance @ weights), axis=0)) + 1e-9
    scores = centred @ weights
    unseen = (scores - leverages * targets) / (1 - leverages)
    thresholds = [
        _threshold(scores[own, concept] / spread, unseen[own, concept] / spread)
        for concept, (own, spread) in enumerate(zip(targets.T, spreads, strict=True))
    ]
    return weights / spreads, thresholds


def _threshold(scores: F64, unseen: F64) -> float:
    """Take the scores of a concept's examples when they were fitted, and when left out."""
    expected = max((unseen.sum() + _LONE_SCORE * scores.mean()) / len(scores), 0.1)
    even_odds = expected / 2 + _LOG_ODDS / expected
    # Low enough for the examples themselves, yet never down among ordinary regions.
    return float(max(min(even_odds, 0.9 * np.quantile(scores, 0.25)), 1))


def _moments(features: F64, shipped: Path | None) -> tuple[F64, F64]:
    """Blend the index's regions with typical ones, which stand in while the index is small."""
    size = features.shape[1]
    if arrays := shipped_arrays(shipped):
        typical, axes = arrays["typical_mean"].astype(float), arrays["typical_axes"].astype(float)
    else:  # Nothing is known of a user's encoder, so no direction is preferred.
        typical, axes = features.sum(axis=0) / max(len(features), 1), np.eye(size) / np.sqrt(size)
    count = len(features) + _TYPICAL_WEIGHT
    mean = (features.sum(axis=0) + _TYPICAL_WEIGHT * typical) / count
    gaps = np.vstack(
        [features - mean, np.sqrt(_TYPICAL_WEIGHT) * np.vstack([axes, typical - mean])]
    )
    return mean, gaps.T @ gaps / count
