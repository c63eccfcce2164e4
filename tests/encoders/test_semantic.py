"""The semantic descriptor, on the real model and scikit-image's photographs."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image

import rbir_fast as rbir
from rbir_fast.encoders.networks import siglip
from rbir_fast.encoders.semantic import Semantic
from rbir_fast.imaging.scene import find_regions, load_picture
from rbir_fast.model.signature import unit_rows
from rbir_fast.store.signatures import pack
from tests.encoders.conftest import needs_models

pytestmark = needs_models
PHOTOGRAPHS = {
    "cat": skimage.data.chelsea(),
    "coffee": skimage.data.coffee(),
    "astronaut": skimage.data.astronaut(),
    "rocket": skimage.data.rocket(),
}
OFFLINE = """
import sys, rbir_fast as rbir
sys.addaudithook(lambda event, _: event.startswith("socket.") and event != "socket.__new__"
                 and print(event))
with rbir.Index(sys.argv[1]) as index:
    print(index.search(index.preview("cat"), text="a cat")[0].id)
"""


@pytest.fixture(scope="module")
def semantic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("semantic")
    with rbir.Index(folder, create=True, descriptor="semantic") as index:
        assert index.add(PHOTOGRAPHS, thumbnails=True).added == 4
        yield index


def is_around(box, x, y):
    return box[0] <= x <= box[0] + box[2] and box[1] <= y <= box[1] + box[3]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("cat", "cat"),
        ("  eine Katze ", "cat"),
        ("宇航员", "astronaut"),
        ("A cup of espresso on a wooden table, with a spoon", "coffee"),
    ],
)
def test_words_and_sentences_in_several_languages(semantic, text, wanted):
    first, second, *_ = semantic.search(text=text)
    assert first.id == wanted
    assert first.score > 0.3 > second.score


def test_a_hit_says_where_it_matched(semantic):
    (hit,) = semantic.search(text="spoon", k=1)
    assert hit.id == "coffee"
    assert is_around(hit.box, 360, 280)
    assert hit.box[2] * hit.box[3] < 600 * 400 / 3


def test_a_thing_under_3_percent_of_a_picture_is_found(semantic):
    picture = Image.fromarray(PHOTOGRAPHS["rocket"])
    picture.paste(Image.fromarray(PHOTOGRAPHS["cat"]).crop((80, 0, 380, 300)).reduce(4), (500, 60))
    cat, horse = semantic.annotate(picture, words=["horse", "cat"])
    assert (cat.word, is_around(cat.box, 537, 97)) == ("cat", True)
    assert cat.box[2] * cat.box[3] < picture.width * picture.height / 6
    assert cat.score > 5 * horse.score


def test_search_by_box_mask_point_and_region(semantic):
    both = np.hstack([PHOTOGRAPHS["cat"], PHOTOGRAPHS["coffee"][:300, 100:500]])
    right = np.indices(both.shape[:2])[1] > 451
    assert semantic.search(both, box=(0, 0, 451, 300))[0].id == "cat"
    assert semantic.search(both, mask=right)[0].id == "coffee"
    assert semantic.search(both, point=(640, 130))[0].id == "coffee"
    found = semantic.segment(both)
    (hit,) = semantic.search(both, regions=[found.labels[115, 170]], k=1)
    assert (hit.id, hit.matches[0].query_region) == ("cat", found.labels[115, 170])
    assert len(found.outlines()) == len(found.regions) == 16


def test_teaching_and_both_annotators(semantic, tmp_path):
    with semantic.create_like(tmp_path) as index:
        signatures = {id: semantic.get(id).signature for id in semantic}
        index.add({f"{id} {n}": signatures[id] for id in signatures for n in range(8)})
        index.tag({id: id.split()[:1] for id in index})
        index.teach(rbir.Example("eye", id="cat 0", point=(170, 115)))
        assert {hit.id.split()[0] for hit in index.search(keywords="eye")} == {"cat"}
        for method in ("holistic", "rules"):
            index.train(method)
            assert index.annotate(signatures["rocket"])[0].word == "rocket"


def test_a_signature_keeps_to_6_kb(semantic):
    assert max(len(b"".join(pack(semantic.get(id).signature))) for id in semantic) <= 6000


def test_a_long_text_is_refused_and_odd_ones_are_read(semantic):
    with pytest.raises(rbir.LimitError, match="too long"):
        semantic.search(text="a cat " * 40)
    assert len(semantic.search(text="cat \udcff \0")) == 4
    composed, apart = (semantic.search(text=text)[0].score for text in ("café", "cafe\u0301"))
    assert composed == apart


def test_the_command(semantic, cli):
    best, *_ = json.loads(cli("search", semantic.path, "--text", "rocket", "--json")[1])
    assert (best["id"], len(best["box"])) == ("rocket", 4)


def test_no_connection_is_tried_once_the_model_is_there(semantic, tmp_path):
    """ONNX Runtime's telemetry is native code, which only a trace of system calls would show."""
    trace = ["strace", "-f", "-qq", "-e", "trace=connect,sendto", "-o", tmp_path / "calls"]
    environment = {name: value for name, value in os.environ.items() if "ORT_" not in name}
    command = [*trace * bool(shutil.which("strace")), sys.executable, "-c", OFFLINE, semantic.path]
    assert subprocess.check_output(command, env=environment, text=True) == "cat\n"
    assert not any("AF_INET" in file.read_text() for file in tmp_path.iterdir())


def test_vectors_agree_with_those_of_transformers(transformers):
    model = transformers.AutoModel.from_pretrained(siglip.MODEL.name)
    processor, ours = transformers.AutoProcessor.from_pretrained(siglip.MODEL.name), Semantic()
    for pixels in PHOTOGRAPHS.values():
        scene = find_regions(load_picture(pixels, input_size=ours.input_size))
        given = processor(images=Image.fromarray(scene.image), return_tensors="pt")
        theirs = model.vision_model(**given).pooler_output[0].numpy()
        assert unit_rows(theirs) @ ours.measure(scene)[0][0] > 0.99
    for text in ("cat", "ein hund am strand", "two people walk along a river at night."):
        given = processor(text=[text], padding="max_length", max_length=64, return_tensors="pt")
        theirs = model.text_model(**given).pooler_output[0].numpy()
        assert unit_rows(theirs) @ ours.read(text) > 0.99
