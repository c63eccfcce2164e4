import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rbir_fast.kernels import sketch

seeds = st.integers(0, 2**32 - 1)


def read_only(array):
    """Sketches reach `likeness` as views of stored bytes."""
    return np.frombuffer(array.tobytes(), np.uint8).reshape(16, 16)


def block_means(grey):
    rows, columns = (np.arange(17) * side // 16 for side in grey.shape)
    return [
        [grey[rows[y] : rows[y + 1], columns[x] : columns[x + 1]].mean() for x in range(16)]
        for y in range(16)
    ]


def steps_of(cells, down=(0, 0), across=(0, 0)):
    """Crop so many fortieths off each end, average to 11 x 11, and take the softened steps."""
    for cuts in (down, across):
        fine = np.repeat(cells, 440, axis=0)[176 * cuts[0] : 176 * (40 - cuts[1])]
        cells = fine.reshape(11, -1, fine.shape[1]).mean(axis=1).T
    steps = np.stack([np.diff(cells, axis=0)[:, :-1], np.diff(cells, axis=1)[:-1]])
    return steps / np.sqrt(np.abs(steps) + 3)


def agreement(first, second):
    return 1 - np.square(first - second).sum() / (np.square([first, second]).sum() + 3)


@given(st.integers(16, 70), st.integers(16, 70), seeds)
def test_a_sketch_holds_block_means(height, width, seed):
    grey = np.random.default_rng(seed).integers(256, size=(height, width), dtype=np.uint8)
    assert np.abs(sketch.sketch_of(grey) - np.array(block_means(grey))).max() <= 0.501


@pytest.mark.parametrize("seed", range(3))
def test_likeness_is_near_that_of_trying_every_crop(seed):
    blobs = np.random.default_rng(seed).integers(256, size=(5, 7), dtype=np.uint8)
    grey = np.array(Image.fromarray(blobs).resize((192, 128), Image.Resampling.BICUBIC))
    whole, crop = (read_only(sketch.sketch_of(g)) for g in (grey, grey[3:-6, 10:-5].copy()))
    cuts = [(start, cut - start) for cut in range(6) for start in range(cut + 1)]
    best = max(agreement(steps_of(crop), steps_of(whole, d, a)) for d in cuts for a in cuts)
    assert agreement(steps_of(crop), steps_of(whole)) < best - 0.02
    assert best - 0.01 < sketch.likeness(whole, crop) <= best + 1e-4


def test_copies_flat_pictures_and_negatives():
    noise = np.random.default_rng(0).integers(256, size=(16, 16), dtype=np.uint8)
    black, white = (read_only(np.full((16, 16), level, np.uint8)) for level in (0, 255))
    assert sketch.likeness(read_only(noise), read_only(noise)) == pytest.approx(1)
    assert sketch.likeness(black, white) == pytest.approx(1, abs=1e-4)
    assert sketch.likeness(read_only(noise), read_only(255 - noise)) < -0.9
