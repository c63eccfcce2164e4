"""Floors under the default descriptor's precision and the graph's recall."""

import numpy as np
import pytest

import rbir_fast as rbir
from bench import datasets
from bench.metrics import recall
from rbir_fast.store.graph import Graph
from tests.kernels.test_hnsw import clustered


def precision(index, category_of, k):
    hits = {id: index.search(id=id, k=k) for id in index}
    return np.mean([category_of(hit.id) == category_of(id) for id in hits for hit in hits[id]])


def test_precision_on_drawn_scenes(index):
    assert precision(index, lambda id: id.split("-")[0], k=9) >= 0.99


def test_precision_on_photographs_that_were_not_fitted_on(data, empty):
    categories = {p.path: p.category for p in datasets.corel()[::2] if not p.odd}
    empty.add(categories.keys())
    assert precision(empty, categories.get, k=10) >= 0.503  # It is 0.506.


@pytest.mark.parametrize("where", [None, {"odd": 0}])
def test_recall_where_the_graph_is_the_default(vectors, where, monkeypatch):
    asked, nearest = [], Graph.nearest
    monkeypatch.setattr(Graph, "nearest", lambda *given: asked.append(1) or nearest(*given))
    ids = vectors.ids()[::100]
    found = [vectors.search(id=id, where=where) for id in ids]
    assert len(asked) == len(ids)
    truths = [vectors.search(id=id, where=where, exact=True) for id in ids]
    assert np.mean(list(map(recall, found, truths))) >= 0.99


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    with rbir.Index(folder, create=True, descriptor=rbir.Vectors(256)) as index:
        keys = enumerate(clustered(17_000))
        index.add(rbir.Item(str(n), key, {"odd": n % 3 % 2}) for n, key in keys)
        yield index
