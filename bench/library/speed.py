"""Times `duplicates`, `sync` and the reading of embedded facts, each beside indexing.

python -m bench.library.speed SCRATCH_FOLDER [duplicates] [sync] [facts]

Everything runs on one worker, and is timed by the processor time that it takes. The pictures are
made once, and take 700 MB.
"""

import argparse
import csv
import functools
import shutil
import time
from pathlib import Path

import numpy as np
from PIL import Image

import rbir_fast as rbir
from bench import datasets
from bench.library import pictures
from bench.timing import print_table
from rbir_fast.imaging import facts
from rbir_fast.imaging.decoding import open_image

EVERY = 20  # Every 20th picture is a copy of the one before it.


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def new_index(folder):
    shutil.rmtree(folder, ignore_errors=True)
    return rbir.Index(folder, create=True)


def collection(scratch, count):
    """Return files of 192 x 128. Each blends two Corel photographs, unless it is a copy."""
    corel, edits = [one.path for one in datasets.corel()], list(pictures.COPIES.values())
    opened = functools.cache(lambda n: Image.open(corel[n]).convert("RGB").resize((192, 128)))
    paths = [scratch / "blends" / str(n // 1000) / f"{n}.jpg" for n in range(count)]
    for n, path in enumerate(paths):
        if path.exists():
            continue
        random = np.random.default_rng(n)
        if n % EVERY == EVERY - 1:
            picture = edits[n // EVERY % len(edits)](Image.open(paths[n - 1]), random)
        else:
            mask = Image.fromarray(random.integers(40, 216, (3, 4), np.uint8)).resize((192, 128))
            picture = Image.composite(*map(opened, random.choice(len(corel), 2, False)), mask)
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, quality=80)
    return list(map(str, paths))


def duplicates_rows(scratch, count):
    paths = collection(scratch, count + 100)
    twins = [scratch / "identical" / f"{n}.jpg" for n in range(count // 5)]
    twins[0].parent.mkdir(exist_ok=True)
    for twin in (twin for twin in twins if not twin.exists()):
        shutil.copy(paths[0], twin)
    items = [rbir.Item(path, path, {"half": n // EVERY % 2}) for n, path in enumerate(paths)]
    pairs = {frozenset(paths[n - 1 : n + 1]) for n in range(EVERY - 1, count + 100, EVERY)}

    def row(case, **filters):
        seconds, groups = timed(lambda: index.duplicates(workers=1, **filters))
        ids = set(index.ids(**filters))
        found = [frozenset(group) for group in groups if paths[0] not in group]
        share = len(pairs.intersection(found)) / sum(pair <= ids for pair in pairs)
        wrong = len(set(found) - pairs)
        return [case, f"{len(index):,}", indexing, seconds, seconds / indexing, share, wrong]

    def forget_verdicts():
        with index._database.write() as connection:
            connection.execute("DELETE FROM verdicts")

    with new_index(scratch / "index") as index:
        indexing, _ = timed(lambda: index.add(items[:count], workers=1))
        yield row("a filter that half pass", where={"half": 0})
        forget_verdicts()
        yield row("5% copies")
        index.add(items[count:], workers=1)
        yield row("again, with 100 more")
        forget_verdicts()
        index.remove(paths[count - len(twins) :])
        index.add(twins, workers=1)
        yield row("a fifth identical")


def duplicates(scratch):
    list(duplicates_rows(scratch, 500))  # Loads the kernels.
    rows = [row for count in (5000, 50_000) for row in duplicates_rows(scratch, count)]
    header = ["Case", "Images", "Indexing, s", "Duplicates, s", "Ratio", "Found", "Wrong groups"]
    print_table("Duplicates", header, rows)


def sync(scratch, count=100_000):
    paths, manifest = collection(scratch, count), scratch / "manifest.csv"
    with manifest.open("w", newline="") as file:
        rows = (
            [f"p{n}", p, f"sku{n // 4}", f"brand {n % 90}", n % 977 / 4]
            for n, p in enumerate(paths)
        )
        csv.writer(file).writerows([["id", "path", "sku", "brand", "price"], *rows])
    with new_index(scratch / "index") as index:
        first, _ = timed(lambda: index.sync(manifest, workers=1))
        again = [timed(lambda: index.sync(manifest, workers=1)) for _ in range(3)]
    assert all(report.unchanged == count for _, report in again)
    seconds = min(seconds for seconds, _ in again)
    header = ["Rows", "Indexing, s", "Unchanged, s", "Ratio"]
    print_table("Sync", header, [[f"{count:,}", first, seconds, seconds / first]])


def embedded_facts(scratch, rounds=15):
    def indexing(path):
        with new_index(scratch / "index") as index:
            return timed(lambda: index.add(path, workers=1))[0]

    def reading(path):
        opened = open_image(path, rbir.Limits())
        opened.getexif()  # Decoding does this anyway, for the orientation.
        return timed(lambda: facts.dump_facts(opened, [], positions=False))[0]

    rows = []
    for path in rbir.find_images(datasets.data_folder() / "formats" / "camera"):
        whole, part = np.min([(indexing(path), reading(path)) for _ in range(rounds)], axis=0) * 1e3
        rows.append([Path(path).name, "{} x {}".format(*rbir.describe(path).size), whole, part])
    rows.append(["All", "", *np.sum([row[2:] for row in rows], axis=0)])
    rows = [[*row, f"{row[3] / (row[2] - row[3]):.1%}"] for row in rows]
    print_table("Embedded facts", ["File", "Size", "Indexing, ms", "Facts, ms", "Added"], rows)


def main():
    parts = {"duplicates": duplicates, "sync": sync, "facts": embedded_facts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.scratch.resolve())


if __name__ == "__main__":
    main()
