"""The default descriptor: colour and texture histograms, made compact by a fitted projection.

The Gabor bank runs once, on the half-size image, and its responses are pooled per region. Local
patterns cover the finest scale at a fraction of what the bank would cost there.
"""

import itertools
from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from rbir_fast.encoders.constants import BuiltIn, load_constants
from rbir_fast.encoders.gabor import borrow_bank, plan_banks
from rbir_fast.encoders.protocol import Encoding
from rbir_fast.imaging.scene import Scene
from rbir_fast.kernels.arrays import F32
from rbir_fast.kernels.features import raw_features
from rbir_fast.kernels.gabor import mirror_image
from rbir_fast.kernels.patterns import opponent_planes
from rbir_fast.kernels.projection import project

CONTEXT_LENGTH, REGION_LENGTH = 256.0, 128.0  # In stored steps. Their ratio weighs the two terms.
PLANE_SIDES = (32, 64, 96, 128)  # Of the transforms: the half-size image, and a mirrored margin.
_MARGIN, _SIDE_STEP = 16, 32


class Fast(BuiltIn):
    name, context_size, region_size = "fast", 192, 64
    views = MappingProxyType({"colour": 64, "texture": 104, "layout": 24})

    def load(self) -> None:
        plan_banks(PLANE_SIDES)

    def encode(self, scenes: Sequence[Scene]) -> list[Encoding]:
        constants = load_constants(self.name)
        of_context = constants["context_weights"], constants["context_offset"], CONTEXT_LENGTH
        of_regions = constants["region_weights"], constants["region_offset"], REGION_LENGTH
        # The weights outgrow a core's cache, so they are read once for the whole batch.
        wholes, regions = zip(*map(measure, scenes), strict=True)
        contexts = project(np.concatenate(wholes), *of_context)
        vectors = project(np.concatenate(regions), *of_regions)
        ends = list(itertools.accumulate(map(len, regions)))
        return list(map(Encoding, contexts, np.split(vectors, ends[:-1])))


def measure(scene: Scene) -> tuple[F32, F32]:
    """Return the raw features of the whole scene, as one row, and of its regions."""
    opponent = opponent_planes(scene.grey, scene.rgb)
    height, width = (-(-(side + _MARGIN) // _SIDE_STEP) * _SIDE_STEP for side in scene.labels.shape)
    with borrow_bank((height, width)) as bank:
        mirror_image(opponent[0], bank.plane)
        bank.run()
        planes, responses = (
            (scene.grey, scene.rgb, opponent),
            (bank.responses, bank.starts, bank.shapes),
        )
        return raw_features(planes, scene.labels, len(scene.boxes), responses)
