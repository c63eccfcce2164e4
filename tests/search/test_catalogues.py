"""Grouping hits, feedback, "or", clusters and frames."""

import json

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir


def ids(hits):
    return [hit.id for hit in hits]


@pytest.fixture
def shop(tmp_path):
    """Sixty products with ten near vectors each, and five vectors that belong to none."""
    random = np.random.default_rng(0)
    vectors = random.normal(size=(61, 1, 16)) + random.normal(0, 0.2, (61, 10, 16))
    items = [
        rbir.Item(f"{n:03}", vector, {"odd": n % 2} | ({"sku": n // 10} if n < 600 else {}))
        for n, vector in enumerate(vectors.reshape(-1, 16)[:605])
    ]
    with rbir.Index(tmp_path / "shop", create=True, descriptor=rbir.Vectors(16)) as index:
        index.add(items, workers=1)
        yield index


@pytest.mark.parametrize("filters", [{}, {"where": {"odd": 1}}])
@pytest.mark.parametrize("way", [{}, {"exact": True}, {"shortlist": "hnsw"}])
def test_a_product_fills_one_place_across_pages(shop, filters, way):
    best = {}
    for hit in shop.search(id="000", k=999, exact=True, **filters):
        best.setdefault(hit.metadata.get("sku", hit.id), hit.id)
    request = {"id": "000", "group_by": "sku", **filters, **way}
    pages = [ids(shop.search(k=7, offset=offset, **request)) for offset in range(0, 70, 7)]
    assert [id for page in pages for id in page] == list(best.values())


def test_grouping_regions_and_a_filter_alone(index):
    hits = index.search(id="beach-0", group_by="kind")
    assert len({hit.metadata["kind"] for hit in hits}) == len(hits) == 6
    assert hits[0].id == index.search(id="beach-0")[0].id
    late = index.search(where={"number": {"gte": 50}}, group_by="kind")
    assert [hit.metadata["number"] for hit in late] == list(range(50, 56))
    with pytest.raises(rbir.NotFoundError, match="nearest are kind"):
        index.search(id="beach-0", group_by="knid")


def test_unlike_moves_away_and_exclude_ids_only_leaves_out(tmp_path):
    vectors = {"query": [1, 0], "left": [9, 1], "right": [9, -2], "bad": [1, 1]}
    with rbir.Index(tmp_path / "index", create=True, descriptor=rbir.Vectors(2)) as index:
        index.add(vectors)
        assert ids(index.search(id="query", exclude_ids=["bad", "absent"])) == ["left", "right"]
        assert ids(index.search(id="query", unlike=["bad"])) == ["right", "left"]
        with pytest.raises(rbir.NotFoundError, match="absent"):
            index.search(id="query", unlike=["absent"])


@pytest.mark.parametrize("exact", [False, True])
def test_feedback_on_regions(index, scenes, exact):
    both = [scenes["beach-0"], scenes["night-5"]]
    for unlike, wanted in (("beach-6", "night"), ("night-11", "beach")):
        hits = index.search(both, k=5, unlike=unlike, exact=exact)
        assert {hit.metadata["kind"] for hit in hits} == {wanted}


def test_or_in_searching_listing_and_removing(index):
    either = [{"kind": "night", "number": {"lt": 12}}, {"number": 0}]
    expected = ["beach-0", "night-11", "night-5"]
    assert index.ids(where=either) == expected
    assert sorted(ids(index.search(where=either))) == expected
    assert sorted(ids(index.search(id="desert-4", where=either))) == expected
    assert index.ids(where=either, after="beach-0", limit=1) == ["night-11"]
    for careless in ({}, [], [{"number": 0}, {}]):
        with pytest.raises(rbir.ArgumentError):
            index.remove(where=careless)
    assert index.remove(["beach-0", "beach-6"], where=either) == 1
    assert (index.remove(where=either), len(index)) == (2, 57)


def test_clusters_put_the_most_typical_first(shop):
    groups = shop.clusters(3, where={"sku": [4, 5, 6]}, exclude_ids=["069"])
    assert [len({id[:2] for id in group}) for group in groups] == [1, 1, 1]
    assert list(map(len, groups)) == [10, 10, 9]
    names, matrix = shop.vectors(ids=groups[0])
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    assert groups[0][0] in [names[n] for n in np.argsort(-matrix @ matrix.mean(axis=0))[:2]]
    assert len(shop.clusters(9, ids=["000", "100"])) == 2
    assert shop.clusters(2, ids=[]) == []
    assert groups.draw().width > 0  # Vectors have no pictures.


def test_clusters_of_scenes_from_the_command_line(index, cli, tmp_path):
    code, said, _ = cli("clusters", index.path, 6, "--json", "--plot", tmp_path / "plot.png")
    assert (code, json.loads(said)) == (0, index.clusters(6))
    assert [len({id.split("-")[0] for id in group}) for group in json.loads(said)] == [1] * 6
    assert Image.open(tmp_path / "plot.png").height > 6 * 100


def test_grouping_and_feedback_from_the_command_line(index, cli):
    words = "--id beach-0 --unlike beach-6 --exclude-id beach-12 --group-by kind --json"
    options = {"unlike": "beach-6", "exclude_ids": ["beach-12"], "group_by": "kind"}
    found = json.loads(cli("search", index.path, *words.split())[1])
    assert [hit["id"] for hit in found] == ids(index.search(id="beach-0", **options))


def test_frames(index):
    pytest.importorskip("pandas")
    index.set_metadata("night-5", {"kind": "night", "id": 3, "shop": {"city": "Oslo"}})
    index.tag({"night-5": ["moon"]})
    frame = index.to_frame(where={"kind": "night"}).set_index("id")
    assert list(frame.index) == index.ids(where={"kind": "night"})
    row = frame.loc["night-5"]
    assert (row["metadata.id"], row["shop.city"], row["tags"]) == (3, "Oslo", ["moon"])
    hits = index.search(id="beach-0")
    assert hits.to_frame()[["id", "distance"]].values.tolist() == [[h.id, h.distance] for h in hits]
    assert list(hits[:0].to_frame()["id"]) == list(index.to_frame(ids=[])["id"]) == []
