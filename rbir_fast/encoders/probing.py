"""From texts and examples to probes whose float32 weights apply to an index's stored vectors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rbir_fast.encoders.describer import CONTEXT_LENGTH, REGION_LENGTH, Describer
from rbir_fast.encoders.protocol import Probe, trait
from rbir_fast.kernels.arrays import F32, Array
from rbir_fast.kernels.projection import spread
from rbir_fast.model.errors import ModelError
from rbir_fast.model.signature import Signature, unit_rows

_FIT_PER_COSINE = 5  # For a plain vector. A cosine of 1 then scores 0.99, and one of 0 scores 0.5.


def of_texts(describer: Describer, texts: Sequence[str]) -> list[Probe]:
    encoder: Any = describer.encoder
    if encoder is None:
        raise ModelError(f"text cannot be read: {describer.absence}")
    if not describer.abilities["text"]:
        raise ModelError(
            f"an index of {describer.spec.name!r} cannot be searched by text: "
            "`rbir convert DB NEW --descriptor semantic` makes one that can"
        )
    found = list(encoder.encode_text(list(texts)))
    if len(found) != len(texts):
        raise ModelError(f"the encoder gave {len(found)} results for {len(texts)} texts")
    probes = (one if isinstance(one, Probe) else _of_vector(describer, one) for one in found)
    return [_for_stored(describer, probe) for probe in probes]


def finds_parts(describer: Describer) -> bool:
    """Tell whether parts are looked for by a probe."""
    return hasattr(describer.encoder, "probe_like") and trait(describer.encoder, "in_steps")


def of_signature(describer: Describer, signature: Signature, *, as_part: bool = False) -> Probe:
    """Return a probe whose fit is a cosine. With `as_part`, regions are to resemble it too."""
    if describer.spec.embedding_size:
        return Probe(unit_rows(signature.embedding), np.empty(0, np.float32))
    context, mean = np.split(signature.key.astype(np.float32), [describer.spec.context_size])
    return _like(describer, context, mean if as_part else None)


def of_regions(describer: Describer, mean: Array) -> Probe:
    return _like(describer, None, mean.astype(np.float32))


def _like(describer: Describer, context: F32 | None, region: F32 | None) -> Probe:
    if finds_parts(describer):
        return _for_stored(describer, describer.encoder.probe_like(context, region))  # type: ignore[union-attr]
    terms, spec = (context is not None) + (region is not None), describer.spec
    of_context, of_region = (
        np.zeros(size, np.float32) if own is None else own / max(terms * float(own @ own), 1)
        for own, size in ((context, spec.context_size), (region, spec.region_size))
    )
    return Probe(of_context, of_region)


def _of_vector(describer: Describer, given: Any) -> Probe:
    vector = _FIT_PER_COSINE * unit_rows(_checked(describer, given, "context_size"))
    lengths = 1.0, 1.0
    if describer.spec.region_size and trait(describer.encoder, "in_steps"):
        lengths = CONTEXT_LENGTH, REGION_LENGTH
    if trait(describer.encoder, "region_size") != len(vector):
        return Probe(vector / lengths[0])
    return Probe(vector / (2 * lengths[0]), vector / (2 * lengths[1]))


def _for_stored(describer: Describer, probe: Probe) -> Probe:
    context = _checked(describer, probe.context, "context_size")
    region = _checked(describer, probe.region, "region_size")
    if not math.isfinite(probe.offset):
        raise ModelError("the offset of the encoder's probe must be finite")
    if describer.spec.region_size and not trait(describer.encoder, "in_steps"):
        context, region = (
            spread(weights[None], math.hypot(*weights.tolist()) / length)[0]
            for weights, length in ((context, CONTEXT_LENGTH), (region, REGION_LENGTH))
        )
    return Probe(context, region, float(probe.offset))


def _checked(describer: Describer, values: Any, size: str) -> F32:
    length = getattr(describer.encoder, size, 0)
    weights = np.zeros(length, np.float32) if values is None else np.array(values, np.float32)
    if weights.shape != (length,) or not np.isfinite(weights).all():
        raise ModelError(
            f"by its {size}, the encoder must give {length} finite values for a text or a probe, "
            f"not the shape {weights.shape}"
        )
    return weights
