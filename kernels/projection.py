"""From raw features to compact 8-bit vectors."""

import numpy as np

from .arrays import F32, I8, U16
from .jit import kernel, tight
from .regions import AREA


@kernel
def project(features: F32, weights: F32, offset: F32, length: float) -> F32:
    """Return features @ weights.T + offset, with each row scaled to `length`.

    `weights` has a multiple of 4 rows. BLAS would be no faster, and would start threads.
    """
    vectors = np.empty((len(features), len(weights)), np.float32)
    multiply(features, weights, offset, vectors)
    _set_lengths(vectors, length)
    return vectors


@kernel
def reduce_keys(keys: I8, axes: F32) -> F32:
    """Return keys @ axes.T, for a multiple of 4 axes."""
    points = np.empty((len(keys), len(axes)), np.float32)
    floats, origin = np.empty((1, keys.shape[1]), np.float32), np.zeros(len(axes), np.float32)
    for row in range(len(keys)):
        for i in range(keys.shape[1]):
            floats[0, i] = keys[row, i]
        multiply(floats, axes, origin, points[row : row + 1])
    return points


@tight
def multiply(features: F32, weights: F32, offset: F32, vectors: F32) -> None:
    """Set vectors = features @ weights.T + offset."""
    # Four rows of weights stay in the first-level cache while all the features pass by.
    for axis in range(0, len(weights), 4):
        w0, w1, w2, w3 = weights[axis], weights[axis + 1], weights[axis + 2], weights[axis + 3]
        for row in range(len(features)):
            source = features[row]
            s0 = s1 = s2 = s3 = np.float32(0)
            for i in range(w0.size):
                s0, s1 = s0 + source[i] * w0[i], s1 + source[i] * w1[i]
                s2, s3 = s2 + source[i] * w2[i], s3 + source[i] * w3[i]
            for step, total in enumerate((s0, s1, s2, s3)):
                vectors[row, axis + step] = total + offset[axis + step]


@tight
def _set_lengths(vectors: F32, length: float) -> None:
    for vector in vectors:
        squares = np.float32(1e-12)
        for i in range(vector.size):
            squares += vector[i] * vector[i]
        for i in range(vector.size):
            vector[i] *= np.float32(length) / np.sqrt(squares)


@kernel
def pack_vectors(context: F32, regions: F32, geometry: U16) -> tuple[I8, I8]:
    """Round to 8 bits. Returns the key (the context, then the mean region) and the regions."""
    vectors = np.empty(regions.shape, np.int8)
    mean, area = np.zeros(regions.shape[1], np.float32), 0
    for region in range(len(regions)):
        _round(regions[region], vectors[region])
        area += geometry[region, AREA]
        for i in range(mean.size):
            mean[i] += np.float32(geometry[region, AREA]) * vectors[region, i]
    for i in range(mean.size):
        mean[i] /= area
    key = np.empty(context.size + mean.size, np.int8)
    _round(context, key)
    _round(mean, key[context.size :])
    return key, vectors


@tight
def _round(values: F32, rounded: I8) -> None:
    for i in range(values.size):
        rounded[i] = np.int32(np.rint(min(max(values[i], np.float32(-127)), np.float32(127))))
