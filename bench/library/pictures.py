"""Copies of a photograph, and pictures that only look like copies. The tests use them too.

`random` is a NumPy generator throughout.
"""

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

_RESAMPLINGS = Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR
_WORDS = (
    "see", "you", "at", "the", "station", "when", "can", "we", "meet", "for", "lunch", "it", "is",
    "late", "now", "call", "me", "back",
)  # fmt: skip


def third(picture, random):
    size = picture.width // 3, picture.height // 3
    return picture.resize(size, _RESAMPLINGS[random.integers(3)])


def grey(picture, random):
    """By the weights of BT.601 or of BT.709."""
    return picture.convert("L", (0.213, 0.715, 0.072, 0) if random.integers(2) else None)


def cropped(picture, random):
    """A fifth of the width and of the height goes, at least two thirds of it from one side."""
    before = np.abs(random.integers(2, size=2) - random.uniform(0, 1 / 3, 2)) / 5
    return picture.crop(np.rint([before, before + 0.8] * np.array(picture.size)).ravel().tolist())


def framed(picture, random):
    """In white, black or a colour, from 3% to 10% of the longer side wide."""
    colour = ["white", "black", tuple(random.integers(256, size=3).tolist())][random.integers(3)]
    return ImageOps.expand(picture, round(max(picture.size) * random.uniform(0.03, 0.1)), colour)


def mirrored(picture, _):
    return ImageOps.mirror(picture)


def turned(picture, random):
    return picture.rotate(90 * random.integers(1, 4), expand=True)


COPIES = {
    "a third of the size": third,
    "grey": grey,
    "20% cropped off-centre": cropped,
    "framed": framed,
    "mirrored": mirrored,
    "turned": turned,
}


def on_a_tripod(picture, other, random):
    """Two frames in which only a piece of another photograph has moved, by half its width.

    The piece is round, and from 6% to 12% of the shorter side across.
    """
    side = round(min(picture.size) * random.uniform(0.06, 0.12))
    thing, mask = other.resize((3 * side, 3 * side)), Image.new("L", (side, side))
    thing = thing.crop((side, side, 2 * side, 2 * side))
    ImageDraw.Draw(mask).ellipse((0, 0, side - 1, side - 1), 255)
    x, y = (random.uniform(0.1, 0.75, 2) * picture.size).astype(int).tolist()
    frames = picture.copy(), picture.copy()
    for frame, step in zip(frames, (0, side // 2), strict=True):
        frame.paste(thing, (x + step, y), mask)
    return frames


def in_the_hand(picture, _, random):
    """Two frames of a still scene, between which the camera drifts by 1% to 3%, and tilts."""
    heading, margin = random.uniform(0, 2 * np.pi), round(0.05 * max(picture.size))
    drift = (
        random.uniform(0.01, 0.03) * picture.width * np.array([np.cos(heading), np.sin(heading)])
    )
    moved = picture.rotate(random.normal(0, 0.4), Image.Resampling.BICUBIC, translate=tuple(drift))
    moved = ImageEnhance.Brightness(moved).enhance(random.normal(1, 0.01))
    return ImageOps.crop(picture, margin), ImageOps.crop(moved, margin)


BURSTS = {"a small thing moves": on_a_tripod, "the camera moves": in_the_hand}


def screenshot(number, random):
    """A chat with one layout. Its lines are the same for ten numbers, except for an amount."""
    dark, lines = number // 10 % 2, np.random.default_rng(number // 10)
    picture = Image.new("RGB", (720, 1280), "#111" if dark else "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(28)
    draw.rectangle((0, 0, 720, 110), "#075e54")
    for line in range(9):
        left, top = 30 + 160 * (line % 2), 140 + 120 * line
        draw.rounded_rectangle((left, top, left + 500, top + 90), 20, "#333" if dark else "#dcf8c6")
        text = " ".join(lines.choice(_WORDS, 5)) if line != 4 else f"I sent you {120 + number}"
        draw.text((left + 20, top + 28), text, "white" if dark else "black", font)
    return picture


def page(_, random):
    picture = Image.new("RGB", (850, 1100), "white")
    text = "\n".join(" ".join(random.choice(_WORDS, 17)) for _ in range(40))
    ImageDraw.Draw(picture).multiline_text((80, 80), text, "black", ImageFont.load_default(18))
    return picture


def wallpaper(number, random):
    """Black, white, and then dark gradients, every other one with stars."""
    if number < 2:
        return Image.new("RGB", (960, 540), ("black", "white")[number])
    corners = random.integers(0, 45, (2, 2, 3), dtype=np.uint8)
    picture = Image.fromarray(corners).resize((960, 540), Image.Resampling.BICUBIC)
    for centre in random.uniform(0, (960, 540), (30 * (number % 2), 2)):
        ImageDraw.Draw(picture).circle(centre, 1.5, "#bbb")
    return picture


DRAWN = {"screenshots": screenshot, "pages": page, "wallpapers": wallpaper}
