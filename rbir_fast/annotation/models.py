"""Training, storing and loading an annotator, whichever its method."""

import threading
import warnings
import zipfile
from collections.abc import Callable
from sqlite3 import Connection

import numpy as np

from rbir_fast import arguments
from rbir_fast.annotation.corpus import Corpus
from rbir_fast.annotation.holistic import Holistic
from rbir_fast.annotation.rules import Rules
from rbir_fast.annotation.views import Views
from rbir_fast.errors import ModelError
from rbir_fast.kernels.arrays import F32, I64
from rbir_fast.store.assets import get_asset, pack_arrays, put_asset, unpack_arrays
from rbir_fast.store.view import View

Annotator = Holistic | Rules
METHODS: dict[str, type[Annotator]] = {"holistic": Holistic, "rules": Rules}
_FORMAT = 1  # Changes with the views, the feature classes or the arrays of a model.
_training = threading.Lock()  # BLAS has one thread limit, which two runs would not restore in turn.


def train(method: str, corpus: Corpus, views: Views, workers: int) -> Annotator:
    import threadpoolctl

    # Imported here, so that annotating never waits for SciPy, pandas or scikit-learn.
    fit: Callable[[Corpus, Views], Annotator]
    if method == "rules":
        with warnings.catch_warnings():  # Importing mlxtend changes the process's filters.
            from rbir_fast.annotation.rules_training import train_rules as fit
    else:
        from rbir_fast.annotation.holistic_training import train_holistic as fit
    with _training, threadpoolctl.threadpool_limits(workers):
        return fit(corpus, views)


def save(connection: Connection, method: str, annotator: Annotator) -> None:
    arrays = vars(annotator) | {"format": np.array(_FORMAT)}
    put_asset(connection, _asset(method), pack_arrays(arrays))


class Annotators:
    """Keeps the trained models of an index in memory until they are trained again."""

    def __init__(self, views: Views) -> None:
        self.views = views
        self._loaded: dict[str, tuple[int, Annotator]] = {}

    def get(self, connection: Connection, view: View, method: str | None) -> Annotator:
        """Without a method, return the annotator that was trained last."""
        if method is None:
            name = max(METHODS, key=lambda name: view.assets.get(_asset(name), -1))
        else:
            name = arguments.one_of("method", method, METHODS)
        version = view.assets.get(_asset(name))
        if version is None:
            raise ModelError(
                f"no {f'{method!r} ' if method else ''}annotator is trained: tag some images, "
                "then call train() or run `rbir train`"
            )
        loaded = self._loaded.get(name)
        if loaded is None or loaded[0] != version:
            content = get_asset(connection, _asset(name)) or b""
            loaded = self._loaded[name] = version, self._unpack(name, content)
        return loaded[1]

    def _unpack(self, method: str, content: bytes) -> Annotator:
        try:
            arrays = unpack_arrays(content)
            if arrays.pop("format") == _FORMAT:
                annotator = METHODS[method](**arrays)
                if annotator.is_consistent(self.views):
                    return annotator
        except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError):
            pass
        raise ModelError(f"the {method!r} annotator is damaged or of another release: train again")


def best_words(scores: F32, n: int) -> I64:
    """Return the numbers of each image's n best words, best first."""
    return np.argsort(-scores, axis=1, kind="stable")[:, :n]


def _asset(method: str) -> str:
    return f"{method} annotator"
