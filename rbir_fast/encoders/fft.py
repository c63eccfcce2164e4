"""The only module that uses FFTW, which is under the GPL. Replace it to drop that licence."""

import os
import threading
import warnings
from collections.abc import Callable

import numpy as np

from rbir_fast.kernels import cache
from rbir_fast.kernels.arrays import C64

with warnings.catch_warnings():  # What it imports adds to the host's filters.
    import pyfftw

_planning = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of planning would wait for ever on this lock and on FFTW's.
    os.register_at_fork(
        before=_planning.acquire,
        after_in_parent=_planning.release,
        after_in_child=_planning.release,
    )


def aligned_zeros(size: int) -> C64:
    """Return a flat complex array, aligned for vector instructions."""
    zeros: C64 = pyfftw.zeros_aligned(size, np.complex64, n=64)
    return zeros


def plan(source: C64, target: C64, *, inverse: bool) -> Callable[[], None]:
    """Return a function that writes the unnormalised 2-D transform of `source` to `target`.

    It works on the last two axes, releases the GIL and leaves `source` as it was. Planning
    overwrites both arrays. Plans are measured once per machine, since estimated ones are
    several times slower.
    """
    direction = "FFTW_BACKWARD" if inverse else "FFTW_FORWARD"
    entry = f"fftw-{direction}-{'x'.join(map(str, source.shape))}"
    with _planning:
        wisdom = cache.read(entry)
        # FFTW refuses wisdom that was measured by another version, or with other instructions.
        known = wisdom and pyfftw.import_wisdom((b"", wisdom, b""))[1]
        transform = pyfftw.FFTW(source, target, axes=(-2, -1), direction=direction)
        if not known:
            cache.write(entry, pyfftw.export_wisdom()[1])
    execute: Callable[[], None] = transform.execute
    return execute
