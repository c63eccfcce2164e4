"""The options of a search, and how a search runs on one view."""

import math
from collections.abc import Iterable, Iterator, Mapping
from sqlite3 import Connection
from typing import Any, TypedDict

import numpy as np

from rbir_fast import arguments
from rbir_fast.descriptors.signature import STEP
from rbir_fast.errors import ArgumentError
from rbir_fast.kernels.arrays import F32, Bool
from rbir_fast.kernels.scoring import best_scores
from rbir_fast.limits import Limits
from rbir_fast.pixels.decoding import PathLike
from rbir_fast.retrieval import filters, keywords
from rbir_fast.retrieval.hits import Hit, read_hits
from rbir_fast.retrieval.keywords import Keywords
from rbir_fast.retrieval.nearest import SHORTLISTS, exact_nearest, nearest
from rbir_fast.retrieval.query import Query
from rbir_fast.store.view import View


class Filters(TypedDict, total=False):
    """Which images may be returned. They apply before the top k is cut.

    Attributes:
        keywords: Words that an image must all have. A region concept can be given a place, "top",
            "middle" or "bottom", as in {"sky": "top"} or [("sky", "top")].
        exclude: Words, in the same forms, that it must not have.
        source: Match words only against "tags", "concepts" or "predicted" words.
        where: Conditions on metadata: {"brand": "acme", "size": [9, 10], "price": {"lt": 50}}.
        folder: Only files under this folder.
        ids: Only these images.
    """

    keywords: Keywords | None
    exclude: Keywords | None
    source: str | None
    where: Mapping[str, Any] | None
    folder: PathLike | None
    ids: Iterable[str] | None


class SearchOptions(Filters, total=False):
    """Attributes:
    offset: How many hits to skip. Pages neither repeat nor skip an image.
    max_distance: Leave out images that are further from the example.
    exact: Return the true nearest, without a shortlist.
    shortlist: "auto", "scan" or "hnsw".
    """

    offset: int
    max_distance: float | None
    exact: bool
    shortlist: str


def refuse_unknown(options: Mapping[str, Any], known: Any) -> None:
    if unknown := options.keys() - known.__optional_keys__:
        choices = ", ".join(sorted(known.__optional_keys__))
        raise ArgumentError(f"unknown option {min(unknown)!r}; the options are {choices}")


def reusable(options: Any) -> Any:
    """Turn the generators among options into lists, for options that several searches read."""
    if isinstance(options, Mapping):
        return {name: reusable(value) for name, value in options.items()}
    return list(options) if isinstance(options, Iterator) else options


def page(k: int, offset: int, limits: Limits) -> slice:
    offset = arguments.whole_number("offset", offset)
    end = offset + arguments.whole_number("k", k, least=1)
    limits.check("k", end)
    return slice(offset, end)


def select(connection: Connection, view: View, options: Filters) -> tuple[Bool, list[F32]]:
    """Return the images that pass the filters, and all images' scores for each keyword."""
    allowed, scores, source = view.alive, [], options.get("source")
    if source is not None:
        arguments.one_of("source", source, keywords.SOURCES)
    if (where := options.get("where")) is not None:
        allowed = filters.matching(connection, view, where)
    if (folder := options.get("folder")) is not None:
        allowed = allowed & filters.inside(connection, view, folder)
    if (ids := options.get("ids")) is not None:
        allowed = allowed & filters.among(connection, view, ids)
    if (wanted := options.get("keywords")) is not None:
        for present, score in keywords.evaluate(connection, view, wanted, source):
            allowed = allowed & present
            scores.append(score)
    if (unwanted := options.get("exclude")) is not None:
        for present, _ in keywords.evaluate(connection, view, unwanted, source):
            allowed = allowed & ~present
    return allowed, scores


def run_search(
    connection: Connection,
    view: View,
    query: Query | None,
    left_out: list[int],
    wanted: slice,
    options: SearchOptions,
) -> list[Hit]:
    """Rank by the example if there is one, and otherwise by the keywords."""
    allowed, scores = select(connection, view, options)
    if left_out:
        allowed = allowed.copy()
        allowed[left_out] = False
    limit, distances = options.get("max_distance"), None
    if query is None:
        if not scores or limit is not None:
            raise ArgumentError("give an image or an id to search by, or keywords alone")
        total = scores[0] if len(scores) == 1 else np.sum(scores, axis=0)
        positions = best_scores(total, allowed, wanted.stop)[wanted]
    else:
        limit = math.inf if limit is None else distance_in_steps(limit)
        shortlist = arguments.one_of("shortlist", options.get("shortlist", "auto"), SHORTLISTS)
        if options.get("exact"):
            steps, positions = exact_nearest(view, query, allowed, wanted.stop, limit)
        else:
            steps, positions = nearest(view, query, allowed, wanted.stop, limit, shortlist)
        order = steps[wanted].argsort(kind="stable")
        distances, positions = (steps[wanted][order] * STEP).tolist(), positions[wanted][order]
    means = np.mean([score[positions] for score in scores], axis=0).tolist() if scores else None
    return read_hits(connection, view, positions, distances, means, query)


def distance_in_steps(distance: Any) -> float:
    (limit,) = arguments.finite_numbers("max_distance", [distance], 1)
    if limit < 0:
        raise ArgumentError(f"max_distance cannot be negative: {limit}")
    return min(limit / STEP, 1e30)
