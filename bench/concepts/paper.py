"""The experiments of Liu, Zhang, Lu and Ma (2005), as tables and plots.

    python -m bench.concepts.paper results/ [--also fast deep]

As in the paper, a hit is relevant if it is in the query's category of Corel.
"""

import argparse
import collections
import contextlib
import dataclasses
import tempfile
from pathlib import Path

import numpy as np

import rbir_fast as rbir
from bench import datasets
from bench.concepts import data, rivals, scores
from bench.concepts.data import KEYWORDS, WORDS
from bench.internals import shipped_labeller
from bench.timing import print_table
from rbir_fast.encoders import paper
from rbir_fast.imaging.scene import find_regions, load_picture
from rbir_fast.kernels.projection import pack_vectors

KS = np.arange(10, 101, 10)
FEATURE_QUERIES, QUERIES_PER_CONCEPT = 1000, 40
OURS = "dominant colour, extended rectangle"
# What the paper reports. It does not say which concept its third query had.
PUBLISHED_ACCURACY = (0.85, 0.8, 0.76, 0.72, 0.86, 0.81, 0.93, 0.72, 0.80, 0.77)
PUBLISHED_ENTROPIES = {"colour": 0.134, "texture": 0.192}
TABLE_1_KS = (10, 20, 50, 80, 100)
PUBLISHED_TABLE_1 = {
    "sea": (7, 9, 20, 25, 29),
    "flower": (10, 18, 38, 45, 48),
    "third query": (8, 12, 18, 24, 28),
}


class Corel:
    def __init__(self):
        self.photographs = datasets.corel()
        self.categories = {p.path: p.category for p in self.photographs}
        self.sizes = collections.Counter(self.categories.values())

    def relevant(self, index, ids, keywords=None):
        """Return (queries, KS): how many of the first K hits are in the query's category."""
        counts, folder = [], datasets.data_folder().resolve() / "corel5k"
        # The index of a corpus also holds images that are not Corel's.
        within = {"folder": folder} if len(index) > len(self.categories) else {}
        for id, keyword in zip(ids, keywords or [None] * len(ids), strict=True):
            hits = index.search(id=id, k=KS[-1], exact=True, keywords=keyword, **within)
            right = [self.categories[hit.id] == self.categories[id] for hit in hits]
            counts.append([sum(right[:k]) for k in KS])
        return np.array(counts)

    def curve(self, ids, counts):
        """Return the mean recall and precision at each K."""
        others = np.array([[self.sizes[self.categories[id]] - 1] for id in ids])
        return (counts / others).mean(axis=0), counts.mean(axis=0) / KS


