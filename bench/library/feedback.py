"""What one round of relevance feedback gains on Corel-5K.

python -m bench.library.feedback INDEX [--descriptor NAME] [--tune WEIGHT...]

A query's top ten are judged by their folder. P@20 is then taken over the images that were not
judged, with and without the judgements. The index is made if there is none.
"""

import argparse
from unittest import mock

import numpy as np

import rbir_fast as rbir
from bench import datasets
from bench.timing import print_table
from rbir_fast.search import rankings


def precisions(index, folders, query):
    """Return P@20 without feedback, with the right hits alone, and with the wrong ones too."""
    judged = [hit.id for hit in index.search(id=query)]
    like = [query, *(id for id in judged if folders[id] == folders[query])]
    ways = {"id": query}, {"id": like}, {"id": like, "unlike": sorted({*judged} - {*like})}
    found = (index.search(k=20, exclude_ids=judged, **way) for way in ways)
    return [np.mean([folders[hit.id] == folders[query] for hit in hits]) for hits in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    parser.add_argument("--descriptor", default="fast")
    parser.add_argument("--tune", type=float, nargs="+", help="try these on the odd folders")
    parser.add_argument("--every", type=int, default=1, help="use every nth image as a query")
    arguments, photographs = parser.parse_args(), datasets.corel()
    folders = {one.path: one.category for one in photographs}
    queries = [one.path for one in photographs if one.odd == bool(arguments.tune)]
    rows = []
    with rbir.Index(arguments.index, create=True, descriptor=arguments.descriptor) as index:
        index.add(list(folders), workers=1)
        for weight in arguments.tune or [rankings.REPULSION]:
            with mock.patch.object(rankings, "REPULSION", weight):
                found = [precisions(index, folders, one) for one in queries[:: arguments.every]]
            before, like, both = np.mean(found, axis=0)
            rows.append([weight, before, like, both, f"{both / before - 1:+.0%}"])
    header = ["Weight of unlike", "Before", "With the right hits", "And the wrong ones", "Gain"]
    print_table(f"P@20 on {len(found):,} queries of {arguments.descriptor}", header, rows)


if __name__ == "__main__":
    main()
