"""Fuzzy-ID3, on data small enough to check by hand."""

import json

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir
from rbir_fast.words.concepts.id3 import entropy
from rbir_fast.words.concepts.tree import ConceptTree

TOP, MIDDLE, BOTTOM = range(3)


def learn(**classes):
    """Each class is a list of (colour, texture, place), with one number for each attribute."""
    rows = [(word, *sample) for word, samples in classes.items() for sample in samples]
    words, colours, textures, places = zip(*rows, strict=True)
    features = np.repeat(np.column_stack([colours, textures]), [3, 48], axis=1)
    return ConceptTree.learn(features, np.array(places), words)


def test_entropy_is_equation_2():
    assert entropy(np.array([[40, 0], [30, 10]])) == pytest.approx((0 + 2) / 2)


def test_a_class_that_is_never_right_has_a_finite_and_worse_entropy():
    assert entropy(np.array([[8, 0], [7, 1]])) < entropy(np.array([[8, 0], [8, 0]])) < np.inf


def test_colour_then_texture_then_place_as_in_the_paper():
    def both(colour, texture, place):
        return [(colour - 0.02, texture - 0.02, place), (colour + 0.02, texture + 0.02, place)]

    tree = learn(
        sunset=both(0.1, 0.2, TOP),
        sand=both(0.3, 0.201, BOTTOM),
        sky=both(0.6, 0.202, TOP),
        sea=both(0.601, 0.203, BOTTOM),
        tiger=both(0.9, 0.6, MIDDLE),
        flower=both(0.901, 0.9, MIDDLE),
    )
    assert tree.entropies["colour"] < tree.entropies["texture"]
    assert tree.rules() == [
        "if colour is nearest sunset: sunset",
        "if colour is nearest sand: sand",
        "if colour is nearest sky/sea and place is top/middle: sky",
        "if colour is nearest sky/sea and place is bottom: sea",
        "if colour is nearest tiger/flower and texture is nearest tiger: tiger",
        "if colour is nearest tiger/flower and texture is nearest flower: flower",
    ]


def test_texture_goes_first_if_its_entropy_is_lower():
    tree = learn(a=[(0.5, 0.1, TOP)], b=[(0.5, 0.9, TOP)])
    assert str(tree) == "if texture is nearest a: a\nif texture is nearest b: b"


@pytest.mark.parametrize(("right", "attribute"), [(7, "place"), (8, "colour")])
def test_success_means_more_than_70_percent(right, attribute):
    tree = learn(
        a=[(0, 0.5, TOP)] * right + [(1, 0.5, TOP)] * (10 - right),
        b=[(1, 0.5, BOTTOM)] * right + [(0, 0.5, BOTTOM)] * (10 - right),
    )
    assert tree.root.attribute == attribute


def test_a_class_that_is_never_right_goes_down_with_the_one_that_takes_it():
    tree = learn(
        ring=[(0.4, 0.5, BOTTOM), (0.62, 0.5, BOTTOM)],
        left=[(0.4, 0.5, TOP)],
        right=[(0.62, 0.5, TOP)],
    )
    assert "if colour is nearest ring/left and place is middle/bottom: ring" in tree.rules()
    assert tree.unreachable == []


def test_a_class_that_nothing_separates_is_reported():
    tree = learn(rare=[(0.5, 0.5, TOP)], common=[(0.5, 0.5, TOP)] * 3)
    assert tree.rules() == ["always: common", "never, as no attribute separates them: rare"]
    assert tree.draw().width > 100


def test_the_shipped_tree_reaches_ten_concepts_and_survives_json(tmp_path):
    tree = rbir.concept_tree()
    assert (len(tree.words), tree.unreachable) == (10, [])
    assert ConceptTree.from_dict(json.loads(json.dumps(tree.as_dict()))) == tree
    tree.plot(tmp_path / "tree.png")
    with Image.open(tmp_path / "tree.png") as picture:
        assert picture.height > 40 * len(tree.rules())


@pytest.mark.parametrize("descriptor", ["paper", "fast"])
def test_an_index_can_use_a_tree_learned_from_examples(tmp_path, scenes, descriptor):
    examples = [
        rbir.Example(word, scenes[f"{kind}-{first + 6 * n}"], point=(10, 10))
        for word, kind, first in (("day", "beach", 0), ("dusk", "sunset", 2), ("dark", "night", 5))
        for n in range(3)
    ]
    with rbir.Index(tmp_path / "db", create=True, descriptor=descriptor) as index:
        index.add(scenes, workers=1)
        built_in = index.vocabulary()
        assert index.use_tree(examples).words == ["day", "dusk", "dark"]
        assert index.vocabulary() == ["dark", "day", "dusk"]
        for id, word in (("beach-54", "day"), ("sunset-56", "dusk"), ("night-59", "dark")):
            found = index.segment(id=id)
            assert found.regions[found.labels[10, 10]].concept == word
        index.drop_tree()
        assert index.vocabulary() == built_in


def test_bad_examples_for_a_tree(scenes):
    image = scenes["beach-0"]
    with pytest.raises(rbir.ModelError, match="two concepts"):
        rbir.concept_tree([rbir.Example("sky", image, point=(1, 1))])
    with pytest.raises(rbir.ArgumentError, match="cannot be of None"):
        rbir.concept_tree([rbir.Example(None, image, point=(1, 1))])
    with pytest.raises(rbir.ArgumentError, match="an id needs an index"):
        rbir.concept_tree([rbir.Example("sky", id="beach-0", point=(1, 1))])
