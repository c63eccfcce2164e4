"""Recall and time of searches by text and by box among 100,000 "semantic" signatures.

python -m bench.semantic.scale COREL_INDEX NEW_INDEX

Each signature is derived from two Corel photographs. It has the first one's shapes, with up to half
of its regions and that much of its context from the second, and noise of a third of the length.
The queries are COCO's words, captions and boxes, which are in no signature.
"""

import dataclasses
import sys

import numpy as np

import rbir_fast as rbir
from bench import datasets
from bench.metrics import recall
from bench.semantic import tasks
from bench.timing import latencies, print_table
from rbir_fast.encoders.semantic import CONTEXT_LENGTH, REGION_LENGTH, REGIONS, Semantic
from rbir_fast.kernels.projection import pack_vectors
from rbir_fast.model.signature import unit_rows

COUNT, NOISE = 100_000, 1 / 3


def derived(first, second, random):
    def varied(vectors, length):
        noise = unit_rows(random.standard_normal(vectors.shape, np.float32))
        return unit_rows(unit_rows(vectors) + NOISE * noise) * length

    share = random.uniform(0, 0.5)
    regions = np.where(random.random((REGIONS, 1)) < share, second.vectors, first.vectors)
    context = varied((1 - share) * first.context + share * second.context, CONTEXT_LENGTH)
    key, vectors = pack_vectors(context, varied(regions, REGION_LENGTH), first.geometry)
    return dataclasses.replace(first, key=key, vectors=vectors)


def main(corel, folder):
    with rbir.Index(corel) as real:
        sources = [real.get(id).signature for id in real]
    objects, random = tasks.Objects(datasets.data_folder() / "coco"), np.random.default_rng(0)
    with rbir.Index(folder, create=True, descriptor=Semantic()) as index:
        index.add(
            rbir.Item(str(n), derived(sources[n % len(sources)], random.choice(sources), random))
            for n in range(len(index), COUNT)
        )
        queries = {
            "Words": [{"text": word} for word in objects.holders],
            "Captions": [{"text": one["captions"][0]} for one in objects.labels.values()][:60],
            "Boxes": [{"image": objects.files[n], "box": b} for _, n, b in objects.examples()][::3],
            "Stored images": [{"id": str(n)} for n in range(0, COUNT, 1667)],
        }
        rows = []
        for name, some in queries.items():
            found = [recall(index.search(**q), index.search(**q, exact=True)) for q in some]
            times = (latencies(lambda q, e=e: index.search(**q, exact=e), some) for e in (0, 1))
            rows.append([name, len(some), np.mean(found), *(np.median(t) * 1e3 for t in times)])
        print_table(f"{len(index):,} images", ["", "Queries", "Recall@10", "ms", "Exact, ms"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
