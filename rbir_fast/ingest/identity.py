"""Which remembered picture each file is. docs/identity.md gives the model.

Evidence is weighed from the strongest down, over all the files at once, so that their order does
not matter. Each step pairs files and pictures that share a key, which takes linear time.
"""

import collections
import operator
import os
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rbir_fast.imaging.retouch import Sketched, is_retouch
from rbir_fast.model.items import Entry, Stamp
from rbir_fast.store.pictures import Known
from rbir_fast.store.writing import look


class File(NamedTuple):
    """A file as it is now, with the attributes by which it is compared with a `Known`."""

    path: str
    stamp: Stamp | None
    digest: bytes | None
    look: int
    entry: Entry

    @classmethod
    def of(cls, entry: Entry) -> "File":
        return cls(entry.path or "", entry.stamp, entry.digest, look(entry.signature), entry)


Picture = list[Known]  # The images that share one file, under several ids.
Key = Callable[[Any], Hashable]


def is_same_picture(known: Known, file: File, sketch_of: Callable[[Known], Sketched]) -> bool:
    same = known.digest == file.digest or known.look == file.look
    return same or is_retouch(sketch_of(known), file.entry.signature)


def very_file(one: Known | File) -> Hashable:
    """A rename keeps all three. An inode's number alone is soon given to another file."""
    return (
        (one.digest, one.stamp.inode, one.stamp.modified) if one.stamp and one.stamp.inode else None
    )


@dataclass
class Matching:
    """Attributes:
    files: By path, the files that are being added.
    elsewhere: What is now at other paths that have changed: a file, or None for nothing.
    heirs: The result. By path, the images that go on in that file.
    returned: By path, a former file of a picture that has come back.
    """

    files: Mapping[str, File]
    elsewhere: Mapping[str, File | None]
    sketch_of: Callable[[Known], Sketched]
    heirs: dict[str, Picture] = field(default_factory=dict)
    returned: dict[str, Known] = field(default_factory=dict)
    _free: dict[int, Picture] = field(default_factory=dict)

    def run(self, known: Iterable[Known], former: Iterable[Known]) -> None:
        pictures = collections.defaultdict(list)
        for one in sorted(known, key=lambda one: (one.waits, -one.row)):
            pictures[one.path, one.digest, one.waits and one.stamp].append(one)
        self._free = {picture[0].row: _distinct(picture) for picture in pictures.values()}
        everything = list(self._free.values())

        self._pair(lambda one: very_file(one) and (very_file(one), one.path))
        self._pair(very_file, lambda one, _: not self._still_there(one))
        self._pair(lambda one: (one.path, one.digest))
        self._pair(lambda one: (one.path, one.look))
        self._follow_retouches()
        self._welcome_back(former)
        for content in (operator.attrgetter("digest"), operator.attrgetter("look")):
            left = {row for row, (one, *_) in self._free.items() if self._has_left(one)}
            staying = {content(one) for one, *_ in everything if one.row not in left}
            self._follow_moves(content, left, staying)
        self._pair(
            lambda one: one.stamp and one.stamp.inode,
            lambda one, file: self._has_left(one) and is_same_picture(one, file, self.sketch_of),
        )

    def _follow_retouches(self) -> None:
        """One shot of a burst can pass for a retouch of another, so known content is none."""
        moving = {one.digest for one, *_ in self._free.values() if self._has_left(one)}
        for row, picture in list(self._free.items()):
            if (file := self.files.get(picture[0].path)) is None:
                continue
            heirs = self.heirs.get(file.path, [])
            # An image under another id may have been brought up to date with the file already.
            joins = all(h.path == file.path and h.id not in {p.id for p in picture} for h in heirs)
            fits = joins and not picture[0].waits if heirs else file.digest not in moving
            if fits and is_same_picture(picture[0], file, self.sketch_of):
                self.heirs[file.path] = heirs + self._free.pop(row)

    def _welcome_back(self, former: Iterable[Known]) -> None:
        """A drive may come back with other inodes, or under another path, but keeps its times."""

        def keys(one: Known | File) -> list[Hashable]:
            return [very_file(one), one.stamp and (one.digest, one.path, one.stamp.modified)]

        by_key = {key: one for one in former for key in keys(one) if key}
        leaders = {one.row: row for row, picture in self._free.items() for one in picture}
        for file in self._unmatched():
            if one := next(filter(None, map(by_key.get, keys(file))), None):
                self.returned[file.path] = one
                picture = self._free.get(leaders.get(one.row, 0))
                if picture and self._has_left(picture[0]):
                    self.heirs[file.path] = self._free.pop(picture[0].row)

    def _follow_moves(self, content: Key, left: set[int], staying: set[Hashable]) -> None:
        """Pair like content, first where most of the path's end is alike too.

        Without even a name in common, a file may be a new copy of one that stays where it is.
        """
        paths = [*(file.path for file in self._unmatched()), ""]
        ends = {path: _parts(path) for path in (*paths, *(self._free[row][0].path for row in left))}
        for depth in range(max(len(ends[path]) for path in paths) * bool(left), -1, -1):
            self._pair(
                lambda one, depth=depth: (content(one), ends[one.path][:depth]),  # type: ignore[misc]
                lambda one, _, depth=depth: depth or not one.worded or content(one) not in staying,  # type: ignore[misc]
                among=left,
            )

    def _pair(
        self,
        key: Key,
        accept: Callable[[Known, File], Any] = lambda *_: True,
        among: set[int] | None = None,
    ) -> None:
        """Give each file a picture with its key: one that is present, or else the last to leave.

        `among` some pictures, nothing is guessed between those that have words.
        """
        rivals: dict[Hashable, collections.deque[Picture]] = collections.defaultdict(
            collections.deque
        )
        for row, picture in self._free.items():
            if (among is None or row in among) and (own := key(picture[0])):
                rivals[own].append(picture)
        for own, some in rivals.items() if among is not None else ():
            equals = [picture for picture in some if picture[0].waits == some[0][0].waits]
            if len(equals) > 1 and any(one.worded for picture in equals for one in picture):
                rivals[own].clear()
        for file in self._unmatched() if rivals else ():
            some = rivals.get(key(file)) or collections.deque()
            if found := next((picture for picture in some if accept(picture[0], file)), None):
                some.remove(found)
                self.heirs[file.path] = self._free.pop(found[0].row)

    def _unmatched(self) -> list[File]:
        return [f for p, f in self.files.items() if p not in self.heirs and p not in self.returned]

    def _still_there(self, one: Known) -> bool:
        """Whether the very file is still at its path."""
        if one.waits:
            return False
        if one.path not in self.files and one.path not in self.elsewhere:
            return True
        now = self.files.get(one.path) or self.elsewhere[one.path]
        return now is not None and very_file(now) == very_file(one)

    def _has_left(self, one: Known) -> bool:
        """Whether the picture is gone from its path. One at a path being added would be paired."""
        if one.waits or one.path in self.files:
            return True
        if one.path not in self.elsewhere:
            return False
        now = self.elsewhere[one.path]
        return now is None or not is_same_picture(one, now, self.sketch_of)


def _distinct(picture: Picture) -> Picture:
    """Keep the latest image of each id, and put one with words first, to speak for them all."""
    latest = list({one.id: one for one in reversed(picture)}.values())[::-1]
    return [latest[0]._replace(worded=any(one.worded for one in latest)), *latest[1:]]


def _parts(path: str) -> tuple[str, ...]:
    return tuple(unicodedata.normalize("NFC", path).split(os.sep)[::-1])
