"""From what a request asks for to a ranking: its pictures first, and then its stored images."""

import os
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

import numpy as np
from PIL import Image

from rbir_fast.encoders import probing
from rbir_fast.encoders.describer import Describer
from rbir_fast.encoders.protocol import Probe
from rbir_fast.imaging.decoding import load_preview
from rbir_fast.imaging.palette import Palette, palette
from rbir_fast.kernels.arrays import F32
from rbir_fast.kernels.layout import AREA, WHOLE, Block
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.part import Part
from rbir_fast.model.request import Request
from rbir_fast.model.signature import Signature, Size, block_of, box_around, boxes_of, unit_rows
from rbir_fast.model.table import Table
from rbir_fast.search.colours import ByColour
from rbir_fast.search.probes import ByProbe, steered_by
from rbir_fast.search.rankings import ByCosine, ByRegions, ByScores, Ranking, as_key, steered
from rbir_fast.store import records
from rbir_fast.store.view import View

_LEAST_SHARE = 0.03  # Of a part, for a region under it to count.


@dataclass
class Examples:
    """What a request's pictures come to. They are analysed before any transaction begins.

    Attributes:
        signatures: Of the example images, or of the part that was cut out of one.
        part: One that still has to be picked from the example's regions.
        text: What the request's text looks for.
    """

    request: Request
    describer: Describer
    signatures: list[Signature] = field(default_factory=list)
    part: Part | None = None
    colours: Palette | None = None
    text: Probe | None = None

    def __post_init__(self) -> None:
        request, describer = self.request, self.describer
        if request.text:
            (self.text,) = probing.of_texts(describer, [request.text])
        if request.colours is not None:
            given = request.colours
            self.colours = given if isinstance(given, Palette) else Palette.parse(given)
        elif request.by_colour and request.image:
            self.colours = palette(request.image[0], limits=describer.limits)
        elif request.part:
            self._take_part(Part(**request.part | {"mask": self._mask()}))
        elif request.image:
            self.signatures = [describer.describe(image) for image in request.image]

    def ranking(
        self, connection: Connection, view: View, scores: list[F32]
    ) -> tuple[Ranking, list[int]]:
        """Return the ranking, and the positions of the stored images that it leaves out."""
        request, table = self.request, view.table
        if self.colours:
            return ByColour(self.colours.pack(), self.colours.rest), []
        if not (request.id or request.image or self.text):
            return ByScores(sum(scores[1:], scores[0])) if scores else Ranking(), []
        ids = (*request.id, *(one for one in request.unlike if isinstance(one, str)))
        located = [records.locate(connection, id) for id in ids]
        positions = [int(table.rows.searchsorted(row)) for row, _ in located]
        if request.by_colour:
            return ByColour(table.palettes[positions[0]].copy()), positions
        if self.text and not (ids or self.signatures or request.unlike):
            return ByProbe(self.text), []
        if len(ids) == 1 and not (self.signatures or self.part or request.unlike or self.text):
            return _like_stored(table, positions[0], located[0][1]), positions
        spec, describe = self.describer.spec, self.describer.describe
        examples = self.signatures + [
            records.signature_of(connection, spec, id) for id in request.id
        ]
        unlike = [
            records.signature_of(connection, spec, one) if isinstance(one, str) else describe(one)
            for one in request.unlike
        ]
        return self._like(examples, unlike), positions

    def _like(self, examples: list[Signature], unlike: list[Signature]) -> Ranking:
        if self.part and not self.describer.spec.region_size:
            raise ArgumentError("this descriptor has no regions: give a box or mask on an image")
        if self.text or (self.request.part and probing.finds_parts(self.describer)):
            return self._by_probe(examples, unlike)
        if size := self.describer.spec.embedding_size:
            if len(examples) == 1 and not unlike:
                return ByCosine(unit_rows(examples[0].embedding), examples[0].key)
            vectors = unit_rows([one.embedding for one in (*examples, *unlike)]).reshape(-1, size)
            keys = np.stack([one.key for one in (*examples, *unlike)])
            vector, key = (steered(v[: len(examples)], v[len(examples) :]) for v in (vectors, keys))
            return ByCosine(unit_rows(vector) if unlike else vector, as_key(key))
        ranking = ByRegions(
            block_of(examples), [one.size for one in examples], bool(self.request.part)
        )
        ranking.unlike = block_of(unlike) if unlike else None
        if self.part:
            ranking.examples, ranking.labels = _picked(examples[0], self.part)
        return ranking

    def _by_probe(self, examples: list[Signature], unlike: list[Signature]) -> ByProbe:
        describer, source = self.describer, None
        if self.part:
            (_, _, vectors, geometry), labels = _picked(first := examples[0], self.part)
            mean = np.average(vectors, axis=0, weights=geometry[:, AREA])
            towards = [probing.of_regions(describer, mean)]
            source = labels[geometry[:, AREA].argmax()], box_around(boxes_of(geometry, first.size))
        elif self.request.part:
            towards = [probing.of_signature(describer, first := examples[0], as_part=True)]
            source = 0, box_around(boxes_of(first.geometry, first.size))
        else:
            towards = [probing.of_signature(describer, one) for one in examples]
        away = [probing.of_signature(describer, one) for one in unlike]
        return steered_by(self.text, towards, away, source)

    def _take_part(self, part: Part) -> None:
        """Describe a box or mask from its own pixels if there are any, or else pick regions."""
        image = self.request.image[0] if self.request.image else None
        if image is not None and part.has_own_pixels and not isinstance(image, Signature):
            self.signatures = [self.describer.describe_part(image, part)]
        else:
            self.signatures = [] if image is None else [self.describer.describe(image)]
            self.part = part

    def _mask(self) -> Any:
        mask = self.request.mask
        if isinstance(mask, str | os.PathLike | bytes):
            mask = load_preview(mask, 2**31, self.describer.limits)
        return np.asarray(mask.convert("L")) > 127 if isinstance(mask, Image.Image) else mask


def _like_stored(table: Table, position: int, size: Size) -> Ranking:
    """Take the example straight from the table, which is the commonest search and the quickest."""
    if table.embeddings.shape[1]:
        return ByCosine(table.embeddings[position], table.keys[position])
    first, end = table.starts[position : position + 2].tolist()
    starts, key = np.array([0, end - first]), table.keys[position : position + 1]
    return ByRegions((key, starts, table.vectors[first:end], table.geometry[first:end]), [size])


def _picked(signature: Signature, part: Part) -> tuple[Block, list[int]]:
    """Return the regions under a part, each weighted by its overlap, and their labels."""
    areas = part.overlaps(signature)
    labels = np.flatnonzero(areas >= min(_LEAST_SHARE * areas.sum(), areas.max()))
    geometry = signature.geometry[labels]
    geometry[:, AREA] = np.maximum(areas[labels] * WHOLE // areas.sum(), 1)
    starts = np.array([0, len(labels)])
    return (signature.key[None], starts, signature.vectors[labels], geometry), labels.tolist()
