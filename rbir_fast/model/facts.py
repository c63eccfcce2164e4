"""What a picture's file and its sidecar say, as the JSON that is stored.

"keywords" and "photo" hold the outcome. Once there has been a sidecar, "layers" also keeps the two
sources apart, and a mark that changes whenever the sidecar does. A sidecar is tied to a name, but
its words are the picture's: they stay when it is left behind, and pass to no other picture.
"""

import json
from collections.abc import Collection, Sequence
from typing import Any

from rbir_fast.model.metadata import FACTS

Facts = dict[str, Any]  # "keywords", "taken", "camera", "rating", "caption" and "position".


def dump(own: Facts, beside: Facts | None = None, mark: int = 0) -> str | None:
    """A sidecar overrules the file. `beside` is None if no sidecar has been read."""
    told = own | (beside or {})
    stored: Facts = {"keywords": told.pop("keywords", []), FACTS: told}
    if mark or beside is not None:
        stored["layers"] = own, beside, mark
    return json.dumps(stored, sort_keys=True) if any(stored.values()) else None


def after(new: str | None, old: str | None) -> str | None:
    """Keep what the earlier sidecar said, unless there is one that has changed since."""
    if not old or new == old:
        return new
    (own, beside, mark), (_, earlier, earlier_mark) = _layers(new), _layers(old)
    return dump(own, earlier if beside is None or mark == earlier_mark else beside, mark)


def disowned(new: str | None, another: str | None) -> str | None:
    """Pass over a sidecar that is just as it was when another picture had this name."""
    own, _, mark = _layers(new)
    return dump(own, None, mark) if mark and mark == _layers(another)[2] else new


def with_written(facts: str | None, keywords: Collection[str], marks: Sequence[int]) -> str | None:
    """Count keywords that were written to the sidecar as read from it.

    `marks` are from before and after. If it had been edited too, it still has to be read.
    """
    own, beside, mark = _layers(facts)
    written = (beside or {}) | {"keywords": sorted(keywords)}
    return dump(own, written, marks[1] if marks[0] == mark else mark)


def _layers(facts: str | None) -> tuple[Facts, Facts | None, int]:
    stored = json.loads(facts) if facts else {"keywords": [], FACTS: {}}
    own, beside, mark = stored.get("layers") or (
        stored[FACTS] | {"keywords": stored["keywords"]},
        None,
        0,
    )
    return own, beside, mark
