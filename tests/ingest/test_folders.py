"""Folders as they are found on disks, and as they change."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import rbir_fast as rbir
from rbir_fast.encoders import describer


@pytest.fixture(params=["api", "cli"])
def scan(request, empty, cli):
    """Add a folder to `empty`, and return the counts and the failures."""

    def run(folder):
        if request.param == "api":
            report = vars(empty.add(folder))
        else:
            report = json.loads(cli("index", empty.path, folder, "--json")[1])
        return report["added"], report["unchanged"], report["failed"]

    return run


@pytest.fixture
def analysed(monkeypatch):
    """A list that grows by one for each image that is segmented."""
    calls, find_regions = [], describer.find_regions
    monkeypatch.setattr(describer, "find_regions", lambda p: calls.append(1) or find_regions(p))
    return calls


def test_any_name_is_read_stored_and_printed(tmp_path, empty, scenes):
    folder = tmp_path / "été ?#%20"
    folder.mkdir()
    names = ["café.jpg", "cafe\u0301.jpg", "写真.jpg", os.fsdecode(b"caf\xe9.jpg"), "-a b'\".jpg"]
    paths = sorted(str(folder / name) for name in names)
    for name in names:
        (folder / name).write_bytes(scenes["beach-0"])
    with rbir.Index(folder / os.fsdecode(b"d\xe9.rbir"), create=True) as index:
        assert index.add(folder).added == len(names)
        index.optimise(workers=1)
        assert sorted(hit.path for hit in index.search(paths[0], shortlist="hnsw")) == paths
        assert index.check() == []
    command = [sys.executable, "-m", "rbir_fast", "list", index.path]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    piped = subprocess.run(command, capture_output=True, check=True, env=ascii_only).stdout
    assert sorted(piped.splitlines()) == sorted(map(os.fsencode, paths))


def test_a_name_cannot_drive_the_terminal(empty, scenes, cli):
    empty.add({"a\nb\x1b[2J": scenes["beach-0"]})
    assert cli("list", empty.path)[1] == "a\\nb\\x1b[2J\n"
    assert json.loads(cli("list", empty.path, "--json")[1]) == list(empty)


def test_clutter_is_passed_over_without_noise(photos, scenes, scan, empty, caplog):
    for name in ("._IMG.JPG", "a.xmp", "a.jpg.json", "Thumbs.db", "notes.txt"):
        (photos / name).write_bytes(b"\0\5\26\7")
    for name in (".Trashes/a.jpg", "@eaDir/a.jpg/thumb.jpg", "MVI.THM", "x.jpg/inner.jpg"):
        (photos / name).parent.mkdir(parents=True, exist_ok=True)
        (photos / name).write_bytes(scenes["beach-0"])
    os.mkfifo(photos / "pipe")
    assert scan(photos) == (13, 0, {})
    assert photos / "x.jpg/inner.jpg" in empty
    assert not caplog.records


def test_links(tmp_path, photos, scenes, scan, empty):
    (tmp_path / "outside/inner").mkdir(parents=True)
    (tmp_path / "outside/far.jpg").write_bytes(scenes["beach-0"])
    links = {
        "dangling.jpg": "gone.jpg",
        "unmounted": "gone",
        "itself.jpg": "itself.jpg",
        "link.jpg": "beach-0.jpg",
        "parent": "..",
        "here": ".",
        "away-1": "../outside/inner",
        "away-2": "../outside",
        "../outside/back": "../photos",
    }
    for name, target in links.items():
        (photos / name).symlink_to(target)
    added, _, failed = scan(photos)
    assert added == 13
    assert set(failed) == {str(photos / n) for n in ("dangling.jpg", "unmounted", "itself.jpg")}
    assert photos / "link.jpg" not in empty
    assert photos / "away-2/far.jpg" in empty


def test_a_mistyped_path_is_named_and_leaves_no_index(tmp_path, photos, cli):
    new, typo = tmp_path / "new.rbir", tmp_path / "phtos"
    with pytest.raises(rbir.NotFoundError, match="phtos"), rbir.Index(new, create=True) as index:
        index.add([photos, typo])
    with pytest.raises(rbir.NotFoundError, match=r"new\.rbir"):
        rbir.Index(new)
    assert cli("index", new, typo) == (1, "", f"rbir: {typo} does not exist\n")
    assert cli("index", new, photos, "--workers", 0)[0] == 1
    assert cli("index", typo / "new.rbir", photos)[2].startswith(f"rbir: index {typo}")
    assert cli("search", new, photos / "beach-0.jpg")[2] == f"rbir: there is no index at {new}\n"
    assert "holds other files" in cli("index", photos, photos)[2]
    assert list(tmp_path.iterdir()) == [photos]
    assert len(list(photos.iterdir())) == 12


def test_a_new_index_that_another_handle_has_open_is_not_abandoned(tmp_path, photos):
    first = rbir.Index(tmp_path / "db", create=True)
    with rbir.Index(tmp_path / "db") as second:
        with pytest.raises(rbir.NotFoundError), first:
            first.add(tmp_path / "typo")
        second.add(photos)
    with rbir.Index(tmp_path / "db") as index:
        assert len(index) == 12


def test_an_absent_mount_removes_nothing(tmp_path, photos, empty, cli):
    empty.add(photos)
    photos.rename(tmp_path / "unmounted")
    with pytest.raises(rbir.NotFoundError, match="missing or empty"):
        empty.prune(photos)
    photos.mkdir()
    (photos / ".DS_Store").touch()
    assert empty.add(photos).done == 0
    with pytest.raises(rbir.NotFoundError, match="missing or empty"):
        empty.prune(photos)
    assert cli("index", empty.path, photos)[0] == cli("prune", empty.path, photos)[0] == 1
    assert len(empty) == 12


def test_pruning_removes_only_missing_files_under_that_folder(tmp_path, photos, empty, cli):
    neighbour = shutil.copytree(photos, tmp_path / "photos-2")
    empty.add([photos, neighbour])
    first, second = sorted(photos.iterdir())[:2]
    for file in (first, neighbour / first.name):
        file.unlink()
    empty.add(photos)
    assert len(empty) == 24
    assert empty.prune(photos) == [str(first)]
    second.unlink()
    assert cli("prune", empty.path, photos)[1] == f"{second}\n1 removed\n"
    assert len(empty) == 22


def test_only_new_content_is_analysed(photos, scenes, scan, empty, analysed):
    assert scan(photos) == (12, 0, {})
    renamed, copied, touched, edited = sorted(photos.iterdir())[:4]
    renamed.rename(photos / "renamed.jpg")
    shutil.copy(copied, photos / "copy.jpg")
    touched.touch()
    assert scan(photos) == (1, 11, {})
    assert len(analysed) == 12

    # The same length and modification time, as after an editor that preserves them.
    before, other = edited.stat(), min(list(scenes.values())[12:], key=len)
    edited.write_bytes(other.ljust(before.st_size, b"\0"))
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert edited.stat().st_size == before.st_size
    assert scan(photos) == (1, 12, {})
    assert len(analysed) == 13
    assert (empty.search(other)[0].id, empty.search(other)[0].distance) == (str(edited), 0)


def test_a_copied_index_follows_moved_photographs(tmp_path, photos, empty, analysed, cli):
    empty.add([photos, rbir.Item("own", photos / "beach-0.jpg", {"a": 1})])
    empty.optimise(workers=1)
    empty.close()
    copy, moved = shutil.copytree(empty.path, tmp_path / "copy"), photos.rename(tmp_path / "moved")
    analysed.clear()
    assert cli("relocate", copy, photos, tmp_path / "typo")[0] == 1
    assert cli("relocate", copy, photos, moved) == (0, "13 moved\n", "")
    assert cli("relocate", copy, photos, moved)[0] == 1
    with rbir.Index(copy) as index:
        assert index.add(moved).unchanged == 12
        assert index.get("own").path == str(moved / "beach-0.jpg")
        assert index.search(id="own", shortlist="hnsw")[0].id == str(moved / "beach-0.jpg")
        index.add(shutil.copytree(moved, photos))
        with pytest.raises(rbir.ArgumentError, match="already in the index"):
            index.relocate(moved, photos)
        assert (len(index), index.check(), analysed) == (25, [], [])
