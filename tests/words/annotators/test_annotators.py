import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

import rbir_fast as rbir
from bench.annotation.quality import measures
from rbir_fast.store.assets import put_asset
from rbir_fast.words.annotators import corpus, holistic_training
from rbir_fast.words.annotators.feature_classes import NAMES, classes_of
from tests.imaging.drawing import RED, bands, random_palette
from tests.words.conftest import words_of

both_methods = pytest.mark.parametrize("method", ["holistic", "rules"])


def share_right(index, ids, **options):
    """Ask for as many words as each scene has, and return the share of them that are its own."""
    found = {id: index.annotate(id=id, n=len(words_of(id)), **options) for id in ids}
    right = sum(tag.word in words_of(id) for id, tags in found.items() for tag in tags)
    return right / sum(len(words_of(id)) for id in ids)


@both_methods
def test_new_images_get_their_words(tagged, scenes, method):
    report = tagged.train(method)
    assert (report.method, report.images, len(report.words)) == (method, 48, 10)
    assert share_right(tagged, list(scenes)[48:]) >= {"holistic": 0.9, "rules": 0.8}[method]
    tags = tagged.annotate(scenes["night-59"])
    assert tags == tagged.annotate(id="night-59")
    assert tags[:1] == tagged.annotate(id="night-59", n=1)
    scores = [tag.score for tag in tags]
    assert scores == sorted(scores, reverse=True)
    assert 0 < scores[-1] <= scores[0] <= 1


@pytest.mark.parametrize("descriptor", ["fast", "paper"])
@pytest.mark.parametrize("count", [6, 12])
def test_one_or_two_examples_of_each_scene_are_enough(tmp_path, scenes, descriptor, count):
    with rbir.Index(tmp_path / "few.rbir", create=True, descriptor=descriptor) as index:
        index.add(dict(list(scenes.items())[:30]), workers=1)
        index.tag({id: words_of(id) for id in list(scenes)[:count]})
        index.train()
        assert share_right(index, list(scenes)[count:30]) >= 0.9


def test_rules_from_a_dozen_images(index, scenes):
    index.tag({id: words_of(id) for id in list(scenes)[:12]})
    index.train("rules")
    assert share_right(index, list(scenes)[12:]) >= 0.6


def test_a_single_image_and_identical_ones_can_be_learned_from(empty, scenes):
    signature = rbir.describe(scenes["beach-0"])
    empty.add({str(number): signature for number in range(600)})
    for count in (1, 600):
        empty.tag({str(number): "beach" for number in range(count)})
        empty.train()
        (tag,) = empty.annotate(signature)
        assert (tag.word, tag.score > 0.5) == ("beach", True)


def test_past_the_exemplars_all_images_still_teach(tagged, scenes, monkeypatch):
    monkeypatch.setattr(holistic_training, "MAX_EXEMPLARS", 18)
    assert tagged.train().images == 48
    assert share_right(tagged, list(scenes)[48:]) >= 0.9


def test_a_word_without_an_exemplar_has_no_examples(tagged, monkeypatch):
    monkeypatch.setattr(holistic_training, "MAX_EXEMPLARS", 2)
    tagged.train()
    assert () in [tag.examples for tag in tagged.annotate(id="beach-54", n=10)]


