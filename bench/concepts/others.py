"""Pictures that show none of the concepts, so that a network learns to keep quiet.

Corel and Stanford are nearly all out of doors. Training adds drawings, close-ups of Corel's towns,
and still lifes made of Tux Paint's stamps. OpenCV's sample pictures serve for validation alone.
Both come from Debian: tuxpaint-stamps-default and opencv-doc.
"""

import functools
import os
import re
import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont

import rbir_fast as rbir

_SHARE = Path(os.environ.get("RBIR_SHARE", "/usr/share"))
_SIDE = 192
_THINGS = ("clothes", "food", "hobbies", "household", "medical", "sports", "town", "vehicles")
_INDOORS = frozenset(
    "art cafe costume door food fruit furniture interior market mural restaurant room shops sign "  # noqa: SIM905
    "store tables vegetables window writing".split()
)
_SAMPLES = re.compile(
    r"apple|basketball1|Blender_Suzanne1|board|box_in_scene|ela_original|fruits|graf1|HappyFish"
    r"|left|licenseplate_motion|ml|orange|rubberwhale1|smarties|stuff|sudoku|WindowsLogo"
    r"|scenetext0[35]|scenetext_segmented_word0\d"
)


def built_places(photographs, concept_keywords):
    """Return Corel's photographs of shops and the like that have no concept's keyword."""
    return [
        p.path
        for p in photographs
        if _INDOORS & set(p.words374) and not concept_keywords & set(p.words374)
    ]


def for_validation():
    """Return close-ups of OpenCV's pictures of things, rooms and signs."""
    files = _files("doc/opencv-doc/examples", "*.[jp][pn]g")
    random, chosen = np.random.default_rng(0), [f for f in files if _SAMPLES.fullmatch(f.stem)]
    return [_crop(rbir.preview(file, 640), 0.5, random) for file in chosen for _ in range(12)]


def for_training(places, count):
    """Yield the path of the photograph that each picture was made from, and the picture."""
    random, preview = np.random.default_rng(0), functools.cache(rbir.preview)
    for number in range(count):
        path = places[number % len(places)]
        picture = _crop(preview(path, _SIDE), 0.3, random)
        if (kind := random.integers(6)) == 0:
            picture = _drawing(random)
        elif kind > 1:
            picture = _still_life(picture if kind > 2 else _drawing(random), random)
        yield path, _relit(picture, random)


def stick_shape(picture, random):
    """Draw a disc, a box or a polygon, flat or shaded, on a picture. Return its mask."""
    mask, reach = Image.new("L", picture.size), random.uniform(0.12, 0.3) * min(picture.size)
    centre, draw = random.uniform(0.1, 0.9, 2) * picture.size, ImageDraw.Draw(mask)
    half = reach * random.uniform(0.75, 1.3, 2)
    if (kind := random.integers(4)) == 3:
        sides, turn = int(random.integers(3, 7)), random.uniform(0, 360)
        draw.regular_polygon((*centre.tolist(), 1.2 * reach), sides, turn, 255)
    else:
        (draw.rectangle if kind == 2 else draw.ellipse)((*centre - half, *centre + half), 255)
    rows, columns = np.ogrid[: picture.height, : picture.width]
    away = np.hypot(columns - centre[0] + reach / 3, rows - centre[1] + reach / 3) / reach
    shade = (1 - random.choice([0, 0.4]) * away).clip(0)[..., None]
    picture.paste(Image.fromarray((shade * _colour(random)).astype(np.uint8)), mask=mask)
    return mask


def _still_life(picture, random):
    """Lay things on a picture, from one large one to a heap of small ones. Each casts a shadow."""
    stamps, size = _stamps(), _SIDE * 0.15 ** random.random()
    kinds = [stamps[n] for n in random.integers(len(stamps), size=random.choice([1, 1, 2, 6]))]
    kinds = [_hue_shifted(kind, random) if random.random() < 0.3 else kind for kind in kinds]
    for number in range(int(1 + random.uniform(0.3, 3) * (_SIDE / size) ** 2)):
        thing = kinds[number % len(kinds)]
        scale = size * random.uniform(0.8, 1.2) / max(thing.size)
        thing = thing.resize([1 + int(side * scale) for side in thing.size], Image.BILINEAR)
        thing = thing.rotate(random.uniform(0, 360), Image.BILINEAR, expand=True)
        corner = (random.uniform(0, picture.size) - np.array(thing.size) / 2).astype(int)
        shadow = thing.getchannel("A").filter(ImageFilter.BoxBlur(size / 12))
        picture.paste("black", (corner + int(size / 20)).tolist(), shadow.point(_SHADOW))
        lit = ImageEnhance.Brightness(thing).enhance(random.uniform(0.7, 1.1))
        picture.paste(lit, corner.tolist(), thing)
    return picture


_SHADOW = [level * 2 // 3 for level in range(256)]


def _drawing(random):
    """Return shapes and writing on a plain ground."""
    ground = ("white", "white", "black", _colour(random), _colour(random))[random.integers(5)]
    picture = Image.new("RGB", (_SIDE * _shape(random)).astype(int).tolist(), ground)
    for _ in range(random.integers(1, 8)):
        stick_shape(picture, random)
    for _ in range(random.integers(8) * random.integers(2)):
        text = "".join(random.choice(list(string.ascii_letters + " " * 9), 24))
        font = ImageFont.load_default(int(random.integers(6, 30)))
        corner = random.uniform(-20, picture.size).tolist()
        ImageDraw.Draw(picture).text(corner, text, _colour(random), font)
    return picture


def _crop(whole, least, random):
    size = np.minimum(whole.size, max(whole.size) * random.uniform(least, 1) * _shape(random))
    corner, scaled = random.uniform(0, whole.size - size), size * _SIDE / size.max()
    return whole.resize(scaled.astype(int).tolist(), Image.BILINEAR, (*corner, *(corner + size)))


def _relit(picture, random):
    for change, low, high in ((ImageEnhance.Color, 0.6, 1.3), (ImageEnhance.Contrast, 0.6, 1.1)):
        picture = change(picture).enhance(random.uniform(low, high))
    picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.8)))
    lit = np.asarray(picture) * random.uniform(0.7, 1.15) * random.uniform(0.9, 1.1, 3)
    return Image.fromarray((lit + random.normal(0, 1.5, lit.shape)).clip(0, 255).astype(np.uint8))


def _hue_shifted(thing, random):
    hsv = np.array(thing.convert("HSV"))
    hsv[..., 0] += random.integers(256, dtype=np.uint8)
    shifted = Image.frombytes("HSV", thing.size, hsv.tobytes()).convert("RGB")
    shifted.putalpha(thing.getchannel("A"))
    return shifted


@functools.cache
def _stamps():
    files = [file for kind in _THINGS for file in _files(f"tuxpaint/stamps/{kind}", "*.png")]
    stamps = [Image.open(file).convert("RGBA") for file in files]
    for stamp in stamps:
        stamp.thumbnail((_SIDE, _SIDE))
    return stamps


def _files(folder, pattern):
    if not (files := sorted((_SHARE / folder).rglob(pattern))):
        raise SystemExit(f"no pictures in {_SHARE / folder}: see docs/benchmarks/words.md")
    return files


def _shape(random):
    return random.permutation([1, random.choice([1, 0.75, 0.67])])


def _colour(random):
    return tuple((255 * random.beta(0.6, 0.6, 3)).astype(int).tolist())
