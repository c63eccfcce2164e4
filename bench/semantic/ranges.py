"""Measure the ranges that the 8-bit networks need, by running them in float32.

python -m bench.semantic.ranges siglip-image siglip-text dinov2
"""

import argparse
from collections import defaultdict

import numpy as np

from bench import datasets
from bench.semantic import vocabulary
from rbir_fast.encoders import deep
from rbir_fast.encoders.constants import FOLDER
from rbir_fast.encoders.networks import dinov2, sessions, siglip
from rbir_fast.encoders.networks.graph import Graph
from rbir_fast.imaging.scene import find_regions, load_picture


def measure(tower, inputs):
    """Return each tap's mean, and a range halfway between its deviation and its extreme."""
    graph = Graph()
    tower.build(graph, sessions.weights_of(tower.model, None), None)
    session = sessions.start(
        graph.serialise(list(graph.taps.values())), sessions.provider_for("cpu")
    )
    seen = defaultdict(list)
    for given in inputs:
        for name, values in zip(graph.taps, session.run(None, given), strict=True):
            rows = values.reshape(-1, values.shape[-1])
            seen[name].append([rows.mean(0), np.square(rows).mean(0), rows.min(0), rows.max(0)])
    ranges = {}
    for name, summaries in seen.items():
        means, squares, lows, highs = np.transpose(summaries, (1, 0, 2))
        mean = means.mean(axis=0)
        centre = 0 if name.endswith("narrow") else mean  # What GELU gives is not centred.
        extreme = np.maximum(highs.max(axis=0) - centre, centre - lows.min(axis=0))
        deviation = np.sqrt((squares.mean(axis=0) - mean**2).clip(0))
        ranges[name] = np.array([mean, np.sqrt(deviation * extreme)], np.float16)
    return ranges


def scenes(input_size=None):
    folder = datasets.data_folder()
    corel = [photograph.path for photograph in datasets.corel() if photograph.for_fitting]
    files = [
        *sorted((folder / "bsds" / "images").iterdir())[:24],
        *sorted((folder / "stanford" / "images").iterdir())[1::45],
        *sorted((folder / "concepts" / "images").rglob("*.jpg"))[::20],
        *corel[::90],
    ]
    return (find_regions(load_picture(file, input_size=input_size)) for file in files)


def texts():
    words = vocabulary.nouns(2000)[::40]
    return [*vocabulary.sentences(80), *words[::2], *(f"a photo of a {w}." for w in words[1::2])]


def main():
    inputs = {
        siglip.TEXT: lambda: (siglip.text_inputs(text, None) for text in texts()),
        siglip.IMAGE: lambda: (siglip.image_inputs(s.image) for s in scenes((224, 224))),
        dinov2.TOWER: lambda: (dinov2.inputs(deep.resized(s), None) for s in scenes()),
    }
    towers = {tower.name: tower for tower in inputs}
    parser = argparse.ArgumentParser(description="Measure the ranges of the 8-bit networks.")
    parser.add_argument("towers", nargs="+", choices=towers)
    for name in parser.parse_args().towers:
        tower = towers[name]
        np.savez_compressed(FOLDER / f"{name}-ranges.npz", **measure(tower, inputs[tower]()))


if __name__ == "__main__":
    main()
