"""Annotation and colour search on Corel-5K.

    python -m bench.annotation.quality [--descriptor fast] [--index DB] [--validate]

Annotators learn from the 4,500 training images and give 5 of 260 words to the 499 test images.
With --validate they are scored on folds of the training images instead, which is how to tune them.
"""

import argparse
import contextlib
import tempfile
from collections import Counter

import numpy as np

import rbir_fast as rbir
from bench import datasets

WORDS_PER_IMAGE = 5
FOLDS = 9  # Each then has as many images as the test split.


def measures(truth, predicted):
    """Return P, R and F1 in percent, and N+, over the words that occur in `truth`."""
    given = Counter(word for words in truth for word in words)
    guessed = Counter(word for words in predicted for word in words)
    right = Counter(w for t, p in zip(truth, predicted, strict=True) for w in set(t) & set(p))
    precision = 100 * np.mean([right[word] / max(guessed[word], 1) for word in given])
    recall = 100 * np.mean([right[word] / given[word] for word in given])
    return precision, recall, 2 * precision * recall / max(precision + recall, 1e-9), len(right)


def score(index, training, test, methods):
    """As in the standard protocol, the vocabulary is the words that both splits have."""
    shared = {w for p in training for w in p.words260} & {w for p in test for w in p.words260}
    truth = [shared.intersection(p.words260) for p in test]
    index.untag(list(index))
    index.tag({p.path: shared.intersection(p.words260) for p in training})
    commonest = Counter(w for p in training for w in p.words260).most_common(WORDS_PER_IMAGE)
    results = {"commonest words": measures(truth, [[word for word, _ in commonest]] * len(test))}
    for method in methods:
        index.train(method)
        tags = [index.annotate(id=p.path, n=WORDS_PER_IMAGE) for p in test]
        results[method] = measures(truth, [[tag.word for tag in own] for own in tags])
    return results


def colour_precision(index, photographs, metric):
    """Return P@10 of search by an image's colours. A hit is an image of the same folder."""
    folders = {p.path: p.category for p in photographs}
    searches = ((p, index.search_colours(id=p.path, metric=metric)) for p in photographs)
    return np.mean([folders[hit.id] == p.category for p, hits in searches for hit in hits])


@contextlib.contextmanager
def corel_index(descriptor, existing=None):
    """Yield a temporary index of Corel-5K. An existing one is copied, and never written to."""
    with (
        tempfile.TemporaryDirectory() as folder,
        rbir.Index(folder, create=True, descriptor=descriptor) as index,
    ):
        if existing:
            index.merge(existing)
        else:
            index.add([p.path for p in datasets.corel()])
        yield index


def main():
    parser = argparse.ArgumentParser(description="Score annotation and colour search on Corel-5K.")
    parser.add_argument("--descriptor", default="fast", choices=rbir.DESCRIPTORS)
    parser.add_argument("--index", help="an index of Corel-5K with that descriptor, to save time")
    parser.add_argument("--methods", nargs="*", default=["holistic", "rules"])
    parser.add_argument("--validate", type=int, nargs="?", const=FOLDS, metavar="FOLDS")
    parser.add_argument("--no-colours", action="store_true", help="score the annotators alone")
    options = parser.parse_args()
    photographs = datasets.corel()
    training, test = ([p for p in photographs if p.split == split] for split in ("train", "test"))
    splits = [(training, test)]
    if options.validate:
        splits = [
            ([p for n, p in enumerate(training) if n % FOLDS != fold], training[fold::FOLDS])
            for fold in range(options.validate)
        ]
    with corel_index(options.descriptor, options.index) as index:
        results = [score(index, *split, options.methods) for split in splits]
        for name in results[0]:
            p, r, f1, recalled = np.mean([result[name] for result in results], axis=0)
            print(f"{name:16} P {p:4.1f}  R {r:4.1f}  F1 {f1:4.1f}  N+ {recalled:.0f}")
        for metric in () if options.validate or options.no_colours else ("emd", "mpeg7"):
            print(f"colours, {metric:7} P@10 {colour_precision(index, photographs, metric):.3f}")


if __name__ == "__main__":
    main()
