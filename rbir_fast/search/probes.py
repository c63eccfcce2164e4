"""Ranking by a probe, which a text or a part becomes: the whole image, plus its best region."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rbir_fast.encoders import probing
from rbir_fast.encoders.describer import Describer
from rbir_fast.encoders.protocol import Probe
from rbir_fast.kernels.arrays import F32, F64, I8, I64, U16, Bool
from rbir_fast.kernels.layout import BOTTOM, LEFT, RIGHT, TOP
from rbir_fast.kernels.probing import fits, key_terms
from rbir_fast.kernels.ranking import rank_by_cosine
from rbir_fast.kernels.scoring import best_scores
from rbir_fast.model.hit import Match
from rbir_fast.model.reports import Tag
from rbir_fast.model.request import Request
from rbir_fast.model.signature import Box, Signature, Size, box_around, boxes_of, unit_rows
from rbir_fast.model.table import Table
from rbir_fast.search.rankings import REPULSION, Measures, Ranked, Ranking, limit_of
from rbir_fast.store.view import View

_RANKED_IN_FULL = 4096
_SHORTLIST_BASE, _SHORTLIST_PER_HIT = 400, 20
_EXAMPLE_WEIGHT = 0.4  # Beside a text's. Two pictures are more alike than a picture and a text.
_TYPICAL_LIKENESS = 0.5  # An example that fits this well leaves the text's score as it is.
_NEARLY_BEST = 0.7  # Of the way from the median region's term to the best's.
_LOWEST_FIT = -700  # Below this, a score would round to 0.


@dataclass
class ByProbe(Ranking):
    """Losses are the fit with its sign turned.

    Attributes:
        scored: Whether hits get a score, as for text. Otherwise their distance is 1 - fit.
        source: For a part, the label of its main region in the example, and its box there.
    """

    probe: Probe
    scored: bool = True
    source: tuple[int, Box] | None = None
    can_miss = True

    def best(self, view: View, request: Request, allowed: Bool, count: int) -> Ranked:
        (context, region, offset), table = self.probe, view.table
        candidates = np.flatnonzero(allowed)
        if not request.exact and region.size:
            candidates = self._shortlist(view, allowed, candidates, count, request.shortlist)
        if region.size:
            found = fits(context, region, table.block, candidates) + np.float32(offset)
            best = best_scores(found, 1 - found <= limit_of(request), count)
            return -found[best], candidates[best]
        length = np.float32(math.hypot(*context.tolist()) or 1)
        gaps, positions = rank_by_cosine(
            context / length, table.embeddings, candidates, count, math.inf
        )
        return (gaps - 1) * length - np.float32(offset), positions

    def measures(self, losses: F32) -> Measures:
        return (None, _scores(-losses).tolist()) if self.scored else ((1 + losses).tolist(), None)

    def matches(self, table: Table, position: int, size: Size) -> list[Match]:
        own = table.regions_of(position)
        return self.matches_among(table.vectors[own], table.geometry[own], size)

    def box(self, table: Table, position: int, size: Size) -> Box | None:
        return _box_of(self.matches(table, position, size))

    def matches_among(self, vectors: I8, geometry: U16, size: Size) -> list[Match]:
        """Return the best region, and those nearly as good that join it: an object's pieces."""
        if not self.probe.region.any():
            return []
        terms = np.einsum("rd,d->r", vectors, self.probe.region)
        leads = terms - np.median(terms)
        chosen = _joined(geometry, int(terms.argmax()), leads >= _NEARLY_BEST * leads.max())
        chosen = chosen[np.argsort(-terms[chosen], kind="stable")]
        masses = np.maximum(leads[chosen], 1e-9)
        cosines = np.einsum("rd,d->r", unit_rows(vectors[chosen]), unit_rows(self.probe.region))
        label, own_box = self.source or (0, None)
        columns = chosen.tolist(), (masses / masses.sum()).tolist(), (1 - cosines).clip(0).tolist()
        return [
            Match(label, region, mass, distance, own_box, box)
            for region, mass, distance, box in zip(
                *columns, boxes_of(geometry[chosen], size), strict=True
            )
        ]

    def _shortlist(self, view: View, allowed: Bool, passing: I64, count: int, way: str) -> I64:
        """Choose by a lower bound: every key, and the regions in the most promising lists.

        The graph is no help. Its links join pictures, and a text is far from all of them.
        """
        (context, region, _), snapshot = self.probe, view.snapshot
        covered = passing[: passing.searchsorted(snapshot.covered)]
        few = len(covered) <= _RANKED_IN_FULL and way != "hnsw"
        if few or way == "scan" or not (lists := snapshot.region_lists()):
            return passing
        terms = key_terms(context, region, view.table.keys[: snapshot.covered], covered)
        if region.any():
            lists.raise_terms(region, terms[1])
        size = _SHORTLIST_BASE + _SHORTLIST_PER_HIT * count
        likely = best_scores(terms[0] + terms[1], allowed[: snapshot.covered], size)
        return np.concatenate([np.sort(likely), passing[len(covered) :]])


