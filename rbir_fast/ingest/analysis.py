"""A worker's job: reading and describing a few images. It touches no shared state."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rbir_fast.encoders.describer import Describer
from rbir_fast.imaging.decoding import ImageLike, explained, frame_of, open_image
from rbir_fast.imaging.facts import dump_facts
from rbir_fast.imaging.files import digest_of, read_file
from rbir_fast.imaging.plots import encode_picture
from rbir_fast.imaging.scene import Picture, needed_size
from rbir_fast.imaging.sidecars import read_sidecar
from rbir_fast.model.errors import RbirError
from rbir_fast.model.items import Entry, Stamp
from rbir_fast.model.signature import Signature

THUMBNAIL_SIDE = 256


class Job(NamedTuple):
    """An item that has been checked. `image` is None for a file, which the worker reads."""

    id: str
    image: ImageLike | Signature | None
    path: str | None = None
    stamp: Stamp | None = None
    metadata: str | None = None
    sidecars: Sequence[str] = ()
    sidecar_mark: int = 0


class Analysed(NamedTuple):
    """The entries to write, why any image or sidecar failed, and the seconds that a job took."""

    entries: list[Entry]
    failed: dict[str, str]
    pace: float


@dataclass(frozen=True)
class Analyser:
    """Attributes:
    positions: Whether to read where photographs were taken.
    recall: Returns the signatures that are already known for some content hashes.
    """

    describer: Describer
    thumbnails: bool = False
    positions: bool = False
    recall: Callable[[Sequence[bytes]], Mapping[bytes, Any]] | None = None

    def __call__(self, jobs: Sequence[Job]) -> Analysed:
        started, failed, loaded = time.monotonic(), dict[str, str](), []
        for job in jobs:
            try:
                image = job.image
                if image is None:
                    image = read_file(job.path or "", self.describer.limits)
                if not self.describer.reads_pictures:
                    image = self.describer.describe(image)
                loaded.append((job, image, _digest(image)))
            except RbirError as error:
                failed[job.id] = str(error).removeprefix(f"{job.id}: ")
        known = self.recall([digest for _, _, digest in loaded if digest]) if self.recall else {}
        ready = []
        for job, image, digest in loaded:
            try:
                ready.append((job, digest, *self._read(job, image, known.get(digest), failed)))  # type: ignore[arg-type]
            except RbirError as error:
                failed[job.id] = str(error)
        pictures = [seen for _, _, seen, *_ in ready if isinstance(seen, Picture)]
        fresh = iter(self.describer.describe_pictures(pictures))
        entries = [
            Entry(
                job.id,
                next(fresh)[0] if isinstance(seen, Picture) else seen,
                job.path,
                job.stamp._replace(changed=0)
                if job.stamp and failed.keys() & job.sidecars
                else job.stamp,
                digest,
                job.metadata,
                facts,
                thumbnail,
            )
            for job, digest, seen, facts, thumbnail in ready
        ]
        return Analysed(entries, failed, (time.monotonic() - started) / max(len(jobs), 1))

    def _read(
        self,
        job: Job,
        image: ImageLike | Signature,
        known: Signature | None,
        failed: dict[str, str],
    ) -> tuple[Picture | Signature, str | None, bytes | None]:
        """Open and decode an image once, for its pixels, its facts and its thumbnail."""
        if isinstance(image, Signature):
            return image, None, None
        sidecars = []
        for sidecar in job.sidecars:
            try:
                sidecars.append(read_sidecar(sidecar))
            except RbirError as error:
                failed[sidecar] = str(error).removeprefix(f"{sidecar}: ")
        input_size, seen, thumbnail = self.describer.input_size, known, None
        with explained(None):
            opened = open_image(image, self.describer.limits)
            if seen is None or (self.thumbnails and not job.path):
                own = opened is image
                frame = frame_of(
                    opened, None if own else lambda size: needed_size(input_size, size)
                )
                if self.thumbnails and not job.path:
                    thumbnail = encode_picture(frame.preview(THUMBNAIL_SIDE), "JPEG", quality=85)
            picture = seen or Picture.of(frame, input_size)
        mark = job.sidecar_mark if sidecars else 0
        return picture, dump_facts(opened, sidecars, self.positions, mark), thumbnail


def _digest(image: ImageLike | Signature) -> bytes | None:
    if isinstance(image, Signature) and image.size == (0, 0):  # A plain vector is its own content.
        image = image.embedding.tobytes()
    if isinstance(image, np.ndarray):
        return digest_of(repr(image.shape).encode(), image.reshape(-1).data)
    return digest_of(image) if isinstance(image, bytes) else None
