"""As many different pictures as a benchmark needs, made from real photographs."""

import dataclasses
import io

import numpy as np
from PIL import Image

import rbir_fast as rbir

MONTAGE_SHARE = 0.5
_SIZE = (192, 128)


def variant(photographs, number):
    """Return picture `number`: a crop, or two crops of different photographs side by side."""
    random = np.random.default_rng(number)
    width, height = _SIZE
    picture = _crop(photographs[number % len(photographs)], _SIZE, random)
    if random.random() < MONTAGE_SHARE:
        other, share = photographs[random.integers(len(photographs))], random.uniform(0.3, 0.6)
        size = (
            (int(width * share), height) if random.random() < 0.5 else (width, int(height * share))
        )
        picture.paste(_crop(other, size, random))
    return np.asarray(picture)


def items(paths, start, stop):
    photographs = [rbir.preview(path, _SIZE[0]).copy() for path in paths]
    for number in range(start, stop):
        yield rbir.Item(f"{number:07}", variant(photographs, number), {"group": number % 1000})


def blend(first, second, random):
    """Return a signature that no picture has, in a tenth of the time of describing one.

    It has the first one's shapes, with up to half of its regions and that much of its context from
    the second, and noise of a third of each vector's length.
    """

    def varied(vectors, like):
        length, size = np.linalg.norm(like), vectors.shape[-1]
        noisy = vectors + random.standard_normal(vectors.shape) * (length / 3 / size**0.5)
        return noisy * (length / np.sqrt((noisy * noisy).sum(axis=-1, keepdims=True)))

    share, count = random.uniform(0, 0.5), len(first.vectors)
    others = second.regions[random.integers(len(second.vectors), size=count)]
    regions = np.where(random.random((count, 1)) < share, others, first.regions)
    regions = varied(regions, others[0])
    context = varied((1 - share) * first.context + share * second.context, first.context)
    key, vectors = (
        np.rint(256 * values).clip(-127, 127).astype(np.int8)
        for values in (np.concatenate([context, first.weights @ regions]), regions)
    )
    return dataclasses.replace(first, key=key, vectors=vectors)


def blends(sources, start, stop):
    random = np.random.default_rng(start)
    for number in range(start, stop):
        pair = sources[number % len(sources)], sources[random.integers(len(sources))]
        yield rbir.Item(f"{number:07}", blend(*pair, random), {"group": number % 1000})


def _crop(photograph, size, random):
    """Take 50 to 100% of the largest window of that shape; flip half; shift each channel's gain."""
    scale = min(photograph.width / size[0], photograph.height / size[1]) * random.uniform(0.5, 1)
    width, height = size[0] * scale, size[1] * scale
    x, y = random.uniform(0, (photograph.width - width, photograph.height - height))
    crop = photograph.resize(size, Image.Resampling.BILINEAR, (x, y, x + width, y + height))
    if random.random() < 0.5:
        crop = crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    red, green, blue = random.uniform(0.8, 1.2) * random.uniform(0.9, 1.1, 3)
    return crop.convert("RGB", (red, 0, 0, 0, 0, green, 0, 0, 0, 0, blue, 0))


def _recompressed(picture, _random):
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=40)
    return buffer.getvalue()


def _cropped(picture, random):
    x, y = random.integers(picture.width // 10 + 1), random.integers(picture.height // 10 + 1)
    return picture.crop((x, y, x + picture.width * 9 // 10, y + picture.height * 9 // 10))


EDITS = {
    "halved": lambda picture, _: picture.resize((picture.width // 2, picture.height // 2)),
    "JPEG quality 40": _recompressed,
    "10% cropped off each axis": _cropped,
}
