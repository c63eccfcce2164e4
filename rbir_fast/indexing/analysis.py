"""A worker's job: reading and describing a few images. It touches no shared state."""

import hashlib
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbir_fast.descriptors.describer import Describer
from rbir_fast.descriptors.signature import Signature
from rbir_fast.errors import RbirError
from rbir_fast.pixels.decoding import ImageLike, load_picture, load_preview, read_file
from rbir_fast.store.records import Entry

THUMBNAIL_SIDE = 256
_DIGEST_BYTES = 16


class Job(NamedTuple):
    """An item that has been checked. `image` is None for a file, which the worker reads."""

    id: str
    image: ImageLike | Signature | None
    path: str | None
    stamp: bytes | None
    metadata: str | None


@dataclass(frozen=True)
class Analyser:
    """`recall` returns the signatures that are already known for some content hashes."""

    describer: Describer
    thumbnails: bool = False
    recall: Callable[[Sequence[bytes]], Mapping[bytes, Signature]] | None = None

    def __call__(self, jobs: Sequence[Job]) -> tuple[list[Entry], dict[str, str]]:
        """Return the entries to write, and why the other images failed."""
        failed: dict[str, str] = {}
        loaded = []
        for job in jobs:
            try:
                image = job.image
                if image is None:
                    image = read_file(job.path or "", self.describer.limits)
                loaded.append((job, image, _digest(image)))
            except RbirError as error:
                failed[job.id] = str(error).removeprefix(f"{job.id}: ")
        known = dict(self.recall([d for _, _, d in loaded if d]) if self.recall else {})

        ready, pictures = [], []
        for job, image, digest in loaded:
            try:
                signature, thumbnail = known.get(digest or b""), None
                if isinstance(image, Signature):
                    signature = self.describer.describe(image)
                else:
                    thumbnail = self._thumbnail(job, image)
                    if signature is None:
                        pictures.append(load_picture(image, self.describer.limits))
                ready.append((job, signature, digest, thumbnail))
            except RbirError as error:
                failed[job.id] = str(error)
        fresh = iter(self.describer.describe_pictures(pictures))
        return [
            Entry(job.id, signature or next(fresh), job.path, job.stamp, digest, job.metadata, jpeg)
            for job, signature, digest, jpeg in ready
        ], failed

    def _thumbnail(self, job: Job, image: ImageLike) -> bytes | None:
        if not self.thumbnails or job.path:
            return None
        buffer = io.BytesIO()
        load_preview(image, THUMBNAIL_SIDE, self.describer.limits).save(buffer, "JPEG", quality=85)
        return buffer.getvalue()


def _digest(image: ImageLike | Signature) -> bytes | None:
    if isinstance(image, bytes):
        return hashlib.sha256(image).digest()[:_DIGEST_BYTES]
    if isinstance(image, np.ndarray):
        digest = hashlib.sha256(repr(image.shape).encode())
        digest.update(image.reshape(-1).data)
        return digest.digest()[:_DIGEST_BYTES]
    return None
