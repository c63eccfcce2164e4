"""How well a new concept is learned from a few points, with no counter-examples.

    python -m bench.concepts.teaching fast paper deep

Each of eight concepts is taught under a new name, from training samples, and is then undone.
"""

import argparse
import shutil
import tempfile

import numpy as np

import rbir_fast as rbir
from bench.concepts import data
from bench.concepts.data import KEYWORDS
from bench.timing import print_table

NAME = "new"


def trial(index, examples, samples, photographs):
    """Return the recall, the false alarms on other samples, and the P@20 of one lesson."""
    word = examples[0].concept
    index.teach([rbir.Example(NAME, id=sample.path, point=sample.point) for sample in examples])
    outcomes = {True: [], False: []}
    for sample in samples:
        found = index.segment(id=sample.path)
        concept = found.regions[sample.region(found.signature)].concept
        outcomes[sample.concept == word].append(concept == NAME)
    right = {p.path: bool(KEYWORDS[word] & set(p.words374)) for p in photographs}
    hits = index.search(keywords=NAME, ids=right, k=20)
    index.undo_teaching()
    return np.mean(outcomes[True]), np.mean(outcomes[False]), sum(right[h.id] for h in hits) / 20


def main():
    parser = argparse.ArgumentParser(description="Score teaching from a few examples.")
    parser.add_argument("descriptors", nargs="+", choices=rbir.DESCRIPTORS)
    data.add_cache_option(parser)
    arguments = parser.parse_args()
    (train, test), rows = data.splits(), []
    for name in arguments.descriptors:
        with tempfile.TemporaryDirectory() as copy:
            with data.open_corpus(name, arguments.cache) as corpus:
                shutil.copytree(corpus.path, copy, dirs_exist_ok=True)
            with rbir.Index(copy) as index:
                for count in (1, 5, 20):
                    random, results = np.random.default_rng(0), []
                    for word in [*KEYWORDS] * 2:
                        own = [sample for sample in train.samples if sample.concept == word]
                        examples = random.choice(own, count, replace=False)
                        results.append(trial(index, examples, test.samples, test.photographs))
                    rows.append([name, count, *np.mean(results, axis=0)])
    print_table(
        "Teaching one concept", ["Descriptor", "Points", "Recall", "False alarms", "P@20"], rows
    )


if __name__ == "__main__":
    main()
