"""The holistic annotator, after HANOLISTIC (Öztimur Karadağ and Yarman Vural 2009).

At level 0, a fuzzy nearest-neighbour annotator per view gives each word a membership, and so does
a kernel ridge regression on all views together. The meta level is a logistic regression on those
memberships. `holistic_training` fits it all.
"""

import functools
from dataclasses import dataclass

import numpy as np

from rbir_fast.kernels.annotating import fuzzy_memberships, view_distances, weigh
from rbir_fast.kernels.arrays import F32, I8, I16, I64, Array
from rbir_fast.words.annotators.aspects import Aspects
from rbir_fast.words.annotators.corpus import Features

EXAMPLES = 3
_FARTHEST = np.float32(30)  # In the exponent. It keeps similarities clear of denormal numbers.


@dataclass(frozen=True)
class Exemplars:
    """The m training images that new ones are compared with.

    Attributes:
        rows: Their rows in the index.
        columns: (values, m), their views.
        edges: As in `Aspects`.
        view_scales: Two images' similarity is exp(-sum of scale * squared distance).
        starts: (m + 1,) where each one's words begin in `tags`.
        tags: Numbers of words.
    """

    rows: I64
    columns: I8
    edges: I64
    view_scales: F32
    starts: I64
    tags: I64

    def distances(self, vectors: I8) -> F32:
        return view_distances(vectors, self.columns, self.edges)

    def similarities(self, distances: F32) -> F32:
        exponents = np.einsum("v,ive->ie", self.view_scales, distances)
        similarities: F32 = np.exp(-np.minimum(exponents, _FARTHEST))
        return similarities

    def memberships(self, distances: F32, joint: F32) -> F32:
        """Return the roots of all the memberships, the joint one first: (n, 1 + views, words)."""
        of_views = fuzzy_memberships(distances, self.starts, self.tags, joint.shape[1])
        roots: F32 = np.sqrt(np.concatenate([joint.clip(0, 1)[:, None], of_views], axis=1))
        return roots


@dataclass(frozen=True)
class Holistic(Exemplars):
    """Attributes:
    words: The vocabulary.
    weights: (words, m), the ridge regression, in steps of `weight_steps`.
    priors: Each word's share of the training images, from which that regression starts.
    trust: The meta level's weight for each level-0 annotator.
    biases: Its offset for each word.
    """

    words: Array
    weights: I16
    weight_steps: F32
    priors: F32
    trust: F32
    biases: F32

    def scores(self, aspects: Aspects, features: Features) -> tuple[F32, F32]:
        """Return each word's score, (n, words), and each exemplar's similarity, (n, m)."""
        distances = self.distances(aspects.of(features))
        similarities = self.similarities(distances)
        joint = weigh(similarities, self.weights) * self.weight_steps + self.priors
        odds = np.einsum("a,iaw->iw", self.trust, self.memberships(distances, joint)) + self.biases
        return 1 / (1 + np.exp(-odds)), similarities

    def examples(self, similarities: F32, word: int) -> list[int]:
        """Return the rows of the exemplars with a word that are most like one image."""
        having = self._exemplars_by_word[word]
        farness = -similarities[having]
        nearest = farness.argpartition(min(EXAMPLES, len(having)) - 1)[:EXAMPLES]
        rows: list[int] = self.rows[having[nearest[farness[nearest].argsort()]]].tolist()
        return rows

    @functools.cached_property
    def _exemplars_by_word(self) -> list[I64]:
        owners = np.repeat(np.arange(len(self.rows)), np.diff(self.starts))
        ends = np.bincount(self.tags, minlength=len(self.words)).cumsum()
        return np.split(owners[self.tags.argsort(kind="stable")], ends[:-1])

    def is_consistent(self, aspects: Aspects) -> bool:
        """Say whether the kernels can read these arrays."""
        exemplars, words = len(self.rows), len(self.words)
        return (
            np.array_equal(self.edges, aspects.edges)
            and self.columns.shape == (aspects.edges[-1], exemplars)
            and self.weights.shape == (words, exemplars)
            and self.starts.shape == (exemplars + 1,)
            and bool(((self.starts >= 0) & (self.starts <= len(self.tags))).all())
            and bool(((self.tags >= 0) & (self.tags < words)).all())
        )
