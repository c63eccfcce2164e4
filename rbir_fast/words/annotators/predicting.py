"""Training an index's annotators, and asking them for words."""

from sqlite3 import Connection

import numpy as np

from rbir_fast.kernels.arrays import F32, I64, Bool
from rbir_fast.model import arguments
from rbir_fast.model.errors import ModelError
from rbir_fast.model.reports import Tag, TrainReport
from rbir_fast.model.signature import Signature
from rbir_fast.model.threads import in_parallel
from rbir_fast.store import records, tags
from rbir_fast.store.assets import get_asset, put_asset
from rbir_fast.store.collection import Collection
from rbir_fast.store.view import View
from rbir_fast.words.annotators import methods
from rbir_fast.words.annotators.aspects import Aspects
from rbir_fast.words.annotators.corpus import Corpus, Features
from rbir_fast.words.annotators.methods import METHODS, Annotator, asset_of
from rbir_fast.words.annotators.rules import Rules

_BATCH, _IMAGES_PER_COMMIT = 16, 4096


class Annotators:
    """Keeps the trained models of an index in memory until they are trained again."""

    def __init__(self, collection: Collection) -> None:
        self._collection, self._aspects = collection, Aspects(collection.spec)
        self._loaded: dict[str, tuple[int, Annotator]] = {}

    def train(self, method: str, workers: int) -> TrainReport:
        corpus = self._collection.read(lambda connection, view: Corpus.read(connection, view.table))
        annotator = methods.train(method, corpus, self._aspects, workers)
        self._save(method, methods.pack(annotator))
        words = sorted(annotator.words.tolist())
        left_out = sorted({*corpus.words, *corpus.left_out}.difference(words))
        return TrainReport(method, len(corpus), words, left_out)

    def take_over(self, other: Collection, workers: int) -> dict[str, str]:
        """Get the annotators that another index has, in its order. Return why any is missing."""
        theirs, failed = other.view().assets, {}
        trained = sorted((theirs[asset_of(m)], m) for m in METHODS if asset_of(m) in theirs)
        for _, method in trained:
            try:
                if METHODS[method] is not Rules:
                    self.train(method, workers)
                elif asset_of(method) not in self._collection.view().assets:
                    # Rules see palettes alone, which are the same under every descriptor.
                    with other.database.read() as connection:
                        content = get_asset(connection, asset_of(method)) or b""
                    self._save(method, content)
            except ModelError as error:
                failed[asset_of(method)] = str(error)
        return failed

    def get(self, connection: Connection, view: View, method: str | None) -> Annotator:
        """Without a method, return the annotator that was trained last."""
        if method is None:
            name = max(METHODS, key=lambda name: view.assets.get(asset_of(name), -1))
        else:
            name = arguments.one_of("method", method, METHODS)
        if (version := view.assets.get(asset_of(name))) is None:
            raise ModelError(
                f"no {f'{method!r} ' if method else ''}annotator is trained: tag some images, "
                "then call train() or run `rbir train`"
            )
        loaded = self._loaded.get(name)
        if loaded is None or loaded[0] != version:
            content = get_asset(connection, asset_of(name)) or b""
            loaded = self._loaded[name] = version, methods.unpack(name, content, self._aspects)
        return loaded[1]

    def annotate(self, annotator: Annotator, signature: Signature, n: int) -> list[Tag]:
        features = Features(signature.key[None], signature.palette[None])
        scores, evidence = annotator.scores(self._aspects, features)
        best = [word for word in _best_words(scores, n)[0].tolist() if scores[0, word] > 0]
        scored = list(zip(annotator.words[best].tolist(), scores[0, best].tolist(), strict=True))
        if isinstance(annotator, Rules):
            rules = [annotator.rule(evidence[0], word) for word in best]
            return [Tag(*pair, rule=rule) for pair, rule in zip(scored, rules, strict=True)]
        examples = [annotator.examples(evidence[0], word) for word in best]
        with self._collection.database.read() as connection:
            ids = records.ids_of(connection, [row for rows in examples for row in rows])
        return [
            Tag(*pair, tuple(ids[row] for row in rows if row in ids))
            for pair, rows in zip(scored, examples, strict=True)
        ]

    def annotate_all(
        self,
        annotator: Annotator,
        view: View,
        chosen: Bool,
        tagged: bool,
        n: int,
        least: float,
        workers: int,
    ) -> int:
        """Replace the chosen images' predictions. Unless `tagged`, those with tags get none."""
        table, words, database = view.table, annotator.words.tolist(), self._collection.database
        with database.read() as connection:
            wanted = chosen if tagged else chosen & ~table.mask_of(tags.tagged_rows(connection))

        def predict(positions: I64) -> list[tuple[int, str, float]]:
            features = Features(table.keys, table.palettes).take(positions)
            scores, _ = annotator.scores(self._aspects, features)
            best, rows = _best_words(scores, n), table.rows[positions].tolist()
            kept = np.take_along_axis(scores, best, axis=1).tolist()
            return [
                (row, words[word], score)
                for row, own_words, own_scores in zip(rows, best.tolist(), kept, strict=True)
                for word, score in zip(own_words, own_scores, strict=True)
                if score >= least and score > 0
            ]

        for some in _pieces(np.flatnonzero(chosen), _IMAGES_PER_COMMIT):
            batches = in_parallel(predict, _pieces(some[wanted[some]], _BATCH), workers)
            with database.write() as connection:
                predictions = [prediction for batch in batches for prediction in batch]
                tags.predict(connection, table.rows[some].tolist(), predictions)
        return int(np.count_nonzero(wanted))

    def _save(self, method: str, content: bytes) -> None:
        with self._collection.database.write() as connection:
            put_asset(connection, asset_of(method), content)


def _best_words(scores: F32, n: int) -> I64:
    """Return the numbers of each image's n best words, best first."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :n]


def _pieces(positions: I64, size: int) -> list[I64]:
    return [positions[start : start + size] for start in range(0, len(positions), size)]
