"""The layers of a transformer as ONNX nodes, in float32 or with 8-bit matrix products.

A few channels of a transformer are a hundred times as large as the rest, and rounding to one scale
would wipe the rest out. So each input channel is centred, and half of its range is moved into the
weights (SmoothQuant, Xiao et al. 2023). The layer before absorbs both steps at no cost.

Values have the shape (1, tokens, width). One input is run at a time, since scales that a batch
shared would make an image's vectors depend on its neighbours.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rbir_fast.encoders.networks.graph import Graph
from rbir_fast.encoders.networks.weights import Weights
from rbir_fast.kernels.arrays import F32, I8, Array

Ranges = Mapping[str, F32]  # For each of a graph's taps, the mean and the range of its channels.
_HEAD_WIDTH, _EPSILON = 64, 1e-6
_ZERO_AFTER_GELU = 40  # Of 255 steps. GELU gives little that is negative.


class Affine(NamedTuple):
    """x @ weight + bias; or for a normalisation, x * weight + bias."""

    weight: F32
    bias: F32

    @classmethod
    def read(cls, weights: Weights, *names: str) -> Self:
        """Read a layer as PyTorch saves it, or several side by side."""
        weight = np.concatenate([weights[f"{name}.weight"].T for name in names], axis=-1)
        return cls(weight, np.concatenate([weights[f"{name}.bias"] for name in names]))

    @classmethod
    def of_patches(cls, weights: Weights, name: str) -> Self:
        """Read the convolution that embeds patches, as a layer over what `patches_of` gives."""
        kernels = weights[f"{name}.weight"]
        return cls(kernels.transpose(2, 3, 1, 0).reshape(-1, len(kernels)), weights[f"{name}.bias"])

    def giving(self, mean: F32 | float, scale: F32) -> "Affine":
        """Return the layer that gives (y - mean) / scale in place of y."""
        return Affine(self.weight / scale, (self.bias - mean) / scale)

    def taking(self, mean: F32, scale: F32) -> "Affine":
        """Return the layer that takes (x - mean) / scale in place of x."""
        return Affine(self.weight * scale[:, None], self.bias + _times(mean, self.weight))


class Layer(NamedTuple):
    """`attention` gives queries, keys and values side by side."""

    attention_norm: Affine
    attention: Affine
    mix: Affine
    mlp_norm: Affine
    widen: Affine
    narrow: Affine


@dataclass(frozen=True)
class Builder:
    """Attributes:
    ranges: None builds in float32.
    gelu: The operator: "Gelu", or "FastGelu" for its approximation by tanh.
    """

    graph: Graph
    ranges: Ranges | None
    gelu: str

    def layer(self, name: str, x: str, layer: Layer) -> str:
        x = self.graph.add("Add", x, self._attention(name, x, layer))
        return self.graph.add("Add", x, self.mlp(name, x, *layer[3:]))

    def mlp(self, name: str, x: str, norm: Affine, widen: Affine, narrow: Affine) -> str:
        hidden = self.graph.add(self.gelu, self._after_norm(f"{name}.widen", x, norm, widen))
        self.graph.taps[f"{name}.narrow"] = hidden
        if self.ranges is None:
            return self.in_float(hidden, narrow)
        mean, scale = self._smoothing(f"{name}.narrow", narrow)
        steps, step_size = _rounded(narrow.weight * scale[:, None])
        bias = narrow.bias + _times(mean, narrow.weight) - _times(mean / scale, steps) * step_size
        product = self._by_token(self.graph.add("Mul", hidden, 1 / scale), steps, step_size)
        return self.graph.add("Add", product, bias)

    def norm(self, x: str, norm: Affine) -> str:
        return self.graph.add("LayerNormalization", x, *norm, epsilon=_EPSILON)

    def in_float(self, x: str, layer: Affine) -> str:
        return self.graph.add("Add", self.graph.add("MatMul", x, layer.weight), layer.bias)

    def _attention(self, name: str, x: str, layer: Layer) -> str:
        # Attention averages the values, so what is done to them is done to its result.
        mean, scale = self._smoothing(f"{name}.mix", layer.mix)
        unchanged = (2 * len(mean), 0)
        attention = layer.attention.giving(
            np.pad(mean, unchanged), np.pad(scale, unchanged, constant_values=1)
        )
        joined = self._after_norm(f"{name}.attention", x, layer.attention_norm, attention)
        parts = self.graph.add_with_results(3, "Split", joined, axis=2, num_outputs=3)
        heads = self.graph.add("MultiHeadAttention", *parts, num_heads=len(mean) // _HEAD_WIDTH)
        return self._dense(f"{name}.mix", heads, layer.mix.taking(mean, scale))

    def _after_norm(self, name: str, x: str, norm: Affine, layer: Affine) -> str:
        smoothing = self._smoothing(name, layer)
        return self._dense(name, self.norm(x, norm.giving(*smoothing)), layer.taking(*smoothing))

    def _dense(self, name: str, x: str, layer: Affine) -> str:
        self.graph.taps[name] = x
        if self.ranges is None:
            return self.in_float(x, layer)
        return self.graph.add("DynamicQuantizeMatMul", x, *_rounded(layer.weight), "", layer.bias)

    def _by_token(self, x: str, steps: I8, step_size: F32) -> str:
        """Multiply with a scale for each token: after GELU, a few tokens dwarf the others."""
        add, zero, outer_axes = self.graph.add, np.uint8(_ZERO_AFTER_GELU), [0, 2]
        highest, lowest = (add(op, x, outer_axes, keepdims=0) for op in ("ReduceMax", "ReduceMin"))
        sizes = add(
            "Max",
            add("Mul", highest, np.float32(1 / (255 - _ZERO_AFTER_GELU))),
            add("Mul", lowest, np.float32(-1 / _ZERO_AFTER_GELU)),
        )
        rounded = add("QuantizeLinear", x, sizes, add("Expand", zero, add("Shape", sizes)), axis=1)
        product = add("MatMulIntegerToFloat", rounded, steps, np.float32(1), step_size, zero)
        return add("Mul", product, add("Unsqueeze", sizes, outer_axes))

    def _smoothing(self, name: str, layer: Affine) -> tuple[F32, F32]:
        """Return the mean and the scale to take out of each of a layer's inputs."""
        if self.ranges is None:
            return np.zeros(len(layer.weight), np.float32), np.ones(len(layer.weight), np.float32)
        mean, extent = self.ranges[name]
        squares = np.square(layer.weight)
        influence = np.sqrt((squares / (squares.mean(axis=0) + 1e-30)).mean(axis=1))
        # A channel that was quiet when the ranges were measured need not always be.
        extent = np.maximum(extent, np.median(extent) / 10)
        return mean, np.sqrt(extent / np.maximum(influence, 1e-6))


def patches_of(pixels: Array, side: int) -> F32:
    """Cut (height, width, 3) into squares, and return them as the rows of (1, patches, values)."""
    squares = pixels.reshape(len(pixels) // side, side, -1, 3 * side).transpose(0, 2, 1, 3)
    return np.ascontiguousarray(squares, np.float32).reshape(1, -1, 3 * side**2)


def _rounded(weight: F32) -> tuple[I8, F32]:
    """Return the weights in whole steps, and the size of a step for each output.

    Without VNNI, x86 adds the products of each pair of rows in 16 bits. That cannot overflow while
    a pair's weights add up to 128 steps at most, so all processors give the same result.
    """
    largest = np.maximum(np.abs(weight).max(axis=0), np.abs(weight[::2] + weight[1::2]).max(axis=0))
    step_size = np.maximum(largest, 1e-30) / 127
    return np.rint(weight / step_size).astype(np.int8), step_size


def _times(vector: F32, matrix: F32 | I8) -> F32:
    """BLAS would start threads."""
    product: F32 = np.einsum("i,io->o", vector, matrix)
    return product
