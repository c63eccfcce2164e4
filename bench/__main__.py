"""Throughput over Corel-5K beside the baseline, and the quality table.

python -m bench COREL_FOLDER
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import rbir_fast as rbir
from bench import datasets, retrieval
from bench.metrics import recall
from bench.timing import baseline_describe, baseline_scan, print_table, seconds

ROUNDS = 3  # Like the baseline, each figure is the best of three passes.


def index_seconds(paths, descriptor, workers):
    """Time a new index from files until its first search returns, and then adding them again."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with rbir.Index(folder, create=True, descriptor=descriptor) as index:
            report = index.add(paths, workers=workers)
            index.search(id=paths[0])
            first = time.perf_counter() - start
            if report.added != len(paths):
                raise SystemExit(f"not every image was indexed: {report}")
            return first, seconds(lambda: index.add(paths, workers=workers))


def indexing_row(paths, descriptor):
    passes = [
        (
            baseline_describe(paths) * len(paths),
            *index_seconds(paths, descriptor, workers=1),
            index_seconds(paths, descriptor, workers=2)[0],
        )
        for _ in range(ROUNDS)
    ]
    peer, one, again, two = np.min(passes, axis=0)
    rates = f"{len(paths) / peer:,.0f}", f"{len(paths) / one:,.0f}"
    return [descriptor, *rates, f"{peer / one:.1f}x", f"{one / two:.2f}x", f"{one / again:.0f}x"]


def search_rows(index, paths):
    scan, queries, rows = baseline_scan(paths), paths[::5], []
    truths = [index.search(id=id, exact=True) for id in queries]
    ways = {"default": {}, "HNSW forced": {"shortlist": "hnsw"}, "exact": {"exact": True}}
    for name, options in ways.items():

        def run(options=options):
            for id in queries:
                index.search(id=id, **options)

        found = [index.search(id=id, **options) for id in queries]
        each = min(seconds(run) for _ in range(ROUNDS)) / len(queries)
        recalled = np.mean([recall(*pair) for pair in zip(found, truths, strict=True)])
        rows.append([index.descriptor, name, each * 1e3, f"{scan / each:.0f}x", recalled])
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corel", type=Path, nargs="?", help="see docs/benchmarks/README.md")
    photographs = datasets.corel(parser.parse_args().corel)
    paths = [photograph.path for photograph in photographs]
    descriptors = ("fast", "paper")
    rbir.warmup()
    print_table(
        f"Indexing {len(paths):,} images",
        ["Descriptor", "Baseline images/s", "Images/s", "x baseline", "Two workers", "Again"],
        [indexing_row(paths, descriptor) for descriptor in descriptors],
    )
    searches, precisions = [], []
    for descriptor in descriptors:
        with (
            tempfile.TemporaryDirectory() as folder,
            rbir.Index(folder, create=True, descriptor=descriptor) as index,
        ):
            index.add(paths)
            searches += search_rows(index, paths)
            precisions += retrieval.precision_rows(index, photographs, ablations=False)
    header = ["Descriptor", "Search", "ms", "x baseline", "Recall@10"]
    print_table("Search by stored id, k=10", header, searches)
    print_table("Quality; mAP over 500 queries", retrieval.PRECISION_HEADER, precisions)


if __name__ == "__main__":
    main()
