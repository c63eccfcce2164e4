"""Inputs over each limit, and 100 MP JPEGs, in a process that may allocate 1 GB, on Linux.

python -m bench.safety.memory
"""

import io
import multiprocessing
import re
import resource
import struct
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

import rbir_fast as rbir
from bench.safety import pictures

CAP = 10**9
_HUGE_JPEGS = {
    "100 MP JPEG": {},
    "100 MP progressive 4:4:4 JPEG": {"progressive": True, "subsampling": 0},
}


def claiming(format, side):
    """Return a small file whose header claims side x side pixels."""
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(buffer, format, lossless=True)
    file = bytearray(buffer.getvalue())
    if format == "PNG":
        struct.pack_into(">2I", file, 16, side, side)
        struct.pack_into(">I", file, 29, zlib.crc32(file[12:29]))
    elif format == "JPEG":
        struct.pack_into(">2H", file, file.index(b"\xff\xc0") + 5, side, side)
    elif format == "TIFF":
        struct.pack_into("<I", file, 18, side)
        struct.pack_into("<I", file, 30, side)
    elif format == "WEBP":  # Its sides have 14 bits.
        struct.pack_into("<I", file, 21, (min(side, 16383) - 1) * (1 + (1 << 14)))
    else:
        struct.pack_into(*{"GIF": ("<2H", file, 6), "BMP": ("<2i", file, 18)}[format], side, side)
    return bytes(file)


def trial(folder, jpegs=tuple(_HUGE_JPEGS)):
    """Return each input's name, outcome, seconds, and the peak resident bytes so far."""
    folder = Path(folder)
    with (folder / "long.jpg").open("wb") as file:
        file.truncate(2 * CAP)
    for name in jpegs:
        huge = Image.open(io.BytesIO(pictures.jpeg(0))).resize((12_240, 8_170), Image.NEAREST)
        huge.save(folder / name, "JPEG", **_HUGE_JPEGS[name])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_capped, folder, jpegs).result()


def _capped(folder, jpegs):
    with rbir.Index(folder / "memory.rbir", create=True) as index:
        index.add({"small": pictures.jpeg(0)}, workers=1)
        index.search(id="small")
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        endless, text = np.broadcast_to(np.uint8(0), (50_000, 50_000, 3)), "é" * (CAP // 5)
        formats = "JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP"
        calls = {f"pixels, {f} header": (index.search, claiming(f, 40_000)) for f in formats}
        calls |= {
            "pixels, array": (index.search, endless),
            "file size": (index.search, folder / "long.jpg"),
            "metadata, text": (index.set_metadata, "small", {"text": text}),
            "metadata, array": (index.set_metadata, "small", {"array": endless}),
            "metadata, lists": (index.set_metadata, "small", {"lists": [[[0] * 999] * 999] * 999}),
            "k": (index.search, pictures.jpeg(0), 10**12),
        }
        results = [(name, *_measure(*call)) for name, call in calls.items()]
        del calls, text
        return results + [(name, *_measure(_add, index, folder / name)) for name in jpegs]


def _add(index, path):
    report = index.add(path, workers=1)
    assert report.added == 1, report.failed


def _measure(function, *arguments):
    started, outcome = time.perf_counter(), "accepted"
    try:
        function(*arguments)
    except rbir.LimitError:
        outcome = "refused"
    seconds = time.perf_counter() - started
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return outcome, seconds, 1024 * int(peak[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, outcome, seconds, peak in trial(folder):
            print(f"{name:32}{outcome:10}{seconds:8.3f} s   peak so far {peak / 1e6:4.0f} MB")
