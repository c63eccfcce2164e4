"""The models that come with a descriptor. `python -m bench.concepts.train` makes them."""

import functools
from pathlib import Path

from rbir_fast.kernels.arrays import Array
from rbir_fast.model.errors import ModelError
from rbir_fast.store.assets import unpack_arrays


@functools.cache
def shipped_arrays(file: Path | None) -> dict[str, Array]:
    """Return its network, its tree, its map to the paper's features and its typical regions."""
    return unpack_arrays(file.read_bytes()) if file else {}


def for_the_tree(file: Path | None) -> dict[str, Array]:
    if "paper_weights" not in (arrays := shipped_arrays(file)):
        raise ModelError("the fuzzy-ID3 tree needs colour and texture, which this descriptor lacks")
    return arrays
