"""The descriptor of an index whose vectors are made elsewhere."""

import io
import json
import os
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from rbir_fast.encoders.protocol import Encoder
from rbir_fast.imaging.files import read_file
from rbir_fast.imaging.scene import Scene
from rbir_fast.kernels.arrays import F32
from rbir_fast.model import arguments
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.limits import Limits


class Vectors(Encoder):
    """Takes vectors of one length in place of images, and compares them by cosine.

    A vector is an array or a list of numbers; or a file, or bytes, with one as `.npy` or JSON.
    """

    name = "vectors"

    def __init__(self, size: int) -> None:
        self.context_size = arguments.count("the size of the vectors", size)

    def encode(self, scenes: Sequence[Scene]) -> NoReturn:
        raise ArgumentError("this index holds vectors made elsewhere, and cannot look at pictures")

    def read(self, given: Any, limits: Limits) -> F32:
        """Return a checked copy."""
        if isinstance(given, str | os.PathLike):
            given = read_file(given, limits)
        try:
            if isinstance(given, bytes):
                saved = given.startswith(np.lib.format.MAGIC_PREFIX)
                given = np.load(io.BytesIO(given)) if saved else json.loads(given)
            values = np.asarray(given)
        except (ValueError, TypeError, EOFError, RuntimeError, MemoryError):
            values = np.array(None)
        size = self.context_size
        if values.dtype.kind not in "fiu" or values.shape not in {(size,), (1, size)}:
            found = f"shape {values.shape}" if values.ndim else "a picture or anything else"
            raise ArgumentError(f"this index takes vectors of {size} numbers, not {found}")
        if not 1e-37 < float(np.abs(values).max()) < 1e38:
            raise ArgumentError("a vector must be finite in float32, and not all zeros")
        return values.astype(np.float32).reshape(size)

    def __repr__(self) -> str:
        return f"Vectors({self.context_size})"
