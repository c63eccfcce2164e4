"""Thumbnails that are made once, and are never stale.

A file's stamp changes whenever the file does. It keys this cache, and the browser's: a request that
names the current stamp may be kept for good, and any other is checked again by its ETag.
"""

import io
import os
import threading
from collections import OrderedDict

import xxhash
from fastapi import Response
from PIL import Image

import rbir_fast as rbir

JPEG = "image/jpeg"
_BYTES_KEPT = 32 << 20
_FOR_GOOD = "private, max-age=604800, immutable"


def encode(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=88)
    return buffer.getvalue()


def file_facts(path: str | None) -> dict[str, str | int | None]:
    """Return a file's `stamp` and its size in `bytes`, or None for both if it cannot be found."""
    try:
        found = os.stat(path or "")
    except OSError:
        return {"stamp": None, "bytes": None}
    # Editors can put the time of modification back, but not that of the change.
    marks = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return {"stamp": xxhash.xxh3_64_hexdigest(repr(marks).encode()), "bytes": found.st_size}


class Thumbnails:
    """They stay in memory, so that no copy of a photograph outlasts the server."""

    def __init__(self, index: rbir.Index) -> None:
        self._index, self._lock, self._bytes = index, threading.Lock(), 0
        self._kept: OrderedDict[tuple[str, int, str], bytes] = OrderedDict()

    def answer(self, id: str, side: int, stamp: str | None, held: str) -> Response:
        """`stamp` is the one that the request names, and `held` its If-None-Match."""
        current = file_facts(self._index.get(id).path)["stamp"]
        content = None if current else encode(self._index.preview(id, side))
        headers = {"ETag": f'"{xxhash.xxh3_64_hexdigest(content) if content else current}-{side}"'}
        if current and stamp == current:
            headers["Cache-Control"] = _FOR_GOOD
        if headers["ETag"] in held:
            return Response(None, 304, headers)
        return Response(content or self._of_file((id, side, str(current))), 200, headers, JPEG)

    def _of_file(self, key: tuple[str, int, str]) -> bytes:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
        content = encode(self._index.preview(*key[:2]))
        with self._lock:
            self._bytes += len(content) - len(self._kept.get(key, b""))
            self._kept[key] = content
            while self._bytes > _BYTES_KEPT:
                self._bytes -= len(self._kept.popitem(last=False)[1])
        return content
