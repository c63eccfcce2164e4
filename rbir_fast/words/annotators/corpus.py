"""The tagged images of an index, as annotators learn from them."""

from dataclasses import dataclass
from sqlite3 import Connection
from typing import NamedTuple, Self

import numpy as np

from rbir_fast.kernels.arrays import F32, I8, I64, U8
from rbir_fast.model.errors import ModelError
from rbir_fast.model.table import Table
from rbir_fast.store import tags

MAX_WORDS = 4096


class Features(NamedTuple):
    """What annotators see of n images: their keys, and their packed palettes."""

    keys: I8
    palettes: U8

    def take(self, positions: I64 | slice) -> "Features":
        return Features(self.keys[positions], self.palettes[positions])


@dataclass(frozen=True)
class Corpus:
    """A table of features and a table of tags, linked by the images' numbers from 0.

    Attributes:
        rows: Each image's row in the index.
        words: The vocabulary, commonest first.
        images: For each word, the images that have it.
        agreement: For each of those, the share of the image's taggers who gave the word.
        left_out: The words past MAX_WORDS.
    """

    rows: I64
    features: Features
    words: list[str]
    images: list[I64]
    agreement: list[F32]
    left_out: list[str]

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def read(cls, connection: Connection, table: Table) -> Self:
        words, rows, agreement = [], [], []
        for word, own_rows, shares in tags.votes(connection):
            words.append(word)
            if len(words) <= MAX_WORDS:
                rows.append(own_rows)
                agreement.append(shares)
        if not words:
            raise ModelError("no image has a tag, so there is nothing to learn: tag some first")
        tagged = np.unique(np.concatenate(rows))
        features = Features(table.keys, table.palettes).take(table.positions_of(tagged))
        images = [tagged.searchsorted(own) for own in rows]
        return cls(tagged, features, words[:MAX_WORDS], images, agreement, words[MAX_WORDS:])
