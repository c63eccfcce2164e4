"""Keywords, which match given tags, region concepts and predicted words alike."""

import difflib
from collections.abc import Iterable, Mapping
from sqlite3 import Connection

import numpy as np

from rbir_fast import arguments
from rbir_fast.descriptors.signature import PLACES
from rbir_fast.errors import ArgumentError, NotFoundError
from rbir_fast.kernels.arrays import F32, Bool
from rbir_fast.kernels.scoring import ANYWHERE, concept_scores
from rbir_fast.store.values import select_rows
from rbir_fast.store.view import View

Term = tuple[str, str | None]  # A word, and its place if it has one.
Keywords = str | Iterable[str | Term] | Mapping[str, str | None]
SOURCES = ("tags", "concepts", "predicted")
_BEST_PREDICTION = np.float32(0.99)  # A given tag scores 1, and so ranks first.
# Hops along the index from word to word, where DISTINCT would read every row.
_WORDS = """
    WITH RECURSIVE words(word) AS (
        SELECT min(word) FROM {0} UNION ALL
        SELECT (SELECT min(word) FROM {0} WHERE word > words.word) FROM words WHERE word NOT NULL
    ) SELECT word FROM words WHERE word NOT NULL
"""


def vocabulary(connection: Connection, view: View) -> list[str]:
    """Return every word that can be searched for, sorted."""

    def collect() -> list[str]:
        stored = (connection.execute(_WORDS.format(table)) for table in ("tags", "predictions"))
        return sorted({*view.labeller.words, *(word for rows in stored for (word,) in rows)})

    return view.remember("vocabulary", collect)


def evaluate(
    connection: Connection, view: View, keywords: Keywords, source: str | None
) -> list[tuple[Bool, F32]]:
    """Return, for each keyword, which images have it and their scores in (0, 1]."""
    return [_term(connection, view, word, place, source) for word, place in terms_of(keywords)]


def terms_of(keywords: Keywords) -> list[Term]:
    given = keywords.items() if isinstance(keywords, Mapping) else arguments.several(keywords)
    pairs = [one if isinstance(one, tuple) and len(one) == 2 else (one, None) for one in given]
    return [(arguments.word(word), place) for word, place in pairs]


def _term(
    connection: Connection, view: View, word: str, place: str | None, source: str | None
) -> tuple[Bool, F32]:
    if place is not None:
        arguments.one_of(f"the place of {word!r}", place, PLACES)
        if word not in view.labeller.words or source not in {None, "concepts"}:
            raise ArgumentError(f"only region concepts have a place, and {word!r} is not one here")
        source = "concepts"

    def compute() -> tuple[Bool, F32]:
        scores = _scores(connection, view, word, place, SOURCES if source is None else (source,))
        if not scores.any():
            _require_known(word, vocabulary(connection, view))
        return scores > 0, scores

    return view.remember(("keyword", word, place, source), compute)


def _scores(
    connection: Connection, view: View, word: str, place: str | None, sources: Iterable[str]
) -> F32:
    table, concepts = view.table, list(view.labeller.words)
    if "concepts" in sources and word in concepts:
        label, third = concepts.index(word) + 1, PLACES.index(place) if place else ANYWHERE
        scores = concept_scores(table.concepts, table.starts, table.geometry, label, third)
    else:
        scores = np.zeros(len(table), np.float32)
    if "predicted" in sources:
        query = "SELECT group_concat(row), group_concat(score) FROM predictions WHERE word = ?"
        rows, values = connection.execute(query, (word,)).fetchone()
        if rows:
            positions = table.positions_of(np.fromstring(rows, np.int64, sep=","))
            predicted = np.fromstring(values, np.float32, sep=",").clip(1e-6, 1) * _BEST_PREDICTION
            scores[positions] = np.maximum(scores[positions], predicted)
    if "tags" in sources:
        tagged = select_rows(connection, "SELECT row FROM tags WHERE word = ?", (word,))
        scores[table.positions_of(tagged)] = 1
    return scores


def _require_known(word: str, known: list[str]) -> None:
    if word not in known:
        nearest = difflib.get_close_matches(word[:100], known, n=3, cutoff=0)
        raise NotFoundError(f"unknown keyword {word!r}; the nearest are {', '.join(nearest)}")
