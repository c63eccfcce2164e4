"""Threads, processes and forks around one index."""

import multiprocessing
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import rbir_fast as rbir
from bench.safety import soak
from rbir_fast.store import database, snapshot

fork = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def exit_codes(children):
    for child in children:
        child.join(60)
        child.kill()
    return [child.exitcode for child in children]


def started(function, *arguments):
    child = fork.Process(target=function, args=arguments)
    child.start()
    return child


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_threads_and_spawned_processes_search_beside_a_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "TAIL_LIMIT", 100)
    result = soak.soak(1.5, tmp_path, window=300)
    assert result["added"] > 300
    assert all(result["searches"])


def test_the_command_line_reads_beside_a_writer_and_a_second_writer_is_told(index, scenes, cli):
    with rbir.Index(index.path, timeout=0.05) as impatient:
        with index._database.write() as connection:
            connection.execute("DELETE FROM images")
            assert len(cli("list", index.path)[1].splitlines()) == 60
            assert len(impatient.search(id="beach-0")) == 10
            with pytest.raises(rbir.BusyError, match="another writer"):
                impatient.remove("beach-0")
            connection.rollback()
            connection.execute("BEGIN")
        assert impatient.remove("beach-0") == 1
    assert len(cli("list", index.path)[1].splitlines()) == 59


def test_several_processes_create_and_fill_one_index(tmp_path, scenes):
    rbir.describe(scenes["beach-0"])

    def fill(path, barrier, ids):
        barrier.wait()
        with rbir.Index(path, create=True) as index:
            for id in ids:
                index.add({id: scenes[id]}, workers=1)

    for attempt in range(5):
        path, barrier = tmp_path / str(attempt), fork.Barrier(4)
        children = [started(fill, path, barrier, list(scenes)[n:12:4]) for n in range(4)]
        assert exit_codes(children) == [0] * 4
        with rbir.Index(path) as index:
            assert (len(index), index.check()) == (12, [])


def test_children_forked_from_busy_threads_use_the_parents_handle(index, scenes):
    def use(id):
        index.add({id: scenes["beach-0"]}, workers=2)
        assert id in [hit.id for hit in index.search(id="beach-0", k=30)]
        index.close()

    def keep_busy():
        while not done.is_set():
            index.set_metadata("beach-0", {"hits": len(index.search(scenes["beach-6"]))})

    use_count, done = 6, threading.Event()
    index.search(scenes["beach-6"])
    with ThreadPoolExecutor(4) as pool:
        busy = [pool.submit(keep_busy) for _ in range(2)]
        try:
            children = [started(use, f"child-{n}") for n in range(use_count)]
            assert exit_codes(children) == [0] * use_count
        finally:
            done.set()
    assert [future.exception() for future in busy] == [None, None]
    assert (len(index), index.check()) == (60 + use_count, [])


def test_closing_stops_searching_threads_cleanly(index):
    searching = threading.Barrier(4)

    def search():
        index.search(id="beach-0")
        searching.wait()
        while True:
            index.search(id="beach-0")

    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(search) for _ in range(3)]
        searching.wait(60)
        index.close()
    assert all("is closed" in str(future.exception()) for future in futures)
    assert [file.name for file in index.path.iterdir()] == ["index.sqlite"]


def test_a_loan_left_open_by_an_interrupt_does_not_block_closing(empty):
    loan = empty._database.read()
    connection = loan.__enter__()
    empty.close()
    loan.__exit__(None, None, None)
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        connection.execute("SELECT 1")


def test_readers_that_always_overlap_do_not_let_the_log_grow(index, monkeypatch):
    monkeypatch.setattr(database, "_LONGEST_LOG", 1 << 20)
    done, sizes = threading.Event(), []

    def read():
        while not done.is_set():
            with index._database.read() as connection:
                connection.execute("SELECT * FROM state").fetchall()
                done.wait(0.01)

    with ThreadPoolExecutor(3) as pool:
        for _ in range(3):
            pool.submit(read)
        for number in range(40):
            index.set_metadata("beach-0", {"text": f"{number:2}" * 50_000})
            sizes.append((index.path / "index.sqlite-wal").stat().st_size)
        done.set()
    assert max(sizes[10:]) < 4 << 20
