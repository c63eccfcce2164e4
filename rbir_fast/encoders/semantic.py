"""SigLIP 2: from one pass, vectors for the picture and its regions in the space of its text."""

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from rbir_fast.encoders.constants import BuiltIn, load_constants
from rbir_fast.encoders.networks import siglip
from rbir_fast.encoders.protocol import Encoding, Probe
from rbir_fast.imaging.scene import Scene
from rbir_fast.kernels.arrays import F32, U8
from rbir_fast.kernels.projection import project
from rbir_fast.kernels.ward import merge_patches
from rbir_fast.model.signature import unit_rows

REGIONS = 16
CONTEXT_LENGTH, REGION_LENGTH = 640.0, 128.0  # In stored steps. Their ratio weighs the two terms.
# A name is found mostly by its best region, and a sentence by the whole picture. Between these
# numbers of tokens, a text passes from the one to the other. So do the pairs that follow.
_TOKENS = (3, 8)
_CENTRING = (1, 0)  # How much of what all names have in common is taken out.
_CONTEXT_GAIN, _REGION_GAIN, _OFFSET = (23, 33), (34, 2), (-6.7, -6)  # In log-odds.
_REGION_SHARE_OF_A_PART = 0.75


class Semantic(BuiltIn):
    name, context_size, region_size = "semantic", 768, 256
    input_size = (siglip.GRID * siglip.PATCH,) * 2
    views = MappingProxyType({"meaning": 768})

    def __init__(self, model: str | None = None, device: str = "cpu") -> None:
        super().__init__(model, device)
        self.concepts = None

    def load(self) -> None:
        for tower in (siglip.IMAGE, siglip.HEAD, siglip.TEXT):
            tower.session(self.model, self.device)
        siglip.tokeniser(self.model)

    def encode(self, scenes: Sequence[Scene]) -> list[Encoding]:
        constants, encodings = load_constants(self.name), []
        of_context = constants["context_weights"], constants["context_offset"], CONTEXT_LENGTH
        of_regions = constants["region_weights"], constants["region_offset"], REGION_LENGTH
        for vectors, labels in map(self.measure, scenes):
            context, regions = project(vectors[:1], *of_context), project(vectors[1:], *of_regions)
            encodings.append(Encoding(context[0], regions, labels))
        return encodings

    def measure(self, scene: Scene) -> tuple[F32, U8]:
        """Return the unit vectors of the picture and then of its regions, and the label map."""
        session = siglip.IMAGE.session(self.model, self.device)
        tokens, products = session.run(None, siglip.image_inputs(scene.image))
        labels = merge_patches(products[0], siglip.GRID, REGIONS)
        cover = (labels == np.arange(REGIONS)[:, None]).astype(np.float32)
        given = {"tokens": tokens, "cover": (cover / cover.sum(axis=1, keepdims=True))[None]}
        (vectors,) = siglip.HEAD.session(self.model, self.device).run(None, given)
        return unit_rows(vectors[0]), labels.reshape(siglip.GRID, siglip.GRID)

    def read(self, text: str) -> F32:
        given = siglip.text_inputs(text, self.model)
        return unit_rows(siglip.TEXT.session(self.model, self.device).run(None, given)[0][0])

    def encode_text(self, texts: Sequence[str]) -> list[Probe]:
        return list(map(self._probe, texts))

    def probe_like(self, context: F32 | None, region: F32 | None) -> Probe:
        share = 0 if region is None else 1 if context is None else _REGION_SHARE_OF_A_PART
        return Probe(
            None if context is None else unit_rows(context) * ((1 - share) / CONTEXT_LENGTH),
            None if region is None else unit_rows(region) * (share / REGION_LENGTH),
        )

    def _probe(self, text: str) -> Probe:
        constants, vector = load_constants(self.name), self.read(text)
        length = len(siglip.tokens_of(text, self.model))
        centring, context_gain, region_gain, offset = (
            float(np.interp(length, _TOKENS, ends))
            for ends in (_CENTRING, _CONTEXT_GAIN, _REGION_GAIN, _OFFSET)
        )
        common = constants["mean_name"]
        context = np.einsum("oi,i->o", constants["context_weights"], vector - centring * common)
        region = np.einsum("oi,i->o", constants["region_weights"], vector - common)
        return Probe(
            context * context_gain / CONTEXT_LENGTH, region * region_gain / REGION_LENGTH, offset
        )
