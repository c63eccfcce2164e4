"""What the library leaves alone in its host, and what it can do without."""

import contextlib
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

import rbir_fast as rbir
from rbir_fast.cli import main
from rbir_fast.encoders import describer

HOST = """
import logging, signal, sys, threading, warnings
import cv2, numba, numpy, threadpoolctl
from PIL import Image, ImageFile

def settings():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return [
        [pools[name] for name in known_pools], cv2.getNumThreads(), threading.active_count(),
        Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, list(warnings.filters),
        list(logging.root.handlers), logging.root.level, signal.getsignal(signal.SIGINT),
        numpy.geterr(), numpy.random.get_state()[1].tolist(), sys.getswitchinterval(),
    ]

known_pools = [pool["filepath"] for pool in threadpoolctl.threadpool_info()]
before = settings()
import rbir_fast as rbir
rbir.Index
assert settings() == before, "changed by importing"
with rbir.Index(sys.argv[1], create=True) as index:
    assert len(index.add(sys.argv[2]).failed) == 1
    index.optimise()
    index.search(next(iter(index)), shortlist="hnsw")[0].as_dict()
assert settings() == before, [(a, b) for a, b in zip(before, settings()) if a != b]
"""


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_it_prints_nothing_starts_no_thread_and_changes_no_setting(tmp_path, photos):
    (photos / "bad.tif").write_bytes(b"II*\0\x08\0\0\0\x09\0")  # Pillow warns of this one.
    assert python(HOST, tmp_path / "db", photos) == (0, "", "")


def test_help_loads_no_compiler():
    code = """
import sys
from rbir_fast.cli import main
try:
    main(["--help"])
finally:
    assert not {"numba", "cv2"} & sys.modules.keys()
"""
    assert python(code)[::2] == (0, "")


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs an affinity mask")
def test_it_stays_inside_its_workers_and_its_share_of_the_machine(empty, scenes, monkeypatch):
    threads, find_regions = set(), describer.find_regions
    monkeypatch.setattr(
        describer, "find_regions", lambda p: threads.add(threading.get_ident()) or find_regions(p)
    )
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        empty.add(scenes)
    finally:
        os.sched_setaffinity(0, cores)
    assert threads == {threading.get_ident()}
    threads.clear()
    empty.add(
        {str(n): image + b"%d" % n for n, image in enumerate([*scenes.values()] * 3)}, workers=2
    )
    assert len(threads) <= 2


@contextlib.contextmanager
def read_only_copy(folder):
    """Yield a copy in a folder that every user can reach, which pytest's folders are not."""
    with tempfile.TemporaryDirectory() as name:
        copy = shutil.copytree(folder, Path(name) / "db")
        for path in [Path(name), *Path(name).rglob("*")]:
            path.chmod(0o555)
        yield copy


def run_unprivileged(function):
    def run():
        if os.getuid() == 0:  # Permissions do not bind root.
            os.setuid(65534)
        function()

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    child.join()
    return child.exitcode


@pytest.mark.parametrize("state", ["closed", "copied while open", "damaged"])
def test_a_read_only_index_and_cache_can_be_searched(state, index, scenes, cli, monkeypatch):
    index.optimise(workers=1)
    expected = [hit.id for hit in index.search(scenes["beach-0"], shortlist="hnsw")]
    cli("search", index.path, "--id", "beach-0")
    if state != "copied while open":
        index.close()
    if state == "damaged":
        shutil.rmtree(index.path / "derived")

    def search():
        with rbir.Index(copy) as opened:
            assert [
                hit.id for hit in opened.search(scenes["beach-0"], shortlist="hnsw")
            ] == expected
            with pytest.raises(rbir.StoreError, match="readonly"):
                opened.remove("beach-0")
            assert bool(opened.check()) == (state == "damaged")
        assert main(["search", str(copy), "--id", "beach-0"]) == 0

    with read_only_copy(index.path) as copy:
        monkeypatch.setenv("RBIR_CACHE_DIR", str(copy.parent / "cache"))
        assert run_unprivileged(search) == 0


def test_a_folder_that_cannot_be_read_is_reported(empty, photos):
    def add():
        with tempfile.TemporaryDirectory() as name:
            (Path(name) / "locked").mkdir(mode=0)
            with rbir.Index(Path(name) / ".db", create=True) as index:
                assert index.add(name, workers=1).failed == {f"{name}/locked": "Permission denied"}

    empty.add(photos, workers=1)
    assert run_unprivileged(add) == 0
