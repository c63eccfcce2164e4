"""The built-in descriptors by name, and the match between an index and an encoder."""

import dataclasses
import importlib
import re
from typing import Any

from rbir_fast.encoders import DESCRIPTORS
from rbir_fast.encoders.describer import Describer, spec_of
from rbir_fast.encoders.protocol import Encoder
from rbir_fast.encoders.vectors import Vectors
from rbir_fast.model import arguments
from rbir_fast.model.errors import ArgumentError, StoreError
from rbir_fast.model.limits import Limits
from rbir_fast.model.signature import Spec

DEFAULT = DESCRIPTORS[0]
OF_THE_TREE = "paper"  # The fuzzy-ID3 tree is defined on this one's features.
Descriptor = str | Encoder


def describer_of(descriptor: Descriptor, model: Any, device: Any, limits: Any) -> Describer:
    """Take a built-in name, "vectors:N" for `Vectors(N)`, or an encoder."""
    folder = None if model is None else arguments.absolute(model)
    settings, encoder = (folder, arguments.text("device", device)), descriptor
    if isinstance(encoder, str):
        sized = re.fullmatch(rf"{Vectors.name}:([0-9]{{1,9}})", encoder)
        if not (sized or encoder in DESCRIPTORS):
            arguments.one_of("descriptor", encoder, (*DESCRIPTORS, f"{Vectors.name}:N"))
        encoder = Vectors(int(sized[1])) if sized else _built_in(encoder)(*settings)
    spec, ours = spec_of(encoder), type(encoder).__module__.startswith(f"{__package__}.")
    if not ours and spec.name in (*DESCRIPTORS, Vectors.name):
        raise ArgumentError(
            f"{spec.name!r} is a built-in descriptor: give the encoder another name"
        )
    return Describer(dataclasses.replace(spec, built_in=ours), encoder, Limits.of(limits))


def describer_for(stored: Spec, given: Describer | None, *settings: Any) -> Describer:
    """Return the describer of an existing index. Only the caller's code is ever run for it.

    Without the right encoder, an index can still be searched by id, keyword and colour.
    """
    if given and given.spec.name != stored.name:
        raise StoreError(
            f"the index uses descriptor {stored.name!r}, not {given.spec.name!r}: "
            "`rbir convert` changes it"
        )
    if given is None and not stored.built_in:
        reason = f"open the index with its encoder, {stored.name!r}, as descriptor="
        return Describer(stored, None, Limits.of(settings[-1]), reason)
    if given is None and stored.name == Vectors.name:
        given = describer_of(Vectors(stored.embedding_size), *settings)
    elif given is None and stored.name in DESCRIPTORS:
        given = describer_of(stored.name, *settings)
    if given is None or stored.version > given.spec.version:
        raise StoreError(
            f"the index uses descriptor {stored.name!r} version {stored.version}, which is newer "
            "than this code: upgrade it"
        )
    if not stored.key_size:  # Format 1 recorded no sizes.
        stored = dataclasses.replace(given.spec, version=stored.version)
    if stored.version < given.spec.version:
        reason = f"the index has the older version {stored.version}, which `rbir convert` upgrades"
        return Describer(stored, None, given.limits, reason)
    if stored != given.spec:
        raise StoreError(f"the index holds vectors of other sizes than this {stored.name!r} makes")
    return given


def _built_in(name: str) -> Any:
    return getattr(importlib.import_module(f"{__package__}.{name}"), name.title())
