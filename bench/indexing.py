"""Indexing a large collection, and on more than one core.

python -m bench.indexing large | serial | processes | dask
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

from PIL import Image

import rbir_fast as rbir
from bench import datasets, variants
from bench.timing import baseline_describe, seconds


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
    trials = {trial.__name__: trial for trial in (large, serial, processes, dask)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+", choices=trials)
    paths = [photograph.path for photograph in datasets.corel()]
    rbir.warmup()
    for name in parser.parse_args().trials:
        with tempfile.TemporaryDirectory() as folder:
            trials[name](Path(folder), paths)


if __name__ == "__main__":
    main()
