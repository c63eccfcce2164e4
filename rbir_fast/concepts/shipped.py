"""The models that ship with the package. `python -m bench.concepts.train` makes them."""

import functools
from pathlib import Path

from rbir_fast.kernels.arrays import Array
from rbir_fast.store.assets import unpack_arrays

FOLDER = Path(__file__).parent
TREES = FOLDER / "trees.json"


@functools.cache
def shipped_arrays(descriptor: str) -> dict[str, Array]:
    """Return a descriptor's network, its map to the paper's features, and its typical regions."""
    return unpack_arrays((FOLDER / f"{descriptor}.npz").read_bytes())
