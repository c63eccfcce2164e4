"""Learning from the given tags, and predicting words for other images."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Unpack

import numpy as np

from rbir_fast import arguments
from rbir_fast.annotation import models
from rbir_fast.annotation.corpus import Corpus, Features
from rbir_fast.annotation.results import Tag, TrainReport
from rbir_fast.annotation.rules import Rules
from rbir_fast.annotation.views import Views
from rbir_fast.api.tagging import Tagging
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import ArgumentError
from rbir_fast.kernels.arrays import I64
from rbir_fast.pixels.decoding import ImageLike
from rbir_fast.retrieval.request import Filters, refuse_unknown, select
from rbir_fast.store import records
from rbir_fast.store.values import select_rows

_BATCH, _IMAGES_PER_COMMIT = 16, 4096
# An image that was removed or replaced meanwhile gets no prediction.
_PUT_PREDICTION = "INSERT INTO predictions SELECT row, ?, ? FROM images WHERE row = ?"


class Annotating(Tagging):
    def train(self, method: str = "holistic", *, workers: int | None = None) -> TrainReport:
        """Fit an annotator to the given tags, and store it in the index.

        Args:
            method: "holistic", or "rules" for the association rules of More and Mishra.
        """
        method = arguments.one_of("method", method, models.METHODS)
        workers = arguments.worker_count(workers)
        with self._catalogue.read() as (connection, view):
            corpus = Corpus.read(connection, view.table)
        annotator = models.train(method, corpus, self._annotators.views, workers)
        with self._database.write() as connection:
            models.save(connection, method, annotator)
        words = sorted(annotator.words.tolist())
        left_out = sorted({*corpus.words, *corpus.left_out}.difference(words))
        return TrainReport(method, len(corpus), words, left_out)

    def annotate(
        self,
        image: ImageLike | Signature | None = None,
        n: int = 5,
        *,
        id: str | None = None,
        method: str | None = None,
    ) -> list[Tag]:
        """Return up to n words for an image or a stored one, best first. Nothing is stored.

        Args:
            method: Which trained annotator to ask. The default is the one trained last.
        """
        n = arguments.whole_number("n", n, least=1)
        if (image is None) == (id is None):
            raise ArgumentError("give either an image or an id to annotate")
        with self._catalogue.read() as (connection, view):
            annotator = self._annotators.get(connection, view, method)
            if image is None:
                image = records.get(connection, self._spec, arguments.image_id(id)).signature
        signature = self.describe(image)
        features = Features(signature.key[None], signature.palette[None])
        scores, evidence = annotator.scores(self._annotators.views, features)
        best = [word for word in models.best_words(scores, n)[0].tolist() if scores[0, word] > 0]
        scored = list(zip(annotator.words[best].tolist(), scores[0, best].tolist(), strict=True))
        if isinstance(annotator, Rules):
            rules = [annotator.rule(evidence[0], word) for word in best]
            return [Tag(*pair, rule=rule) for pair, rule in zip(scored, rules, strict=True)]
        examples = [annotator.examples(evidence[0], word) for word in best]
        with self._database.read() as connection:
            ids = records.ids_of(connection, [row for rows in examples for row in rows])
        return [
            Tag(*pair, tuple(ids[row] for row in rows if row in ids))
            for pair, rows in zip(scored, examples, strict=True)
        ]

    def annotate_all(
        self,
        n: int = 5,
        *,
        min_score: float = 0.1,
        tagged: bool = False,
        method: str | None = None,
        workers: int | None = None,
        **filters: Unpack[Filters],
    ) -> int:
        """Store predicted words for the untagged images, and return how many images were seen.

        `keywords=` then finds them. Earlier predictions are replaced, and given tags never change.

        Args:
            n: The most words that an image gets.
            min_score: Leave out words that score less, so that no image is padded with guesses.
            tagged: Also predict for the images that have given tags.
            filters: Only these images; see `Filters`.
        """
        refuse_unknown(filters, Filters)
        n, workers = arguments.whole_number("n", n, least=1), arguments.worker_count(workers)
        (least,) = arguments.finite_numbers("min_score", [min_score], 1)
        if not 0 <= least <= 1:
            raise ArgumentError(f"min_score must be from 0 to 1, not {least}")
        with self._catalogue.read() as (connection, view):
            annotator, table = self._annotators.get(connection, view, method), view.table
            chosen = wanted = select(connection, view, filters)[0]
            if not tagged:
                given = select_rows(connection, "SELECT DISTINCT row FROM tags")
                wanted = chosen & ~table.mask_of(given)
        features, words = Features(table.keys, table.palettes), annotator.words.tolist()

        def predict(positions: I64) -> list[tuple[str, float, int]]:
            scores, _ = annotator.scores(self._annotators.views, features.take(positions))
            best, rows = models.best_words(scores, n), table.rows[positions].tolist()
            kept = np.take_along_axis(scores, best, axis=1).tolist()
            return [
                (words[word], score, row)
                for row, own_words, own_scores in zip(rows, best.tolist(), kept, strict=True)
                for word, score in zip(own_words, own_scores, strict=True)
                if score >= least and score > 0
            ]

        with ThreadPoolExecutor(workers, "rbir") as pool:
            for some in _pieces(np.flatnonzero(chosen), _IMAGES_PER_COMMIT):
                predictions = list(pool.map(predict, _pieces(some[wanted[some]], _BATCH)))
                with self._database.write() as connection:
                    old = [(row,) for row in table.rows[some].tolist()]
                    connection.executemany("DELETE FROM predictions WHERE row = ?", old)
                    connection.executemany(_PUT_PREDICTION, (p for ps in predictions for p in ps))
        return int(np.count_nonzero(wanted))

    @functools.cached_property
    def _annotators(self) -> models.Annotators:
        return models.Annotators(Views(self._spec))


def _pieces(positions: I64, size: int) -> list[I64]:
    return [positions[start : start + size] for start in range(0, len(positions), size)]
