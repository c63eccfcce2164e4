"""Damage, repair, reclaiming space, merging and converting."""

import json
import shutil
import sqlite3

import pytest

import rbir_fast as rbir
from bench.safety import crashes
from rbir_fast.store import snapshot


def ranking(index, **options):
    return [(hit.id, hit.distance) for hit in index.search(id="beach-0", k=99, **options)]


def overwrite(file, start=0):
    with file.open("r+b") as opened:
        opened.seek(start)
        opened.write(b"\x7f" * min(4096, file.stat().st_size))


def execute(index, statement):
    connection = sqlite3.connect(index.path / "index.sqlite", isolation_level=None)
    connection.execute(statement)
    connection.close()


@pytest.mark.parametrize("harm", [overwrite, lambda f: f.write_bytes(b""), lambda f: f.unlink()])
def test_any_damaged_derived_file_is_noticed_and_rebuilt(harm, index, caplog):
    index.optimise(workers=1)
    searches = [{"shortlist": "hnsw"}, {"shortlist": "hnsw", "regions": [0]}]
    expected = [ranking(index, **options) for options in searches]
    index.close()
    files = [file for file in (index.path / "derived").iterdir() if file.stat().st_size > 1]
    kinds = [file.name.rpartition("-")[0] for file in files]
    assert {"links", "keys", "list-vectors"} <= set(kinds)
    for kind in kinds:
        harm(next((index.path / "derived").glob(f"{kind}-*")))
        with rbir.Index(index.path) as opened:
            assert [kind in problem for problem in opened.check()] == [True]
            assert [ranking(opened, **options) for options in searches] == expected
            assert opened.check() == []
    assert len(caplog.records) >= len(kinds)


def test_one_search_from_the_command_line_repairs(index, cli):
    assert cli("optimise", index.path)[0] == 0
    expected = cli("search", index.path, "--id", "beach-0")[1]
    shutil.rmtree(index.path / "derived")
    code, output, _ = cli("check", index.path, "--json")
    assert (code, json.loads(output)["ok"]) == (1, False)
    assert cli("search", index.path, "--id", "beach-0")[1] == expected
    assert cli("check", index.path)[:2] == (0, "ok\n")


def test_damage_to_a_file_in_use_is_not_saved_again(index):
    index.optimise(workers=1)
    expected = ranking(index)
    overwrite(next((index.path / "derived").glob("keys-*")))
    index.optimise(workers=1)
    assert (ranking(index), index.check()) == (expected, [])


def test_stale_files_and_a_damaged_manifest_are_not_used(index, scenes, tmp_path):
    index.optimise(workers=1)
    stale = shutil.copytree(index.path / "derived", tmp_path / "stale")
    index.remove(list(scenes)[30:])
    index._collection.saver.finish()
    expected = ranking(index)
    shutil.rmtree(index.path / "derived")
    stale.rename(index.path / "derived")
    with rbir.Index(index.path) as opened:
        assert ranking(opened, shortlist="hnsw") == expected
    execute(index, "UPDATE assets SET content = CAST(replace(content, '30', '90') AS BLOB)")
    with rbir.Index(index.path) as opened:
        assert "manifest" in opened.check()[0]
        assert ranking(opened, shortlist="hnsw") == expected
        opened.optimise(workers=1)
        assert opened.check() == []


def test_a_damaged_signature_is_named_and_can_be_added_again(index, scenes):
    execute(index, "UPDATE signatures SET key = zeroblob(length(key)) WHERE row = 1")
    assert index.check() == ["damaged signature: beach-0"]
    with pytest.raises(rbir.StoreError, match="remove it and add it again"):
        index.get("beach-0")
    index.remove("beach-0")
    assert (index.add(scenes).added, index.check()) == (1, [])


def test_a_damaged_model_is_named(index):
    index.teach(rbir.Example("mine", id="beach-0", regions=[0]))
    assert index.check() == []
    execute(index, "UPDATE assets SET content = substr(content, 9) WHERE name = 'concepts'")
    assert index.check() == ["damaged model: concepts"]


