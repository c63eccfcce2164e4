"""Manjunath and Ma's Gabor bank (1996): 4 scales x 6 orientations, applied by FFT.

Each filter is one Gaussian in frequency, so its response is band-limited. The spectrum is cropped
around the filter's centre and inverted at 1/2, 1/4, 1/8 or 1/16 of the side, which samples the
full-size response at that step for a twelfth of the work.
"""

import collections
import contextlib
import functools
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from rbir_fast.encoders import fft
from rbir_fast.kernels.arrays import F32, F64, U32
from rbir_fast.kernels.gabor import apply_filters

SCALES, ORIENTATIONS = 4, 6
BANDS = SCALES * ORIENTATIONS
TOP_FREQUENCY = 0.4  # Cycles per pixel; each further scale halves it.

# Neighbouring filters touch at half their height.
_HALF_HEIGHT = 2 * math.log(2)
_SIGMA_ALONG = TOP_FREQUENCY / (3 * math.sqrt(_HALF_HEIGHT))
_SIGMA_ACROSS = (
    math.tan(math.pi / (2 * ORIENTATIONS))
    * (TOP_FREQUENCY - _HALF_HEIGHT * _SIGMA_ALONG**2 / TOP_FREQUENCY)
    / math.sqrt(_HALF_HEIGHT - (_HALF_HEIGHT * _SIGMA_ALONG / TOP_FREQUENCY) ** 2)
)
_LEAST_GAIN = 0.01
_FEWEST_SAMPLES = 4  # Per side of a band.

Shape = tuple[int, int]


def gain(scale: int, orientation: int, across: F64, down: F64) -> F64:
    """Return a filter's gain, 1 at its centre, at frequencies in cycles per pixel.

    Orientation 0 answers to vertical stripes; the others turn by 30 degrees each, clockwise.
    """
    turned = (across + 1j * down) * 2**scale * np.exp(-1j * np.pi * orientation / ORIENTATIONS)
    spread = ((turned.real - TOP_FREQUENCY) / _SIGMA_ALONG) ** 2 + (
        turned.imag / _SIGMA_ACROSS
    ) ** 2
    gains: F64 = np.exp(-spread / 2)
    return gains


class FilterBank:
    """Buffers and plans for one shape. Fill `plane`, call `run` and read `responses`.

    Band b = 6 * scale + orientation is responses[starts[b]:starts[b + 1]], of shape
    `shapes[scale]`. The last row of `shapes` is the plane's.
    """

    def __init__(self, shape: Shape) -> None:
        band_shapes, self.starts, self._taps = _design(shape)
        self.shapes = np.array([*band_shapes, shape], np.int32)
        self.plane = fft.aligned_zeros(math.prod(shape)).reshape(shape)
        self.responses = fft.aligned_zeros(int(self.starts[-1]))
        self._spectrum = fft.aligned_zeros(self.plane.size)
        self._filtered = fft.aligned_zeros(self.responses.size)
        self._forward = fft.plan(self.plane, self._spectrum.reshape(shape), inverse=False)
        self._inverses = []
        for scale, band_shape in enumerate(band_shapes):
            span = slice(self.starts[scale * ORIENTATIONS], self.starts[(scale + 1) * ORIENTATIONS])
            source, target = (
                array[span].reshape(-1, *band_shape) for array in (self._filtered, self.responses)
            )
            self._inverses.append(fft.plan(source, target, inverse=True))
        self._filtered[:] = 0

    def run(self) -> None:
        self._forward()
        apply_filters(self._spectrum, *self._taps, self._filtered)
        for inverse in self._inverses:
            inverse()


_idle: dict[Shape, list[FilterBank]] = collections.defaultdict(list)


@contextlib.contextmanager
def borrow_bank(shape: Shape) -> Iterator[FilterBank]:
    """Lend a bank to one thread at a time."""
    try:
        bank = _idle[shape].pop()
    except IndexError:
        bank = FilterBank(shape)
    try:
        yield bank
    finally:
        _idle[shape].append(bank)


def plan_banks(sides: Sequence[int]) -> None:
    for shape in itertools.product(sides, sides):
        FilterBank(shape)


@functools.cache
def _design(shape: Shape) -> tuple[list[Shape], U32, tuple[U32, U32, F32]]:
    """Return the bands' shapes and starts, and the arguments of `apply_filters`."""
    height, width = shape
    band_shapes = [
        (max(height >> scale, _FEWEST_SAMPLES), max(width >> scale, _FEWEST_SAMPLES))
        for scale in range(1, SCALES + 1)
    ]
    starts = np.cumsum([0, *np.repeat([math.prod(s) for s in band_shapes], ORIENTATIONS)])
    sources, targets, gains = [], [], []
    for band, (scale, orientation) in enumerate(np.ndindex(SCALES, ORIENTATIONS)):
        rows, columns = band_shapes[scale]
        centre = TOP_FREQUENCY / 2**scale * np.exp(1j * np.pi * orientation / ORIENTATIONS)
        down, across = np.mgrid[:rows, :columns]
        down += math.ceil(centre.imag * height - rows / 2)
        across += math.ceil(centre.real * width - columns / 2)
        response = gain(scale, orientation, across / width, down / height)
        # The cut also removes the filter's gain of 2 ** -9 on the image's mean.
        passed = response > _LEAST_GAIN
        down, across = down[passed], across[passed]
        sources.append(down % height * width + across % width)
        targets.append(starts[band] + down % rows * columns + across % columns)
        gains.append(response[passed] / (height * width))
    taps = (
        np.concatenate(sources).astype(np.uint32),
        np.concatenate(targets).astype(np.uint32),
        np.concatenate(gains).astype(np.float32),
    )
    return band_shapes, starts.astype(np.uint32), taps
