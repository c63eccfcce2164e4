"""The `.xmp` files that photo managers keep beside pictures."""

import collections
import contextlib
import os
import zlib
from collections.abc import Collection, Sequence

from rbir_fast.imaging import facts, xmp
from rbir_fast.imaging.files import read_file, replacing
from rbir_fast.model.errors import ArgumentError
from rbir_fast.model.facts import Facts
from rbir_fast.model.limits import Limits

_SUFFIXES = (".xmp", ".XMP")
_ASKED_BEFORE_LISTING = 16
_LIMITS = Limits(file_bytes=xmp.LONGEST_PACKET)


class SidecarFinder:
    """Finds sidecars for one run over many files. A folder that is asked about often is listed."""

    def __init__(self) -> None:
        self._asked: collections.Counter[str] = collections.Counter()
        self._listed: dict[str, set[str]] = {}

    def of(self, path: str) -> list[str]:
        """Return those that exist of Lightroom's "a.xmp" and digiKam's "a.jpg.xmp"."""
        folder = path.rpartition(os.sep)[0] + os.sep
        if (listed := self._listed.get(folder)) is None:
            self._asked[folder] += 1
            if self._asked[folder] > _ASKED_BEFORE_LISTING:
                with contextlib.suppress(OSError):
                    names = os.listdir(folder)  # noqa: PTH208
                    self._listed[folder] = {folder + n for n in names if n.endswith(_SUFFIXES)}
        elif not listed:
            return []
        exists = os.path.isfile if listed is None else listed.__contains__
        stems = dict.fromkeys([os.path.splitext(path)[0], path])  # noqa: PTH122
        found = (next(filter(exists, (stem + s for s in _SUFFIXES)), None) for stem in stems)
        return [sidecar for sidecar in found if sidecar]


def mark_of(sidecars: Sequence[str]) -> int:
    """Return a number that changes with any of the files, and is 0 for none."""
    with contextlib.suppress(OSError):
        states = [(one.st_size, one.st_ctime_ns, one.st_ino) for one in map(os.stat, sidecars)]
        return zlib.crc32(repr(states).encode()) if states else 0
    return 0


def read_sidecar(path: str) -> Facts:
    return facts.from_xmp(read_file(path, _LIMITS))


def write_keywords(path: str, tags: Collection[str], last_read: Collection[str]) -> bool:
    """Make a sidecar hold the tags, and say if that changed it.

    A keyword is dropped only if it is among those `last_read`: any other was added since.
    """
    exists = os.path.lexists(path)
    if exists and not os.path.realpath(path).endswith(_SUFFIXES):
        raise ArgumentError("it is a link to another kind of file")
    packet = read_file(path, _LIMITS) if exists else xmp.EMPTY
    held = facts.from_xmp(packet).get("keywords")
    added = sorted(set(tags) - facts.as_words(held or ()))
    dropped = set(last_read) - set(tags)
    if not (added or dropped & (dropped if held is None else facts.as_words(held))):
        return False
    changed = xmp.with_keywords(packet, added, lambda text: bool(facts.as_words([text]) & dropped))
    with replacing(path) as draft:
        draft.write_bytes(changed)
    return True
