"""The parameters of requests. Those of searches and filters come from the library's own."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from fastapi import UploadFile
from pydantic import Field, Json, create_model

import rbir_fast as rbir
from rbir_fast.service.wire import Fields, QueryString

_PLACES = ("top", "middle", "bottom")
_BRIEF_OPTIONS, _BRIEF_HITS = frozenset({"id", "k"}), 20
# A server is shared, so it allows less than the library does.
_BOUNDS: dict[str, dict[str, Any]] = {
    "k": {"ge": 1, "le": 1000},
    "offset": {"ge": 0, "le": 10_000},
    "id": {"max_length": 16},
    "only_id": {"max_length": 1000},
    "exclude_id": {"max_length": 1000},
}

Id = Annotated[str, Field(description="An image's id.")]
Words = Annotated[list[str], Field(max_length=64)]
JsonObject = Json[dict[str, Any]]
_NONE: Any = ()  # Pydantic would copy an empty list for each request.


def _model_of(kind: type[rbir.Filters]) -> Any:
    """Pictures are left out: they come as uploads, so that no request can name a file."""
    fields: dict[str, Any] = {}
    for name, option in kind.options().items():
        if option.kind:
            one: Any = Literal.__getitem__(tuple(option.choices)) if option.choices else option.kind
            bounds = _BOUNDS.get(option.flag, {"max_length": 64} if option.many else {})
            default = _NONE if option.many else getattr(kind, name)
            form = list[one] if option.many else one if default is not None else one | None
            fields[option.flag] = form, Field(default, description=f"{option.help}.", **bounds)
    return create_model(f"{kind.__name__}Options", __base__=QueryString, **fields)


if TYPE_CHECKING:
    _Filters: TypeAlias = QueryString
    _Request: TypeAlias = QueryString
else:
    _Filters, _Request = _model_of(rbir.Filters), _model_of(rbir.Request)


class Filtered(_Filters):
    def filters(self) -> dict[str, Any]:
        return dict(vars(rbir.Filters.parse(self.given())))


class Detailed(Filtered):
    details: bool = False
    """Also give `images`: each one's path and size, and its file's `stamp` and `bytes`."""


class Search(_Request):
    top: Words = _NONE
    """Region concepts that a hit must have in its top third."""
    middle: Words = _NONE
    """The same for the middle third."""
    bottom: Words = _NONE
    """The same for the bottom third."""
    matches: bool = False
    """Say which region matched which."""
    details: bool = False
    """Also give the `stamp` and `bytes` of each hit's file."""

    @property
    def is_brief(self) -> bool:
        """Whether it asks only for the first few like one stored image."""
        flags = self.given()
        few = len(flags.get("id", ())) == 1 and flags.get("k", 1) <= _BRIEF_HITS
        return few and flags.keys() <= _BRIEF_OPTIONS

    def request(self, **pictures: bytes | None) -> rbir.Request:
        flags = self.given()
        placed = [f"{word}:{place}" for place in _PLACES for word in flags.get(place, ())]
        flags["keyword"] = [*flags.get("keyword", ()), *placed]
        return rbir.Request.parse(flags, **pictures)


class Listing(Detailed):
    after: Id | None = None
    limit: int = Field(100, ge=1, le=10_000)


class Vectors(Filtered):
    after: Id | None = None
    limit: int = Field(100, ge=1, le=1000)


class Duplicates(Detailed):
    likeness: float = Field(0.95, ge=0, le=1)
    """0.99 leaves out edited copies, and 0.8 adds similar pictures."""


class Clusters(Detailed):
    n: int = Field(ge=1, le=1000)
    """How many."""


class Stored(QueryString):
    id: Id


class Tagged(Stored):
    replace: bool = False
    """First remove the image's tags, except those that a named person gave."""


class Worded(Stored):
    word: Words = Field(min_length=1)


class Syncing(QueryString):
    dry_run: bool = False
    """Only count what would change."""
    encoding: str | None = None
    """Of the manifest, if it is not UTF-8."""
    id_column: str | None = None
    image_column: str | None = None


class Exporting(QueryString):
    short_names: bool = False
    """Call a new sidecar "a.xmp" and not "a.jpg.xmp"."""


class Restoring(Stored):
    number: int = Field(ge=0)
    """As `GET /waiting` gives it."""


class Purging(QueryString):
    number: list[int] = Field(_NONE, max_length=1000)
    """As `GET /waiting` gives them."""
    all: bool = False


class Training(QueryString):
    method: str = "holistic"
    """Or "rules"."""


class Predicting(Filtered):
    n: int = Field(5, ge=1, le=100)
    """The most words that an image gets."""
    min_score: float = Field(0.1, ge=0, le=1)
    tagged: bool = False
    """Also predict for the images that have given tags."""
    method: str | None = None

    def options(self) -> dict[str, Any]:
        own = self.model_fields_set - Filtered.model_fields.keys()
        return self.filters() | self.model_dump(include=own)


class Lesson(Fields):
    concept: str | None
    """Null says that the part shows no concept."""
    id: Id
    box: list[float] | None = None
    point: list[float] | None = None
    regions: list[int] | None = None


class Forgetting(QueryString):
    concept: Words = _NONE
    undo: bool = False


class Upload(Fields):
    image: UploadFile
    """An encoded image; or for an index of vectors, one as JSON or `.npy`."""

    def read(self) -> bytes:
        return self.image.file.read()


class Example(Upload):
    mask: UploadFile | None = None
    """A picture of the same size, whose white pixels mark the part to search for."""


class NewImage(Upload):
    metadata: JsonObject | None = None
    """A JSON object. Without it, what is stored stays."""


class Side(QueryString):
    side: int = Field(256, ge=1, le=2048)
    """The longest side in pixels. Nothing is enlarged."""


class Annotating(QueryString):
    n: int | None = Field(None, ge=1, le=100)
    """How many words. The default is 5, or all of `word`."""
    method: str | None = None
    """Which trained annotator to ask. The default is the one trained last."""
    word: Words = _NONE
    """Score these words instead, each with a box. The index has to take text."""

    def options(self) -> dict[str, Any]:
        return {"words" if name == "word" else name: value for name, value in self.given().items()}


class StoredSide(Side):
    id: Id
    stamp: str | None = None
    """The file's, from `details`. While it is current, the answer may be kept without asking."""


class StoredAnnotating(Annotating):
    id: Id
