"""What tagging, training and annotating return."""

from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Rule:
    """An association rule: an image with all these features has the word.

    Attributes:
        features: Its conditions, such as "blue 30%+".
        support: The share of the training images that have both the features and the word.
        confidence: The share of those with the features that have the word.
        gain: What testing for the features tells about the word, in bits.
    """

    features: tuple[str, ...]
    support: float
    confidence: float
    gain: float

    def __str__(self) -> str:
        measures = f"support {self.support:.2%}, confidence {self.confidence:.0%}"
        return f"{' and '.join(self.features)} ({measures})"


@dataclass(frozen=True)
class Tag:
    """A word predicted for an image.

    Attributes:
        score: In (0, 1]. It estimates the chance that the word fits, raised for rare words.
        examples: From "holistic", the ids of the most similar training images with the word.
        rule: From "rules", the strongest rule behind it.
    """

    word: str
    score: float
    examples: tuple[str, ...] = ()
    rule: Rule | None = None

    def as_dict(self) -> dict[str, Any]:
        """Return the tag as plain values, ready for JSON."""
        return asdict(self)


@dataclass
class TagReport:
    """Attributes:
    images: How many indexed images were named.
    added: How many tags were new.
    failed: Why each id, or each "line N" of a file, was not used.
    predicted: How many rows of a file were passed over because they hold predicted words.
    """

    images: int = 0
    added: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    predicted: int = 0


@dataclass(frozen=True)
class TrainReport:
    """Attributes:
    images: How many tagged images it learned from.
    words: The words that it can predict.
    left_out: Those that it cannot: past the vocabulary's limit, or with no rule that held up.
    """

    method: str
    images: int
    words: list[str]
    left_out: list[str]
