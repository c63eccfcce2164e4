"""Search at up to a million images.

python -m bench.scale build large.rbir 100000     # of pictures; resumes if interrupted
python -m bench.scale measure large.rbir
python -m bench.scale churn large.rbir
python -m bench.scale grow large.rbir 1000000     # by blending the signatures that it has
"""

import argparse
import itertools
import os
import shutil
import tempfile

import numpy as np

import rbir_fast as rbir
from bench import datasets, variants
from bench.metrics import recall
from bench.timing import latencies, print_table, seconds
from rbir_fast.store.snapshot import TAIL_LIMIT

QUERIES, EXACT_QUERIES = 8000, 100


def build(folder, count, paths):
    with rbir.Index(folder, create=True) as index:
        start = len(index)
        took = seconds(lambda: index.add(variants.items(paths, start, count)))
        print(f"made and indexed {count - start:,} pictures in {took:.0f} s")


def grow(folder, count, _paths):
    with rbir.Index(folder) as index:
        index.add(variants.blends([index.get(id).signature for id in index], len(index), count))


def searches(index, ids):
    """Ids are asked once each, and so are the new filters."""
    words, bounds = index.vocabulary(), itertools.count(499.5, 1e-4)
    half, box = {"group": {"lt": 500}}, (48, 32, 96, 64)
    ways = {
        "by id": lambda id, **o: index.search(id=id, **o),
        "a known filter that passes half": lambda id, **o: index.search(id=id, where=half, **o),
        "a new one": lambda id, **o: index.search(
            id=id, where={"group": {"lt": next(bounds)}}, **o
        ),
        "a new one that passes 1%": lambda id, **o: index.search(
            id=id, where={"group": {"lt": next(bounds) - 490}}, **o
        ),
        "by region": lambda id, **o: index.search(id=id, box=box, **o),
        "by keyword": lambda id, **o: index.search(keywords=words[int(id) % len(words)], **o),
    }
    shares = np.array_split(ids, len(ways) + 2)
    for (name, search), own in zip(ways.items(), shares, strict=False):
        times = latencies(search, own.tolist())
        found = [recall(search(id), search(id, exact=True)) for id in own[:EXACT_QUERIES].tolist()]
        yield name, times, np.mean(found)
    times = []
    for id in shares[-2][:200].tolist():
        index.set_metadata(id, index.get(id).metadata)
        times.append(seconds(lambda id=id: index.search(id=id, where=half)))
    yield "the known filter, just after a write", times, ""
    yield "exact", latencies(lambda id: index.search(id=id, exact=True), ids[-20:]), ""


def measure(folder, _paths):
    with rbir.Index(folder) as index:
        numbers = np.random.default_rng(0).choice(len(index), min(len(index), QUERIES), False)
        rows = [
            [name, np.median(times) * 1e3, np.percentile(times, 99) * 1e3, recalled]
            for name, times, recalled in searches(index, [f"{number:07}" for number in numbers])
        ]
        rows = [[*row, f"{row[1] / rows[0][1]:.1f}x"] for row in rows]
        title = f"{len(index):,} images, {index.info()['bytes'] / 1e9:.2f} GB"
        print_table(title, ["Search", "Median ms", "p99 ms", "Recall@10", "x by id"], rows)


def churn(folder, paths, count=500):
    """Add and remove single images, on a copy whose tail is about to make a new snapshot due."""
    with tempfile.TemporaryDirectory() as scratch:
        with rbir.Index(shutil.copytree(folder, f"{scratch}/copy")) as index:
            signatures = [
                index.get(id).signature for id in index.ids(limit=TAIL_LIMIT - count // 2)
            ]
            index.add({f"tail {number}": one for number, one in enumerate(signatures)})
            os.sync()  # Or the first checkpoint would wait for the copy to reach the disk.
            index.describe(variants.variant([rbir.preview(paths[0])], 0))  # Loads the kernels.
            times = []
            for number, item in enumerate(variants.items(paths[:100], 0, count)):
                times.append(seconds(lambda i=item: index.add({f"new {i.id}": i.image})))
                times.append(seconds(lambda n=number: index.remove(f"{n:07}")))
        for name, own in (("add", times[2::2]), ("remove", times[3::2]), ("both", times[2:])):
            median, worst = np.median(own) * 1e3, max(own) * 1e3
            print(f"{name}: median {median:.2f} ms, slowest {worst:.1f} ms, {worst / median:.0f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["build", "grow", "measure", "churn"])
    parser.add_argument("index")
    parser.add_argument("count", type=int, nargs="?", default=1_000_000)
    arguments = parser.parse_args()
    paths = [photograph.path for photograph in datasets.corel()]
    if make := {"build": build, "grow": grow}.get(arguments.action):
        make(arguments.index, arguments.count, paths)
    else:
        {"measure": measure, "churn": churn}[arguments.action](arguments.index, paths)


if __name__ == "__main__":
    main()
