"""The one way through for a request: filter, shortlist, rank, group, page.

Pages are stable because the ranking does not depend on k. Where a shortlist can miss, the ranking
is built in tiers of 10, 40, 160, ... results, each from a longer shortlist and leaving out the
earlier tiers. An image that one tier missed turns up in the next, so no page repeats or skips one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np

from rbir_fast.encoders.describer import Describer
from rbir_fast.kernels.arrays import I64, Bool
from rbir_fast.model.hit import Hit, Match
from rbir_fast.model.request import Request
from rbir_fast.model.signature import Box, Size
from rbir_fast.model.table import Table
from rbir_fast.search import filters
from rbir_fast.search.examples import Examples
from rbir_fast.search.hits import Hits, Origin
from rbir_fast.search.rankings import Ranked, Ranking
from rbir_fast.store import columns, records
from rbir_fast.store.collection import Collection
from rbir_fast.store.view import View

_FIRST_TIER, _TIER_GROWTH = 10, 4


def search(collection: Collection, describer: Describer, request: Request) -> Hits:
    describer.limits.check("k", request.offset + request.k)
    examples = Examples(request, describer)

    def run(connection: Connection, view: View) -> list[Hit]:
        allowed, scores = filters.select(connection, view, request)
        ranking, left_out = examples.ranking(connection, view, scores)
        if left_out:
            allowed = allowed.copy()
            allowed[left_out[0] if len(left_out) == 1 else left_out] = False
        losses, positions, in_order = _ranked(connection, view, request, ranking, allowed)
        page = slice(request.offset, request.offset + request.k)
        losses, positions = losses[page], positions[page]
        if not in_order:
            order = losses.argsort(kind="stable")
            losses, positions = losses[order], positions[order]
        distances, fits = ranking.measures(losses)
        if fits is None and scores:
            fits = (sum(score[positions] for score in scores) / len(scores)).tolist()  # type: ignore[union-attr]
        evidence = Evidence(view.table, view.labeller.words, ranking)
        return _hits(connection, evidence, positions, distances, fits)

    origin = Origin(collection.database.folder, request, examples.signatures)
    return Hits(collection.read(run), origin)


@dataclass
class Evidence:
    """What a hit needs in order to explain itself later."""

    table: Table
    words: Sequence[str]
    ranking: Ranking

    def concepts(self, position: int) -> list[str]:
        labels = self.table.concepts[self.table.regions_of(position), 0].tolist()
        return [self.words[label - 1] for label in dict.fromkeys(labels) if label]

    def matches(self, position: int, size: Size) -> list[Match]:
        return self.ranking.matches(self.table, position, size)

    def box(self, position: int, size: Size) -> Box | None:
        return self.ranking.box(self.table, position, size)

    def only(self, position: int) -> "Evidence":
        return Evidence(self.table.take(np.array([position])), list(self.words), self.ranking)


def _ranked(
    connection: Connection, view: View, request: Request, ranking: Ranking, allowed: Bool
) -> tuple[*Ranked, bool]:
    """Return the ranking up to the end of the page, and whether it is in order throughout."""
    wanted, group_by = request.offset + request.k, request.group_by
    tier = _FIRST_TIER if ranking.can_miss and not request.exact else wanted
    if tier >= wanted and not group_by:
        return *ranking.best(view, request, allowed, tier), True
    if group_by and not request.lenient:
        filters.require_field(connection, view, group_by)
    tiers, count, size = [], 0, tier
    while True:
        losses, positions = ranking.best(view, request, allowed, size)
        is_last, allowed = len(positions) < size, allowed.copy()
        allowed[positions] = False
        if group_by:
            firsts, members = _one_per_group(connection, view, group_by, positions)
            losses, positions, allowed = losses[firsts], positions[firsts], allowed & ~members
        tiers.append((losses, positions))
        if is_last or (count := count + len(positions)) >= wanted:
            return (
                np.concatenate([t[0] for t in tiers]),
                np.concatenate([t[1] for t in tiers]),
                False,
            )
        size, tier = tier * (_TIER_GROWTH - 1), tier * _TIER_GROWTH


def _one_per_group(
    connection: Connection, view: View, field: str, positions: I64
) -> tuple[I64, Bool]:
    """Return the places of each group's first image, and all the images of those groups.

    An image without the field is a group of its own.
    """
    rows = view.table.rows[positions].tolist()
    values = columns.values_of(connection, field, rows)
    groups = [("value", values[row]) if row in values else ("row", row) for row in rows]
    firsts = sorted({group: place for place, group in reversed(list(enumerate(groups)))}.values())
    members = filters.with_values(connection, view, field, list(set(values.values())))
    return np.array(firsts, np.int64), members


def _hits(
    connection: Connection,
    evidence: Evidence,
    positions: I64,
    distances: Sequence[float] | None,
    scores: Sequence[float] | None,
) -> list[Hit]:
    rows = evidence.table.rows[positions].tolist()
    details, nothing = records.details(connection, rows), [None] * len(rows)
    found = zip(rows, distances or nothing, scores or nothing, positions.tolist(), strict=True)
    return [Hit(details[row], distance, score, evidence, at) for row, distance, score, at in found]
