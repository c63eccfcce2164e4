"""Searches by concept, checked against what `segment` says of each image."""

import pytest

import rbir_fast as rbir


@pytest.fixture
def regions(index):
    return {id: index.segment(id=id).regions for id in index}


def holding(regions, word, place=None):
    return {
        id
        for id, own in regions.items()
        if any(region.concept == word and place in {None, region.place} for region in own)
    }


def ids(hits):
    return {hit.id for hit in hits}


def test_a_keyword_alone_ranks_by_confidence_and_area(index, regions):
    hits = index.search(keywords="Sky", k=100)
    assert ids(hits) == holding(regions, "sky") != set()
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    for hit in hits:
        own = [region for region in regions[hit.id] if region.concept == "sky"]
        area = sum(region.confidence * region.area for region in own)
        assert hit.score == pytest.approx(max(r.confidence for r in own) * area**0.25, rel=0.01)
        assert hit.distance is None


def test_several_concepts_and_excluded_ones(index, regions):
    sky, sea = holding(regions, "sky"), holding(regions, "sea")
    assert ids(index.search(keywords=["sky", "sea"], k=100)) == sky & sea != set()
    assert ids(index.search(keywords="sky", exclude="sea", k=100)) == sky - sea != set()


def test_places(index, regions):
    expected = holding(regions, "sky", "top") & holding(regions, "sea", "middle")
    assert ids(index.search(keywords={"sky": "top", "sea": "middle"}, k=100)) == expected != set()
    assert ids(index.search(keywords={"sky": "bottom"}, k=100)) == holding(regions, "sky", "bottom")
    others = index.search(keywords="sky", exclude={"sea": "middle"}, k=100)
    assert ids(others) == holding(regions, "sky") - holding(regions, "sea", "middle")


@pytest.mark.parametrize("part", [{}, {"point": (10, 10)}])
def test_with_an_example_the_images_that_hold_the_concept_are_ranked_by_distance(
    index, regions, scenes, part
):
    chosen = next(r for r in index.segment(scenes["beach-0"]).regions if r.place == "top")
    everything = index.search(scenes["beach-0"], k=100, **part)
    expected = [hit for hit in everything if hit.id in holding(regions, chosen.concept)]
    hits = index.search(scenes["beach-0"], keywords=chosen.concept, k=100, **part)
    assert 0 < len(hits) < len(everything)
    assert [(h.id, h.distance) for h in hits] == [(h.id, h.distance) for h in expected]


def test_a_concept_that_nothing_has_and_a_word_that_is_unknown(index):
    assert index.search(keywords="tiger") == []
    with pytest.raises(rbir.NotFoundError, match="nearest are tiger"):
        index.search(keywords="tigre")
    with pytest.raises(rbir.ArgumentError, match="top, middle, bottom"):
        index.search(keywords={"sky": "left"})
    with pytest.raises(rbir.ArgumentError, match="only region concepts have a place"):
        index.search(keywords={"sky": "top"}, source="tags")
