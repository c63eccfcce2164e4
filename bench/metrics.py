"""Scores for rankings and for segmentations."""

import numpy as np


def recall(hits, exact_hits):
    """Return the share of the true hits that were found."""
    truth = {hit.id for hit in exact_hits}
    return len(truth & {hit.id for hit in hits}) / len(truth) if truth else 1.0


def average_precision(relevant):
    """Score a whole ranking, given which of its places are relevant."""
    ranks = np.flatnonzero(relevant) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def segmentation_scores(labels, truth):
    """Return the Rand index, the variation of information in bits, and the covering of `truth`.

    These are the measures of Arbelaez et al. (2011), against one person's segmentation.
    """
    width = int(labels.max()) + 1
    pairs = truth.astype(np.int64).ravel() * width + labels.ravel()
    joint = np.bincount(pairs, minlength=(int(truth.max()) + 1) * width).reshape(-1, width)
    size, rows, columns = truth.size, joint.sum(axis=1), joint.sum(axis=0)
    disagreements = (rows**2).sum() + (columns**2).sum() - 2 * (joint**2).sum()
    overlaps = joint / np.maximum(rows[:, None] + columns - joint, 1)
    return (
        1 - disagreements / (size * (size - 1)),
        2 * _entropy(joint) - _entropy(rows) - _entropy(columns),
        (rows * overlaps.max(axis=1)).sum() / size,
    )


def _entropy(counts):
    shares = counts[counts > 0] / counts.sum()
    return -(shares * np.log2(shares)).sum()
