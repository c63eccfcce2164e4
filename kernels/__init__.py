"""Numba functions over plain, contiguous arrays. They trust their input: callers validate it."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path


def _step_aside() -> None:
    """Hand the bare name `kernels` to the project that owns it, which Transformers imports.

    This folder shadows that project whenever Python runs in the checkout. It must not answer to
    the name itself: cached machine code records its module, so the cache would be poisoned.
    """
    checkout = Path(__file__).resolve().parents[1]
    elsewhere = [entry for entry in sys.path if Path(entry).resolve() != checkout]
    spec = importlib.machinery.PathFinder.find_spec(__name__, elsewhere)
    if spec is None or spec.loader is None:
        raise ImportError("import these kernels as rbir_fast.kernels")
    sys.modules[__name__] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[__name__])


if __name__ != "rbir_fast.kernels":
    _step_aside()
