"""The twin is Pillow, with which stored signatures were made."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from rbir_fast.imaging.scene import read_only
from rbir_fast.kernels.resampling import resample
from tests.kernels.inputs import seeds

sizes = st.tuples(st.integers(1, 90), st.integers(1, 90))


def test_a_flat_picture_stays_flat():
    pixels = read_only(np.full((7, 9, 3), 255, np.uint8))
    assert (resample(pixels, (0.0, 0.0, 9.0, 7.0), 4, 20, True) == 255).all()


@given(sizes, sizes, st.sampled_from([1, 3]), st.booleans(), st.sampled_from([0, 0.375]), seeds)
def test_resampling_agrees_with_pillow(size, wanted, channels, bicubic, unfilled, seed):
    pixels = np.random.default_rng(seed).integers(256, size=(*size[::-1], channels), dtype=np.uint8)
    image = Image.fromarray(pixels if channels == 3 else pixels[..., 0])
    right, bottom = size[0] - unfilled, size[1] - unfilled
    way = Image.Resampling.BICUBIC if bicubic else Image.Resampling.HAMMING
    narrowed = image.resize((wanted[0], size[1]), way, (0, 0, right, size[1]))
    expected = narrowed.resize(wanted, way, (0, 0, wanted[0], bottom))
    found = resample(read_only(pixels), (0.0, 0.0, right * 1.0, bottom * 1.0), *wanted, bicubic)
    assert_array_equal(found, np.atleast_3d(expected))
