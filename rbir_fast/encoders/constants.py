"""The fitted numbers that ship with the package. The scripts in `bench/` make them.

They are fixed, so that adding an image never changes the features of another.
"""

import functools
from pathlib import Path

import numpy as np

from rbir_fast.encoders.protocol import Encoder
from rbir_fast.kernels.arrays import F32

FOLDER = Path(__file__).with_name("fitted")


class BuiltIn(Encoder):
    """An encoder of this package. Those with a network look for it in `model`, a folder."""

    in_steps = True

    def __init__(self, model: str | None = None, device: str = "cpu") -> None:
        self.model, self.device = model, device
        self.concepts = FOLDER / f"{self.name}-concepts.npz"


@functools.cache
def load_constants(name: str) -> dict[str, F32]:
    with np.load(FOLDER / f"{name}.npz") as archive:
        return {part: np.ascontiguousarray(archive[part], np.float32) for part in archive.files}
