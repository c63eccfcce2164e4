"""The deep descriptor, on the real model."""

import importlib.util
import io
import shutil

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir

pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("torch") and importlib.util.find_spec("transformers")),
    reason='needs PyTorch: pip install ".[deep]"',
)


@pytest.fixture(scope="module")
def deep(tmp_path_factory, scenes):
    with rbir.Index(tmp_path_factory.mktemp("deep"), create=True, descriptor="deep") as index:
        assert index.add(dict(list(scenes.items())[:18]), workers=2).added == 18
        yield index


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    import transformers

    folder = tmp_path_factory.mktemp("model")
    transformers.AutoModel.from_pretrained("facebook/dinov2-small").save_pretrained(folder)
    return folder


def test_scenes_find_their_own_kind(deep):
    right = [deep.search(id=id)[0].id.split("-")[0] == id.split("-")[0] for id in deep]
    assert np.mean(right) > 0.8


def test_it_has_the_same_regions_and_batching_changes_nothing(deep, scenes):
    stored, alone = deep.get("beach-0").signature, rbir.describe(scenes["beach-0"], "deep")
    assert np.array_equal(stored.labels, rbir.describe(scenes["beach-0"]).labels)
    assert np.abs(stored.vectors.astype(int) - alone.vectors).max() <= 1


def test_search_by_part(deep, scenes):
    assert deep.search(scenes["meadow-1"], box=(0, 170, 384, 86))[0].id.startswith("meadow")


def test_shapes_can_be_mixed_in_one_batch(tmp_path, scenes):
    picture = Image.open(io.BytesIO(scenes["beach-0"]))
    shapes = {str(size): picture.resize(size) for size in [(90, 60), (60, 90), (1, 1), (900, 9)]}
    with rbir.Index(tmp_path, create=True, descriptor="deep") as index:
        assert index.add(shapes).added == 4
        assert all(index.search(image)[0].id == id for id, image in shapes.items())


def test_the_hosts_thread_count_is_kept(scenes):
    import torch

    torch.set_num_threads(2)
    rbir.describe(scenes["beach-0"], "deep")
    assert torch.get_num_threads() == 2


def test_a_folder_can_stand_in_for_the_download(deep, scenes, model_folder):
    signature = rbir.describe(scenes["night-5"], "deep", model=model_folder)
    assert deep.search(signature)[0].distance < 0.02


def test_other_weights_are_refused(scenes, model_folder, tmp_path):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(model_folder, tmp_path / "other")
    weights = load_file(model_folder / "model.safetensors")
    weights["layernorm.weight"] = weights["layernorm.weight"] * 2
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(rbir.ModelError, match="does not hold the weights"):
        rbir.describe(scenes["night-5"], "deep", model=folder)


@pytest.mark.parametrize("settings", [{"model": "no/such/folder"}, {"device": "abacus"}])
def test_bad_settings_are_named(scenes, settings):
    with pytest.raises(rbir.ModelError, match=next(iter(settings.values()))):
        rbir.describe(scenes["night-5"], "deep", **settings)
