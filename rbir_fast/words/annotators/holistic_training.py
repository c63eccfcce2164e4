"""Fitting the holistic annotator. Its constants come from `bench.annotation.quality --validate`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse
import scipy.special

from rbir_fast.kernels.arrays import F32, F64, I8, I64
from rbir_fast.words.annotators.aspects import Aspects
from rbir_fast.words.annotators.corpus import Corpus
from rbir_fast.words.annotators.holistic import Exemplars, Holistic

MAX_EXEMPLARS = 5120
BANDWIDTH = 2.5  # Two images at the mean squared distance have similarity exp(-BANDWIDTH).
RIDGE = 0.05
PALETTE_SHARE, PALETTE_SHARE_WITHOUT_CONTEXT = 0.02, 0.3  # Of that distance.
RARE_WORD_BOOST = 0.2  # A word's odds are divided by this power of its frequency.
# Where the meta level starts, and stays while there are few images: the offset, the weight of a
# word's log count, and the trust in the joint annotator and in each view.
_OFFSET, _PER_LOG_COUNT, _JOINT_TRUST, _VIEW_TRUST = -5.3, -0.2, 8.0, 0.5
_CANDIDATES = 40  # The meta level learns from this many likeliest words of each image.
_BATCH = 256


def train_holistic(corpus: Corpus, aspects: Aspects) -> Holistic:
    """Past MAX_EXEMPLARS images, time grows linearly, and memory only by their features."""
    counts = np.array([len(images) for images in corpus.images])
    tags = scipy.sparse.csc_array(
        (
            np.ones(counts.sum(), np.float32),
            np.concatenate(corpus.images),
            np.r_[0, counts.cumsum()],
        )
    ).tocsr()
    vectors = np.concatenate([aspects.of(corpus.features.take(b)) for b in _batches(len(corpus))])
    chosen = _choose_exemplars(corpus)
    own_tags = tags[chosen]
    exemplars = Exemplars(
        corpus.rows[chosen],
        np.ascontiguousarray(vectors[chosen].T),
        aspects.edges,
        _view_scales(vectors[chosen], aspects),
        own_tags.indptr.astype(np.int64),
        own_tags.indices.astype(np.int64),
    )
    priors, truth = (counts / len(corpus)).astype(np.float32), own_tags.toarray()
    gram = _similarities(exemplars, vectors[chosen])
    if len(chosen) == len(corpus):
        weights, errors = _exact_ridge(gram, truth - priors)
    else:
        weights, leverage = _reduced_ridge(gram, exemplars, vectors, tags, priors)
        errors = (truth - priors - gram @ weights) / (1 - leverage[:, None])
    offset, per_log_count, *trust = _fit_meta_level(exemplars, truth - errors, truth, counts)
    logs = np.log(counts)
    boosts = RARE_WORD_BOOST * (np.average(logs, weights=counts) - logs)
    steps = np.abs(weights).max(axis=0).clip(1e-9) / np.iinfo(np.int16).max
    return Holistic(
        **vars(exemplars),
        words=np.array(corpus.words),
        weights=np.rint(weights / steps).T.astype(np.int16, order="C"),
        weight_steps=steps.astype(np.float32),
        priors=priors,
        trust=np.array(trust, np.float32),
        biases=(offset + per_log_count * logs + boosts).astype(np.float32),
    )


def _batches(count: int, size: int = _BATCH) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def _choose_exemplars(corpus: Corpus) -> I64:
    """Draw images at random, favouring those with rare words."""
    need = np.zeros(len(corpus))
    for images in corpus.images:
        need[images] += 1 / len(images)
    waits = np.random.default_rng(0).exponential(size=len(corpus)) / need
    return np.sort(np.argsort(waits)[:MAX_EXEMPLARS])


def _view_scales(vectors: I8, aspects: Aspects) -> F32:
    """The descriptor has already weighed its own views, so only the palette needs a share."""
    variances, split = vectors.var(axis=0), aspects.edges[1]
    share = PALETTE_SHARE if aspects.has_context else PALETTE_SHARE_WITHOUT_CONTEXT
    scales = np.full(
        len(aspects.edges) - 1, (1 - share) / max(variances[split:].sum(), 1), np.float32
    )
    scales[0] = share / max(variances[:split].sum(), 1)
    return scales * np.float32(BANDWIDTH / 2)


def _similarities(exemplars: Exemplars, vectors: I8) -> F32:
    pieces = (exemplars.distances(vectors[batch]) for batch in _batches(len(vectors), 16))
    return np.concatenate([exemplars.similarities(distances) for distances in pieces])


def _exact_ridge(gram: F32, targets: F32) -> tuple[F32, F32]:
    """Return the weights, and the error on each image had it been left out."""
    gram[np.diag_indices_from(gram)] += RIDGE
    factor = scipy.linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    inverse, _ = scipy.linalg.lapack.strtri(factor, lower=1, overwrite_c=1)
    weights = inverse.T @ (inverse @ targets)
    return weights, weights / np.einsum("ij,ij->j", inverse, inverse)[:, None]


def _reduced_ridge(
    gram: F32, exemplars: Exemplars, vectors: I8, tags: Any, priors: F32
) -> tuple[F32, F32]:
    """Fit all images with the exemplars as the only centres. Also return the latter's leverage.

    These normal equations square the condition number, which takes double precision.
    """
    normal = np.asfortranarray(RIDGE * gram, np.float64)
    normal[np.diag_indices_from(normal)] += 1e-4  # Copies of one image make `gram` singular.
    moments, totals = np.zeros((tags.shape[1], len(gram))), np.zeros(len(gram))
    for batch in _batches(len(vectors), 16 * _BATCH):
        similar = _similarities(exemplars, vectors[batch]).astype(np.float64)
        normal = scipy.linalg.blas.dsyrk(1, similar.T, beta=1, c=normal, lower=1, overwrite_c=1)
        moments += tags[batch].T @ similar
        totals += similar.sum(axis=0)
    moments -= np.outer(priors, totals)
    factor = scipy.linalg.cholesky(normal, lower=True, overwrite_a=True)
    weights = scipy.linalg.cho_solve((factor, True), moments.T)
    whitened = scipy.linalg.solve_triangular(factor, gram, lower=True)
    leverage = np.einsum("ij,ij->j", whitened, whitened).clip(max=0.999)
    return weights.astype(np.float32), leverage.astype(np.float32)


def _fit_meta_level(exemplars: Exemplars, joint: F32, truth: F32, counts: I64) -> F64:
    """Fit a logistic regression to the memberships that each exemplar gets from the others."""
    inputs, outputs = [], []
    for batch in _batches(len(joint), 16):
        distances = exemplars.distances(np.ascontiguousarray(exemplars.columns.T[batch]))
        own = np.arange(len(distances))
        distances[own, :, batch.start + own] = np.inf
        memberships = exemplars.memberships(distances, joint[batch])
        words = np.argsort(-joint[batch], axis=1)[:, :_CANDIDATES].ravel()
        images = np.repeat(own, len(words) // len(own))
        # Leaving out a word's only image leaves no sign of the word, which teaches nothing.
        images, words = images[counts[words] > 1], words[counts[words] > 1]
        constants = np.ones(len(words)), np.log(counts[words])
        inputs.append(np.column_stack([*constants, memberships[images, :, words]]))
        outputs.append(truth[batch][images, words])
    design, answers, views = np.vstack(inputs), np.concatenate(outputs), len(exemplars.view_scales)
    start = np.array([_OFFSET, _PER_LOG_COUNT, _JOINT_TRUST, *[_VIEW_TRUST] * views])

    def loss(weights: F64) -> tuple[float, F64]:
        odds, moved = design @ weights, weights - start
        slope = (scipy.special.expit(odds) - answers) @ design + moved
        return np.logaddexp(0, odds).sum() - odds @ answers + moved @ moved / 2, slope

    # Evidence for a word may be ignored, but never held against it.
    bounds = [(None, None)] * 2 + [(1, None)] + [(0, None)] * views
    weights: F64 = scipy.optimize.minimize(loss, start, jac=True, bounds=bounds).x
    return weights
