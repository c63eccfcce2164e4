import numpy as np

from rbir_fast.imaging.palette import Colour, Palette

BLUE, SAND, GREEN, RED = (30, 144, 255), (244, 227, 178), (34, 139, 34), (255, 0, 0)


def bands(*layers):
    """Draw a picture 192 wide from pairs of a colour and its height, from the top down."""
    rows = np.repeat([colour for colour, _ in layers], [height for _, height in layers], axis=0)
    return np.repeat(rows[:, None], 192, axis=1).astype(np.uint8)


def random_palette(random, spread=256):
    count = random.integers(1, 9)
    shares = np.sort(1 + random.multinomial(255 - count, random.dirichlet(np.ones(count))))[::-1]
    rgbs, varied = random.integers(spread, size=(count, 3)), random.random((count, 3)) < 0.5
    colours = zip(map(tuple, rgbs.tolist()), shares / 255, map(tuple, varied.tolist()), strict=True)
    return Palette(tuple(Colour(*colour) for colour in colours), random.integers(140, 256) / 255)
