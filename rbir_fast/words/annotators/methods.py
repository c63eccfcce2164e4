"""Training, packing and unpacking an annotator, whichever its method."""

import warnings
import zipfile
from collections.abc import Callable

import numpy as np

from rbir_fast.model.errors import ModelError
from rbir_fast.model.threads import blas_threads
from rbir_fast.store.assets import pack_arrays, unpack_arrays
from rbir_fast.words.annotators.aspects import Aspects
from rbir_fast.words.annotators.corpus import Corpus
from rbir_fast.words.annotators.holistic import Holistic
from rbir_fast.words.annotators.rules import Rules

Annotator = Holistic | Rules
METHODS: dict[str, type[Annotator]] = {"holistic": Holistic, "rules": Rules}
_FORMAT = 1  # Changes with the aspects, the feature classes or the arrays of a model.


def train(method: str, corpus: Corpus, aspects: Aspects, workers: int) -> Annotator:
    # Imported here, so that annotating never waits for SciPy, or needs pandas and scikit-learn.
    fit: Callable[[Corpus, Aspects], Annotator]
    if METHODS[method] is Rules:
        try:
            with warnings.catch_warnings():  # Importing mlxtend changes the process's filters.
                from rbir_fast.words.annotators.rules_training import train_rules as fit
        except ImportError as error:
            raise ModelError('training rules needs the extra: pip install ".[rules]"') from error
    else:
        from rbir_fast.words.annotators.holistic_training import train_holistic as fit
    with blas_threads(workers):
        return fit(corpus, aspects)


def pack(annotator: Annotator) -> bytes:
    return pack_arrays(vars(annotator) | {"format": np.array(_FORMAT)})


def unpack(method: str, content: bytes, aspects: Aspects) -> Annotator:
    try:
        arrays = unpack_arrays(content)
        if arrays.pop("format") == _FORMAT:
            annotator = METHODS[method](**arrays)
            if annotator.is_consistent(aspects):
                return annotator
    except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError):
        pass
    raise ModelError(f"the {method!r} annotator is damaged or of another release: train again")


def asset_of(method: str) -> str:
    return f"{method} annotator"
