"""Recall and time of searches by text and by box among 100,000 "semantic" signatures.

python -m bench.semantic.scale COREL_INDEX NEW_INDEX

Each signature is a `variants.blend` of two Corel photographs. The queries are COCO's words,
captions and boxes, which are in no signature.
"""

import sys

import numpy as np

import rbir_fast as rbir
from bench import datasets, variants
from bench.metrics import recall
from bench.semantic import tasks
from bench.timing import latencies, print_table

COUNT = 100_000


def main(corel, folder):
    with rbir.Index(corel) as real:
        sources = [real.get(id).signature for id in real]
    objects = tasks.Objects(datasets.data_folder() / "coco")
    with rbir.Index(folder, create=True, descriptor="semantic") as index:
        index.add(variants.blends(sources, len(index), COUNT))
        queries = {
            "Words": [{"text": word} for word in objects.holders],
            "Captions": [{"text": one["captions"][0]} for one in objects.labels.values()][:60],
            "Boxes": [{"image": objects.files[n], "box": b} for _, n, b in objects.examples()][::3],
            "Stored images": [{"id": f"{n:07}"} for n in range(0, COUNT, 1667)],
        }
        rows = []
        for name, some in queries.items():
            found = [recall(index.search(**q), index.search(**q, exact=True)) for q in some]
            times = (latencies(lambda q, e=e: index.search(**q, exact=e), some) for e in (0, 1))
            rows.append([name, len(some), np.mean(found), *(np.median(t) * 1e3 for t in times)])
        print_table(f"{len(index):,} images", ["", "Queries", "Recall@10", "ms", "Exact, ms"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
