import threading

import numpy as np
import pytest

import rbir_fast as rbir
from bench.internals import describer
from rbir_fast.store.assets import put_asset
from rbir_fast.words.concepts import labellers, teaching
from rbir_fast.words.concepts.examples import labelled_regions
from rbir_fast.words.concepts.network import Network

SKY, GROUND = (10, 10), (10, 250)


def examples(concept, point, *ids):
    return [rbir.Example(concept, id=id, point=point) for id in ids]


def concept_at(index, id, point):
    found = index.segment(id=id)
    return found.regions[found.labels[point[::-1]]].concept


def kinds(index, word):
    return [hit.metadata["kind"] for hit in index.search(keywords=word, k=100)]


def labels(index):
    return {id: index.segment(id=id).regions for id in index}


LAWNS = examples("lawn", GROUND, "meadow-1", "meadow-7", "meadow-13")
DUSKS = examples("dusk", SKY, "sunset-2", "sunset-8")


@pytest.mark.parametrize("descriptor", ["fast", "paper"])
def test_a_few_examples_of_one_concept_do_not_label_everything(tmp_path, scenes, descriptor):
    with rbir.Index(tmp_path / "db", create=True, descriptor=descriptor) as index:
        index.add(scenes, workers=1)
        before, built_in = labels(index), index.vocabulary()
        assert index.teach(LAWNS) == {"lawn": 3}
        found = [hit.id.split("-")[0] for hit in index.search(keywords="lawn", k=100)]
        assert found.count("meadow") >= 8
        assert len(found) <= 12
        assert index.vocabulary() == sorted([*built_in, "lawn"])
        for id, regions in labels(index).items():
            assert all(
                new == old or new.concept == "lawn"
                for new, old in zip(regions, before[id], strict=True)
            )


def test_teaching_adds_up_and_can_be_taken_back(index):
    untaught = labels(index)
    index.teach(LAWNS)
    first = labels(index)
    assert index.teach(DUSKS) == index.taught() == {"lawn": 3, "dusk": 2}
    assert (set(kinds(index, "lawn")), set(kinds(index, "dusk"))) == ({"meadow"}, {"sunset"})
    assert index.undo_teaching() == {"lawn": 3}
    assert labels(index) == first
    index.teach(DUSKS)
    assert index.forget(" Lawn") == {"dusk": 2}
    with pytest.raises(rbir.NotFoundError, match="lawn"):
        index.search(keywords="lawn")
    with pytest.raises(rbir.NotFoundError, match="lawn"):
        index.forget(["dusk", "lawn"])
    assert index.undo_teaching() == {}
    assert (labels(index), index.info()["models"]) == (untaught, [])
    with pytest.raises(rbir.NotFoundError, match="nothing to undo"):
        index.undo_teaching()


def test_the_last_word_for_a_region_stands_until_it_is_undone(index):
    index.teach(LAWNS)
    assert index.teach(examples("moss", GROUND, "meadow-1")) == {"lawn": 2, "moss": 1}
    assert concept_at(index, "meadow-1", GROUND) == "moss"
    index.undo_teaching()
    assert concept_at(index, "meadow-1", GROUND) == "lawn"


def test_a_built_in_label_can_be_corrected_or_removed(index):
    built_in = index.vocabulary()
    assert concept_at(index, "beach-0", SKY) == "sky"
    assert index.teach(examples(None, SKY, "beach-0")) == {None: 1}
    index.teach(examples("fur", GROUND, "night-5"))
    assert concept_at(index, "beach-0", SKY) is None
    assert concept_at(index, "night-5", GROUND) == "fur"
    assert index.vocabulary() == built_in
    assert index.forget([None]) == {"fur": 1}


def test_stored_regions_are_relabelled_without_their_files(empty, photos):
    empty.add(photos, workers=1)
    for file in photos.iterdir():
        file.unlink()
    empty.teach(rbir.Example("dusk", id=photos / "sunset-2.jpg", box=(0, 0, 384, 150)))
    assert str(photos / "sunset-2.jpg") in [hit.id for hit in empty.search(keywords="dusk")]


