"""The parameters of requests."""

from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import Field, Json

import rbir_fast as rbir
from rbir_fast.service.wire import Fields, QueryString

_NUMBER = r" *-?[0-9]+(\.[0-9]+)? *"
_PLACES = ("top", "middle", "bottom")

Id = Annotated[str, Field(description="An image's id.")]
Words = Annotated[list[str], Field(max_length=64)]
JsonObject = Json[dict[str, Any]]


class Stored(QueryString):
    id: Id


class Tagged(Stored):
    replace: bool = False
    """First remove the image's tags, except those that a named person gave."""


class Upload(Fields):
    image: UploadFile
    """An encoded image."""

    def read(self) -> bytes:
        return self.image.file.read()


class NewImage(Upload):
    metadata: JsonObject | None = None
    """A JSON object. Without it, what is stored stays."""


class Listing(QueryString):
    after: Id | None = None
    limit: int = Field(100, ge=1, le=10_000)


class Side(QueryString):
    side: int = Field(256, ge=1, le=2048)
    """The longest side in pixels. Nothing is enlarged."""


class Count(QueryString):
    n: int = Field(5, ge=1, le=100)
    """How many words."""


class StoredSide(Stored, Side):
    pass


class StoredCount(Stored, Count):
    pass


class Search(QueryString):
    id: list[str] = Field(default_factory=list, max_length=16)
    """Stored images as examples. They are left out of the hits."""
    k: int = Field(10, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10_000)
    box: str | None = Field(None, pattern=f"^{_NUMBER}(,{_NUMBER}){{3}}$")
    """Search for the part `x,y,width,height` of the example."""
    point: str | None = Field(None, pattern=f"^{_NUMBER},{_NUMBER}$")
    """Search for the region of the example that holds `x,y`."""
    region: list[int] = Field(default_factory=list, max_length=64)
    """Search for these regions of the example, as `/segment` labels them."""
    colours: str | None = None
    """Search by colours, such as `60% #1e90ff, 40% #f4e3b2`."""
    by_colour: bool = False
    """Search by the example's colours alone."""
    keyword: Words = Field(default_factory=list)
    """Words that a hit must all have."""
    top: Words = Field(default_factory=list)
    """Region concepts that a hit must have in its top third."""
    middle: Words = Field(default_factory=list)
    """The same for the middle third."""
    bottom: Words = Field(default_factory=list)
    """The same for the bottom third."""
    exclude: Words = Field(default_factory=list)
    """Words that a hit must not have."""
    source: Literal["tags", "concepts", "predicted"] | None = None
    """Match words against this source only."""
    where: JsonObject | None = None
    """Conditions on metadata, such as `{"price": {"lt": 50}}`."""
    folder: str | None = None
    """Only images whose files are under this folder."""
    max_distance: float | None = Field(None, ge=0)
    exact: bool = False
    """Rank every image, without a shortlist."""
    matches: bool = False
    """Say which region matched which."""

    def run(self, index: rbir.Index, upload: bytes | None = None) -> dict[str, Any]:
        hits = self._hits(index, [] if upload is None else [upload])
        return {"hits": [hit.as_dict(matches=self.matches) for hit in hits]}

    def _hits(self, index: rbir.Index, images: list[Any]) -> list[rbir.Hit]:
        part: dict[str, Any] = {
            "box": _numbers(self.box),
            "point": _numbers(self.point),
            "regions": self.region or None,
        }
        options = self._options()
        if self.colours is None and not self.by_colour:
            return index.search(images, id=self.id, exact=self.exact, **options, **part)
        if len(images) + len(self.id) != self.by_colour or any(part.values()):
            raise rbir.ArgumentError("give colours alone, or by_colour and one whole image")
        image, id = next(iter(images), None), next(iter(self.id), None)
        return index.search_colours(self.colours, image=image, id=id, **options)

    def _options(self) -> dict[str, Any]:
        placed = [(word, place) for place in _PLACES for word in getattr(self, place)]
        keywords = [*self.keyword, *placed]
        plain = ("k", "offset", "source", "where", "folder", "max_distance")
        words = {"keywords": keywords or None, "exclude": self.exclude or None}
        return words | {name: getattr(self, name) for name in plain}


def _numbers(text: str | None) -> list[float] | None:
    return None if text is None else [float(number) for number in text.split(",")]
