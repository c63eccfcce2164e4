"""Searches by id through librbir and through Python: the same hits, and the time of each.

python -m bench.service.c_library [--index DB]. It needs CMake and a C compiler.
"""

import argparse
import contextlib
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.service.common import add_index_option, scratch_index
from bench.timing import print_table

BATCH = 100  # As in timing.c. The two take turns, so that both meet the same noise.
BATCHES, WARMING = 200, 10
TARGET = 0.10


@contextlib.contextmanager
def c_searcher(database):
    with tempfile.TemporaryDirectory() as build:
        root = Path(__file__).resolve().parents[2]
        for words in (
            ["-S", root, "-B", build, f"-DPython_EXECUTABLE={sys.executable}"],
            ["--build", build, "--target", "rbir_timing"],
        ):
            subprocess.run(["cmake", *words], check=True, stdout=subprocess.DEVNULL)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen([Path(build, "rbir_timing"), database], **pipes) as program:
            yield program


def search_in_c(program, ids):
    print(*ids, sep="\n", file=program.stdin, flush=True)
    lines = [program.stdout.readline().rstrip("\n").split("\t") for _ in ids]
    return [float(line[0]) for line in lines], [line[1:] for line in lines]


def search_in_python(index, ids):
    seconds = []
    for id in ids:
        start = time.perf_counter()
        index.search(id=id)
        seconds.append(time.perf_counter() - start)
    found = [[hit.id for hit in index.search(id=id)] for id in ids]
    return seconds, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_index_option(parser)
    times, choose = {"Python": [], "C": []}, random.Random(0).choices
    with scratch_index(parser.parse_args().index) as index, c_searcher(index.path) as program:
        everything = list(index)
        for _ in range(WARMING + BATCHES):
            ids = choose(everything, k=BATCH)
            python_seconds, python_hits = search_in_python(index, ids)
            c_seconds, c_hits = search_in_c(program, ids)
            if c_hits != python_hits:
                raise SystemExit("C and Python found different hits")
            times["Python"].append(python_seconds)
            times["C"].append(c_seconds)
    medians = {host: np.median(seconds[WARMING:]) for host, seconds in times.items()}
    print_table(
        f"{BATCHES * BATCH:,} searches by id in {len(everything):,} images, all with the same hits",
        ["Host", "Median ms"],
        [[host, median * 1e3] for host, median in medians.items()],
    )
    extra = medians["C"] / medians["Python"] - 1
    verdict = "met" if extra < TARGET else "missed"
    print(f"C takes {extra:+.1%}. Target: under {TARGET:+.0%}: {verdict}")


if __name__ == "__main__":
    main()