def test_an_empty_index_can_be_taught_and_labels_what_comes_later(empty, scenes):
    empty.teach(rbir.Example("lawn", scenes[e.id], point=GROUND) for e in LAWNS)
    empty.add(scenes, workers=1)
    assert all(hit.id.startswith("meadow") for hit in empty.search(keywords="lawn", k=8))
    assert sum(r.concept == "lawn" for rs in labels(empty).values() for r in rs) in range(8, 40)


def test_other_handles_see_it_and_a_snapshot_keeps_the_new_labels(index, monkeypatch):
    index.optimise(workers=1)
    with rbir.Index(index.path) as other:
        other.search(keywords="sky")
        index.teach(LAWNS)
        expected = kinds(index, "lawn")
        assert kinds(other, "lawn") == expected
    monkeypatch.delattr(Network, "label")
    with rbir.Index(index.path) as later:
        assert kinds(later, "lawn") == expected


def test_two_teachers_at_once_lose_nothing(index, monkeypatch):
    labeller_of = teaching.labeller_of

    def interrupted(*arguments):
        monkeypatch.undo()
        rival = threading.Thread(target=index.teach, args=[DUSKS])
        rival.start()
        rival.join()
        return labeller_of(*arguments)

    monkeypatch.setattr(teaching, "labeller_of", interrupted)
    assert index.teach(LAWNS) == {"dusk": 2, "lawn": 3}


def test_labelling_in_passes_changes_nothing(index, monkeypatch):
    index.teach(LAWNS)
    expected = [(hit.id, hit.score) for hit in index.search(keywords="lawn")]
    monkeypatch.setattr(labellers, "_IMAGES_PER_PASS", 7)
    with rbir.Index(index.path) as again:
        assert [(hit.id, hit.score) for hit in again.search(keywords="lawn")] == expected


def test_a_box_stands_for_the_regions_mostly_inside_it():
    picture = np.full((128, 192, 3), (40, 90, 200), np.uint8)
    picture[40:90, 40:80], picture[40:90, 80:120] = (220, 30, 30), (240, 220, 40)
    example, labels = (
        rbir.Example("flag", picture, box=(30, 30, 100, 70)),
        rbir.segment(picture).labels,
    )
    marked = labelled_regions(example, describer("fast"), stored=None)
    assert {one.region for one in marked} == {labels[60, 60], labels[60, 100]}


def test_a_small_box_needs_the_pixels(empty, scenes):
    empty.add({"bare": scenes["beach-0"]})
    with pytest.raises(rbir.ArgumentError, match="give the image, or a point"):
        empty.teach(rbir.Example("kite", id="bare", box=(5, 5, 9, 9)))


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (rbir.Example("a", id="missing", point=SKY), rbir.NotFoundError, "example 4.*missing"),
        (rbir.Example("a", id="beach-0", point=(999, 0)), rbir.ArgumentError, "covers no pixel"),
        (rbir.Example("a", b"junk", point=SKY), rbir.ImageError, "example 4"),
        (("a", "beach-0"), rbir.ArgumentError, "must be an Example"),
    ],
)
def test_one_bad_example_means_that_nothing_is_learned(index, bad, error, message):
    with pytest.raises(error, match=message):
        index.teach([*LAWNS, bad])
    assert index.taught() == {}


def test_incomplete_examples_are_refused(empty):
    for concept, options in (
        ("a", {"id": "x"}),
        ("a", {"point": SKY}),
        (" ", {"id": "x", "point": SKY}),
    ):
        with pytest.raises(rbir.ArgumentError):
            rbir.Example(concept, **options)
    with pytest.raises(rbir.ArgumentError, match="at least one"):
        empty.teach([])


def test_no_more_concepts_than_a_label_can_tell_apart(empty):
    random = np.random.default_rng(0)
    pictures = random.integers(256, size=(246, 8, 8, 3), dtype=np.uint8)
    many = [rbir.Example(f"word {n}", picture, point=(0, 0)) for n, picture in enumerate(pictures)]
    with pytest.raises(rbir.LimitError, match="256 concepts"):
        empty.teach(many)
    empty.teach(many[1:])
    assert len(empty.vocabulary()) == 255


def test_damaged_lessons_say_how_to_recover(index):
    with index._database.write() as connection:
        put_asset(connection, "concepts", b"PK\3\4 cut short")
    with pytest.raises(rbir.StoreError, match="--reset"):
        index.search(keywords="sky")
    index.reset_concepts()
    assert index.search(keywords="sky")
