"""An image on its way into an index, and as it is stored."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from rbir_fast.model.metadata import Metadata

if TYPE_CHECKING:
    from rbir_fast.model.signature import Signature


class Item(NamedTuple):
    """An image under an id of the caller's.

    Attributes:
        image: A path, bytes, an array, a PIL image or a signature; or a vector, for `Vectors`.
        metadata: Replaces what is stored. None keeps it.
    """

    id: str
    image: Any
    metadata: Metadata | None = None


class Stamp(NamedTuple):
    """What shows cheaply that a file has not changed.

    Attributes:
        changed: Included because editors can put the modification time back.
        extras: Stands for what else its facts came from: the sidecar, and the options.
    """

    size: int
    modified: int
    changed: int
    inode: int = 0
    extras: int = 0


class Entry(NamedTuple):
    """An image that is ready to be written.

    Attributes:
        digest: A hash of the content.
        metadata: JSON, or None to keep what is stored.
        facts: JSON of what the file says of itself: its keywords, and the rest under "photo".
    """

    id: str
    signature: "Signature"
    path: str | None = None
    stamp: Stamp | None = None
    digest: bytes | None = None
    metadata: str | None = None
    facts: str | None = None
    thumbnail: bytes | None = None

    @property
    def unread_sidecar(self) -> bool:
        """A sidecar that could not be read spoils the stamp, so that it is tried again."""
        return self.stamp is not None and not self.stamp.changed


@dataclass(frozen=True)
class Record:
    """A stored image.

    Attributes:
        tags: The words that people gave it, here or in the file's keywords.
        predicted: The words that `annotate_all` gave it, with their scores, best first.
    """

    id: str
    path: str | None
    metadata: dict[str, Any]
    tags: list[str]
    signature: "Signature" = field(repr=False)
    predicted: dict[str, float] = field(default_factory=dict)

    @property
    def size(self) -> tuple[int, int]:
        return self.signature.size

    def as_dict(self) -> dict[str, Any]:
        """Return all but the signature as plain values, ready for JSON."""
        names = ("id", "path", "size", "metadata", "tags", "predicted")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Waiting:
    """What people wrote about a picture that is out of the index, until it comes back.

    Attributes:
        number: Names it for `restore` and `purge`, since several may have had one id.
        id: The id that it had.
        path: Where its file was last seen.
    """

    number: int
    id: str
    path: str | None
    metadata: dict[str, Any]
    tags: list[str]
