"""From raw features to compact 8-bit vectors."""

import numpy as np

from .arrays import F32, I8, U16
from .jit import kernel, tight
from .layout import AREA

SPREAD_BLOCK = 64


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
def spread(vectors: F32, length: float) -> F32:
    """Turn rows so that no value stands out, and scale them to `length`. Angles are kept.

    Models put much of a vector in a few values, which 8 bits would clip. The turn is two rounds
    of fixed changes of sign, Walsh-Hadamard transforms of 64 values, and dealing the values out
    over the blocks. Rows are padded to whole blocks.
    """
    blocks = -(-vectors.shape[1] // SPREAD_BLOCK)
    turned = np.zeros((len(vectors), blocks * SPREAD_BLOCK), np.float32)
    scratch = np.empty(turned.shape[1], np.float32)
    for row in range(len(vectors)):
        given, values, squares = vectors[row], turned[row], 1e-300
        for i in range(given.size):
            squares += np.float64(given[i]) * np.float64(given[i])
        for i in range(given.size):
            values[i] = given[i] * (length / SPREAD_BLOCK / np.sqrt(squares))
        for turn in range(2):
            for i in range(values.size):
                mixed = np.uint32(np.uint32(i * i + turn + i) * np.uint32(2654435761))
                values[i] = -values[i] if mixed >> 31 else values[i]
            for _ in range(3):
                _butterflies(values, scratch)
                _butterflies(scratch, values)
    return turned


@tight
def _butterflies(source: F32, target: F32) -> None:
    """One stage of a Walsh-Hadamard transform, in the form that is the same at every stage."""
    half = source.size // 2
    sums, differences = target[:half], target[half:]
    for i in range(half):
        sums[i], differences[i] = (
            source[2 * i] + source[2 * i + 1],
            source[2 * i] - source[2 * i + 1],
        )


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
