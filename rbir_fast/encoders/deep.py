"""DINOv2-small (Oquab et al. 2023): its patch features pooled over the JSEG regions.

This is the only module that imports PyTorch, and only once an image has to be described.
"""

import functools
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rbir_fast.encoders import fast
from rbir_fast.encoders.constants import BuiltIn, load_constants
from rbir_fast.encoders.protocol import Encoding
from rbir_fast.imaging.scene import Scene
from rbir_fast.kernels.arrays import F32, U8
from rbir_fast.kernels.projection import project
from rbir_fast.model.errors import ModelError

DEFAULT_MODEL = "facebook/dinov2-small"
CONTEXT_LENGTH, REGION_LENGTH = 384.0, 128.0  # In stored steps. Their ratio weighs the two terms.
FAST_WEIGHT = np.float32(0.75)  # Of the "fast" context, which adds colour and grain.
PATCH = 14
_PATCHES = 126  # Per image, about; 14 x 9 for a photograph of 3:2.
_BATCH = 16
# The statistics of ImageNet, with which the network was trained.
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255

_loading = threading.Lock()


class Deep(BuiltIn):
    name, context_size, region_size = "deep", 512, 128
    views = {"class": 192, "patches": 128, **fast.Fast.views}

    def encode(self, scenes):
        return [Encoding(*p) for p in describe(scenes, self.model or DEFAULT_MODEL, self.device)]


def describe(scenes: Sequence[Scene], model: str, device: str) -> list[tuple[F32, F32]]:
    """Return each scene's context and its region vectors."""
    constants = load_constants("deep")
    of_context = constants["context_weights"], constants["context_offset"], CONTEXT_LENGTH
    of_regions = constants["region_weights"], constants["region_offset"], REGION_LENGTH
    with _loading:
        network = load_network(model, device)
    if not np.allclose(fingerprint(network), constants["fingerprint"], atol=1e-3):
        raise ModelError(f"{model} does not hold the weights of {DEFAULT_MODEL}")
    described = []
    for (whole, regions), (look, *_) in zip(
        measure(scenes, network), fast.Fast().encode(scenes), strict=True
    ):
        context = np.concatenate([project(whole, *of_context)[0], FAST_WEIGHT * look])
        described.append((context, project(regions, *of_regions)))
    return described


def measure(scenes: Sequence[Scene], network: Any) -> list[tuple[F32, F32]]:
    """Return each scene's class token and mean patch, as one row, and each region's mean patch."""
    by_grid = defaultdict(list)
    for number, scene in enumerate(scenes):
        by_grid[patch_grid(scene)].append(number)
    measured = {}
    for grid, numbers in by_grid.items():
        for start in range(0, len(numbers), _BATCH):
            batch = numbers[start : start + _BATCH]
            tokens = _run(network, [scenes[number].pixels for number in batch], grid)
            for number, own in zip(batch, tokens, strict=True):
                measured[number] = pool(scenes[number], own, grid)
    return [measured[number] for number in range(len(scenes))]


def patch_grid(scene: Scene) -> tuple[int, int]:
    """Return the rows and columns of patches."""
    height, width = scene.labels.shape
    scale = (_PATCHES / (height * width)) ** 0.5
    return round(height * scale), round(width * scale)


def pool(scene: Scene, tokens: F32, grid: tuple[int, int]) -> tuple[F32, F32]:
    """Average the patch tokens over each region, by how much of each patch it covers."""
    (height, width), (rows, columns), count = scene.labels.shape, grid, len(scene.boxes)
    patches = (np.arange(height) * rows // height)[:, None] * columns
    patches = patches + np.arange(width) * columns // width
    pairs = scene.labels.astype(int) * rows * columns + patches
    cover = np.bincount(pairs.ravel(), minlength=(count + 2) * rows * columns)
    cover = cover.reshape(count + 2, -1)[: count + 1].astype(np.float32)
    cover[count] = cover.sum(axis=0)
    means = np.einsum("rp,pd->rd", cover / cover.sum(axis=1, keepdims=True), tokens[1:])
    return np.concatenate([tokens[0], means[count]])[None], means[:count]


def fingerprint(network: Any) -> F32:
    """Return a few of the network's weights. The fitted projections suit these weights alone."""
    weights: F32 = network.layernorm.weight.detach().float().cpu().numpy()
    return weights


@functools.cache
def load_network(model: str, device: str) -> Any:
    try:
        import transformers
    except ImportError as error:
        raise ModelError('the "deep" descriptor needs the extra: pip install ".[deep]"') from error
    if model != DEFAULT_MODEL and not Path(model).is_dir():
        raise ModelError(f"the model folder {model} does not exist")
    output: Any = transformers.utils.logging
    had_bars = output.is_progress_bar_enabled()
    output.disable_progress_bar()
    try:
        network: Any = transformers.Dinov2Model.from_pretrained(model, use_safetensors=True)
        return network.to(device).eval()
    except (OSError, ValueError, ImportError, RuntimeError, AssertionError) as error:
        raise ModelError(f"cannot load {model} on device {device!r}: {error}") from error
    finally:
        if had_bars:
            output.enable_progress_bar()


def _run(network: Any, images: list[U8], grid: tuple[int, int]) -> F32:
    import torch

    size = (grid[1] * PATCH, grid[0] * PATCH)
    resized = [Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC) for pixels in images]
    batch = torch.from_numpy((np.array(resized) - _MEAN) / _DEVIATION).permute(0, 3, 1, 2)
    # One core per worker. With OpenMP the count belongs to the calling thread.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            output = network(pixel_values=batch.to(network.device))
    finally:
        torch.set_num_threads(threads)
    tokens: F32 = output.last_hidden_state.float().cpu().numpy()
    return tokens
