"""Train the concept models that ship with the package.

    python -m bench.concepts.train deep fast paper    # writes encoders/fitted/NAME-concepts.npz
    python -m bench.concepts.train fast --validate    # three folds of the training data

PyTorch fits the networks. A descriptor gets one if it has a `Recipe`, and otherwise only the tree.
Train a teacher before its pupil, which reads the teacher's shipped model.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

import rbir_fast as rbir
from bench.concepts import data, network, others, scores
from bench.concepts.network import RECIPES
from bench.internals import concepts_file, shipped_labeller
from bench.timing import print_table
from rbir_fast.encoders.paper import from_vectors
from rbir_fast.kernels.labelling import region_features
from rbir_fast.model.signature import block_of
from rbir_fast.words.concepts.examples import Marked
from rbir_fast.words.concepts.taught import Regions
from rbir_fast.words.concepts.tree import learn_tree

_TYPICAL_AXES = 48


def typical_regions(signatures):
    """Return the mean and main axes of regions, which teaching uses while an index is small."""
    features = Regions.of(block_of(list(signatures.values()))).features()
    variances, axes = np.linalg.eigh(np.cov(features.T))
    return {
        "typical_mean": features.mean(axis=0).astype(np.float16),
        "typical_axes": (axes * np.sqrt(variances.clip(0))).T[-_TYPICAL_AXES:].astype(np.float16),
    }


def map_to_paper(signatures, paper_signatures):
    """Regress the paper's colour and texture, of the pixels that a region covers, on its vector."""
    cover, targets = [], []
    for path, signature in signatures.items():
        paper = paper_signatures[path]
        shares = data.shares(signature, paper.labels, len(paper.vectors) + 1)[:, :-1]
        cover.append(shares.sum(axis=1, keepdims=True))
        targets.append(shares @ from_vectors(paper.vectors))
    _, _, vectors, geometry = block_of(list(signatures.values()))
    features, size = region_features(vectors, geometry), vectors.shape[1]
    inputs = np.column_stack([features[:, :size], np.ones(len(features))]) * np.vstack(cover)
    *of_vector, offset = np.linalg.lstsq(inputs, np.vstack(targets))[0]
    weights = np.zeros((len(offset), features.shape[1]), np.float32)
    weights[:, :size] = np.transpose(of_vector)
    return {"paper_weights": weights, "paper_offset": offset.astype(np.float32)}


def trainer(name, recipe, split, signatures, cache):
    """Return a function that fits the descriptor's network to any part of the split."""
    views, opinions = network.views_of(signatures, recipe.views), None
    if recipe.negatives:
        views += network.other_views(name, split, signatures, recipe.negatives)
    if teacher := recipe.taught_by:
        seen = data.load_signatures(teacher, split.paths, cache)
        opinions = network.opinions(shipped_labeller(teacher), seen)
    return lambda part: network.train(part, signatures, views, recipe, opinions)


def validate(name, split, cache):
    """A teacher has seen every fold, so its pupil's figures are a little high."""
    signatures = data.load_signatures(name, split.paths, cache)
    fit, rows = trainer(name, RECIPES[name], split, signatures, cache), []
    things = [rbir.describe(picture, name) for picture in others.for_validation()]
    for fitted, held in data.folds(split):
        model = fit(fitted)
        accuracy = scores.accuracies(model, held.samples, signatures)
        # A fold has a third as many images as the test, so a third as many are taken.
        precision = scores.keyword_precisions(model, held.photographs, signatures, k=7)
        rejected = scores.none_rate(model, held.scenes, signatures)
        noisy = scores.share_named(model, things)
        rows.append([scores.mean(accuracy), rejected, noisy, scores.mean(precision)])
    header = ["Accuracy", "Others get None", "Things with a concept", "P@7"]
    print_table(name, header, [np.mean(rows, axis=0)])


def write_models(name, split, cache):
    signatures, file = data.load_signatures(name, split.paths, cache), concepts_file(name)
    arrays = typical_regions(signatures) | {"constants": np.array(data.constants_digest(name))}
    arrays |= map_to_paper(signatures, data.load_signatures("paper", split.paths, cache))
    if name in RECIPES:
        fit = trainer(name, RECIPES[name], split, signatures, cache)
        for part, array in fit(split).as_arrays().items():
            arrays[part] = array if part == "words" else array.astype(np.float16)
    marked = [
        Marked(sample.concept, signatures[sample.path], sample.region(signatures[sample.path]))
        for sample in split.samples
    ]
    with tempfile.TemporaryDirectory() as scratch:  # The tree is learned through the new map.
        np.savez(draft := Path(scratch, "draft.npz"), **arrays)
        tree = learn_tree(marked, draft)
    np.savez_compressed(file, **arrays, tree=json.dumps(tree.as_dict()).encode())
    print(f"wrote {file}")


def main():
    parser = argparse.ArgumentParser(description="Train the shipped concept models.")
    parser.add_argument("descriptors", nargs="+", choices=data.WITH_CONCEPTS)
    parser.add_argument("--validate", action="store_true", help="score folds, and write nothing")
    data.add_cache_option(parser)
    arguments = parser.parse_args()
    split, _ = data.splits()
    for name in arguments.descriptors:
        (validate if arguments.validate else write_models)(name, split, arguments.cache)


if __name__ == "__main__":
    main()
