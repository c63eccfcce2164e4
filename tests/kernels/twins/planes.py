import colorsys

import numpy as np


def block_means(plane):
    height, width = plane.shape
    return plane.reshape(height // 2, 2, width // 2, 2).mean(axis=(1, 3))


def halved(plane):
    return np.floor(block_means(plane) + 0.5).astype(np.uint8)


def split_planes(pixels):
    grey = np.floor(pixels @ [77, 150, 29] / 256 + 0.5).astype(np.uint8)
    return grey, np.stack([halved(pixels[..., channel]) for channel in range(3)])


def hsv(rgb):
    """Return unrounded hue in 256ths of a turn, and saturation and value from 0 to 255."""
    colours = [colorsys.rgb_to_hsv(*colour) for colour in rgb.reshape(3, -1).T.tolist()]
    return np.multiply(colours, [256, 255, 1]).T.reshape(rgb.shape)


def hsv_bins(hsv):
    hue, saturation, value = hsv.astype(int)
    sector = (hue + 12) % 256 * 10 // 256
    return np.ravel_multi_index((sector, saturation // 64, value // 64), (10, 4, 4))


def neighbour(plane, down, across):
    """Return the value at that offset from each pixel. Edges are repeated."""
    height, width = plane.shape
    rows = np.clip(np.arange(height) + down, 0, height - 1)
    columns = np.clip(np.arange(width) + across, 0, width - 1)
    return plane[np.ix_(rows, columns)].astype(int)


def gradients(plane):
    across = neighbour(plane, 0, 1) - neighbour(plane, 0, -1)
    return across, neighbour(plane, 1, 0) - neighbour(plane, -1, 0)


def contrast(rgb):
    total = sum(abs(gradient) for plane in rgb for gradient in gradients(plane))
    return np.minimum(total // 3, 255)
