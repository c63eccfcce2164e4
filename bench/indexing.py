"""Indexing beyond the Corel files: a large index, camera JPEGs, and the share that is serial.

python -m bench.indexing large | camera | serial | processes | deep | plain | dask
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import rbir_fast as rbir
from bench import datasets, variants
from bench.retrieval import nearest_rows
from bench.timing import baseline_describe, print_table, seconds


def indexing_seconds(folder, images, descriptor="fast", add=None):
    """Time a new index, with one worker, until its first search returns."""
    shutil.rmtree(folder / "index", ignore_errors=True)

    def build():
        with rbir.Index(folder / "index", create=True, descriptor=descriptor) as index:
            report = add(index) if add else index.add(images, workers=1)
            index.search(id=index.ids(limit=1))
        if report.failed:
            raise SystemExit(f"not every image was indexed: {report}")

    return seconds(build)


def large(folder, paths, count=50_000):
    """50,000 JPEG files, enough for the graph to be built."""
    files = [folder / f"{number}.jpg" for number in range(count)]
    for file, item in zip(files, variants.items(paths, 0, count), strict=True):
        Image.fromarray(item.image).save(file, quality=75)
    os.sync()
    peer, each = baseline_describe(files), indexing_seconds(folder, files) / count
    with rbir.Index(folder / "index") as index:
        print(f"{1 / each:,.0f} images/s, {peer / each:.1f}x the baseline; {index.info()}")


def camera(folder, _paths, copies=20):
    """Beside Pillow's decoding alone, at the reduced size of 1/8."""

    def decode(file):
        with Image.open(file) as picture:
            picture.draft(None, (1, 1))
            picture.load()

    rows = []
    for source in sorted((datasets.data_folder() / "formats" / "camera").glob("*.jpg")):
        with Image.open(source) as picture:
            megapixels = picture.width * picture.height / 1e6
        if megapixels < 7.9:
            continue
        files = [folder / f"{number}.jpg" for number in range(copies)]
        for number, file in enumerate(files):  # A trailing byte makes the content differ.
            file.write_bytes(source.read_bytes() + bytes([number]))
        floor = min(seconds(lambda files=files: list(map(decode, files))) for _ in range(5))
        ours = min(indexing_seconds(folder, files) for _ in range(5))
        rows.append(
            [source.name, megapixels, floor / copies * 1e3, ours / copies * 1e3, ours / floor]
        )
    print_table("Camera JPEGs", ["File", "MP", "Decoding ms", "Indexing ms", "Ratio"], rows)


def serial(folder, _paths):
    """Sample one worker with py-spy: how often it holds the GIL, or is in the single writer."""
    script = f"""
import rbir_fast as rbir
from bench import datasets
paths = [photograph.path for photograph in datasets.corel()]
rbir.describe(paths[0])
for number in range(3):
    rbir.Index({str(folder)!r} + f"/{{number}}-{{id(paths)}}", create=True).add(paths, workers=1)
"""

    def stacks(*options):
        record = [
            "py-spy",
            "record",
            "--rate",
            "500",
            "--format",
            "raw",
            "--output",
            folder / "out",
        ]
        subprocess.run([*record, *options, "--", sys.executable, "-c", script], capture_output=True)
        lines = (line.rpartition(" ") for line in (folder / "out").read_text().splitlines())
        return [(stack, int(count)) for stack, _, count in lines if "pipeline.py" in stack]

    everything, holding = stacks("--idle"), stacks("--gil")
    total = sum(count for _, count in everything)
    writer = sum(count for stack, count in everything if "analysis.py" not in stack)
    gil = sum(count for _, count in holding)
    decoding = sum(count for stack, count in holding if "decoding.py" in stack)
    print(f"holding the GIL {gil / total:.1%}, of which in decoding {decoding / total:.1%}")
    print(f"in the single writer {writer / total:.1%}")


def processes(folder, paths):
    """Two worker processes, which share no GIL. What stays serial is this process's own work."""
    one = min(indexing_seconds(folder, paths) for _ in range(3))
    with ProcessPoolExecutor(2) as pool:

        def add(index):
            start = time.process_time()
            report = index.add(paths, workers=2, executor=pool)
            own.append(time.process_time() - start)
            return report

        own = []
        two = min(indexing_seconds(folder, paths, add=add) for _ in range(4))
    print(f"two processes: {one / two:.2f}x one worker; serial: {min(own) / one:.1%}")


def deep(folder, paths, sample=400):
    """Beside plain DINOv2: the class token at 154 x 154, on one thread."""
    some = paths[:: len(paths) // sample]
    _class_tokens(some[:16]), rbir.describe(some[0], "deep")
    theirs, ours = seconds(lambda: _class_tokens(some)), indexing_seconds(folder, some, "deep")
    print(f"plain {len(some) / theirs:.1f}/s, deep {len(some) / ours:.1f}/s: {ours / theirs:.2f}x")


def plain(_folder, paths):
    """The precision of plain DINOv2's nearest neighbours, by cosine."""
    tokens, categories = _class_tokens(paths), np.array([p.category for p in datasets.corel()])
    tops = nearest_rows(tokens / np.linalg.norm(tokens, axis=1, keepdims=True))
    print(f"plain DINOv2 P@10 {(categories[tops] == categories[:, None]).mean():.3f}")


def _class_tokens(paths):
    import torch

    from rbir_fast.encoders.deep import DEFAULT_MODEL, load_network

    torch.set_num_threads(1)
    network, tokens = load_network(DEFAULT_MODEL, "cpu"), []
    for start in range(0, len(paths), 16):
        pictures = [Image.open(path).convert("RGB") for path in paths[start : start + 16]]
        pixels = np.float32([p.resize((154, 154), Image.Resampling.BICUBIC) for p in pictures])
        pixels = np.float32((pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
        with torch.inference_mode():
            tokens.append(network(torch.from_numpy(pixels).permute(0, 3, 1, 2))[0][:, 0].numpy())
    return np.vstack(tokens)


def dask(folder, paths):
    """Two worker processes and a scheduler, beside two local threads."""
    from distributed import LocalCluster

    from rbir_fast import cluster

    def rankings():
        with rbir.Index(folder / "index") as index:
            return [[h.id for h in index.search(id=id, exact=True)] for id in paths[::25]]

    def best(add):
        return min(indexing_seconds(folder, paths, add=add) for _ in range(4))

    local, expected = best(lambda index: index.add(paths, workers=2)), rankings()
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as made, made.get_client() as client:
        remote = best(lambda index: cluster.add(index, paths, client))
    print(f"local {len(paths) / local:,.0f} images/s, Dask {len(paths) / remote:,.0f}")
    print(f"{local / remote:.0%} of the throughput; same rankings: {rankings() == expected}")


def main():
    trials = {
        trial.__name__: trial for trial in (large, camera, serial, processes, deep, plain, dask)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+", choices=trials)
    paths = [photograph.path for photograph in datasets.corel()]
    rbir.warmup()
    for name in parser.parse_args().trials:
        with tempfile.TemporaryDirectory() as folder:
            trials[name](Path(folder), paths)


if __name__ == "__main__":
    main()
