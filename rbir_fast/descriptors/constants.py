"""The fitted numbers that ship with the package. `python -m bench.fit` makes them.

They are fixed, so that adding an image never changes the features of another.
"""

import functools
from pathlib import Path

import numpy as np

from rbir_fast.kernels.arrays import F32

FOLDER = Path(__file__).parent


@functools.cache
def load_constants(descriptor: str) -> dict[str, F32]:
    with np.load(FOLDER / f"{descriptor}.npz") as archive:
        return {name: np.ascontiguousarray(archive[name], np.float32) for name in archive.files}
