"""The descriptor of Liu, Zhang, Lu and Ma (2005): 3 colour and 48 texture values per region."""

from collections.abc import Sequence

import numpy as np

from rbir_fast.encoders.constants import BuiltIn, load_constants
from rbir_fast.encoders.gabor import BANDS, borrow_bank, plan_banks
from rbir_fast.encoders.protocol import Encoding
from rbir_fast.imaging.scene import Scene
from rbir_fast.kernels.arrays import F32, I8, I32, U8
from rbir_fast.kernels.gabor import extend_region, largest_moments
from rbir_fast.kernels.planes import hsv_planes
from rbir_fast.kernels.regions import dominant_colours

COLOUR, TEXTURE = slice(0, 3), slice(3, 3 + 2 * BANDS)
PLANE_SIDES = (32, 64, 128, 256)  # Of the extended rectangles.
_FLOOR = np.float32(0.1)  # Under the logarithm: responses below it are noise.
# Stored steps per unit of each value. 48 values at a quarter weigh as much as 3 at full scale.
_STEPS = np.repeat(np.array([254, 254 / 4], np.float32), [3, 2 * BANDS])


class Paper(BuiltIn):
    name, context_size, region_size = "paper", 0, 64

    def load(self) -> None:
        plan_banks(PLANE_SIDES)

    def encode(self, scenes: Sequence[Scene]) -> list[Encoding]:
        return [Encoding(np.empty(0, np.float32), to_vectors(features(scene))) for scene in scenes]


def features(scene: Scene) -> F32:
    """Return the paper's 51 values for each region, each in [0, 1]."""
    constants = load_constants("paper")
    colours = dominant_colours(*hsv_planes(scene.rgb), scene.labels, len(scene.boxes))
    scaled = (log_textures(scene) - constants["low"]) / constants["span"]
    return np.concatenate([colours, scaled.clip(0, 1)], axis=1)


def log_textures(scene: Scene) -> F32:
    """Return the logarithms of each region's 24 Gabor means and 24 variances."""
    moments = np.empty((len(scene.boxes), 2, BANDS), np.float32)
    for label, box in enumerate(scene.boxes):
        measure_texture(scene.grey, scene.labels, label, box, moments[label])
    return log_moments(moments)


def log_moments(moments: F32) -> F32:
    """Compress (n, 2, 24) means and variances to (n, 48)."""
    floors = np.array([[_FLOOR], [_FLOOR**2]], np.float32)
    logs: F32 = np.log(moments + floors).reshape(len(moments), -1)
    return logs


def measure_texture(grey: U8, labels: U8, label: int, box: I32, moments: F32) -> None:
    """Filter a region's extended rectangle, and summarise the M largest of each band's values."""
    left, top, right, bottom = box.tolist()
    with borrow_bank(
        (_power_of_two(2 * (bottom - top)), _power_of_two(2 * (right - left)))
    ) as bank:
        pixels = extend_region(grey, labels, label, box, bank.plane)
        bank.run()
        largest_moments(bank.responses, bank.starts, pixels / bank.plane.size, moments)


def to_vectors(values: F32) -> F32:
    vectors = np.zeros((len(values), Paper.region_size), np.float32)
    vectors[:, : _STEPS.size] = (values - np.float32(0.5)) * _STEPS
    return vectors


def from_vectors(vectors: I8) -> F32:
    """Recover the 51 values from stored vectors."""
    values: F32 = (vectors[:, : _STEPS.size] / _STEPS + np.float32(0.5)).clip(0, 1)
    return values


def _power_of_two(side: int) -> int:
    return max(PLANE_SIDES[0], 1 << (side - 1).bit_length())
