"""This checkout beside an earlier release, which has an environment of its own.

    python -m bench.release OTHER_PYTHON                    # Corel-5K: speed and rankings
    python -m bench.release OTHER_PYTHON THEIRS.rbir OURS.rbir    # opening two large indexes

The two take turns, each in new processes, and the best turn counts.
"""

import json
import subprocess
import sys
import tempfile

from bench import datasets
from bench.timing import print_table

ROUNDS = 3
ON_COREL = """
import json, sys, tempfile, time
import rbir_fast as rbir

paths, descriptor = json.load(sys.stdin)
for some in (paths[::50], paths):  # The first pass warms up.
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with rbir.Index(folder, create=True, descriptor=descriptor) as index:
            index.add(some, workers=1)
            index.search(id=some[0])
            middle = time.perf_counter()
            rankings = [[hit.id for hit in index.search(id=id)] for id in some]
            times = middle - start, time.perf_counter() - middle
print(json.dumps([[each / len(paths) * 1e3 for each in times], rankings]))
"""
OPENING = r"""
import json, re, sys, tempfile, time
import numpy as np
import rbir_fast as rbir

def searches(index, ids):
    for id in ids:
        index.search(id=id), index.search(id=id, box=(48, 32, 96, 64))

with tempfile.TemporaryDirectory() as folder, rbir.Index(folder, create=True) as small:
    pixels = np.random.default_rng(0).integers(256, size=(80, 128, 192, 3), dtype=np.uint8)
    small.add({str(number): image for number, image in enumerate(pixels)}, workers=1)
    small.optimise()
    small.search(id="0", shortlist="hnsw"), searches(small, ["0"])  # Loads the kernels.
start = time.perf_counter()
index = rbir.Index(json.load(sys.stdin))
index.search(id="0000000")
opening = time.perf_counter() - start
searches(index, [f"{number:07}" for number in range(0, len(index), len(index) // 300)])
private = int(re.search(r"RssAnon:\s*(\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps([[opening, private], None]))
"""


def in_turn(script, runs):
    """Return each interpreter's least figures, and what else it printed."""

    def run(python, given):
        with tempfile.TemporaryDirectory() as elsewhere:  # Where no checkout can be imported.
            options = {"input": json.dumps(given), "cwd": elsewhere, "text": True}
            return json.loads(subprocess.check_output([python, "-c", script], **options))

    rounds = [[run(*one) for one in runs] for _ in range(ROUNDS)]
    return [
        ([min(turn[0][figure] for turn in turns) for figure in (0, 1)], turns[0][1])
        for turns in zip(*rounds, strict=True)
    ]


def compared(names, theirs, ours):
    return [[name, old, new, new / old] for name, old, new in zip(names, theirs, ours, strict=True)]


def main(other, *indexes):
    pythons, rows = (other, sys.executable), []
    if indexes:
        (theirs, _), (ours, _) = in_turn(OPENING, list(zip(pythons, indexes, strict=True)))
        rows = compared(["Opening and the first search, s", "Private memory, MB"], theirs, ours)
    for descriptor in () if indexes else ("fast", "paper"):
        given = [photograph.path for photograph in datasets.corel()], descriptor
        (theirs, before), (ours, after) = in_turn(ON_COREL, [(p, given) for p in pythons])
        rows += compared([f"{descriptor}: {job}, ms" for job in ("add", "search")], theirs, ours)
        same = sum(old == new for old, new in zip(before, after, strict=True))
        print(f"{descriptor}: {same:,} of {len(after):,} queries have the very same top ten")
    print_table("Beside the release", ["", "Theirs", "Ours", "Ratio"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