def steered_by(
    text: Probe | None,
    towards: Sequence[Probe],
    away: Sequence[Probe],
    source: tuple[int, Box] | None,
) -> ByProbe:
    """Add up the probes of examples, of images to move away from, and of a text."""
    weights = [1 / len(towards) for _ in towards] + [-REPULSION / len(away) for _ in away]
    examples = _sum(given := [*towards, *away], weights)
    if text is None:
        return ByProbe(examples._replace(offset=1 - sum(weights)), False, source)
    weight = _EXAMPLE_WEIGHT * _length(text) / (_length(given[0]) or 1)
    examples = examples._replace(offset=-_TYPICAL_LIKENESS * sum(weights))
    return ByProbe(_sum([text, examples], [1, weight]), True, source)


def score_words(describer: Describer, signature: Signature, words: Sequence[str]) -> list[Tag]:
    """Return the words, best first, with the scores and boxes that a search by each would give."""
    tags = []
    for word, probe in zip(words, probing.of_texts(describer, words), strict=True):
        if probe.region.size:
            whole = signature.key[: probe.context.size]
            fit = np.einsum("rd,d->r", signature.vectors, probe.region).max()
        else:
            whole, fit = unit_rows(signature.embedding), 0  # type: ignore[assignment]
        fit += np.einsum("d,d", whole, probe.context) + probe.offset
        matches = ByProbe(probe).matches_among(
            signature.vectors, signature.geometry, signature.size
        )
        tags.append(Tag(word, float(_scores(fit)), box=_box_of(matches)))
    return sorted(tags, key=lambda tag: -tag.score)


def _scores(fit: F32) -> F64:
    scores: F64 = 1 / (1 + np.exp(-np.maximum(fit, _LOWEST_FIT, dtype=np.float64)))
    return scores


def _box_of(matches: Sequence[Match]) -> Box | None:
    return box_around([match.box for match in matches]) if matches else None


def _joined(geometry: U16, first: int, eligible: Bool) -> I64:
    """Return the eligible regions that a chain of touching boxes links to the first."""
    starts, ends = geometry[:, [LEFT, TOP]], geometry[:, [RIGHT, BOTTOM]]
    reaches = (starts[:, None] <= ends).all(axis=2)
    touching = reaches & reaches.T & eligible
    chosen = np.arange(len(geometry)) == first
    while (more := chosen | touching[chosen].any(axis=0)).sum() > chosen.sum():
        chosen = more
    return np.flatnonzero(chosen)


def _sum(probes: Sequence[Probe], weights: Sequence[float]) -> Probe:
    pairs = list(zip(probes, weights, strict=True))
    context, region, offset = (sum(w * probe[part] for probe, w in pairs) for part in range(3))
    return Probe(context, region, float(offset))


def _length(probe: Probe) -> float:
    return math.hypot(*probe.context.tolist()) or math.hypot(*probe.region.tolist())
