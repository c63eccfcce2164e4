"""Adding, replacing, reading and removing images."""

import json
import multiprocessing
import signal
import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import rbir_fast as rbir
from rbir_fast.ingest import pipeline
from rbir_fast.store import writing


@pytest.fixture
def small_commits(monkeypatch):
    monkeypatch.setattr(pipeline, "_JOBS_PER_BATCH", 5)
    monkeypatch.setattr(pipeline, "_ENTRIES_PER_COMMIT", 5)


def holds(index, id, image):
    return (index.get(id).signature.key == index.describe(image).key).all()


def test_a_replaced_image_keeps_what_people_gave_it_and_nothing_of_its_pixels(index, scenes):
    index.tag({"beach-0": ["mine"]})
    assert index.add(scenes) == rbir.AddReport(unchanged=60)
    assert index.preview("beach-0").width == 256
    other = list(scenes.values())[1]
    assert index.add({"beach-0": other}) == rbir.AddReport(added=1)
    record = index.get("beach-0")
    assert (record.tags, record.metadata) == (["mine"], {"kind": "beach", "number": 0})
    assert holds(index, "beach-0", other)
    assert [hit.id for hit in index.search(other, where={"number": 0})] == ["beach-0"]
    with pytest.raises(rbir.NotFoundError, match="without a thumbnail"):
        index.preview("beach-0")
    assert (len(index), index.check()) == (60, [])


def test_a_removed_id_comes_back_bare(index, scenes):
    index.tag({"beach-0": ["mine"]})
    assert index.remove(["beach-0", "beach-0", "unknown"]) == 1
    assert "beach-0" not in index
    with pytest.raises(rbir.NotFoundError, match="beach-0"):
        index.get("beach-0")
    assert index.add(scenes) == rbir.AddReport(added=1, unchanged=59)
    assert (index.get("beach-0").tags, index.get("beach-0").metadata) == ([], {})


def test_an_id_can_go_from_a_file_to_bytes_and_back(empty, photos, scenes):
    file, other = photos / "beach-0.jpg", list(scenes.values())[1]
    for image, path in ((file, str(file)), (other, None), (file, str(file))):
        assert empty.add({"id": image}, thumbnails=True).added == 1
        assert empty.get("id").path == path
        shown, expected = (np.float32(p) for p in (empty.preview("id"), rbir.preview(image)))
        assert np.abs(shown - expected).mean() < 4


def test_a_failed_replacement_keeps_the_old_image(index, scenes):
    assert list(index.add([rbir.Item("beach-0", b"junk", {"new": 1})]).failed) == ["beach-0"]
    assert holds(index, "beach-0", scenes["beach-0"])
    assert index.get("beach-0").metadata["number"] == 0


@pytest.mark.parametrize("workers", [1, 3])
def test_the_last_of_one_id_wins(workers, empty, photos):
    first, second = sorted(photos.iterdir())[:2]
    empty.add({"id": first})
    for images in ([second, first], [first, second, second], [first.read_bytes(), second, first]):
        report = empty.add([rbir.Item("id", image) for image in images], workers=workers)
        assert (report.done, len(empty)) == (len(images), 1)
        assert holds(empty, "id", images[-1])


def test_metadata_changes_without_new_content(empty, photos, cli, monkeypatch):
    empty.add(photos)
    assert cli("index", empty.path, photos, "--metadata", '{"a": 1}')[1].startswith("0 added, 12")
    monkeypatch.chdir(photos)
    shown = cli("get", empty.path, "beach-0.jpg", "--set-metadata", '{"a": 2}', "--json")[1]
    assert json.loads(shown)["metadata"] == {"a": 2}
    empty.add(photos)
    assert [len(empty.search("beach-0.jpg", 20, where={"a": a})) for a in (1, 2)] == [11, 1]
    assert cli("remove", empty.path, "beach-0.jpg", "typo")[0] == 1
    assert cli("remove", empty.path, "beach-0.jpg") == (0, "1 removed\n", "")


def test_a_reused_buffer_is_copied(empty):
    frame = np.zeros((40, 60, 3), np.uint8)

    def camera():
        for shade in (10, 120, 240):
            frame[:] = shade
            yield rbir.Item(str(shade), frame)

    empty.add(camera(), workers=2)
    assert all(holds(empty, id, np.full_like(frame, int(id))) for id in ("10", "120", "240"))


def test_a_slow_stream_is_committed_as_it_comes(empty, photos, monkeypatch):
    monkeypatch.setattr(pipeline, "_SECONDS_PER_COMMIT", 0.005)
    counts = []

    def watcher():
        for path in sorted(photos.iterdir())[:3]:
            time.sleep(0.01)
            yield path
            counts.append(len(empty))

    empty.add(watcher(), workers=1)
    assert counts == [1, 2, 3]


@pytest.mark.parametrize("workers", [1, 2])
def test_progress_counts_what_is_stored_and_can_cancel(workers, empty, scenes, small_commits):
    def progress(report):
        assert report.added == len(empty)
        return report.added < 10

    report = empty.add(scenes, workers=workers, progress=progress)
    assert report.cancelled
    assert 10 <= report.added == len(empty) < 60
    assert empty.add(scenes) == rbir.AddReport(60 - report.added, report.added)


