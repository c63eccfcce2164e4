"""What labelling adds to indexing, and a keyword query beside a query by example.

python -m bench.concepts.speed fast paper deep
"""

import argparse
import tempfile

import numpy as np

import rbir_fast as rbir
from bench import datasets
from bench.concepts import data
from bench.concepts.data import WORDS
from bench.internals import shipped_labeller
from bench.timing import latencies, print_table, seconds
from rbir_fast.model.signature import block_of


def indexing_seconds(descriptor, paths):
    with (
        tempfile.TemporaryDirectory() as folder,
        rbir.Index(folder, create=True, descriptor=descriptor) as index,
    ):
        return seconds(lambda: index.add(paths, workers=1)) / len(paths)


def first_queries(path, id):
    """Time each word once on fresh handles, before its scores are remembered."""
    times = []
    for _ in range(5):
        with rbir.Index(path) as index:
            index.search(id=id)
            times += [seconds(lambda i=index, w=word: i.search(keywords=w)) for word in WORDS]
    return times


def measure(index, paths):
    labeller = shipped_labeller(index.descriptor)
    block = block_of(list(data.signatures_of(index, paths).values()))
    labelling = latencies(labeller.label, [block] * 5).min() / len(paths)
    sample = paths[:: 100 if index.descriptor == "deep" else 5]
    indexing = min(indexing_seconds(index.descriptor, sample) for _ in range(2))
    times = (
        latencies(lambda word: index.search(keywords=word), WORDS * 50),
        first_queries(index.path, paths[0]),
        latencies(lambda id: index.search(id=id), paths[::10]),
    )
    medians = (np.median(each) * 1e3 for each in times)
    return [index.descriptor, f"{labelling * 1e6:.1f}", f"{labelling / indexing:.2%}", *medians]


def main():
    parser = argparse.ArgumentParser(description="Time labelling and keyword search.")
    parser.add_argument("descriptors", nargs="+", choices=data.WITH_CONCEPTS)
    data.add_cache_option(parser)
    arguments = parser.parse_args()
    paths, rows = [photograph.path for photograph in datasets.corel()], []
    for name in arguments.descriptors:
        with data.open_corpus(name, arguments.cache) as index:
            rows.append(measure(index, paths))
    header = ["Descriptor", "Labelling, µs per image", "Of indexing", "Keyword, ms"]
    print_table("Concepts", [*header, "Its first use, ms", "By stored id, ms"], rows)


if __name__ == "__main__":
    main()
