"""What a server allows. The command line reads the defaults, so nothing heavy is imported here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import rbir_fast as rbir

_TOKEN = re.compile(r"[!-~]{16,}")


@dataclass(frozen=True)
class Settings:
    """Attributes:
    writable: Whether requests may add, tag and remove images.
    token: The bearer token that requests must carry. Without one, only loopback is served.
    hosts: Host names to answer to, besides localhost.
    workers: How many reads run at once. The default is every available core.
    max_requests: How many reads, and how many writes, may be in progress or waiting.
    max_upload_bytes: The largest request body.
    upload_seconds: How long a request body may take to arrive.
    manifest: The file or folder that `PUT /sync` makes the index mirror.
    """

    writable: bool = False
    token: str | None = field(default=None, repr=False)
    hosts: Sequence[str] = ()
    workers: int | None = None
    max_requests: int = 64
    max_upload_bytes: int = 64 << 20
    upload_seconds: float = 60
    manifest: str | None = None

    def __post_init__(self) -> None:
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise rbir.ArgumentError("a token needs at least 16 ASCII characters, and no spaces")
        for name in ("workers", "max_requests", "max_upload_bytes", "upload_seconds"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise rbir.ArgumentError(f"{name} must be above 0, not {value}")