def test_ctrl_c_keeps_what_was_finished(tmp_path, photos, cli, monkeypatch, small_commits):
    put = writing.put
    monkeypatch.setattr(pipeline, "_ENTRIES_PER_COMMIT", 4)  # As many as the first batch has.

    def interrupted(connection, *given):
        added = put(connection, *given)
        if connection.execute("SELECT images FROM state").fetchone()[0] > 5:
            raise KeyboardInterrupt
        return added

    with monkeypatch.context() as patch:
        patch.setattr(writing, "put", interrupted)
        assert cli("index", tmp_path / "db", photos, "--workers", 2)[0] == 130
    assert cli("index", tmp_path / "db", photos)[1] == "8 added, 4 unchanged, 0 failed\n"


def test_an_interrupt_at_any_moment_of_adding_is_raised_as_itself(empty, scenes):
    def interrupt(*_):
        raise KeyboardInterrupt

    empty.add(scenes, workers=1)
    endless = (rbir.Item(str(n), scenes["beach-0"] + b"%d" % n) for n in range(10**6))
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        for moment in range(1, 20):
            images = [next(endless) for _ in range(2000)]
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, moment / 1000)
                empty.add(images, workers=1)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    assert (empty.add(scenes).unchanged, empty.check()) == (60, [])


def test_processes_can_do_the_analysis(empty, photos, scenes):
    images = scenes | {"file": photos / "beach-0.jpg", "bad": b"junk", "worse": lambda: None}
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as executor:
        report = empty.add(images, executor=executor, thumbnails=True)
        assert (report.added, set(report.failed)) == (61, {"bad", "worse"})
        assert empty.add(images, executor=executor).unchanged == 61
    assert all(holds(empty, id, images[id]) for id in empty)


def test_ids_come_in_sorted_pages(index, scenes):
    first = index.ids(limit=25)
    assert first + index.ids(after=first[-1]) == list(index) == sorted(scenes)
    assert 7 not in index


@pytest.mark.parametrize("shortlist", ["auto", "scan", "hnsw"])
def test_k_above_the_count_gives_fewer_hits(shortlist, index, scenes, photos, cli):
    def count(**filters):
        options = ["--where", json.dumps(filters["where"])] if filters else []
        query = photos / "beach-0.jpg"
        lines = cli("search", index.path, query, "-k", 500, "--shortlist", shortlist, *options)[1]
        hits = index.search(query, 500, shortlist=shortlist, **filters)
        assert len(lines.splitlines()) == len(hits)
        return len(hits)

    index.optimise(workers=1)
    assert (count(), count(where={"kind": "beach"})) == (60, 10)
    index.remove(list(scenes)[:6])
    assert (count(), count(where={"kind": "beach"})) == (54, 9)
    index.remove(list(scenes))
    assert count() == 0


def test_thousands_of_copies_hide_no_other_image(index, scenes, photos, cli):
    copy = index.describe(list(scenes.values())[-1])
    index.add({f"copy-{n}": copy for n in range(3000)})
    index.optimise(workers=1)
    for id in list(scenes)[:-1]:
        assert index.search(index.get(id).signature, 1, shortlist="hnsw")[0].id == id
    assert "\tbeach-0" in cli("search", index.path, photos / "beach-0.jpg", "-k", 1)[1]


def test_a_keyword_that_nothing_has_and_one_that_is_unknown(empty, cli):
    word = max(empty.vocabulary(), key=len)
    assert empty.search(keywords=[word]) == []
    assert cli("search", empty.path, "--keyword", word)[:2] == (0, "")
    with pytest.raises(rbir.NotFoundError, match=rf"\b{word}\b"):
        empty.search(keywords=[word + "x"])
    code, _, errors = cli("search", empty.path, "--keyword", word + "x")
    assert (code, errors.count(word)) == (1, 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 3", "has format 3"),
        ("UPDATE state SET descriptor = 'later'", "'later'"),
        ("UPDATE state SET descriptor_version = 99", "version 99"),
        ("UPDATE state SET descriptor = 'paper'", "not 'fast'"),
        ("PRAGMA application_id = 7", "not an rbir index"),
    ],
)
def test_an_index_of_another_kind_is_explained_and_untouched(change, cause, empty, photos, cli):
    empty.close()
    file = empty.path / "index.sqlite"
    connection = sqlite3.connect(file, isolation_level=None)
    connection.execute(change)
    connection.close()
    before = file.read_bytes()
    with pytest.raises(rbir.StoreError, match=cause):
        rbir.Index(empty.path, create=True, descriptor="fast")
    code, _, errors = cli("index", empty.path, photos, "--descriptor", "fast")
    assert (code, errors.count("\n"), cause in errors) == (1, 1, True)
    assert (file.read_bytes(), list(empty.path.iterdir())) == (before, [file])


def test_a_closed_index_says_so(index):
    index.close()
    index.close()
    with pytest.raises(rbir.StoreError, match="closed"):
        index.search(id="beach-0")
