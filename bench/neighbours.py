"""Recall against time, beside Faiss and USearch, on one thread.

    python -m bench.neighbours INDEX [--plot FILE]    # one that `bench.scale build` made

All search the keys of that index. The first curves compare graphs by Euclidean distance. The second
take the keys as plain vectors and compare by cosine; there a peer also reads the hits' records from
SQLite, as `Index.search` does. Each query is one call, and none is asked twice in a pass.
"""

import argparse
import functools
import sqlite3
import tempfile
from pathlib import Path

import faiss
import numpy as np
from usearch.index import Index as USearch

import rbir_fast as rbir
from bench.metrics import recall
from bench.retrieval import nearest_rows
from bench.timing import best_in_turn, print_table
from rbir_fast.store import records

K, QUERIES, WANTED_RECALL = 10, 1000, 0.99
BREADTHS = (12, 16, 24, 32, 48, 64, 96, 128)
BUILD_BREADTH = 192  # As ours has. At its default of 40, Faiss does not reach the recall.


def faiss_curve(name, vectors, metric):
    index = faiss.index_factory(vectors.shape[1], name, metric)
    index.hnsw.efConstruction = BUILD_BREADTH
    index.train(vectors)
    index.add(vectors)
    faiss.omp_set_num_threads(1)

    def at(breadth):
        index.hnsw.efSearch = breadth
        return lambda query: index.search(query[None], K + 1)[1][0]

    return at


def usearch_curve(vectors, metric):
    options = {"connectivity": 32, "expansion_add": BUILD_BREADTH}
    index = USearch(ndim=vectors.shape[1], metric=metric, dtype="i8", **options)
    index.add(np.arange(len(vectors)), vectors)

    def at(breadth):
        index.expansion_search = breadth
        return lambda query: index.search(query, K + 1, threads=1).keys

    return at


def measure(curves, whole, truths):
    """`curves` maps a name to its queries and its searcher for a breadth. All take turns."""

    def run(queries, at, breadth):
        return list(map(at(breadth), queries))

    points = {
        (name, breadth): functools.partial(run, *curve, breadth)
        for name, curve in curves.items()
        for breadth in BREADTHS
    }
    times, rows = best_in_turn(points | {"whole": whole}), []
    for point, job in points.items():
        found = [len(set(t) & set(f)) / K for t, f in zip(truths, job(), strict=True)]
        rows.append([*point, float(np.mean(found)), times[point] / QUERIES * 1e3])
    return rows, times["whole"] / QUERIES * 1e3


def time_at_wanted_recall(rows, name):
    recalls, times = np.array([row[2:] for row in rows if row[0] == name]).T
    return np.interp(WANTED_RECALL, recalls, times, right=np.inf)


def report(title, rows, ours, recalled):
    print_table(title, ["Searcher", "Breadth", "Recall@10", "ms"], rows)
    print(f"Index.search: {ours:.3f} ms at recall {recalled:.3f}")
    for name in dict.fromkeys(row[0] for row in rows):
        theirs = time_at_wanted_recall(rows, name)
        print(f"{name}: {theirs:.3f} ms at recall {WANTED_RECALL}; ours is {ours / theirs:.2f}x")
    return title, rows, (recalled, ours)


def by_id(index, chosen):
    view, ids = index._collection.view(), index.ids()
    keys, graph = np.array(view.table.keys), view.snapshot.graph()
    floats = keys.astype(np.float32)

    def own(breadth):
        return lambda key: graph.nearest(key, keys, view.alive, breadth, 2**31)[: K + 1]

    curves = {
        "Faiss HNSW32,SQ8": (floats[chosen], faiss_curve("HNSW32,SQ8", floats, faiss.METRIC_L2)),
        "USearch i8": (keys[chosen], usearch_curve(keys, "l2sq")),
        "Our graph alone": (keys[chosen], own),
    }

    def whole(**options):
        return [index.search(id=ids[number], **options) for number in chosen]

    rows, ours = measure(curves, whole, nearest_rows(floats, chosen))
    return report("By id", rows, ours, np.mean(list(map(recall, whole(), whole(exact=True)))))


def by_vector(ids, vectors, chosen, folder):
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    with rbir.Index(folder, create=True, descriptor=rbir.Vectors(vectors.shape[1])) as index:
        index.add(rbir.Item(id, v, {"group": id[-3:]}) for id, v in zip(ids, vectors, strict=True))
        index.optimise()
        connection = sqlite3.connect(Path(folder, "index.sqlite"))

        def with_records(at):
            def search(nearest, query):
                found = nearest(query)
                records.details(connection, (found[1:] + 1).tolist())
                return found

            return lambda breadth: functools.partial(search, at(breadth))

        def whole():
            return [index.search(vector, k=K) for vector in vectors[chosen]]

        peers = {
            f"Faiss {name}": faiss_curve(name, units, faiss.METRIC_INNER_PRODUCT)
            for name in ("HNSW32", "HNSW32,SQ8")
        }
        peers["USearch i8"] = usearch_curve(units, "cos")
        curves = {f"{name} + SQLite": (units[chosen], with_records(p)) for name, p in peers.items()}
        rows, ours = measure(curves, whole, nearest_rows(units, chosen))
        exact = [index.search(vector, exact=True) for vector in vectors[chosen]]
        return report("Plain vectors", rows, ours, np.mean(list(map(recall, whole(), exact))))


def plot(panels, file):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (title, rows, ours) in zip(figure.subplots(1, 2), panels, strict=True):
        for name in dict.fromkeys(row[0] for row in rows):
            axes.plot(*np.array([row[2:] for row in rows if row[0] == name]).T, ".-", label=name)
        axes.plot(*ours, "k*", markersize=12, label="Index.search, whole")
        axes.set(title=title, xlabel="Recall@10", ylabel="ms per query", xlim=(0.9, 1), ylim=0)
        axes.legend()
    figure.savefig(file, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index")
    parser.add_argument("--plot")
    arguments = parser.parse_args()
    with rbir.Index(arguments.index) as index, tempfile.TemporaryDirectory() as folder:
        chosen = np.random.default_rng(0).choice(len(index), QUERIES, replace=False)
        panels = by_id(index, chosen), by_vector(*index.vectors(), chosen, folder)
    if arguments.plot:
        plot(panels, arguments.plot)


if __name__ == "__main__":
    main()
