"""How good the results are on Corel-5K. A hit is right if it comes from the query's folder.

python -m bench.retrieval [--descriptor deep] [--index EXISTING]
"""

import argparse
import dataclasses
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import rbir_fast as rbir
from bench import datasets
from bench.metrics import average_precision, recall
from bench.timing import print_table
from bench.variants import EDITS

TRIALS = 500


def precision_rows(index, photographs, *, ablations=True, whole_rankings=TRIALS):
    """P@10 takes every image as a query. mAP ranks the whole collection for a sample of them."""
    ids = [photograph.path for photograph in photographs]
    number = {id: place for place, id in enumerate(ids)}
    categories = np.array([photograph.category for photograph in photographs])
    odd = np.array([photograph.odd for photograph in photographs])

    def places(hits):
        return [number[hit.id] for hit in hits]

    def row(name, tops):
        right = (categories[np.array(tops)] == categories[:, None]).mean(axis=1)
        return [f"{index.descriptor}{name}", right[~odd].mean(), right[odd].mean(), right.mean()]

    sample = ids[:: max(1, len(ids) // whole_rankings)]
    precisions = [
        average_precision(
            categories[places(index.search(id=id, k=len(ids), exact=True))]
            == categories[number[id]]
        )
        for id in sample
    ]
    rows = [[*row("", [places(index.search(id=id)) for id in ids]), np.mean(precisions)]]
    signatures = [index.get(id).signature for id in ids]
    if ablations and signatures[0].context.size:
        keys = np.array([signature.key for signature in signatures], np.float32)
        rows.append([*row(", shortlist key alone", nearest_rows(keys)), ""])
        contexts = keys[:, : signatures[0].context.size]
        rows.append([*row(", context alone", nearest_rows(contexts)), ""])
        with tempfile.TemporaryDirectory() as folder:
            with rbir.Index(folder, create=True, descriptor=index.descriptor) as regions:
                regions.add(dict(zip(ids, map(_without_context, signatures), strict=True)))
                tops = [places(regions.search(id=id, exact=True)) for id in ids]
            rows.append([*row(", regions alone", tops), ""])
    return rows


def nearest_rows(vectors, chosen=None, k=10):
    """Return the k other rows that are nearest to each chosen one, or to each."""
    chosen = np.arange(len(vectors)) if chosen is None else chosen
    gaps = np.square(vectors).sum(axis=1) - 2 * vectors[chosen] @ vectors.T
    gaps[np.arange(len(chosen)), chosen] = np.inf
    return np.argpartition(gaps, k, axis=1)[:, :k]


def pasted_crops(index, photographs):
    """Paste a quarter of one image elsewhere in an unrelated one. Is its source in the top 10?"""
    random, found = np.random.default_rng(0), []
    while len(found) < TRIALS:
        source, host = (photographs[n] for n in random.integers(len(photographs), size=2))
        picture, canvas = (Image.open(p.path).convert("RGB") for p in (source, host))
        width, height = picture.width // 2, picture.height // 2
        x, y = random.integers(width + 1), random.integers(height + 1)
        place = (
            random.integers(canvas.width - width + 1),
            random.integers(canvas.height - height + 1),
        )
        if source.category == host.category or np.hypot(place[0] - x, place[1] - y) < 16:
            continue
        canvas.paste(picture.crop((x, y, x + width, y + height)), place)
        searches = index.search(canvas, box=(*place, width, height)), index.search(canvas)
        found.append([source.odd, *(source.path in [hit.id for hit in h] for h in searches)])
    odd, by_box, by_whole = np.array(found).T
    ways = {"by the box": by_box, "by the whole picture": by_whole}
    return [[name, right.mean(), right[~odd].mean()] for name, right in ways.items()]


def edited_copies(index, photographs):
    """Does an edited copy find its original first?"""
    random, rows = np.random.default_rng(0), []
    sample = [photographs[n].path for n in random.choice(len(photographs), TRIALS, replace=False)]
    for name, edit in EDITS.items():
        firsts = [index.search(edit(Image.open(path), random), k=1)[0].id for path in sample]
        rows.append([name, np.mean(np.array(firsts) == sample)])
    return rows


def filtered_recall(index, photographs):
    """Random filters, and one of whole folders, which removes neighbours together."""
    ids, random, rows = [p.path for p in photographs], np.random.default_rng(0), []
    filters = {
        f"{share:.1%} at random": random.choice(
            ids, round(share * len(ids)), replace=False
        ).tolist()
        for share in (0.001, 0.01, 0.5, 1)
    }
    filters["50%, whole folders"] = [p.path for p in photographs if p.odd]
    for name, passing in filters.items():
        recalls = []
        for id in ids[:: len(ids) // 200]:
            truth = index.search(id=id, ids=passing, exact=True)
            ways = (index.search(id=id, ids=passing, shortlist=way) for way in ("auto", "hnsw"))
            recalls.append([recall(hits, truth) for hits in ways])
        rows.append([name, *np.mean(recalls, axis=0)])
    return rows


def _without_context(signature):
    key = signature.key.copy()
    key[: signature.context.size] = 0
    return dataclasses.replace(signature, key=key)


PRECISION_HEADER = ["Descriptor", "P@10, held-out folders", "Fitted folders", "All", "mAP, all"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--descriptor")
    parser.add_argument("--index", type=Path, help="one of Corel-5K, to reuse or to make")
    parser.add_argument("--map-queries", type=int, default=5000)
    arguments = parser.parse_args()
    photographs = datasets.corel()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.index or scratch
        with rbir.Index(folder, create=True, descriptor=arguments.descriptor) as index:
            index.add([photograph.path for photograph in photographs])
            rows = precision_rows(index, photographs, whole_rankings=arguments.map_queries)
            print_table("Search by example", PRECISION_HEADER, rows)
            header = ["Query", "Source in the top 10", "Even folders"]
            print_table("Pasted crops", header, pasted_crops(index, photographs))
            header = ["Copy", "Original first"]
            print_table("Edited copies", header, edited_copies(index, photographs))
            header = ["Filter passes", "Recall@10", "With HNSW forced"]
            print_table("Filters", header, filtered_recall(index, photographs))


if __name__ == "__main__":
    main()
