"""Groups of images, as `duplicates` and `clusters` return them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from rbir_fast.display.sheets import Tile, draw_sheet, short_name
from rbir_fast.imaging.plots import encode_picture
from rbir_fast.model.arguments import PathLike
from rbir_fast.search.pictures import save_beside, stored_tiles

_GROUPS_DRAWN, _MEMBERS_DRAWN, _SIDE = 40, 8, 160


class Copies(list[str]):
    """The ids of copies of one picture. The one to keep is first.

    Attributes:
        kinds: For each id in turn, what it is to the keeper: "identical", "same", "edited" or
            "similar". The keeper is identical to itself.
    """

    def __init__(self, ids: Iterable[str] = (), kinds: Sequence[str] = ()) -> None:
        super().__init__(ids)
        self.kinds = list(kinds)


class Groups(list[list[str]]):
    """Lists of ids, the largest first."""

    def __init__(self, groups: Iterable[list[str]] = (), folder: Path | None = None) -> None:
        super().__init__(groups)
        self._folder = folder

    def draw(self) -> Image.Image:
        """Return the first 8 images of each of the first 40 groups, a group to a row."""
        groups = self[:_GROUPS_DRAWN]
        stored = stored_tiles(self._folder, [id for ids in groups for id in ids[:_MEMBERS_DRAWN]])

        def tile(ids: list[str], place: int) -> Tile:
            found = stored.get(ids[place], Tile(None))
            note = "" if place else f"{len(ids):,} images"
            if isinstance(ids, Copies) and found.size:
                note = f"{ids.kinds[place] if place else 'keep'}, {found.size[0]} x {found.size[1]}"
            return found._replace(caption=f"{short_name(ids[place], 20)}\n{note}")

        rows = [
            [tile(ids, place) for place in range(min(len(ids), _MEMBERS_DRAWN))] for ids in groups
        ]
        return draw_sheet(rows or [[Tile(None, caption="no groups")]], None, _SIDE, _MEMBERS_DRAWN)

    def plot(self, path: PathLike) -> None:
        """Save the drawing, in the format that the file's extension names."""
        save_beside(self._folder, self.draw(), path)

    def _repr_png_(self) -> bytes:
        return encode_picture(self.draw())
