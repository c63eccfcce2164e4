"""The bodies of responses, for the OpenAPI document. The tests hold the real ones to them."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict  # Pydantic refuses the one in `typing` before Python 3.12.

Size = Annotated[list[int], Field(min_length=2, max_length=2, description="Width and height.")]
Box = Annotated[list[int], Field(min_length=4, max_length=4, description="x, y, width, height.")]
Point = Annotated[list[float], Field(min_length=2, max_length=2, description="x and y.")]


@with_config(ConfigDict(extra="forbid", use_attribute_docstrings=True))
class Answer(TypedDict):
    pass


class Problem(Answer):
    detail: str
    """The cause, for a person to read."""


class Health(Answer):
    status: Literal["ready"]


class Info(Answer):
    descriptor: str
    text: bool
    """Whether it can be searched by `text`."""
    version: int
    """Rises with every write to the index."""
    images: int
    tagged: int
    models: list[str]
    writable: bool
    max_upload_bytes: int


class Vocabulary(Answer):
    words: list[str]
    fields: list[str]


class Folders(Answer):
    folders: list[str]


class Image(Answer):
    id: str
    path: str | None
    size: Size
    stamp: NotRequired[str | None]
    """Changes whenever the file does. Null without a file."""
    bytes: NotRequired[int | None]
    """The file's size."""


class Detailed(Answer):
    images: NotRequired[list[Image]]
    """With `details`: the images that the answer names, in its order."""


class Ids(Detailed):
    ids: list[str]


class Vectors(Answer):
    ids: list[str]
    vectors: list[list[float]]


class Record(Image):
    metadata: dict[str, Any]
    tags: list[str]
    predicted: dict[str, float]
    """Each predicted word's score, best first."""


class Added(Answer):
    added: bool
    """False if the same content was already stored under this id."""
    replaced: bool
    """Whether other content, or a file, had this id."""
    former_path: str | None
    """That file. It is left alone, and the id no longer stands for it."""


class Removed(Answer):
    removed: int


class Absent(Answer):
    """What people wrote about a picture that is out of the index."""

    number: int
    id: str
    path: str | None
    metadata: dict[str, Any]
    tags: list[str]


class Waiting(Answer):
    waiting: list[Absent]


class Purged(Answer):
    purged: int


class Synced(Answer):
    added: int
    updated: int
    unchanged: int
    removed: int
    failed: dict[str, str]
    cancelled: bool


class Sidecars(Answer):
    written: int
    failed: dict[str, str]


class Trained(Answer):
    method: str
    images: int
    words: list[str]
    left_out: list[str]
    """The words that it cannot predict."""


class Predicted(Answer):
    images: int


class Concept(Answer):
    concept: str | None
    regions: int


class Taught(Answer):
    taught: list[Concept]


class Copies(Answer):
    ids: list[str]
    """The one to keep is first."""
    kinds: list[Literal["identical", "same", "edited", "similar"]]
    """What each is to the first."""


class Duplicates(Detailed):
    groups: list[Copies]


class Clusters(Detailed):
    clusters: list[list[str]]


class Match(Answer):
    """Mass that moves from a region of the example to a region of the hit."""

    query_region: int
    region: int
    mass: float
    distance: float
    query_box: Box | None
    box: Box
    example: int


class Hit(Image):
    metadata: dict[str, Any]
    distance: float | None
    """From the example or the colours."""
    score: float | None
    """How well it fits the text, or else the keywords."""
    keywords: list[str]
    """The next three, joined."""
    tags: list[str]
    concepts: list[str]
    predicted: list[str]
    box: Box | None
    """In a search by part or by text, what matched."""
    matches: NotRequired[list[Match]]


class Hits(Answer):
    hits: list[Hit]


class Region(Answer):
    label: int
    area: float
    box: Box
    place: Literal["top", "middle", "bottom"]
    concept: str | None
    confidence: float


class Segmentation(Answer):
    size: Size
    regions: list[Region]
    outlines: list[list[list[Point]]]
    """For each region, closed rings of points, to be filled by the even-odd rule."""


class Rule(Answer):
    features: list[str]
    support: float
    confidence: float
    gain: float


class Tag(Answer):
    word: str
    score: float
    examples: list[str]
    """From the holistic annotator, the most similar tagged images with the word."""
    rule: Rule | None
    """From the rule annotator, the strongest rule behind the word."""
    box: Box | None
    """For a `word` of the request's own, where it fits best."""


class Tags(Answer):
    tags: list[Tag]
