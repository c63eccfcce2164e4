"""Keywords, which match given tags, region concepts and predicted words alike."""

from sqlite3 import Connection

import numpy as np

from rbir_fast.kernels.arrays import F32, I64, Bool
from rbir_fast.kernels.scoring import ANYWHERE, concept_scores
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.options import PLACES, Term
from rbir_fast.store import columns, tags
from rbir_fast.store.view import View

_BEST_PREDICTION = 0.99  # A given tag scores 1, and so ranks first.


def vocabulary(connection: Connection, view: View) -> list[str]:
    """Return every word that can be searched for, sorted."""
    return view.remember(
        "vocabulary", lambda: sorted({*view.labeller.words, *tags.stored_words(connection)})
    )


def evaluate(
    connection: Connection, view: View, term: Term, source: str | None
) -> tuple[Bool, F32]:
    """Return which images have a keyword, and their scores in (0, 1]."""
    word, place = term
    if place is not None:
        if word not in view.labeller.words or source not in {None, "concepts"}:
            raise ArgumentError(f"only region concepts have a place, and {word!r} is not one here")
        source = "concepts"

    def compute() -> tuple[Bool, F32]:
        scores = np.zeros(len(view.table), np.float32)
        if source in {None, "concepts"} and word in view.labeller.words:
            columns.raise_to(scores, _concept_layers(connection, view, word, place))
        if source in {None, "predicted"}:
            predicted = columns.word_layers(connection, view, "predictions", word)
            columns.raise_to(scores, predicted, _BEST_PREDICTION)
        if source in {None, "tags"}:
            columns.raise_to(scores, columns.word_layers(connection, view, "tags", word))
        return scores > 0, scores

    return view.remember(("keyword", word, place, source), compute)


def _concept_layers(
    connection: Connection, view: View, word: str, place: str | None
) -> list[columns.Layer]:
    label, third = view.labeller.words.index(word) + 1, PLACES.index(place) if place else ANYWHERE

    def read(since: int) -> tuple[I64, F32]:
        edited = None if since < 0 else columns.edited_since(connection, view, since)
        table = view.table if edited is None else view.table.take(edited)
        scores = concept_scores(table.concepts, table.starts, table.geometry, label, third)
        found = np.flatnonzero(scores)
        return found if edited is None else edited[found], scores[found]

    return columns.layers_of(connection, view, (view.labeller.fingerprint, label, third), read)
