"""Given tags, predictions and rejections."""

import json
from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from rbir_fast.kernels.arrays import F32, I64
from rbir_fast.model.facts import with_written
from rbir_fast.store.values import distinct, insert, parse_rows, select_in, select_rows, to_blob

THE_FILE = "(file)"  # The person to whom the keywords in a file or its sidecar are put down.
_TABLES = {"tags": "word, person", "predictions": "word, score", "rejections": "word"}
# The join with the table of features is never made: each image stays one transaction, in which a
# word counts by the share of the image's taggers who gave it.
_VOTES = """
    SELECT word, group_concat(row), group_concat(1.0 * votes / people)
    FROM (SELECT row, word, count(*) AS votes FROM tags GROUP BY row, word)
    JOIN (SELECT row, count(DISTINCT person) AS people FROM tags GROUP BY row) USING (row)
    GROUP BY word ORDER BY count(*) DESC, word
"""


class Words(NamedTuple):
    """All that has been said of a picture, in a form that can go with it.

    Attributes:
        facts: What its file said when last read. Only later changes to the keywords apply again.
        tags: Each as (word, person).
        predictions: Each as (word, score).
        rejections: Each as (word,).
    """

    metadata: str | None
    facts: str | None
    tags: list[Any]
    predictions: list[Any]
    rejections: list[Any]


def words_of(connection: Connection, rows: Sequence[int]) -> dict[int, Words]:
    found = select_in(connection, "SELECT row, metadata, facts FROM images WHERE row IN ({})", rows)
    words = {row: Words(metadata, facts, [], [], []) for row, metadata, facts in found}
    for table, columns in _TABLES.items():
        query = f"SELECT row, {columns} FROM {table} WHERE row IN ({{}})"
        for row, *values in select_in(connection, query, rows):
            getattr(words[row], table).append(values)
    return words


def give(connection: Connection, words: Mapping[int, Words]) -> None:
    """Add all but the metadata to what some images have."""
    for table in _TABLES:
        rows = [(row, *values) for row, own in words.items() for values in getattr(own, table)]
        insert(connection, table, rows)


def follow_keywords(
    connection: Connection, row: int, before: str | None, after: str | None
) -> None:
    """Apply the change between two readings of a file's facts. What was untagged stays so."""
    old, new = (set(json.loads(facts)["keywords"] if facts else ()) for facts in (before, after))
    query = "DELETE FROM tags WHERE row = ? AND word = ? AND person = ?"
    connection.executemany(query, [(row, word, THE_FILE) for word in old - new])
    insert(connection, "tags", [(row, word, THE_FILE) for word in new - old])


def note_keywords(connection: Connection, written: Mapping[str, tuple[set[str], int, int]]) -> None:
    """Take, for each path, the keywords that were written beside it and its sidecars' marks."""
    for path, (keywords, *marks) in written.items():
        found = connection.execute("SELECT facts, row FROM images WHERE path = ?", (to_blob(path),))
        values = [(with_written(facts, keywords, marks), row) for facts, row in found]
        connection.executemany("UPDATE images SET facts = ? WHERE row = ?", values)


def tag(connection: Connection, given: Mapping[tuple[int, str], list[str]], replace: bool) -> int:
    """Add words by row and person, and return how many were new. They supersede predictions."""
    if replace:
        connection.executemany("DELETE FROM tags WHERE row = ? AND person = ?", list(given))
    before = connection.total_changes
    insert(
        connection, "tags", [(row, w, who) for (row, who), words in given.items() for w in words]
    )
    added, rows = connection.total_changes - before, list({row for row, _ in given})
    tagged = list({row for (row, _), words in given.items() if words})
    select_in(connection, "DELETE FROM predictions WHERE row IN ({})", tagged)
    touch(connection, rows)
    return added


def untag(connection: Connection, rows: Sequence[int], words: Sequence[str] | None) -> int:
    """Remove some or all tags, and return how many. A named word's prediction goes too."""
    touch(connection, rows)
    if words is None:
        return len(select_in(connection, "DELETE FROM tags WHERE row IN ({}) RETURNING row", rows))
    pairs = [(row, word) for row in rows for word in words]
    connection.executemany("DELETE FROM predictions WHERE row = ? AND word = ?", pairs)
    return max(
        connection.executemany("DELETE FROM tags WHERE row = ? AND word = ?", pairs).rowcount, 0
    )


def reject(connection: Connection, row: int, words: Sequence[str]) -> None:
    pairs = [(row, word) for word in words]
    connection.executemany("DELETE FROM predictions WHERE row = ? AND word = ?", pairs)
    insert(connection, "rejections", pairs)
    touch(connection, [row])


def predict(
    connection: Connection, rows: Sequence[int], predictions: Sequence[tuple[int, str, float]]
) -> None:
    """Replace the predictions of some rows. An image that has gone meanwhile gets none."""
    select_in(connection, "DELETE FROM predictions WHERE row IN ({})", rows)
    query = """
        INSERT INTO predictions SELECT row, guess, ? FROM images, (SELECT ? AS guess) WHERE row = ?
        AND NOT EXISTS (SELECT 1 FROM rejections WHERE row = images.row AND word = guess)
    """
    connection.executemany(query, [(score, word, row) for row, word, score in predictions])
    touch(connection, rows)


def touch(connection: Connection, rows: Sequence[int]) -> None:
    """Tell readers that what they remember of these images is out of date."""
    query = "UPDATE images SET edited = (SELECT version FROM state) WHERE row IN ({})"
    select_in(connection, query, rows)


def tagged_rows(connection: Connection) -> I64:
    return select_rows(connection, "SELECT DISTINCT row FROM tags")


def stored_words(connection: Connection) -> set[str]:
    return {*distinct(connection, "tags", "word"), *distinct(connection, "predictions", "word")}


def votes(connection: Connection) -> Iterator[tuple[str, I64, F32]]:
    """Yield each word, commonest first, with its rows and the share of their taggers who agree."""
    for word, rows, shares in connection.execute(_VOTES):
        yield word, parse_rows(rows), np.fromstring(shares, np.float32, sep=",")


def rejected_for(connection: Connection, id: str) -> set[str]:
    query = "SELECT word FROM rejections JOIN images USING (row) WHERE id = ?"
    return {word for (word,) in connection.execute(query, (to_blob(id),))}
