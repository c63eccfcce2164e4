"""Score the shipped concept models on the test data, which they never saw.

python -m bench.concepts.evaluate fast paper deep
"""

import argparse
import dataclasses
import json
import re

import rbir_fast as rbir
from bench import datasets
from bench.concepts import data, scores
from bench.concepts.data import KEYWORDS, WORDS
from bench.internals import concepts_file, shipped_labeller
from bench.timing import print_table
from rbir_fast.words.concepts.tree import TreeLabeller, shipped_tree

_INDOORS = r"\b(\w*room|kitchen|office|table|desk|counter|plate|bowl|bed|couch|toilet|sink)s?\b"
_CAPTIONED = {"sky": r"\b(sky|clouds?)\b", "grass": r"\b(grass|grassy|lawn)\b"}
_CAPTIONED |= {"sea": r"\b(ocean|sea|lake|river|waves?)\b", "forest": r"\b(trees|forest|woods)\b"}


def elsewhere(name, labeller):
    """Score on collections that neither trained nor tuned anything. Captions sort COCO's."""
    folder = datasets.data_folder()
    labels = json.loads((folder / "coco" / "labels.json").read_text(encoding="utf-8"))

    def captioned(pattern):
        chosen = (n for n, one in labels.items() if re.search(pattern, " ".join(one["captions"])))
        return [rbir.describe(folder / "coco" / "images" / file, name) for file in chosen]

    groceries = [rbir.describe(file, name) for file in (folder / "grocery").rglob("*.jpg")]
    noisy = [scores.share_named(labeller, some) for some in (groceries, captioned(_INDOORS))]
    found = [
        word in scores.concepts_of(labeller, signature)
        for word, pattern in _CAPTIONED.items()
        for signature in captioned(pattern)
    ]
    return [name, *noisy, f"{sum(found)} of {len(found)}"]


def keyword_search(index, photographs, k=20):
    """Return P@k of the real search, by concepts alone. Places left empty count as wrong."""
    words = {photograph.path: set(photograph.words374) for photograph in photographs}
    found = {}
    for word, keywords in KEYWORDS.items():
        hits = index.search(keywords=word, source="concepts", ids=words, k=k)
        found[word] = sum(bool(keywords & words[hit.id]) for hit in hits) / k
    return found


def false_alarms(labeller, photographs, signatures):
    """Return the share of images without a concept's keywords that get it. Some truly show it."""
    named = [
        (set(scores.concepts_of(labeller, signatures[p.path])), set(p.words374))
        for p in photographs
    ]
    rates = {}
    for word, keywords in KEYWORDS.items():
        alarms = [word in concepts for concepts, words in named if not keywords & words]
        rates[word] = sum(alarms) / len(alarms)
    return rates


def without_context(split, cache):
    """Train the "fast" network again as it ships, but on regions alone."""
    from bench.concepts import network, train  # They need PyTorch.

    recipe = dataclasses.replace(network.RECIPES["fast"], context=False)
    signatures = data.load_signatures("fast", split.paths, cache)
    return train.trainer("fast", recipe, split, signatures, cache)(split)


def main():
    parser = argparse.ArgumentParser(description="Score the shipped concept models.")
    parser.add_argument("descriptors", nargs="+", choices=data.WITH_CONCEPTS)
    parser.add_argument("--without-context", action="store_true", help='needs "deep"')
    data.add_cache_option(parser)
    arguments = parser.parse_args()
    train, test = data.splits()
    accuracy, precision, alarms, others = [], [], [], []
    for name in arguments.descriptors:
        with data.open_corpus(name, arguments.cache) as index:
            signatures = data.signatures_of(index, test.paths)
            found = keyword_search(index, test.photographs)
        precision.append([name, *found.values(), scores.mean(found)])
        models = {name: shipped_labeller(name)}
        alarms.append([name, *false_alarms(models[name], test.photographs, signatures).values()])
        others.append(elsewhere(name, models[name]))
        if name == "fast" and arguments.without_context:
            models["fast, without context"] = without_context(train, arguments.cache)
        if name != "paper":
            models[f"{name}, with the tree"] = TreeLabeller(
                shipped_tree(file := concepts_file(name)), file
            )
        for title, model in models.items():
            right = scores.accuracies(model, test.samples, signatures)
            rejected = scores.none_rate(model, test.scenes, signatures)
            accuracy.append([title, *right.values(), scores.mean(right), rejected])
    print_table(
        "Accuracy on the test samples", ["Descriptor", *WORDS, "Mean", "Others get None"], accuracy
    )
    print_table("P@20 of a search by keyword", ["Descriptor", *KEYWORDS, "Mean"], precision)
    print_table("Found in images that lack the keyword", ["Descriptor", *KEYWORDS], alarms)
    header = ["Descriptor", "Groceries with a concept", "Rooms with one", "Captioned ones found"]
    print_table("Other collections", header, others)


if __name__ == "__main__":
    main()