def test_a_damaged_database_is_reported(index, cli):
    index.close()
    file = index.path / "index.sqlite"
    overwrite(file, 8192 * 3)  # The first page of the images.
    code, output, _ = cli("check", index.path)
    assert (code, output.startswith("damaged database")) == (1, True)
    overwrite(file)
    with pytest.raises(rbir.StoreError, match="not a database"):
        rbir.Index(index.path, create=True)


@pytest.mark.parametrize("copied_up_to", [0, 1000])
def test_a_snapshot_follows_a_growing_and_shrinking_index(copied_up_to, empty, scenes, monkeypatch):
    monkeypatch.setattr(snapshot, "TAIL_LIMIT", 20)
    monkeypatch.setattr(snapshot, "_COPIED_UP_TO", copied_up_to)
    ids = list(scenes)
    with rbir.Index(empty.path) as reader:
        for end in range(12, 61, 12):
            empty.add({id: scenes[id] for id in ids[:end]})
            assert empty.info()["graph"] == (end > 20)
            assert sorted(dict(ranking(reader, shortlist="hnsw"))) == sorted(ids[1:end])
        for end in (55, 30, 29, 1):
            empty.remove(ids[end:])
            assert sorted(dict(ranking(reader, shortlist="hnsw"))) == sorted(ids[1:end])
            assert reader.check() == []
    empty.remove(ids)
    empty.close()
    assert not list((empty.path / "derived").iterdir())


def test_removals_give_space_back(empty, scenes):
    signature, ids = empty.describe(scenes["beach-0"]), [str(n) for n in range(4000)]
    empty.add(dict.fromkeys(ids, signature))
    empty.optimise(workers=1)
    full = empty.info()["bytes"]
    empty.remove(ids[::2])
    empty.optimise(workers=1)
    half = empty.info()["bytes"]
    empty.remove(ids[400:])
    assert half < 0.6 * full
    assert empty.info()["bytes"] < 0.3 * half
    assert (len(empty), empty.check()) == (200, [])


def test_merging(index, scenes, photos, tmp_path, cli):
    index.tag({"beach-0": ["ours"]})
    with rbir.Index(tmp_path / "other", create=True) as other:
        other.add([photos, rbir.Item("beach-0", list(scenes.values())[1], {"theirs": 1})])
        other.tag({"beach-0": ["theirs"]})
    assert cli("merge", tmp_path / "both", index.path, other.path)[1] == "73 merged\n"
    with rbir.Index(tmp_path / "both") as both:
        record = both.get("beach-0")
        assert record.tags == ["ours", "theirs"]
        assert record.metadata == {"kind": "beach", "number": 0, "theirs": 1}
        assert both.search(id="beach-0")[0].distance == 0
        assert both.preview("beach-6") == index.preview("beach-6")
        assert (len(both), both.add(photos).unchanged, both.check()) == (72, 12, [])
    with rbir.Index(tmp_path / "paper", create=True, descriptor="paper") as paper:
        with pytest.raises(rbir.ArgumentError, match="'fast' version 1, not 'paper'"):
            paper.merge(index)
        assert len(paper) == 0


def test_converting(empty, scenes, photos, tmp_path, cli):
    empty.add([photos, rbir.Item("bytes", scenes["beach-0"], {"a": 1})])
    empty.tag({"bytes": ["kept"]})
    code, output, errors = cli("convert", empty.path, tmp_path / "new", "--descriptor", "paper")
    assert (code, output, "bytes" in errors) == (1, "12 added, 0 unchanged, 1 failed\n", True)
    report = empty.convert(tmp_path / "new", "paper", images={"bytes": scenes["beach-0"]})
    assert report == rbir.AddReport(added=1, unchanged=12)
    with rbir.Index(tmp_path / "new") as new:
        assert (new.descriptor, list(new)) == ("paper", list(empty))
        assert (new.get("bytes").tags, new.get("bytes").metadata) == (["kept"], {"a": 1})


@pytest.mark.parametrize("kind", ["kill", "disk"])
def test_nothing_acknowledged_is_lost(kind, tmp_path):
    counts = crashes.trial(kind, 6, tmp_path)
    assert sum(counts.values()) - counts["runs compared"] == 6
