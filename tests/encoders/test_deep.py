"""The deep descriptor, on the real model."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

import rbir_fast as rbir
from rbir_fast.encoders import deep as module
from rbir_fast.encoders.networks import dinov2
from rbir_fast.encoders.networks.weights import WEIGHTS
from rbir_fast.imaging.scene import find_regions, load_picture
from rbir_fast.model.signature import unit_rows
from tests.encoders.conftest import needs_models
from tests.store.make_fixture import FIXTURES, scene

pytestmark = needs_models


@pytest.fixture(scope="module")
def deep(tmp_path_factory, scenes):
    with rbir.Index(tmp_path_factory.mktemp("deep"), create=True, descriptor="deep") as index:
        assert index.add(dict(list(scenes.items())[:18]), workers=2).added == 18
        yield index


def test_scenes_find_their_own_kind(deep):
    right = [deep.search(id=id)[0].id.split("-")[0] == id.split("-")[0] for id in deep]
    assert np.mean(right) > 0.8


def test_it_has_the_same_regions_and_batching_changes_nothing(deep, scenes):
    stored, alone = deep.get("beach-0").signature, rbir.describe(scenes["beach-0"], "deep")
    assert np.array_equal(stored.labels, rbir.describe(scenes["beach-0"]).labels)
    assert np.array_equal(stored.vectors, alone.vectors)


def test_search_by_part(deep, scenes):
    assert deep.search(scenes["meadow-1"], box=(0, 170, 384, 86))[0].id.startswith("meadow")


def test_shapes_can_be_mixed_in_one_batch(tmp_path, scenes):
    picture = Image.open(io.BytesIO(scenes["beach-0"]))
    shapes = {str(size): picture.resize(size) for size in [(90, 60), (60, 90), (1, 1), (900, 9)]}
    with rbir.Index(tmp_path, create=True, descriptor="deep") as index:
        assert index.add(shapes).added == 4
        assert all(index.search(image)[0].id == id for id, image in shapes.items())


def test_an_index_made_with_pytorch_takes_new_queries(tmp_path):
    with rbir.Index(shutil.copytree(FIXTURES / "format-1-deep", tmp_path / "db")) as index:
        for number in range(2, 6):
            drawn = scene(number)
            stored, new = index.get(drawn.id).signature, rbir.describe(drawn.image, "deep")
            assert unit_rows(stored.key) @ unit_rows(new.key) > 0.99
            assert index.search(new)[0].id == drawn.id


def test_tokens_agree_with_those_of_transformers(transformers, scenes):
    import torch

    model = transformers.AutoModel.from_pretrained(dinov2.MODEL.name)
    pixels = module.resized(find_regions(load_picture(scenes["meadow-1"])))
    scaled = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    theirs = model(torch.tensor(scaled).float().permute(2, 0, 1)[None]).last_hidden_state[0]
    ours = dinov2.TOWER.session(None, "cpu").run(None, dinov2.inputs(pixels, None))[0][0]
    cosines = (unit_rows(ours) * unit_rows(theirs.numpy())).sum(axis=1)
    assert min(cosines[0], cosines.mean()) > 0.99


def test_a_folder_can_stand_in_for_the_download(deep, scenes, tmp_path):
    shutil.copy(dinov2.MODEL.file(WEIGHTS, None), tmp_path)
    assert deep.search(rbir.describe(scenes["night-5"], "deep", model=tmp_path))[0].distance == 0


def test_other_weights_are_refused(scenes, tmp_path):
    content = dinov2.MODEL.file(WEIGHTS, None).read_bytes()
    (tmp_path / WEIGHTS).write_bytes(content[:-4] + bytes(4))
    with pytest.raises(rbir.ModelError, match="does not hold the weights"):
        rbir.describe(scenes["night-5"], "deep", model=tmp_path)


@pytest.mark.parametrize("settings", [{"model": "no/such/folder"}, {"device": "abacus"}])
def test_bad_settings_are_named(scenes, settings):
    with pytest.raises(rbir.ModelError, match=next(iter(settings.values()))):
        rbir.describe(scenes["night-5"], "deep", **settings)
