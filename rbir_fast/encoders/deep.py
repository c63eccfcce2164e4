"""DINOv2-small's patch features, pooled over the JSEG regions."""

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
from PIL import Image

from rbir_fast.encoders.constants import BuiltIn, load_constants
from rbir_fast.encoders.fast import Fast
from rbir_fast.encoders.networks import dinov2
from rbir_fast.encoders.protocol import Encoding
from rbir_fast.imaging.scene import Scene
from rbir_fast.kernels.arrays import F32, U8
from rbir_fast.kernels.projection import project

CONTEXT_LENGTH, REGION_LENGTH = 384.0, 128.0  # In stored steps. Their ratio weighs the two terms.
FAST_WEIGHT = np.float32(0.75)  # Of the "fast" context, which adds colour and grain.
_PATCHES = 126  # Per image, about; 14 x 9 for a photograph of 3:2.


class Deep(BuiltIn):
    name, context_size, region_size = "deep", 512, 128
    views = MappingProxyType({"class": 192, "patches": 128, **Fast.views})

    def load(self) -> None:
        dinov2.TOWER.session(self.model, self.device)
        Fast().load()

    def encode(self, scenes: Sequence[Scene]) -> list[Encoding]:
        constants = load_constants(self.name)
        of_context = constants["context_weights"], constants["context_offset"], CONTEXT_LENGTH
        of_regions = constants["region_weights"], constants["region_offset"], REGION_LENGTH
        measured, looks = [self.measure(scene) for scene in scenes], Fast().encode(scenes)
        return [
            Encoding(
                np.concatenate([project(whole, *of_context)[0], FAST_WEIGHT * look.context]),
                project(regions, *of_regions),
            )
            for (whole, regions), look in zip(measured, looks, strict=True)
        ]

    def measure(self, scene: Scene) -> tuple[F32, F32]:
        """Return the class token and the mean patch, as one row, and each region's mean patch."""
        session = dinov2.TOWER.session(self.model, self.device)
        (tokens,) = session.run(None, dinov2.inputs(resized(scene), self.model))
        return pool(scene, tokens[0], patch_grid(scene))


def resized(scene: Scene) -> U8:
    rows, columns = patch_grid(scene)
    size = columns * dinov2.PATCH, rows * dinov2.PATCH
    return np.asarray(Image.fromarray(scene.pixels).resize(size, Image.Resampling.BICUBIC))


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
