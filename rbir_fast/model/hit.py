"""One image found. What is costly to work out is left until it is read."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from rbir_fast.model.metadata import shown_metadata
from rbir_fast.model.signature import Box, Size


@dataclass(frozen=True)
class Match:
    """A region of a hit that answers to a region of the query, or to its text.

    Attributes:
        query_region: The region's number in the query, as `segment` gives it. A box or mask on
            an image is segmented on its own, and then this numbers its pieces.
        region: The region's number in the hit.
        mass: The share of the query that goes there. An example's masses add up to 1.
        distance: Between the two.
        query_box: Where the query's region is; None for text.
        box: Where the hit's region is.
        example: Which of several example images `query_region` belongs to.
    """

    query_region: int
    region: int
    mass: float
    distance: float
    query_box: Box | None
    box: Box
    example: int = 0


class Details(NamedTuple):
    """An image's stored row. Words are one per line, and a prediction starts with its score."""

    id: str
    path: str | None
    width: int
    height: int
    metadata: str | None
    facts: str | None
    tags: str | None
    predictions: str | None


class Evidence(Protocol):
    """Explains the hits of one search, by their positions."""

    def concepts(self, position: int) -> list[str]: ...

    def matches(self, position: int, size: Size) -> list[Match]: ...

    def box(self, position: int, size: Size) -> Box | None: ...

    def only(self, position: int) -> "Evidence":
        """Return the evidence for one hit, which is at position 0 in it."""


class Hit:
    """One image found.

    Attributes:
        id: Its id.
        path: The file that it was added from, if any.
        distance: From the example or the colours. None without either, and with text.
        score: How well it fits the text, or else the keywords, in (0, 1]. None without either.
    """

    def __init__(
        self,
        details: Details,
        distance: float | None,
        score: float | None,
        evidence: Evidence,
        position: int,
    ) -> None:
        self.id, self.path, self.distance, self.score = details[0], details[1], distance, score
        self._details, self._evidence, self._position = details, evidence, position

    @property
    def size(self) -> Size:
        """The (width, height) of the upright, full-size image."""
        return self._details.width, self._details.height

    @functools.cached_property
    def metadata(self) -> dict[str, Any]:
        """As stored, with the file's own facts under "photo"."""
        return shown_metadata(self._details.metadata, self._details.facts)

    @property
    def tags(self) -> list[str]:
        """The words that people gave it."""
        return tags_in(self._details)

    @property
    def concepts(self) -> list[str]:
        """The concepts of its regions, largest region first."""
        return self._evidence.concepts(self._position)

    @property
    def predicted(self) -> list[str]:
        """The words that annotating the index gave it, likeliest first."""
        return list(predictions_in(self._details))

    @property
    def keywords(self) -> list[str]:
        """Its tags, concepts and predicted words, in that order and each once."""
        return list(dict.fromkeys([*self.tags, *self.concepts, *self.predicted]))

    @functools.cached_property
    def matches(self) -> list[Match]:
        """Which region matched which, heaviest first. Empty without an example or text."""
        return self._evidence.matches(self._position, self.size)

    @functools.cached_property
    def box(self) -> Box | None:
        """In a search by part or by text, the (x, y, width, height) of what matched."""
        return self._evidence.box(self._position, self.size)

    def as_dict(self, *, matches: bool = True) -> dict[str, Any]:
        """Return the hit as plain values, ready for JSON."""
        words = {"tags": self.tags, "concepts": self.concepts, "predicted": self.predicted}
        plain = {
            "id": self.id,
            "path": self.path,
            "size": self.size,
            "distance": self.distance,
            "score": self.score,
            "metadata": self.metadata,
            "keywords": list(dict.fromkeys(word for some in words.values() for word in some)),
            "box": self.box,
            **words,
        }
        return plain | {"matches": [dict(vars(m)) for m in self.matches]} if matches else plain

    def __repr__(self) -> str:
        measures = {"distance": self.distance, "score": self.score}
        shown = "".join(f", {k}={v:.4f}" for k, v in measures.items() if v is not None)
        return f"Hit({self.id!r}{shown})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle this image's own rows, and not the whole table."""
        own = self._evidence.only(self._position)
        return Hit, (self._details, self.distance, self.score, own, 0)


def tags_in(details: Details) -> list[str]:
    return sorted(set(details.tags.split("\n"))) if details.tags else []


def predictions_in(details: Details) -> dict[str, float]:
    if not details.predictions:
        return {}
    pairs = (line.split(" ", 1) for line in details.predictions.split("\n"))
    return dict(sorted(((word, float(score)) for score, word in pairs), key=lambda p: -p[1]))
