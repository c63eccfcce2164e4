"""Pictures and label maps that are hard on kernels, in the shapes that callers produce."""

import numpy as np
import pytest
from hypothesis import strategies as st

from rbir_fast.cli.scenes import draw_scene

KINDS = ("black", "white", "noise", "two colours", "stripes", "checkers", "ramp", "tiles", "scene")
# Working images have sides from 32 to 192, and crops any multiple of 4 from 16.
SHAPES = ((16, 16), (20, 28), (16, 192), (192, 16), (68, 44))

seeds = st.integers(0, 2**32 - 1)
sides = st.integers(4, 48).map(lambda quarter: 4 * quarter)


def picture(kind, shape, seed=0):
    """Return (height, width, 3) pixels, read-only as Pillow gives them."""
    random = np.random.default_rng(seed)
    y, x = np.indices(shape)
    colours, period = random.integers(256, size=(64, 3)), 1 + seed % 7
    recipes = {
        "black": lambda: np.zeros((*shape, 3)),
        "white": lambda: np.full((*shape, 3), 255),
        "noise": lambda: random.integers(256, size=(*shape, 3)),
        "two colours": lambda: colours[2 * x // shape[1]],
        "stripes": lambda: colours[x // (2 * period) % 2],
        "checkers": lambda: 255 * np.dstack([(y // period + x // period) % 2] * 3),
        "ramp": lambda: np.dstack([255 * x // shape[1], 255 * y // shape[0], (x + y) % 256]),
        "tiles": lambda: colours[random.integers(64, size=shape)[y // 12, x // 12]],
        "scene": lambda: np.asarray(draw_scene(seed)[1].resize(shape[::-1])),
    }
    pixels = np.array(recipes[kind](), np.uint8, order="C")
    pixels.flags.writeable = False
    return pixels


def planes_of(pixels):
    return np.moveaxis(pixels, 2, 0).copy()


def patches(shape, count, seed):
    """Return the cells of `count` random points as a label map. Every label is used."""
    places = np.argwhere(np.ones(shape))
    points = np.random.default_rng(seed).choice(places, count, replace=False)
    squares = np.square(places[:, None] - points).sum(axis=2)
    return squares.argmin(axis=1).reshape(shape).astype(np.uint8)


every_picture = pytest.mark.parametrize(
    "pixels",
    [
        pytest.param(picture(kind, shape, seed), id=f"{kind}-{shape[0]}x{shape[1]}")
        for kind in KINDS
        for seed, shape in enumerate(SHAPES)
    ]
    + [
        pytest.param(picture(kind, (192, 192)), id=f"{kind}-192x192") for kind in ("white", "scene")
    ],
)
