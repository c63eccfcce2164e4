import io
import pickle

import numpy as np
import ot
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

import rbir_fast as rbir


def ids(hits):
    return [hit.id for hit in hits]


def true_distance(first, second):
    emd = ot.emd2(first.weights, second.weights, cdist(first.regions, second.regions))
    return np.linalg.norm(first.context - second.context) + emd


def test_scenes_find_their_own_kind(index):
    for id in index:
        assert {hit.metadata["kind"] for hit in index.search(id=id, k=3)} == {id.split("-")[0]}


@pytest.mark.parametrize("descriptor", ["fast", "paper"])
def test_exact_search_agrees_with_pot(tmp_path, scenes, descriptor):
    with rbir.Index(tmp_path / "a", create=True, descriptor=descriptor) as index:
        index.add(scenes)
        query = index.get("meadow-1").signature
        truth = {id: true_distance(query, index.get(id).signature) for id in index}
        del truth["meadow-1"]
        hits = index.search(id="meadow-1", k=25, exact=True)
    assert ids(hits) == sorted(truth, key=truth.get)[:25]
    assert [hit.distance for hit in hits] == pytest.approx(sorted(truth.values())[:25], abs=1e-5)


def test_every_form_of_an_image_gives_the_same_hits(index, scenes, tmp_path):
    content = scenes["desert-4"]
    (path := tmp_path / "query.jpg").write_bytes(content)
    picture = Image.open(io.BytesIO(content))
    signature = pickle.loads(pickle.dumps(rbir.describe(path)))
    expected = ids(index.search(content, k=4))
    assert expected[0] == "desert-4"
    for form in (path, str(path), picture, np.asarray(picture), signature):
        assert ids(index.search(form, k=4)) == expected
    assert ids(index.search(id="desert-4", k=3)) == expected[1:]


def test_matches_add_up_to_the_distance(index):
    query, hit = index.get("beach-0").signature, index.search(id="beach-0")[2]
    found = index.get(hit.id).signature
    context = np.linalg.norm(query.context - found.context)
    moved = sum(match.mass * match.distance for match in hit.matches)
    assert context + moved == pytest.approx(hit.distance, abs=1e-5)
    for signature, side in ((query, "query_region"), (found, "region")):
        regions = [getattr(match, side) for match in hit.matches]
        masses = np.bincount(regions, [match.mass for match in hit.matches])
        assert masses == pytest.approx(signature.weights)


def test_several_examples_rank_by_their_mean_distance(index, scenes):
    examples = [index.get(id).signature for id in ("beach-0", "night-5")]
    hits = index.search([scenes["beach-0"]], id="night-5", k=59, exact=True)
    assert len(hits) == 59
    assert "night-5" not in ids(hits)
    for hit in hits[::10]:
        mean = np.mean([true_distance(e, index.get(hit.id).signature) for e in examples])
        assert hit.distance == pytest.approx(mean, abs=1e-5)
        assert {match.example for match in hit.matches} == {0, 1}


def test_the_distance_cut_off_includes_its_own_value(index):
    hits = index.search(id="sunset-2", k=20)
    for exact in (False, True):
        near = index.search(id="sunset-2", k=20, max_distance=hits[4].distance, exact=exact)
        assert ids(near) == ids(hits[:5])


def test_search_many_keeps_the_order(index, scenes):
    names = list(scenes)[:9]
    results = index.search_many([scenes[names[0]]], id=names[1:], ids=iter(names), workers=2)
    expected = [index.search(scenes[names[0]], ids=names)]
    expected += [index.search(id=id, ids=names) for id in names[1:]]
    assert list(map(ids, results)) == list(map(ids, expected))


def test_search_many_refuses_one_array_as_a_list_of_rows(index):
    with pytest.raises(rbir.ArgumentError, match="list of images"):
        index.search_many(np.zeros((20, 30, 3), np.uint8))


def test_ranking_does_not_depend_on_workers_or_order(index, scenes, tmp_path):
    with rbir.Index(tmp_path / "other", create=True) as other:
        other.add(dict(reversed(scenes.items())), workers=3)
        for id in list(scenes)[:6]:
            assert ids(other.search(id=id, exact=True)) == ids(index.search(id=id, exact=True))


def test_hits_can_be_pickled_and_drawn_after_closing(index, tmp_path):
    hits = index.search(id="beach-0", k=3)
    index.close()
    copied = pickle.loads(pickle.dumps(hits))
    assert [hit.as_dict() for hit in copied] == [hit.as_dict() for hit in hits]
    hits[:3].plot(tmp_path / "sheet.png")
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    assert (sheet == (255, 214, 10)).all(axis=2).sum() > 1000  # The first region's outline.
    assert np.array_equal(Image.open(io.BytesIO(hits._repr_png_())), sheet)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "give an image or an id"),
        ({"id": "beach-0", "k": 0}, "k must be at least 1"),
        ({"id": "beach-0", "k": 2.5}, "whole number"),
        ({"id": "beach-0", "offset": -1}, "offset"),
        ({"id": "beach-0", "max_distance": float("nan")}, "max_distance"),
        ({"id": "beach-0", "shortlist": "tree"}, "auto, scan, hnsw"),
        ({"id": "beach-0", "keyword": "sky"}, "unknown option 'keyword'"),
        ({"id": "nothing"}, "no image has the id 'nothing'"),
        ({"image": 7}, "not int"),
    ],
)
def test_bad_searches_name_their_cause(index, options, cause):
    with pytest.raises(rbir.RbirError, match=cause):
        index.search(**options)


def test_a_signature_of_another_descriptor_is_refused(index, scenes):
    with pytest.raises(rbir.ArgumentError, match="'paper'"):
        index.search(rbir.describe(scenes["beach-0"], "paper"))
