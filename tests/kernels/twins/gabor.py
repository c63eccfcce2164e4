"""Manjunath and Ma's bank (1996), as kernels in space that are applied at full size."""

import functools

import numpy as np
from scipy import fft


def deviations(frequency):
    """Return the envelope's deviations along and across the wave, in pixels."""
    half = 2 * np.log(2)
    along = frequency / (3 * np.sqrt(half))
    across = np.tan(np.pi / 12) * (frequency - half * along**2 / frequency)
    across /= np.sqrt(half - half**2 * along**2 / frequency**2)
    return 1 / (2 * np.pi * along), 1 / (2 * np.pi * across)


def spatial_kernel(scale, orientation):
    """The envelope sums to 1: the paper's factor 2 ** scale cancels when features are scaled."""
    frequency = 0.4 / 2**scale
    along, across = deviations(frequency)
    reach = int(4 * across)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    cos, sin = np.cos(np.pi * orientation / 6), np.sin(np.pi * orientation / 6)
    x, y = x * cos + y * sin, y * cos - x * sin
    envelope = np.exp(-((x / along) ** 2 + (y / across) ** 2) / 2) / (2 * np.pi * along * across)
    kernel = envelope * np.exp(2j * np.pi * frequency * x)
    return kernel - kernel.real.mean()


@functools.lru_cache(4)
def _transformed_kernels(shape):
    wrapped = np.zeros((24, *shape), np.complex64)
    for band, (scale, orientation) in enumerate(np.ndindex(4, 6)):
        kernel = spatial_kernel(scale, orientation)
        y, x = np.indices(kernel.shape) - len(kernel) // 2
        np.add.at(wrapped[band], (y % shape[0], x % shape[1]), kernel.astype(np.complex64))
    return fft.fft2(wrapped)


def magnitudes(plane):
    """Convolve a periodic plane with all 24 kernels: (24, height, width)."""
    return abs(fft.ifft2(fft.fft2(plane.astype(np.float32)) * _transformed_kernels(plane.shape)))


def extended_rectangle(grey, inside):
    """Return a region less its mean, padded with zeros to powers of two from 32 up."""
    ys, xs = np.nonzero(inside)
    sides = [max(32, 2 ** int(np.ceil(np.log2(np.ptp(places) + 1)))) for places in (ys, xs)]
    plane = np.zeros(sides)
    plane[ys - ys.min(), xs - xs.min()] = grey[inside] - grey[inside].mean()
    return plane


def largest_moments(values, count):
    largest = np.sort(values, axis=None)[-count:].astype(float)
    return largest.mean(), largest.var()


def texture(grey, inside):
    """Return the (2, 24) means and variances of as many magnitudes as the region has pixels."""
    bands = magnitudes(extended_rectangle(grey, inside))
    return np.transpose([largest_moments(band, inside.sum()) for band in bands])


def mirror_image(grey, shape):
    """Half of each margin reflects the far edge, and the rest the near one."""
    for axis, period in enumerate(shape):
        lines = list(np.moveaxis(grey, axis, 0))
        after, before = (period - len(lines) + 1) // 2, (period - len(lines)) // 2
        reflected = (lines[::-1] + [lines[0]] * period)[:after]
        wrapped = (lines + [lines[-1]] * period)[:before][::-1]
        grey = np.stack(lines + reflected + wrapped, axis)
    return grey


def pooled(responses, starts, shapes, inside):
    """Return the magnitudes of each band at those of its samples that lie in a region."""
    plane = np.zeros(shapes[-1], bool)
    plane[: inside.shape[0], : inside.shape[1]] = inside
    found = []
    for band, values in enumerate(np.split(responses, starts[1:-1])):
        down, across = shapes[-1] // shapes[band // 6]
        found.append(abs(values[plane[::down, ::across].ravel()]).astype(float))
    return found