def test_words_past_the_limit_are_named(tagged, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_WORDS", 2)
    report = tagged.train()
    assert (report.words, len(report.left_out)) == (["sand", "sky"], 8)


def test_examples_are_training_images_with_the_word_that_still_exist(tagged):
    tagged.train()
    tags = tagged.annotate(id="beach-54", n=3)
    assert all(len(tag.examples) == 3 for tag in tags)
    assert all(id.startswith("beach") and tagged.get(id).tags for t in tags for id in t.examples)
    tagged.remove(tags[0].examples[0])
    assert tagged.annotate(id="beach-54")[0].examples == tags[0].examples[1:]


def test_a_rule_has_true_measures_and_each_image_one_vote(tagged, scenes):
    doubted = [id for id in list(scenes)[:48] if id.startswith("night")]
    tagged.tag(dict.fromkeys(doubted, "dark"), person="ann")
    tagged.train("rules")
    palettes = np.array([tagged.get(id).signature.palette for id in list(scenes)[:48]])
    rules = {tag.word: tag.rule for tag in tagged.annotate(id="night-59")}
    for word, agreement in (("dark", 1), ("moon", 0.5)):
        columns = [NAMES.index(name) for name in rules[word].features]
        meeting = np.array(list(scenes)[:48])[classes_of(palettes)[:, columns].all(axis=1)]
        together = agreement * len(set(meeting) & set(doubted))
        assert rules[word].support == pytest.approx(together / 48)
        assert rules[word].confidence == pytest.approx(together / len(meeting))


def test_feature_classes_by_hand():
    (classes,) = classes_of(rbir.palette(bands((RED, 30), ((0, 0, 0), 70))).pack()[None])
    names = {name for name, member in zip(NAMES, classes, strict=True) if member}
    assert {"red 25%+", "black 50%+", "vivid 25%+", "coherency 0.9+", "at most 4 colours"} <= names
    assert not names & {"red 50%+", "grey 5%+", "blue 5%+", "coherency under 0.9"}


def test_rules_find_the_cause_of_a_word_and_leave_out_words_without_one(empty, scenes):
    random, signature = np.random.default_rng(0), rbir.describe(scenes["beach-0"])
    palettes = np.array([random_palette(random).pack() for _ in range(400)])
    empty.add({str(n): dataclasses.replace(signature, palette=p) for n, p in enumerate(palettes)})
    green = classes_of(palettes)[:, NAMES.index("green 25%+")]
    empty.tag({str(n): ["everything"] + ["lawn"] * int(green[n]) for n in range(400)})
    empty.tag({"0": "once"})
    report = empty.train("rules")
    assert (report.words, report.left_out) == (["lawn"], ["everything", "once"])
    (tag,) = empty.annotate(id=str(green.argmax()))
    assert (tag.rule.features, tag.rule.confidence) == (("green 25%+",), 1)


def test_the_annotator_trained_last_answers_also_in_another_handle(tagged):
    with rbir.Index(tagged.path) as reader:
        tagged.train("holistic")
        assert reader.annotate(id="beach-54")[0].rule is None
        tagged.train("rules")
        assert reader.annotate(id="beach-54")[0].rule
        tagged.tag({"beach-54": "ball"})
        tagged.train("holistic")
        assert "ball" in [tag.word for tag in reader.annotate(id="beach-54")]
        assert reader.annotate(id="beach-54", method="rules")[0].rule


@both_methods
def test_annotating_the_index_makes_untagged_images_findable(tagged, method):
    tagged.train(method)
    assert tagged.annotate_all() == 12
    hits = tagged.search(keywords="moon", k=10)
    assert [bool(hit.tags) for hit in hits] == [True] * 8 + [False] * 2
    assert {hit.id for hit in hits[8:]} == {"night-53", "night-59"}
    assert "moon" in hits[8].keywords
    assert tagged.get("night-59").tags == []


def test_predictions_are_replaced_and_never_touch_given_tags(tagged):
    tagged.train()
    tagged.annotate_all()
    tagged.tag({"night-59": "owl"})
    assert tagged.annotate_all(tagged=True, ids=["night-59", "beach-0"]) == 2
    assert tagged.get("night-59").tags == ["owl"]
    assert len(tagged.search(keywords="moon", source="predicted")) == 2
    assert tagged.annotate_all() == 11
    assert [hit.id for hit in tagged.search(keywords="moon", source="predicted")] == ["night-53"]


def test_what_cannot_be_learned_or_asked_is_a_clear_error(index):
    for call in (index.train, index.annotate_all, lambda: index.annotate(id="beach-0")):
        with pytest.raises(rbir.ModelError, match="tag some"):
            call()
    index.tag({"beach-0": "sea"})
    with pytest.raises(rbir.ModelError, match="no rule"):
        index.train("rules")
    index.train()
    with pytest.raises(rbir.ModelError, match="'rules'"):
        index.annotate(id="beach-0", method="rules")
    with pytest.raises(rbir.NotFoundError):
        index.annotate(id="absent")
    for options in ({}, {"id": "beach-0", "n": 0}, {"id": "beach-0", "method": "other"}):
        with pytest.raises(rbir.ArgumentError):
            index.annotate(**options)


def test_a_damaged_model_asks_for_training(tagged):
    with tagged._database.write() as connection:
        put_asset(connection, "holistic annotator", b"PK\x03\x04 cut short")
    with pytest.raises(rbir.ModelError, match="train again"):
        tagged.annotate(id="beach-0")


WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["mlxtend", "pandas", "sklearn", "matplotlib"]))
import rbir_fast as rbir
index = rbir.Index(sys.argv[1])
assert index.annotate(id="night-59", method="rules")[0].rule
assert index.annotate(id="night-59", method="holistic")[0].examples
assert "scipy.optimize" not in sys.modules
index.train("holistic")
index.train("rules")
"""


def test_only_training_rules_needs_the_extra(tagged):
    tagged.train("holistic")
    tagged.train("rules")
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, tagged.path]
    last = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "ModelError" in last
    assert "[rules]" in last


def test_the_commands(cli, tagged, photos, tmp_path):
    assert cli("annotate", tagged.path, "--all")[0] == 1
    assert cli("train", tagged.path)[:2] == (0, "holistic: learned 10 words from 48 images\n")
    plot = tmp_path / "similar.png"
    _, out, _ = cli(
        "annotate", tagged.path, photos / "night-5.jpg", "-n2", "--json", "--plot", plot
    )
    assert {tag["word"] for tag in json.loads(out)} == {"moon", "dark"}
    assert plot.exists()
    assert cli("annotate", tagged.path, "--all")[1] == "12 images annotated\n"
    cli("train", tagged.path, "--method", "rules")
    assert "confidence 100%" in cli("annotate", tagged.path, "--id", "night-59")[1]


def test_the_command_prints_a_box_for_each_of_the_callers_words(cli, index, monkeypatch):
    assert "not with --all" in cli("annotate", index.path, "--all", "--words", "cat")[2]
    assert "convert" in cli("annotate", index.path, "--id", "beach-0", "--words", "cat")[2]

    def annotate(*_, words, **__):
        return [rbir.Tag(word, 0.5, box=(1, 2, 30, 40)) for word in words]

    monkeypatch.setattr(rbir.Index, "annotate", annotate)
    output = cli("annotate", index.path, "--id", "beach-0", "--words", "cat, red sofa", "x")[1]
    assert output.splitlines() == [f"0.500\t{w}\t1,2,30,40" for w in ("cat", "red sofa", "x")]


def test_the_benchmark_averages_over_words():
    precision, recall, f1, recalled = measures([["a", "b"], ["a"]], [["a"], ["b"]])
    assert (precision, recall, recalled) == (50, 25, 1)
    assert f1 == pytest.approx(100 / 3)
