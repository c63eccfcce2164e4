"""The speed of "semantic" beside the script and the same network in float32, on one thread.

python -m bench.semantic.speed
"""

import itertools
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import rbir_fast as rbir
from bench import datasets
from bench.indexing import indexing_seconds
from bench.semantic import peers, vocabulary
from bench.startup import RBIR
from bench.timing import best_in_turn, print_table, seconds
from rbir_fast.encoders.networks import sessions, siglip
from rbir_fast.encoders.networks.graph import Graph
from rbir_fast.encoders.semantic import Semantic
from rbir_fast.imaging.scene import find_regions, load_picture

IMAGES = 32
INDEXING = """
import sys, rbir_fast as rbir
with rbir.Index(sys.argv[1], create=True, descriptor="semantic") as index:
    index.add(sys.argv[2:], workers=2)
    index.search(text="a dog")
print(open("/proc/self/status").read())
"""


def in_float32():
    """Return a function that describes a file with our graph of the image tower, unrounded."""
    graph, weights = Graph(), sessions.weights_of(siglip.MODEL, None)
    content = graph.serialise(siglip.IMAGE.build(graph, weights, None))
    session = sessions.start(content, sessions.provider_for("cpu"))

    def run(file):
        picture = Image.open(file).convert("RGB").resize(Semantic.input_size)
        return session.run(None, siglip.image_inputs(np.asarray(picture)))

    return run


def agreement(files, texts):
    """Return the least and the mean cosine to the vectors of transformers, from the same pixels."""
    encoder = Semantic()
    scenes = [find_regions(load_picture(file, input_size=encoder.input_size)) for file in files]
    theirs = peers.siglip([Image.fromarray(scene.image) for scene in scenes])
    ours = np.array([encoder.measure(scene)[0][0] for scene in scenes])
    for name, cosines in (
        ("pictures", (ours * theirs).sum(axis=1)),
        ("pictures, from files", (ours * peers.describe(peers.siglip, files)).sum(axis=1)),
        ("texts", [encoder.read(text) @ peers.siglip_text(text) for text in texts]),
    ):
        print(f"cosine for {name}: mean {np.mean(cosines):.4f}, least {np.min(cosines):.4f}")


def main():
    torch.set_num_threads(1)
    files = sorted((datasets.data_folder() / "coco" / "images").iterdir())[:IMAGES]
    texts, float32 = vocabulary.sentences(90)[::3], in_float32()
    agreement(files, texts)
    with tempfile.TemporaryDirectory() as scratch:
        folder, fresh = Path(scratch), map("a picture of thing number {}".format, itertools.count())

        def ours(workers):
            return indexing_seconds(
                folder, None, "semantic", lambda i: i.add(files, workers=workers)
            )

        least = best_in_turn(
            {
                "The script": lambda: peers.describe(peers.siglip, files),
                "ONNX Runtime, float32": lambda: list(map(float32, files)),
                "Ours": lambda: ours(1),
                "Ours, two workers": lambda: ours(2),
            },
            rounds=2,
        )
        rows = [[way, s / IMAGES * 1e3, least["The script"] / s] for way, s in least.items()]
        print_table("Indexing", ["", "ms per image", "x the script"], rows)
        with rbir.Index(folder / "index") as index:
            jobs = {"script": peers.siglip_text, "ours": lambda text: index.search(text=text)}
            least = best_in_turn({n: lambda j=j: j(next(fresh)) for n, j in jobs.items()}, 20)
        print(f"a new sentence: {least}, {least['ours'] / least['script']:.2f} of the script's")
        command = [RBIR, "search", folder / "index", "--text", "a dog"]
        whole = min(seconds(lambda: subprocess.check_output(command)) for _ in range(3))
        status = subprocess.check_output([sys.executable, "-c", INDEXING, folder / "new", *files])
        peak = int(re.search(rb"VmHWM:\s*(\d+)", status)[1]) / 1024
        print(f"rbir search --text: {whole:.2f} s; peak memory with both towers: {peak:.0f} MB")


if __name__ == "__main__":
    main()
