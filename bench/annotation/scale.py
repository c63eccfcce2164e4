"""The time and memory of training on up to 100,000 tagged images.

    python -m bench.annotation.scale [--index DB] [--sizes 25000 50000 100000]

The images are Corel-5K's signatures with noise added, and have their tags. Each training runs in
a process of its own, so that the peak memory is its own.
"""

import argparse
import dataclasses
import multiprocessing
import re
import tempfile
import time
from pathlib import Path

import numpy as np

import rbir_fast as rbir
from bench import datasets
from bench.annotation.quality import corel_index
from bench.timing import print_table


def noisy(signature, random):
    key = (signature.key + random.normal(0, 8, signature.key.shape)).clip(-127, 127)
    palette = signature.palette.copy()
    colours = palette[:-1].reshape(-1, 5)[:, 1:4]
    colours[:] = (colours + random.normal(0, 6, colours.shape)).clip(0, 255)
    return dataclasses.replace(signature, key=key.astype(np.int8), palette=palette)


def train(folder, method):
    """Return the CPU seconds and the peak resident gigabytes."""
    start = time.process_time()
    with rbir.Index(folder) as index:
        index.train(method, workers=1)
    # Unlike getrusage, this does not count the parent's peak.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return time.process_time() - start, int(peak) * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description="Measure training on many tagged images.")
    parser.add_argument("--index", help='a "fast" index of Corel-5K, to save time')
    parser.add_argument("--sizes", type=int, nargs="+", default=[25_000, 50_000, 100_000])
    parser.add_argument("--methods", nargs="+", default=["holistic", "rules"])
    options = parser.parse_args()
    with corel_index("fast", options.index) as corel:
        tagged = (p for p in datasets.corel() if p.words374)
        originals = [(corel.get(p.path).signature, p.words374) for p in tagged]
    random, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder, rbir.Index(folder, create=True) as index:
        for size in sorted(options.sizes):
            more = {str(n): originals[n % len(originals)] for n in range(len(index), size)}
            index.add(
                rbir.Item(id, noisy(signature, random)) for id, (signature, _) in more.items()
            )
            index.tag({id: words for id, (_, words) in more.items()})
            for method in options.methods:
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    rows.append([method, f"{size:,}", *pool.apply(train, (folder, method))])
    print_table("Training on one core", ["Method", "Images", "CPU s", "Peak GB"], rows)


if __name__ == "__main__":
    main()
