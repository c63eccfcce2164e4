import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def database(cli, photos, tmp_path):
    assert cli("index", tmp_path / "db", photos)[:2] == (0, "12 added, 0 unchanged, 0 failed\n")
    return tmp_path / "db"


def found(cli, *words):
    code, output, _ = cli("search", *words, "--json")
    assert code == 0
    return [hit["id"].rpartition("/")[2] for hit in json.loads(output)]


def test_search_by_image_and_by_id(cli, database, photos, monkeypatch):
    monkeypatch.chdir(photos)
    assert found(cli, database, "-k", 2, "beach-0.jpg") == ["beach-0.jpg", "beach-6.jpg"]
    assert found(cli, database, "--id", "beach-0.jpg", "-k", 1, "--exact") == ["beach-6.jpg"]
    assert cli("search", database, "beach-0.jpg")[1].startswith(f"0.0000\t{photos}/beach-0.jpg")


def test_search_by_part_draws_a_sheet(cli, database, photos, tmp_path):
    mask = np.zeros((256, 384), np.uint8)
    mask[200:] = 255
    Image.fromarray(mask).save(tmp_path / "mask.png")
    for part in (
        ["--box", "0,200,384,56"],
        ["--point", "9,250"],
        ["--mask", tmp_path / "mask.png"],
    ):
        hits = found(cli, database, photos / "meadow-1.jpg", *part, "--plot", tmp_path / "a.png")
        assert set(hits[:2]) == {"meadow-1.jpg", "meadow-7.jpg"}
    assert Image.open(tmp_path / "a.png").width > 1000


def test_metadata_filters(cli, database, photos):
    cli("get", database, photos / "night-5.jpg", "--set-metadata", '{"year": 2024}')
    where = '{"year": {"gt": 2020}}'
    assert found(cli, database, photos / "beach-0.jpg", "--where", where) == ["night-5.jpg"]


def test_segment(cli, photos, tmp_path):
    code, output, _ = cli("segment", photos / "beach-0.jpg", "--json", "--plot", tmp_path / "r.png")
    assert code == 0
    assert sum(region["area"] for region in json.loads(output)["regions"]) > 0.9
    assert Image.open(tmp_path / "r.png").size == (768, 512)


def test_duplicates(cli, database, photos):
    Image.open(photos / "meadow-1.jpg").reduce(2).save(photos / "small.png")
    cli("index", database, photos)
    groups = json.loads(cli("duplicates", database, "--json", "--likeness", 0.99)[1])
    assert groups == [[str(photos / "meadow-1.jpg"), str(photos / "small.png")]]


def test_demo_finds_scenes_of_the_same_kind(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, output, _ = cli("demo")
    assert code == 0
    assert output.count(" beach-") == 7
    assert Image.open(tmp_path / "rbir-demo" / "search.png").width > 1000


def imported_by(script):
    script = f"import sys\ntry:\n    {script}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(run.stderr.split())


def test_help_loads_no_heavy_library():
    modules = imported_by("from rbir_fast.cli import main; main(['--help'])")
    assert "argparse" in modules
    assert not modules & {"numba", "cv2", "numpy"}


def test_a_search_loads_nothing_that_it_does_not_need(database, photos):
    words = ["search", str(database), str(photos / "beach-0.jpg")]
    modules = imported_by(f"from rbir_fast.cli import main; main({words})")
    assert "numba" in modules
    assert not modules & {"torch", "cv2", "sklearn", "fastapi"}


def test_one_concept_can_be_required_in_two_places(cli, database):
    top, bottom = (set(found(cli, database, "--keyword", f"sky:{p}")) for p in ("top", "bottom"))
    assert top - bottom
    for places in (["sky:top", "sky:bottom"], ["sky:bottom", "sky:top"]):
        both = found(cli, database, "--keyword", places[0], "--keyword", places[1])
        assert set(both) == top & bottom


def test_a_renamed_file_keeps_its_tags_and_metadata_when_pruned(cli, database, photos):
    cli("tag", database, photos / "beach-0.jpg", "mine")
    cli("get", database, photos / "beach-0.jpg", "--set-metadata", '{"year": 2024}')
    (photos / "beach-0.jpg").rename(photos / "renamed.jpg")
    cli("index", database, photos)
    assert cli("prune", database, photos)[1] == "0 removed\n"
    assert found(cli, database, "--keyword", "mine", "--where", '{"year": 2024}') == ["renamed.jpg"]
