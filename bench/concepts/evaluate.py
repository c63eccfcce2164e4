"""Score the shipped concept models on the test data, which they never saw.

python -m bench.concepts.evaluate fast paper deep
"""

import argparse
import dataclasses

import rbir_fast as rbir
from bench.concepts import data, scores
from bench.concepts.data import KEYWORDS, WORDS
from bench.internals import concepts_file, shipped_labeller
from bench.timing import print_table
from rbir_fast.words.concepts.tree import TreeLabeller, shipped_tree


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
    from bench.concepts import network  # Needs PyTorch.

    fast, deep = (data.load_signatures(name, split.paths, cache) for name in ("fast", "deep"))
    recipe = dataclasses.replace(network.RECIPES["fast"], context=False)
    teacher = network.opinions(shipped_labeller("deep"), deep)
    return network.train(split, fast, network.views_of(fast, recipe.views), recipe, teacher)


def main():
    parser = argparse.ArgumentParser(description="Score the shipped concept models.")
    parser.add_argument("descriptors", nargs="+", choices=rbir.DESCRIPTORS)
    parser.add_argument("--without-context", action="store_true", help='needs "deep"')
    data.add_cache_option(parser)
    arguments = parser.parse_args()
    train, test = data.splits()
    accuracy, precision, alarms = [], [], []
    for name in arguments.descriptors:
        with data.open_corpus(name, arguments.cache) as index:
            signatures = data.signatures_of(index, test.paths)
            found = keyword_search(index, test.photographs)
        precision.append([name, *found.values(), scores.mean(found)])
        models = {name: shipped_labeller(name)}
        alarms.append([name, *false_alarms(models[name], test.photographs, signatures).values()])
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


if __name__ == "__main__":
    main()
