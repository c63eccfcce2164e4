"""The time of a palette, of a search by colour and of annotating, each beside its yardstick.

python -m bench.annotation.speed [--index DB] [--large DB]
"""

import argparse

import numpy as np

import rbir_fast as rbir
from bench import datasets
from bench.annotation.quality import corel_index
from bench.timing import baseline_describe, latencies, print_table, seconds
from rbir_fast.imaging.scene import load_picture

ROUNDS = 5


def medians(works, items):
    """Return each work's median in its best round. They take turns, so noise hits all alike."""
    rounds = [[np.median(latencies(work, items)) for work in works] for _ in range(ROUNDS)]
    return np.min(rounds, axis=0)


def colour_searches(index):
    ids = index.ids(limit=100)
    texts = [str(rbir.palette(index.get(id).signature)).split(", ") for id in ids]
    names = [[term.split()[1] for term in text] for text in texts]
    searches = {
        "a stored image's": lambda n: index.search_colours(id=ids[n]),
        "two named": lambda n: index.search_colours(", ".join(names[n][:2])),
        "30% of one named": lambda n: index.search_colours(f"30% {names[n][0]}"),
    }
    first = seconds(lambda: index.search_colours("red"))
    times = medians(searches.values(), range(len(ids)))
    rows = [["the first search", first * 1e3], *zip(searches, times * 1e3, strict=True)]
    print_table(f"Search by colours, {len(index):,} images", ["Colours", "Median ms"], rows)


def main():
    parser = argparse.ArgumentParser(description="Time palettes, colour search and annotation.")
    parser.add_argument("--index", help='a "fast" index of Corel-5K, to save time')
    parser.add_argument("--large", help="also search this index by colour, as bench.scale builds")
    options = parser.parse_args()
    photographs = datasets.corel()
    paths = [p.path for p in photographs if p.split == "test"][::3]
    (palette,) = medians([rbir.palette], [load_picture(path).pixels for path in paths])
    peer = baseline_describe(paths)
    rows = [
        ["palette from pixels", palette * 1e3, f"1/{peer / palette:.0f} of the baseline", "1/30"]
    ]
    with corel_index("fast", options.index) as index:
        index.tag({p.path: p.words260 for p in photographs if p.split == "train"})
        for method in ("holistic", "rules"):
            training = seconds(lambda method=method: index.train(method, workers=1))
            search, annotate = medians([index.search, index.annotate], paths)
            ratio = f"{annotate / search:.2f}x a search by the image"
            rows.append([f"annotate a file, {method}", annotate * 1e3, ratio, "1.5x"])
            rows.append([f"train on 4,500, {method}", training * 1e3, "", ""])
        print_table("One core", ["Job", "ms", "Relative", "Target"], rows)
        colour_searches(index)
    if options.large:
        with rbir.Index(options.large) as index:
            colour_searches(index)


if __name__ == "__main__":
    main()
