"""Naming stored regions, with a small network or with the fuzzy-ID3 tree.

Both return (regions, 2): a label, and its confidence in 255ths. They work one image at a time,
so their scratch space does not grow with the block.
"""

import numpy as np

from .arrays import F32, I8, I64, U8, U16
from .jit import kernel, tight
from .layout import AREA, CENTRE_Y, GEOMETRY_SIZE, MAX_REGIONS, WHOLE, Block
from .projection import multiply

UNIT = 128  # Stored steps per unit of a feature.
EXTRA_FEATURES = GEOMETRY_SIZE + 1
COLOUR, TEXTURE, PLACE, LEAF = range(4)
COLOUR_SIZE, TEXTURE_SIZE = 3, 48

# The hidden layer's weights on the key and on a region's features, and its offset; then the
# output layer's weights and offset. Both layers have a multiple of 4 rows.
Layers = tuple[F32, F32, F32, F32, F32]
# Per node: what it tests, the child for each outcome or -1, and a leaf's label and purity.
Nodes = tuple[I64, I64, U8, F32]


@kernel
def region_features(vectors: I8, geometry: U16) -> F32:
    """Return each region's vector, its geometry about the centre, and its squared length."""
    features = np.empty((len(vectors), vectors.shape[1] + EXTRA_FEATURES), np.float32)
    _fill_features(vectors, geometry, features)
    return features


@kernel
def label_by_network(images: Block, layers: Layers) -> U8:
    """Label each region with the largest output of a network with one layer of rectifiers."""
    keys, starts, vectors, geometry = images
    key_weights, region_weights, hidden_offset, output_weights, output_offset = layers
    concepts = np.empty((starts[-1] - starts[0], 2), np.uint8)
    key = np.empty((1, keys.shape[1]), np.float32)
    from_key = np.empty((1, len(hidden_offset)), np.float32)
    features = np.empty((MAX_REGIONS, region_weights.shape[1]), np.float32)
    hidden = np.empty((MAX_REGIONS, len(hidden_offset)), np.float32)
    outputs = np.empty((MAX_REGIONS, len(output_offset)), np.float32)
    for image in range(len(keys)):
        first, end = starts[image], starts[image + 1]
        _scale(keys[image], key[0])
        multiply(key, key_weights, hidden_offset, from_key)
        _fill_features(vectors[first:end], geometry[first:end], features)
        multiply(features[: end - first], region_weights, from_key[0], hidden)
        for region in range(end - first):
            for unit in range(hidden.shape[1]):
                hidden[region, unit] = max(hidden[region, unit], np.float32(0))
        multiply(hidden[: end - first], output_weights, output_offset, outputs)
        for region in range(end - first):
            row = first - starts[0] + region
            concepts[row, 0], share = _softmax(outputs[region])
            concepts[row, 1] = int(255 * share + 0.5)
    return concepts


@kernel
def label_by_tree(
    vectors: I8, geometry: U16, weights: F32, offset: F32, representatives: F32, nodes: Nodes
) -> U8:
    """Take each region down the branch of its nearest representative, or of its place.

    `weights` and `offset` turn a region's features into the paper's colour and texture, in the
    units of `representatives`. A class's membership falls as exp(-distance²). The confidence is
    the product of the memberships of the branches taken, and of the leaf's purity.
    """
    tests, children, labels, purities = nodes
    concepts = np.empty((len(vectors), 2), np.uint8)
    features = np.empty((1, weights.shape[1]), np.float32)
    values = np.empty((1, len(weights)), np.float32)
    memberships = np.empty(len(representatives), np.float32)
    for region in range(len(vectors)):
        _fill_features(vectors[region : region + 1], geometry[region : region + 1], features)
        multiply(features, weights, offset, values)
        node, confidence = 0, 1.0
        while tests[node] != LEAF:
            if tests[node] == PLACE:
                node = children[node, 3 * np.int64(geometry[region, CENTRE_Y]) // (WHOLE + 1)]
                continue
            first = 0 if tests[node] == COLOUR else COLOUR_SIZE
            end = COLOUR_SIZE if tests[node] == COLOUR else COLOUR_SIZE + TEXTURE_SIZE
            for word in range(len(representatives)):
                memberships[word] = -np.inf
                if children[node, word] >= 0:
                    own = representatives[word, first:end]
                    memberships[word] = -_squared_gap(values[0, first:end], own)
            child, share = children[node, _softmax(memberships)[0]], 0.0
            for word in range(len(representatives)):
                share += memberships[word] * (children[node, word] == child)
            node, confidence = child, confidence * share
        concepts[region, 0] = labels[node]
        concepts[region, 1] = int(255 * confidence * purities[node] + 0.5)
    return concepts


@tight
def _fill_features(vectors: I8, geometry: U16, features: F32) -> None:
    size = vectors.shape[1]
    for region in range(len(vectors)):
        row, squares = features[region], np.float32(0)
        _scale(vectors[region], row)
        for i in range(size):
            squares += row[i] * row[i]
        for i in range(GEOMETRY_SIZE):
            row[size + i] = geometry[region, i] / WHOLE - 0.5
        row[size + AREA] = np.sqrt(geometry[region, AREA] / WHOLE) - 0.5
        row[size + GEOMETRY_SIZE] = squares - 1


@tight
def _scale(steps: I8, values: F32) -> None:
    for i in range(steps.size):
        values[i] = np.float32(steps[i]) * np.float32(1 / UNIT)


@tight
def _squared_gap(first: F32, second: F32) -> np.float32:
    squares = np.float32(0)
    for i in range(first.size):
        squares += (first[i] - second[i]) * (first[i] - second[i])
    return squares


@tight
def _softmax(scores: F32) -> tuple[int, np.float32]:
    """Turn scores into shares of 1, in place. Return the first of the largest, and its share."""
    best = 0
    for i in range(scores.size):
        if scores[i] > scores[best]:
            best = i
    top, total = scores[best], np.float32(0)
    for i in range(scores.size):
        scores[i] = np.exp(scores[i] - top)
        total += scores[i]
    for i in range(scores.size):
        scores[i] /= total
    return best, scores[best]
