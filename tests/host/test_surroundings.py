"""Hosts that are older, barer or busier than a developer's machine."""

import multiprocessing
import os
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import rbir_fast as rbir
from tests.host.test_concurrency import exit_codes, started

pytestmark = [pytest.mark.case, pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")]


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(rbir.StoreError, match=r"3\.35"):
        rbir.Index(tmp_path / "db", create=True)


def test_overlapping_calls_leave_blas_as_they_found_it(index, scenes):
    def counts():
        return {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

    index.tag({id: [id.split("-")[0]] for id in scenes})
    index.train(workers=1)
    with threadpoolctl.threadpool_limits(3), ThreadPoolExecutor(4) as pool:
        before = counts()
        list(pool.map(lambda _: index.train(workers=1), range(16)))
        assert counts() == before


def test_no_home_folder(tmp_path):
    script = """
import pwd
def no_entry(_):
    raise KeyError("no such user")
pwd.getpwuid = no_entry
import numpy as np
from rbir_fast.kernels import cache
from rbir_fast.kernels.scoring import best_scores
assert best_scores(np.float32([1, 3, 2]), np.ones(3, bool), 1).tolist() == [1]
assert not cache.write("entry", b"")
"""
    unset = ("HOME", "XDG_CACHE_HOME", "RBIR_CACHE_DIR")
    bare = {name: value for name, value in os.environ.items() if name not in unset}
    subprocess.run([sys.executable, "-c", script], env=bare, cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []


def test_a_very_patient_writer_waits(index):
    with rbir.Index(index.path, timeout=1e7) as patient, ThreadPoolExecutor(1) as pool:
        with index._database.write():
            removing = pool.submit(patient.remove, "beach-0")
            time.sleep(0.2)
        assert removing.result() == 1


def test_processes_create_one_index_at_once(tmp_path):
    def create(barrier):
        for attempt in range(40):
            barrier.wait(30)
            rbir.Index(tmp_path / str(attempt), create=True).close()

    barrier = multiprocessing.get_context("fork").Barrier(3)
    assert exit_codes([started(create, barrier) for _ in range(3)]) == [0] * 3


def test_searches_go_on_while_the_graph_is_saved(index, monkeypatch):
    saving, searched, fsync = threading.Event(), threading.Event(), os.fsync

    def slow_disk(descriptor):
        saving.set()
        assert searched.wait(60)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", slow_disk)
    with ThreadPoolExecutor(1) as pool:
        optimising = pool.submit(index.optimise, workers=1)
        assert saving.wait(120)
        assert len(index.search(id="beach-0")) == 10
        searched.set()
        optimising.result()
    # hnswlib held the GIL as it read and wrote its file.
    assert "hnswlib" not in sys.modules


@pytest.mark.parametrize("size", [4, 60, 64, 68, 200])
def test_distances_count_every_value(size):
    from rbir_fast.kernels.nearest import scan

    keys = np.zeros((2, size), np.int8)
    keys[0, -1] = 100
    assert scan(keys[1], keys, np.ones(2, bool), 0, 1).tolist() == [1]
