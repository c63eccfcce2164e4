"""Train the concept models that ship with the package.

    python -m bench.concepts.train               # writes to rbir_fast/concepts/
    python -m bench.concepts.train --validate    # three folds of the training data; writes nothing

It needs the "deep" extra: PyTorch fits the networks, and the "deep" one teaches the "fast" one.
"""

import argparse
import json

import numpy as np

from bench.concepts import data, network, scores
from bench.concepts.data import constants_digest
from bench.concepts.network import RECIPES
from rbir_fast.encoders.paper import from_vectors
from rbir_fast.kernels.labelling import region_features
from rbir_fast.model.signature import block_of
from rbir_fast.words.concepts import shipped
from rbir_fast.words.concepts.taught import Regions
from rbir_fast.words.concepts.tree import learn_tree

_TYPICAL_AXES = 48


def train_networks(split, signatures, views):
    deep = network.train(split, signatures["deep"], views["deep"], RECIPES["deep"])
    teacher = network.opinions(deep, signatures["deep"])
    fast = network.train(split, signatures["fast"], views["fast"], RECIPES["fast"], teacher)
    return {"fast": fast, "deep": deep}


def describe_population(signatures, paper_signatures):
    """Return the map to the paper's features, and the mean and main axes of typical regions.

    Every descriptor has the same regions, so the map is a plain regression.
    """
    regions = Regions.of(block_of(list(signatures.values())))
    features = region_features(regions.vectors, regions.geometry).astype(float)
    targets = from_vectors(np.concatenate([paper_signatures[path].vectors for path in signatures]))
    size = regions.vectors.shape[1]
    inputs = np.column_stack([features[:, :size], np.ones(len(features))])
    *of_vector, offset = np.linalg.lstsq(inputs, targets)[0]
    weights = np.zeros((len(offset), features.shape[1]), np.float32)
    weights[:, :size] = np.transpose(of_vector)
    variances, axes = np.linalg.eigh(np.cov(regions.features().T))
    return {
        "paper_weights": weights,
        "paper_offset": offset.astype(np.float32),
        "typical_mean": regions.features().mean(axis=0).astype(np.float16),
        "typical_axes": (axes * np.sqrt(variances.clip(0))).T[-_TYPICAL_AXES:].astype(np.float16),
    }


def validate(split, signatures, views):
    results = {name: [] for name in RECIPES}
    for fitted, held in data.folds(split):
        for name, model in train_networks(fitted, signatures, views).items():
            own = signatures[name]
            accuracy = scores.accuracies(model, held.samples, own)
            # A fold has a third as many images as the test, so a third as many are taken.
            precision = scores.keyword_precisions(model, held.photographs, own, k=7)
            rejected = scores.none_rate(model, held.scenes, own)
            results[name].append([scores.mean(accuracy), rejected, scores.mean(precision)])
    for name, rows in results.items():
        print("{}: accuracy {:.3f}, None {:.3f}, P@7 {:.3f}".format(name, *np.mean(rows, axis=0)))


def main():
    parser = argparse.ArgumentParser(description="Train the shipped concept models.")
    parser.add_argument("--validate", action="store_true")
    data.add_cache_option(parser)
    arguments = parser.parse_args()
    split, _ = data.splits()
    signatures = {name: data.load_signatures(name, split.paths, arguments.cache) for name in SPECS}
    views = {name: network.views_of(signatures[name], r.views) for name, r in RECIPES.items()}
    if arguments.validate:
        validate(split, signatures, views)
        return
    networks = train_networks(split, signatures, views)
    for name in SPECS:
        arrays = describe_population(signatures[name], signatures["paper"])
        for part, array in networks[name].as_arrays().items() if name in networks else ():
            arrays[part] = array if part == "words" else array.astype(np.float16)
        arrays["constants"] = np.array(constants_digest(name))
        np.savez_compressed(shipped.FOLDER / f"{name}.npz", **arrays)
    trees = {}
    for name, own in signatures.items():
        marked = [(s.concept, own[s.path], s.region(own[s.path])) for s in split.samples]
        trees[name] = learn_tree(marked, name).as_dict()
    shipped.TREES.write_text(json.dumps(trees) + "\n", encoding="utf-8")
    print(f"wrote the models to {shipped.FOLDER}")


if __name__ == "__main__":
    main()