def rival_signatures(index, photographs):
    """Yield a name and "paper" signatures in which the colour or the texture is a rival's."""
    own = [index.get(photograph.path).signature for photograph in photographs]
    ends = np.cumsum([len(signature.vectors) for signature in own])[:-1]
    measures = {
        "average colour, extended rectangle": (paper.COLOUR, rivals.average_colours),
        "dominant colour, inner rectangle": (paper.TEXTURE, rivals.inner_textures),
        "dominant colour, Tamura": (paper.TEXTURE, rivals.tamura_textures),
    }
    scenes = (find_regions(load_picture(photograph.path)) for photograph in photographs)
    measured = [[measure(scene) for _, measure in measures.values()] for scene in scenes]
    for (name, (part, _)), rows in zip(measures.items(), zip(*measured, strict=True), strict=True):
        rival = np.vstack(rows)
        if part == paper.TEXTURE:  # Scaled as ours is. Repeats give Tamura's three the same weight.
            low, high = np.percentile(rival, [1, 99], axis=0)
            rival = np.tile(((rival - low) / (high - low)).clip(0, 1), 48 // rival.shape[1])
        values = paper.from_vectors(np.concatenate([signature.vectors for signature in own]))
        values[:, part] = rival
        signatures = {}
        for photograph, signature, regions in zip(
            photographs, own, np.split(values, ends), strict=True
        ):
            key, vectors = pack_vectors(
                np.empty(0, np.float32), paper.to_vectors(regions), signature.geometry
            )
            signatures[photograph.path] = dataclasses.replace(signature, key=key, vectors=vectors)
        yield name, signatures


def compare_features(index, corel, folder):
    """Section 4.1, and the choice of colour in section 3.1.1."""
    ids = np.random.default_rng(0).choice(list(corel.categories), FEATURE_QUERIES, False).tolist()
    counts = {OURS: corel.relevant(index, ids)}
    for name, signatures in rival_signatures(index, corel.photographs):
        with (
            tempfile.TemporaryDirectory() as scratch,
            rbir.Index(scratch, create=True, descriptor="paper") as rival,
        ):
            rival.add(signatures)
            counts[name] = corel.relevant(rival, ids)
    rows = [
        [name, *(own.mean(axis=0) / KS)[[0, 4, 9]], _interval((own - counts[OURS])[:, 0] / KS[0])]
        for name, own in counts.items()
    ]
    header = ["Features", "P@10", "P@50", "P@100", "P@10 less the first row's"]
    print_table(f"Features, over {len(ids)} queries", header, rows)
    _plot({name: corel.curve(ids, own) for name, own in counts.items()}, folder / "features.png")


def concept_queries(photographs):
    """Return seeded images, each with a concept that Corel's keywords say it holds."""
    random, queries = np.random.default_rng(0), []
    for word, keywords in KEYWORDS.items():
        holding = [p.path for p in photographs if keywords & set(p.words374)]
        queries += [(id, word) for id in random.permutation(holding)[:QUERIES_PER_CONCEPT].tolist()]
    return queries


def compare_concepts(indexes, corel, test, folder):
    """Section 4.2. Keywords judge the hits too, but only among images that trained nothing."""
    queries = concept_queries(test.photographs)
    ids, words = (list(column) for column in zip(*queries, strict=True))
    keywords = {photograph.path: set(photograph.words374) for photograph in test.photographs}
    curves, rows, table_1 = {}, [], []

    def holding(index, id, word, required):
        hits = index.search(id=id, k=10, exact=True, ids=keywords, keywords=required)
        return sum(bool(KEYWORDS[word] & keywords[hit.id]) for hit in hits) / 10

    for name, index in indexes.items():
        plain, guided = corel.relevant(index, ids), corel.relevant(index, ids, words)
        curves[f"{name}, without concepts"] = corel.curve(ids, plain)
        curves[f"{name}, with concepts"] = corel.curve(ids, guided)
        measures = {
            f"P@{KS[i]}, same category": (plain[:, i] / KS[i], guided[:, i] / KS[i]) for i in (0, 9)
        }
        held = [
            [holding(index, id, word, required) for required in (None, word)]
            for id, word in queries
        ]
        measures["P@10, has the keyword"] = np.transpose(held)
        for measure, (before, after) in measures.items():
            rows.append([name, measure, *map(_interval, (before, after, after - before))])
        for word in ("sea", "flower", "tiger"):
            means = guided[np.array(words) == word][:, np.isin(KS, TABLE_1_KS)].mean(axis=0)
            table_1.append([name, word, *(f"{mean:.1f}" for mean in means)])
    header = ["Descriptor", "Measure", "Without concepts", "With concepts", "Difference"]
    print_table(f"Retrieval with concepts, over {len(ids)} queries", header, rows)
    published = [["published", query, *counts] for query, counts in PUBLISHED_TABLE_1.items()]
    header = ["Descriptor", "Query", *(f"K = {k}" for k in TABLE_1_KS)]
    print_table("Table 1: relevant images retrieved with concepts", header, published + table_1)
    rows = [[name, *precision] for name, (_, precision) in curves.items()]
    print_table("Precision at each K", ["Search", *KS], rows)
    _plot(curves, folder / "concepts.png")


def report_tree(indexes, test, folder):
    """Section 3.2."""
    tree = rbir.concept_tree()
    tree.plot(folder / "tree.png")
    print("\n".join(f"- {rule}" for rule in tree.rules()))
    rows = [[name, bits, tree.entropies[name]] for name, bits in PUBLISHED_ENTROPIES.items()]
    print_table("Entropies", ["Attribute", "Published", "Here"], rows)
    rows = [["published", *PUBLISHED_ACCURACY, np.mean(PUBLISHED_ACCURACY)]]
    for name, index in indexes.items():
        signatures = data.signatures_of(index, {sample.path for sample in test.samples})
        right = scores.accuracies(shipped_labeller(name), test.samples, signatures)
        rows.append([name, *right.values(), scores.mean(right)])
    print_table("Accuracy per concept", ["Descriptor", *WORDS, "Mean"], rows)


def _interval(values):
    """Return the mean and its 95% confidence interval, by the normal approximation."""
    return f"{np.mean(values):.3f} ± {1.96 * np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def _plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    for name, (recall, precision) in curves.items():
        axes.plot(recall, precision, "o--" if "without" in name else "o-", label=name, markersize=4)
    axes.set(xlabel="Recall, for K = 10 to 100", ylabel="Precision", ylim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description="Repeat the first paper's experiments.")
    parser.add_argument("output", type=Path, help="a folder for tables.md and the plots")
    parser.add_argument("--also", nargs="*", choices=("fast", "deep"), default=["fast"])
    data.add_cache_option(parser)
    arguments = parser.parse_args()
    folder, corel, (_, test) = arguments.output, Corel(), data.splits()
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        indexes = {
            name: stack.enter_context(data.open_corpus(name, arguments.cache))
            for name in ("paper", *arguments.also)
        }
        tables = stack.enter_context((folder / "tables.md").open("w", encoding="utf-8"))
        stack.enter_context(contextlib.redirect_stdout(tables))
        report_tree(indexes, test, folder)
        compare_concepts(indexes, corel, test, folder)
        compare_features(indexes["paper"], corel, folder)
    print((folder / "tables.md").read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
