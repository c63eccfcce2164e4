"""Recall and paging on an index large enough for shortlists to leave images out."""

import io

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir
from bench.metrics import recall
from bench.variants import variant

SAVED, TAIL = 1300, 200
QUERIES = [str(number) for number in range(0, SAVED + TAIL, 50)]


@pytest.fixture(scope="module")
def large(tmp_path_factory, scenes):
    """A snapshot with a tail, from both of which some images have been removed."""
    pictures = [Image.open(io.BytesIO(content)).reduce(2) for content in scenes.values()]

    def items(numbers):
        return (rbir.Item(str(n), variant(pictures, n), {"group": n % 100}) for n in numbers)

    with rbir.Index(tmp_path_factory.mktemp("large"), create=True) as index:
        index.add(items(range(SAVED)))
        index.optimise()
        index.add(items(range(SAVED, SAVED + TAIL)))
        index.remove(str(number) for number in range(1, SAVED + TAIL, 20))
        yield index


@pytest.mark.parametrize("shortlist", ["scan", "hnsw"])
@pytest.mark.parametrize("groups", [1, 10, 50, 100])
def test_filters_apply_before_the_top_k_is_cut(large, shortlist, groups):
    where, recalls = {"group": {"lt": groups}}, []
    for id in QUERIES:
        hits = large.search(id=id, where=where, shortlist=shortlist)
        assert len(hits) == 10
        assert all(hit.metadata["group"] < groups and int(hit.id) % 20 != 1 for hit in hits)
        recalls.append(recall(hits, large.search(id=id, where=where, exact=True)))
    assert np.mean(recalls) >= 0.98


def test_region_lists_find_the_best_parts(large):
    box = (48, 32, 96, 64)
    found = [large.search(id=id, box=box, shortlist="hnsw") for id in QUERIES]
    truths = [large.search(id=id, box=box, exact=True) for id in QUERIES]
    assert np.mean([recall(*pair) for pair in zip(found, truths, strict=True)]) >= 0.9


@pytest.mark.parametrize("shortlist", ["scan", "hnsw"])
@pytest.mark.parametrize("size", [7, 10, 64])
def test_pages_neither_repeat_nor_skip(large, shortlist, size):
    for id in QUERIES[:5]:
        whole = large.search(id=id, k=5 * size, shortlist=shortlist)
        pages = [
            large.search(id=id, k=size, offset=n * size, shortlist=shortlist) for n in range(5)
        ]
        assert len({hit.id for hit in whole}) == 5 * size
        assert sorted(hit.id for page in pages for hit in page) == sorted(hit.id for hit in whole)


@pytest.mark.parametrize("shortlist", ["scan", "hnsw"])
def test_a_large_k_returns_every_image_in_order(large, shortlist):
    hits = large.search(id="0", k=5000, shortlist=shortlist)
    assert len(hits) == len(large) - 1
    assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)
