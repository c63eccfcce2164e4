"""What changing, training and annotating an index return."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass
class AddReport:
    """What `add` has done so far. All that it counts is safely on disk.

    Attributes:
        added: Images that are new, or whose content changed.
        unchanged: Images that were stored just so already.
        failed: The reason, for each id that could not be added.
        cancelled: Whether the progress callback stopped the run.
        updated: Images with the same content as before, but another path or other metadata.
        skipped: Why each picture file was left out on purpose, such as a RAW beside its JPEG.
        replaced: How many of those added took the place of other content.
    """

    added: int = 0
    unchanged: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    cancelled: bool = False
    updated: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    replaced: int = field(default=0, compare=False)

    @property
    def done(self) -> int:
        return self.added + self.updated + self.unchanged + len(self.failed) + len(self.skipped)


Progress = Callable[[AddReport], bool | None]


@dataclass(frozen=True)
class SyncReport:
    """What `sync` did, or in a dry run would do.

    Attributes:
        added: Ids that are new.
        updated: Images whose content, path or metadata changed.
        removed: Images that the source no longer has. Their words wait.
        failed: The reason, for each id or line that could not be used. Its image is kept.
        cancelled: Whether the progress callback stopped the run. Then nothing was removed.
    """

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: dict[str, str] = field(default_factory=dict)
    cancelled: bool = False


class Pruned(list[str]):
    """The ids that `prune` took out.

    Attributes:
        left: For each image whose file is missing but may only be out of reach, why it stays.
    """

    def __init__(self, ids: Iterable[str] = (), left: Mapping[str, str] | None = None) -> None:
        super().__init__(ids)
        self.left = dict(left or {})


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
        box: For one of the caller's own `words`, the (x, y, width, height) that fits it best.
    """

    word: str
    score: float
    examples: tuple[str, ...] = ()
    rule: Rule | None = None
    box: tuple[int, int, int, int] | None = None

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


@dataclass
class SidecarReport:
    """Attributes:
    written: How many sidecars were made or changed.
    failed: Why each of the others that needed it could not be.
    """

    written: int = 0
    failed: dict[str, str] = field(default_factory=dict)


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
