"""The shipped models on research photographs, and the rivals that the bench compares with."""

import itertools

import numpy as np
import pytest

import rbir_fast as rbir
from bench.concepts import rivals, scores
from bench.concepts.data import WITH_CONCEPTS, WORDS, constants_digest, splits
from bench.internals import concepts_file, scene_of, shipped_labeller
from rbir_fast.cli.scenes import draw_scene
from rbir_fast.words.concepts.shipped import shipped_arrays


@pytest.mark.parametrize("name", WITH_CONCEPTS)
def test_a_shipped_model_was_trained_on_its_descriptors_present_constants(name):
    assert set(shipped_labeller(name).words) == set(WORDS)
    assert shipped_arrays(concepts_file(name))["constants"] == constants_digest(name), "retrain"


def test_no_image_is_used_for_both_training_and_testing(data):
    train, test = splits()
    assert not set(train.paths) & set(test.paths)
    assert min(len(train.samples), len(test.samples), len(test.scenes)) > 100


def test_the_default_model_still_suits_the_descriptor(data):
    _, test = splits()
    paths = {*test.scenes, *(sample.path for sample in test.samples)}
    signatures, labeller = {p: rbir.describe(p) for p in paths}, shipped_labeller("fast")
    assert scores.mean(scores.accuracies(labeller, test.samples, signatures)) >= 0.82
    assert scores.none_rate(labeller, test.scenes, signatures) >= 0.8


@pytest.mark.case
def test_groceries_seldom_get_a_concept(data):
    files = sorted((data / "grocery").rglob("*.jpg"))[::4]
    assert scores.share_named(shipped_labeller("fast"), map(rbir.describe, files)) <= 0.15


@pytest.mark.case
@pytest.mark.parametrize("number", range(0, 60, 6))
def test_a_red_ball_is_not_sky(number):
    picture = draw_scene(number)[1]
    red, green, _ = np.asarray(picture).astype(int).transpose(2, 0, 1)
    found = rbir.segment(picture)
    label = np.bincount(found.labels[red > green + 100]).argmax()
    assert "sky" not in [region.concept for region in found.regions if region.label == label]


@pytest.mark.parametrize("seed", range(5))
def test_the_inner_rectangle_is_the_largest(seed):
    mask = np.random.default_rng(seed).random((11, 18)) < 0.93
    top, left, height, width = rivals.inner_rectangle(mask)
    assert mask[top : top + height, left : left + width].sum() == height * width
    assert height * width == max(
        h * w
        for h, w, y, x in itertools.product((1, 2, 4, 8), (1, 2, 4, 8, 16), range(11), range(18))
        if mask[y : y + h, x : x + w].sum() == h * w
    )


def test_inner_texture_finds_a_grating():
    stripes = 128 + 60 * np.sin(2 * np.pi * 0.2 * np.arange(192))
    scene = scene_of(np.broadcast_to(stripes[:, None], (128, 192, 3)).astype(np.uint8))
    assert rivals.inner_textures(scene)[0, :24].argmax() == 6  # The second scale, upright.


def test_tamura_features_follow_grain_contrast_and_direction():
    def measure(grey):
        return rivals.tamura(grey, np.zeros(grey.shape, np.uint8), 1)[0]

    noise = np.random.default_rng(0).integers(256, size=(128, 128))
    fine, coarse = measure(noise), measure(np.kron(noise[:16, :16], np.ones((8, 8))))
    assert coarse[0] > 2 * fine[0]
    stripes = measure(np.tile([100, 100, 100, 160, 160, 160], (60, 10)))
    assert stripes[1:] == pytest.approx([30, 1])
    assert fine[2] < 0.2
