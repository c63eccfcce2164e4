"""Search results as a list that can draw itself."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex, overload

from PIL import Image

from rbir_fast.display.sheets import Tile, draw_sheet, short_name
from rbir_fast.imaging.plots import encode_picture
from rbir_fast.model.arguments import PathLike
from rbir_fast.model.hit import Hit
from rbir_fast.model.request import Request
from rbir_fast.model.signature import Signature
from rbir_fast.search.frames import frame_of
from rbir_fast.search.pictures import save_beside, stored_tiles

_MOST_DRAWN = 99


class Origin(NamedTuple):
    """The index and the request that hits came from, and the signatures of its images."""

    folder: Path | None = None
    request: Request | None = None
    signatures: Sequence[Signature] = ()


class Hits(list[Hit]):
    """A list of hits, best first."""

    def __init__(self, hits: Iterable[Hit] = (), origin: Origin = Origin()) -> None:  # noqa: B008
        super().__init__(hits)
        self._origin = origin

    @overload
    def __getitem__(self, which: SupportsIndex) -> Hit: ...
    @overload
    def __getitem__(self, which: slice) -> "Hits": ...
    def __getitem__(self, which: SupportsIndex | slice) -> "Hit | Hits":
        if isinstance(which, slice):
            return Hits(super().__getitem__(which), self._origin)
        return super().__getitem__(which)

    def to_frame(self) -> Any:
        """Return a pandas frame with a row per hit, and a column for each field of the metadata."""
        names = ("id", "distance", "score", "path", "size", "box", "tags", "keywords", "metadata")
        return frame_of(names, ([getattr(hit, name) for name in names] for hit in self))

    def draw(self) -> Image.Image:
        """Return the query and the hits side by side, with matched regions outlined alike."""
        hits, (folder, request, signatures) = self[:_MOST_DRAWN], self._origin
        images, ids = (request.image, request.id) if request else ((), ())
        stored = stored_tiles(folder, [*ids, *(hit.id for hit in hits)])
        described: Sequence[Signature | None] = signatures or [None for _ in images]
        queries = [
            Tile(image, one.size, one.labels) if one else Tile(image)
            for image, one in zip(images, described, strict=True)
            if not isinstance(image, Signature) and (one is None or one.size != (0, 0))
        ]
        queries += [stored[id] for id in ids if id in stored]
        tiles = [_as_query(tile, request, hits) for tile in queries]
        for rank, hit in enumerate(hits, 1):
            tile = stored.get(hit.id, Tile(hit.path, hit.size))
            # Each region takes the colour of the query region that it took most mass from.
            outlined = {match.region: match.query_region for match in reversed(hit.matches)}
            boxes = [(hit.box, 0)] if hit.box and hit.matches[0].query_box is None else []
            tiles.append(
                tile._replace(
                    outlined={} if boxes else outlined, boxes=boxes, caption=_caption(rank, hit)
                )
            )
        title = request.text if request else None
        return draw_sheet([tiles or [Tile(None, caption="nothing found")]], title)

    def plot(self, path: PathLike) -> None:
        """Save the drawing, in the format that the file's extension names."""
        folder, request, _ = self._origin
        inputs = (*request.image, request.mask) if request else ()
        save_beside(folder, self.draw(), path, [*inputs, *(hit.path for hit in self)])

    def _repr_png_(self) -> bytes:
        return encode_picture(self.draw())


def _as_query(tile: Tile, request: Request | None, hits: Sequence[Hit]) -> Tile:
    if request and request.part:
        matches = hits[0].matches if hits else []
        boxes = [(match.query_box, match.query_region) for match in matches if match.query_box]
        return tile._replace(boxes=boxes, caption="query")
    labels = (
        []
        if tile.labels is None or not (hits and hits[0].matches)
        else range(tile.labels.max() + 1)
    )
    return tile._replace(outlined={label: label for label in labels}, caption="query")


def _caption(rank: int, hit: Hit) -> str:
    measures = {"distance": hit.distance, "score": hit.score}
    shown = next(
        (f"{name} {value:.2f}" for name, value in measures.items() if value is not None), ""
    )
    words = textwrap.shorten(", ".join(hit.keywords), 24, placeholder="...")
    return f"{rank}. {short_name(hit.id, 30)}\n{shown}  {words}"
