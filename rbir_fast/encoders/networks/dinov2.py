"""DINOv2-small (Oquab et al. 2023), for any grid of patches."""

import functools

import numpy as np

from rbir_fast.encoders.networks.graph import Graph
from rbir_fast.encoders.networks.sessions import Tower, weights_of
from rbir_fast.encoders.networks.transformer import Affine, Builder, Layer, Ranges, patches_of
from rbir_fast.encoders.networks.weights import WEIGHTS, Published, Weights
from rbir_fast.kernels.arrays import F32, U8

MODEL = Published(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    {WEIGHTS: "a4f7617be8d4d2f9d987adae5a11a0f281d42e79ba5c1ba5b69e072927cbea86"},
)
WIDTH, PATCH = 384, 14
_LAYERS, _TRAINED_GRID = 12, 37
_CUBIC = -0.75  # The parameter of Keys's kernel, as PyTorch has it.
# The statistics of ImageNet, with which the network was trained.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


def inputs(pixels: U8, folder: str | None) -> dict[str, F32]:
    """The sides of `pixels` are multiples of PATCH."""
    grid = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
    patches = patches_of((pixels - _MEAN) / _DEVIATION, PATCH)
    return {"patches": patches, "positions": _positions(grid, folder)}


@functools.lru_cache(64)
def _positions(grid: tuple[int, int], folder: str | None) -> F32:
    """Resample the position embeddings to another grid."""
    trained = weights_of(MODEL, folder)["embeddings.position_embeddings"][0, 1:]
    rows = np.einsum("ry,yxd->rxd", _cubic(grid[0]), trained.reshape(_TRAINED_GRID, -1, WIDTH))
    resampled: F32 = np.einsum("cx,rxd->rcd", _cubic(grid[1]), rows)
    return resampled.reshape(1, -1, WIDTH)


def _cubic(count: int) -> F32:
    """Return the matrix that resamples one axis. The ends are repeated."""
    centres = (np.arange(count)[:, None] + 0.5) * _TRAINED_GRID / count - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    gaps = np.abs(taps - centres)
    near = ((_CUBIC + 2) * gaps - (_CUBIC + 3)) * gaps**2 + 1
    far = _CUBIC * (((gaps - 5) * gaps + 8) * gaps - 4)
    matrix = np.zeros((count, _TRAINED_GRID), np.float32)
    places = np.arange(count)[:, None], taps.clip(0, _TRAINED_GRID - 1)
    np.add.at(matrix, places, np.where(gaps <= 1, near, far))
    return matrix


def _tower(graph: Graph, weights: Weights, ranges: Ranges | None) -> list[str]:
    """Gives the class token, and then the patches' tokens."""
    builder = Builder(graph, ranges, "Gelu")
    patches = graph.input("patches", (1, "patches", 3 * PATCH**2))
    x = builder.in_float(
        patches, Affine.of_patches(weights, "embeddings.patch_embeddings.projection")
    )
    x = graph.add("Add", x, graph.input("positions", (1, "patches", WIDTH)))
    first = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1]
    x = graph.add("Concat", first, x, axis=1)
    for number in range(_LAYERS):
        x = builder.layer(str(number), x, _layer(weights, f"encoder.layer.{number}"))
    return [builder.norm(x, Affine.read(weights, "layernorm"))]


def _layer(weights: Weights, own: str) -> Layer:
    def read(*names: str, then: str = "") -> Affine:
        layer = Affine.read(weights, *(f"{own}.{name}" for name in names))
        scale = weights[f"{own}.{then}.lambda1"] if then else np.float32(1)
        return Affine(layer.weight * scale, layer.bias * scale)

    return Layer(
        read("norm1"),
        read(*(f"attention.attention.{part}" for part in ("query", "key", "value"))),
        read("attention.output.dense", then="layer_scale1"),
        read("norm2"),
        read("mlp.fc1"),
        read("mlp.fc2", then="layer_scale2"),
    )


TOWER = Tower("dinov2", MODEL, _tower)
