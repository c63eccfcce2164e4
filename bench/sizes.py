"""Indexing pictures of other sizes and formats, beside reduced decoding and the baseline.

python -m bench.sizes
"""

import collections
import io
import tempfile
from pathlib import Path

import numpy as np
import pillow_heif
import simplejpeg
from PIL import Image

import rbir_fast as rbir
from bench import datasets
from bench.indexing import indexing_seconds
from bench.timing import baseline_describe, best_in_turn, print_table
from rbir_fast.imaging.decoding import working_size

MADE = {  # Size, format, its options, and how many files.
    "384 x 256 JPEG": ((384, 256), "JPEG", {"quality": 85}, 1000),
    "2 MP JPEG": ((1600, 1200), "JPEG", {"quality": 85}, 200),
    "12 MP JPEG": ((4000, 3000), "JPEG", {"quality": 85}, 40),
    "640 x 480 progressive JPEG": ((640, 480), "JPEG", {"quality": 85, "progressive": True}, 200),
    "640 x 480 PNG": ((640, 480), "PNG", {"compress_level": 3}, 100),
    "640 x 480 WebP": ((640, 480), "WEBP", {"quality": 80, "method": 0}, 100),
    "640 x 480 HEIC": ((640, 480), "HEIF", {"enc_params": {"preset": "ultrafast"}}, 40),
}


def decode(file):
    """Decode as little as gives the 1.5 x working size that indexing resamples from."""
    content = Path(file).read_bytes()
    if content.startswith(b"\xff\xd8"):
        height, width, *_ = simplejpeg.decode_jpeg_header(content)
        least = np.multiply(working_size((width, height)), 1.5)
        scale = next((s for s in (8, 4, 2) if (np.divide((width, height), s) >= least).all()), 1)
        sizes = {"min_width": -(-width // scale), "min_height": -(-height // scale)}
        return simplejpeg.decode_jpeg(content, **sizes)
    return Image.open(io.BytesIO(content)).load()


def made(folder, sources, size, format, options, count):
    """Encode up to 100 pictures. A trailing byte makes each further file new content."""
    contents = []
    for source in sources[: min(count // 4, 100)]:
        Image.open(source).convert("RGB").resize(size).save(file := io.BytesIO(), format, **options)
        contents.append(file.getvalue())
    return numbered(folder, contents, count)


def numbered(folder, contents, count):
    folder.mkdir()
    for number in range(count):
        content = contents[number % len(contents)]
        padding = (8).to_bytes(4) + b"free" if content[4:8] == b"ftyp" else b"\0"
        (folder / f"{number}.img").write_bytes(content + padding * (number // len(contents)))
    return sorted(map(str, folder.iterdir()))


def main():
    pillow_heif.register_heif_opener(decode_threads=1)
    coco = sorted((datasets.data_folder() / "coco").rglob("*.jpg"))
    rbir.warmup()
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        sets = {
            "Corel-5K, 192 x 128": [photograph.path for photograph in datasets.corel()][::3],
            "COCO, about 640 x 480": numbered(folder / "c", [f.read_bytes() for f in coco], 1032),
        }
        sets |= {name: made(folder / name, coco, *form) for name, form in MADE.items()}
        jobs = {}
        for name, files in sets.items():
            jobs[name, "decode"] = lambda files=files: collections.deque(map(decode, files), 0)
            jobs[name, "index"] = lambda files=files: indexing_seconds(folder, files)
        least, small = best_in_turn(jobs), None
        for name, files in sets.items():
            floor, ours = (least[name, job] / len(files) * 1e3 for job in ("decode", "index"))
            small = small or ours - floor
            peer = "" if "HEIC" in name else f"{baseline_describe(files) * 1e3 / ours:.1f}x"
            rows.append([name, floor, ours, f"{(ours - floor) / small:.2f}x", peer])
    header = ["Files", "Decoding ms", "Indexing ms", "The difference, x Corel's", "x baseline"]
    print_table("One worker", header, rows)


if __name__ == "__main__":
    main()
