"""Search at up to a million images.

    python -m bench.scale build million.rbir 1000000     # resumes if interrupted
    python -m bench.scale measure million.rbir

Build and measure in separate processes, so that the memory reported is a reader's.
"""

import argparse
import resource
import time

import numpy as np

import rbir_fast as rbir
from bench import datasets, variants
from bench.metrics import recall
from bench.timing import baseline_scan, latencies, print_table, seconds

QUERIES, EXACT_QUERIES = 1000, 100


def build(folder, count, paths):
    with rbir.Index(folder, create=True) as index:
        start = len(index)
        took = seconds(lambda: index.add(variants.items(paths, start, count)))
        print(f"made and indexed {count - start:,} pictures in {took:.0f} s")


def measure(folder, paths):
    rbir.warmup()
    start = time.perf_counter()
    index = rbir.Index(folder)
    index.search(id="0000000")
    opening = time.perf_counter() - start
    count, random = len(index), np.random.default_rng(0)
    ids = [f"{number:07}" for number in random.integers(count, size=QUERIES)]
    words = index.vocabulary()
    searches = {
        "by id": lambda id, **o: index.search(id=id, **o),
        "by region": lambda id, **o: index.search(id=id, box=(48, 32, 96, 64), **o),
        "by id, 1% filter": lambda id, **o: index.search(id=id, where={"group": {"lt": 10}}, **o),
        "by id, 50% filter": lambda id, **o: index.search(id=id, where={"group": {"lt": 500}}, **o),
        "by keyword": lambda id, **o: index.search(keywords=words[int(id) % len(words)], **o),
        "by id, exact": lambda id: index.search(id=id, exact=True),
    }
    times = {
        name: latencies(search, ids[:20] if "exact" in name else ids)
        for name, search in searches.items()
    }
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    scan = baseline_scan(paths)
    rows = []
    for name, search in searches.items():
        checked = [] if name in {"by keyword", "by id, exact"} else ids[:EXACT_QUERIES]
        found = [recall(search(id), search(id, exact=True)) for id in checked]
        median, worst = np.percentile(times[name], [50, 99])
        ratios = f"{scan / median:.1f}x", f"{scan / worst:.1f}x"
        rows.append([name, median * 1e3, worst * 1e3, *ratios, np.mean(found) if found else ""])
    header = ["Search", "Median ms", "p99 ms", "Median, x baseline", "p99, x baseline", "Recall@10"]
    print_table(f"{count:,} images; the baseline scans 5,000 in {scan * 1e3:.1f} ms", header, rows)

    stamps = {file: file.stat().st_mtime_ns for file in index.path.glob("derived/*")}
    adding = latencies(lambda path: index.add({"extra": path}, workers=1), paths[:25])
    rewritten = stamps != {file: file.stat().st_mtime_ns for file in index.path.glob("derived/*")}
    index.remove("extra")
    print(f"opening and first search {opening:.2f} s; peak resident {resident:.2f} GB")
    print(f"on disk {index.info()['bytes'] / 1e9:.2f} GB")
    print(
        f"adding one image {np.median(adding) * 1e3:.1f} ms; derived files rewritten: {rewritten}"
    )
    index.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["build", "measure"])
    parser.add_argument("index")
    parser.add_argument("count", type=int, nargs="?", default=1_000_000)
    arguments = parser.parse_args()
    paths = [photograph.path for photograph in datasets.corel()]
    if arguments.action == "build":
        build(arguments.index, arguments.count, paths)
    else:
        measure(arguments.index, paths)


if __name__ == "__main__":
    main()
