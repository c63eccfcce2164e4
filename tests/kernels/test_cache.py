"""A stale, damaged or unwritable cache costs time, and never changes a result."""

import importlib
import sys

import numpy as np
import pytest

import rbir_fast as rbir
from rbir_fast.encoders import fft
from rbir_fast.kernels import cache

CALLER = """
from rbir_fast.kernels.jit import kernel
from .callee import number

@kernel
def answer():
    return number()
"""
CALLEE = """
from rbir_fast.kernels.jit import step

@step
def number():
    return {}
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RBIR_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def install(tmp_path, folder, monkeypatch):
    """Write a kernel whose callee returns a number, and import it as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "sample").mkdir()
    (tmp_path / "sample/caller.py").write_text(CALLER)

    def run(number):
        (tmp_path / "sample/callee.py").write_text(CALLEE.format(number))
        for name in ("sample", "sample.caller", "sample.callee"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        cache._sources.cache_clear()
        return importlib.import_module("sample.caller").answer

    return run


def test_an_edit_to_a_callee_in_another_file_is_noticed(install):
    first, cached, edited = install(1), install(1), install(2)
    assert (first(), cached(), edited()) == (1, 1, 2)
    assert [len(k.stats.cache_hits) for k in (first, cached, edited)] == [0, 1, 0]


@pytest.mark.parametrize("harm", [lambda _: b"", lambda entry: entry[:500] + b"x" + entry[501:]])
def test_a_damaged_entry_is_compiled_again(harm, install, folder):
    install(1)()
    (entry,) = folder.iterdir()
    entry.write_bytes(harm(entry.read_bytes()))
    recompiled, cached = install(1), install(1)
    assert (recompiled(), cached()) == (1, 1)
    assert [len(k.stats.cache_hits) for k in (recompiled, cached)] == [0, 1]


def test_a_cache_that_cannot_be_written(install, folder):
    folder.touch()
    assert install(3)() == 3
    with pytest.raises(rbir.StoreError, match="RBIR_CACHE_DIR"):
        rbir.warmup()


def test_fft_plans_that_do_not_fit_this_machine_are_replaced(folder):
    source, target = (fft.aligned_zeros(24).reshape(4, 6) for _ in range(2))
    fft.plan(source, target, inverse=False)
    (entry,) = folder.iterdir()
    cache.write(entry.name, b"(fftw-0.0 from elsewhere)")
    transform = fft.plan(source, target, inverse=False)
    source[:] = np.arange(24).reshape(4, 6)
    transform()
    assert np.allclose(target, np.fft.fft2(source), atol=1e-3)
    assert b"elsewhere" not in cache.read(entry.name)
