"""The default classifier: one hidden layer over a region, its geometry and its image's key."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from rbir_fast.kernels.arrays import F32, U8, Array
from rbir_fast.kernels.labelling import Layers, label_by_network
from rbir_fast.kernels.layout import Block

_NAMES = ("key_weights", "region_weights", "hidden_offset", "output_weights", "output_offset")
_NEVER = -1e4  # The offset of the outputs that only pad a layer.


@dataclass(frozen=True, eq=False)
class Network:
    """A labeller. Output 0 stands for none of the words, and output i + 1 for words[i]."""

    words: tuple[str, ...]
    layers: Layers

    @classmethod
    def of(
        cls,
        words: Sequence[str],
        key_weights: Array,
        region_weights: Array,
        hidden_offset: Array,
        output_weights: Array,
        output_offset: Array,
    ) -> "Network":
        layers = (
            padded(key_weights),
            padded(region_weights),
            padded(hidden_offset),
            padded(padded(output_weights.T).T),
            padded(output_offset, _NEVER),
        )
        return cls(tuple(words), layers)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Network":
        return cls.of(arrays["words"].tolist(), *(arrays[name] for name in _NAMES))

    def as_arrays(self) -> dict[str, Array]:
        return {"words": np.array(self.words, str), **dict(zip(_NAMES, self.layers, strict=True))}

    @functools.cached_property
    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(b"".join(layer.tobytes() for layer in self.layers))

    def label(self, images: Block) -> U8:
        return label_by_network(images, self.layers)


def padded(rows: Array, value: float = 0) -> F32:
    """Add rows up to a multiple of 4, which is how many the kernels multiply at a time."""
    filled = np.full((len(rows) + -len(rows) % 4, *rows.shape[1:]), value, np.float32)
    filled[: len(rows)] = rows
    return filled
