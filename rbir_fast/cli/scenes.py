"""Drawn landscapes for the demo: bands of colour and texture, with a few things in them."""

import numpy as np
from PIL import Image, ImageDraw

Colour = tuple[int, int, int]
_SIZE = (384, 256)
# From the top down: colour, where the band starts, how wavy its edge is, and its grain in pixels.
_BANDS: dict[str, list[tuple[Colour, float, float, tuple[int, int] | None]]] = {
    "beach": [
        ((120, 175, 235), 0, 0, None),
        ((20, 105, 150), 0.4, 0, (24, 3)),
        ((226, 200, 150), 0.7, 0.04, (2, 2)),
    ],
    "meadow": [
        ((140, 190, 240), 0, 0, None),
        ((30, 70, 35), 0.3, 0.06, (6, 6)),
        ((95, 155, 55), 0.55, 0.02, (2, 6)),
    ],
    "sunset": [((235, 120, 45), 0, 0, None), ((70, 35, 50), 0.62, 0, (30, 3))],
    "mountains": [
        ((90, 140, 215), 0, 0, None),
        ((215, 220, 230), 0.3, 0.14, (9, 9)),
        ((85, 80, 80), 0.65, 0.08, (5, 5)),
    ],
    "desert": [
        ((175, 200, 225), 0, 0, None),
        ((165, 90, 55), 0.35, 0.1, (4, 14)),
        ((215, 160, 95), 0.6, 0.04, (16, 4)),
    ],
    "night": [((15, 18, 50), 0, 0, None), ((25, 50, 45), 0.68, 0.08, (5, 5))],
}
# Colour, how many, radius in pixels, and the range of heights.
_DISCS: dict[str, tuple[Colour, int, int, tuple[float, float]]] = {
    "beach": ((225, 50, 45), 1, 34, (0.75, 0.85)),
    "meadow": ((235, 60, 70), 40, 4, (0.7, 1)),
    "sunset": ((255, 230, 130), 1, 36, (0.25, 0.45)),
    "night": ((235, 235, 215), 1, 34, (0.18, 0.35)),
}


def draw_scene(number: int) -> tuple[str, Image.Image]:
    """Return the kind and the picture of a scene. The same number gives the same scene."""
    random = np.random.default_rng(number)
    kind = list(_BANDS)[number % len(_BANDS)]
    width, height = _SIZE
    down = np.linspace(0, 1, height)[:, None]
    pixels = np.zeros((height, width, 3))
    for colour, start, waviness, grain in _BANDS[kind]:
        edge = start * random.uniform(0.85, 1.15) + waviness * _noise(random, (64, height))[:1]
        shade = 40 * (down - 0.3) if grain is None else 22 * _noise(random, grain)
        band = np.add(colour, random.normal(0, 9, 3)) + shade[..., None]
        pixels = np.where((down >= edge)[..., None], band, pixels)
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    if kind in _DISCS:
        colour, count, radius, heights = _DISCS[kind]
        for _ in range(count):
            centre = width * random.uniform(0.1, 0.9), height * random.uniform(*heights)
            ImageDraw.Draw(picture).circle(centre, radius * random.uniform(0.9, 1.2), colour)
    return kind, picture


def _noise(random: np.random.Generator, grain: tuple[int, int]) -> np.ndarray:
    coarse = random.uniform(-1, 1, (_SIZE[1] // grain[1], _SIZE[0] // grain[0])).astype(np.float32)
    return np.asarray(Image.fromarray(coarse).resize(_SIZE, Image.Resampling.BICUBIC))
