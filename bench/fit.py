"""Fit the constants that ship with the descriptors.

    python -m bench.fit fast paper deep

It uses the training images of Corel's odd folders, and for breadth two thirds of the Stanford
scenes. Each block of features is partly whitened. Directions in which images of one folder differ,
or copies of one image, are then shrunk (within-class covariance normalisation), and the principal
axes of the rest are kept.
"""

import argparse
import itertools
from dataclasses import dataclass

import numpy as np
from PIL import Image

from bench import datasets
from bench.internals import scene_of
from bench.variants import EDITS
from rbir_fast.encoders import constants, deep, fast, paper
from rbir_fast.imaging.scene import Scene, find_regions, load_picture
from rbir_fast.kernels.features import BANDS, FEATURE_SIZE, ZONE_SIZE, ZONES
from rbir_fast.kernels.layout import AREA, WHOLE
from rbir_fast.kernels.patterns import HISTOGRAMS, MOMENTS_SIZE, ZONE_COLOURS

UNLABELLED = ""
WHITENING = 0.15  # Each block's axes are divided by this power of their variance.
COPY_WEIGHT = 0.06  # More makes degraded queries better still, and clean ones worse.
FITTED_REGION_AREA = 0.08  # Smaller regions are noisy, and weigh little in a distance.

# Chosen by two-fold validation over the odd folders. A block that is not named weighs 1.
CONTEXT_WEIGHTS = {"hsv at edges": 1.4, "chroma": 0.5, "moments": 0.4, "gabor": 0.8}
CONTEXT_WEIGHTS |= {"zone moments": 0.7, "zone gabor": 0.8}
REGION_WEIGHTS = {"hsv": 0.6, "chroma": 0.3, "moments": 0.2, "gabor": 0.8, "dominant": 0.2}
VIEW_WEIGHTS = {"colour": 1, "texture": 1.6, "layout": 0.5, "class": 1, "patches": 0.6}


@dataclass
class Sample:
    """The raw features of the fitting images, and of their regions."""

    categories: np.ndarray
    wholes: np.ndarray
    regions: np.ndarray
    region_means: np.ndarray

    @classmethod
    def of(cls, scenes, categories, measured):
        areas = [scene.geometry[:, AREA] / WHOLE for scene in scenes]
        pairs = [(regions, area) for (_, regions), area in zip(measured, areas, strict=True)]
        return cls(
            np.array(categories),
            np.vstack([whole for whole, _ in measured]),
            np.vstack([regions[area > FITTED_REGION_AREA] for regions, area in pairs]),
            np.array([np.average(regions, axis=0, weights=area) for regions, area in pairs]),
        )

    def within_folders(self, features):
        """Return how each labelled image differs from the mean of its folder."""
        folders = (features[self.categories == c] for c in set(self.categories) - {UNLABELLED})
        return np.vstack([folder - folder.mean(axis=0) for folder in folders])


def fit_fast(scenes, categories):
    measured = [fast.measure(scene) for scene in scenes]
    sample = Sample.of(scenes, categories, measured)
    sizes = HISTOGRAMS | {"moments": MOMENTS_SIZE, "gabor": 2 * BANDS, "dominant": 3}
    blocks = dict(zip(sizes, _split(np.arange(FEATURE_SIZE), sizes.values()), strict=True))
    zones = FEATURE_SIZE + np.arange(ZONES * ZONE_SIZE).reshape(ZONES, ZONE_SIZE).T
    zone_sizes = {
        "zone colours": ZONE_COLOURS,
        "zone moments": MOMENTS_SIZE,
        "zone gabor": 2 * BANDS,
    }
    layout = {
        n: z.ravel() for n, z in zip(zone_sizes, _split(zones, zone_sizes.values()), strict=True)
    }
    colour = {name: blocks[name] for name in ("hsv", "hsv at edges", "chroma", "moments")}
    texture = {name: blocks[name] for name in blocks if name not in {*colour, "dominant"}}
    views = {"colour": colour, "texture": texture, "layout": layout}
    nuisances = [
        (6, sample.within_folders(sample.region_means)),
        (0.2, _crop_gaps(scenes, measured)),
    ]
    regions = _fit(sample.regions, blocks, REGION_WEIGHTS, nuisances, fast.Fast.region_size, 64)
    return _package(
        fast.Fast, sample, views, regions, 64, [(COPY_WEIGHT, _copy_gaps(scenes, sample.wholes))]
    )


def fit_deep(scenes, categories):
    sample = Sample.of(scenes, categories, list(map(deep.Deep().measure, scenes)))
    width = sample.regions.shape[1]
    token = {"token": np.arange(width)}
    views = {"class": token, "patches": {"token": width + np.arange(width)}}
    nuisances = [(1, sample.within_folders(sample.region_means))]
    # Layer normalisation leaves the last axis of a token with no variance.
    regions = _fit(sample.regions, token, {}, nuisances, deep.Deep.region_size, width - 2)
    return _package(deep.Deep, sample, views, regions, width - 2, [])


def fit_paper(scenes, _categories):
    """The paper scales each value by its range over the collection. Here that range is fixed."""
    low, high = np.percentile(np.vstack([paper.log_textures(s) for s in scenes]), [1, 99], axis=0)
    return {"low": low, "span": high - low}


def _package(encoder, sample, views, region_axes, axes_per_block, more_nuisances):
    nuisances = [(1, sample.within_folders(sample.wholes)), *more_nuisances]
    context_axes = np.hstack(
        [
            _fit(sample.wholes, views[view], CONTEXT_WEIGHTS, nuisances, size, axes_per_block)
            * VIEW_WEIGHTS[view]
            for view, size in encoder.views.items()
            if view in views
        ]
    )
    fitted = {}
    for part, axes, features in (
        ("context", context_axes, sample.wholes),
        ("region", region_axes, sample.regions),
    ):
        weights = axes.T.astype(np.float16)  # Half the size, and far finer than 8-bit results.
        offset = -weights.astype(np.float64) @ features.mean(axis=0)
        fitted |= {f"{part}_weights": weights, f"{part}_offset": offset}
    return fitted


def _fit(features, blocks, weights, nuisances, size, axes_per_block):
    """Return a (features, size) projection whose results have unit total variance."""
    balanced = []
    for name, columns in blocks.items():
        variances, axes = _principal(np.cov(features[:, columns].T), axes_per_block)
        scale = weights.get(name, 1) / np.sqrt(np.sum(variances ** (1 - 2 * WHITENING)))
        balanced.append(np.zeros((features.shape[1], len(variances))))
        balanced[-1][columns] = axes * scale / variances**WHITENING
    balance = np.hstack(balanced)
    total = np.cov((features @ balance).T)
    noise = np.eye(len(total)) * np.trace(total) / len(total)
    for weight, gaps in nuisances:
        noise += weight * (gaps @ balance).T @ (gaps @ balance) / len(gaps)
    variances, axes = _principal(noise, len(noise))
    shrink = axes / np.sqrt(variances)
    variances, axes = _principal(shrink.T @ total @ shrink, size)
    # A rotation changes no distance, and spreads the variance so that 8 bits suffice everywhere.
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))
    return balance @ shrink @ axes @ rotation / np.sqrt(variances.sum())


def _principal(covariance, count):
    variances, axes = np.linalg.eigh(covariance)
    return variances[::-1][:count].clip(1e-12), axes[:, ::-1][:, :count]


def _crop_gaps(scenes: list[Scene], measured):
    """Return how the pieces of random crops differ from the regions that they were cut from."""
    random, gaps = np.random.default_rng(0), []
    for scene, (_, regions) in zip(scenes, measured, strict=True):
        height, width = scene.labels.shape
        x, y = random.integers(width + 1), random.integers(height + 1)
        crop = scene_of(scene.pixels[y : y + height, x : x + width])
        under = scene.labels[y // 2 :, x // 2 :][: height // 2, : width // 2]
        for piece, features in enumerate(fast.measure(crop)[1]):
            overlaps = np.bincount(under[crop.labels == piece], minlength=len(regions))
            best = overlaps[: len(regions)].argmax()
            if overlaps[best] > FITTED_REGION_AREA * under.size:
                gaps.append(features - regions[best])
    return np.array(gaps)


def _copy_gaps(scenes: list[Scene], wholes):
    """Return how halved, recompressed and cropped copies differ from their originals."""
    random, gaps = np.random.default_rng(0), []
    for scene, whole in zip(scenes, wholes, strict=True):
        for edit in EDITS.values():
            copy = load_picture(edit(Image.fromarray(scene.pixels), random))
            gaps.append(fast.measure(find_regions(copy))[0][0] - whole)
    return np.array(gaps)


def _split(array, sizes):
    return np.split(array, list(itertools.accumulate(sizes))[:-1])


def main():
    fitters = {"fast": fit_fast, "paper": fit_paper, "deep": fit_deep}
    parser = argparse.ArgumentParser(description="Fit the constants of the descriptors.")
    parser.add_argument("descriptors", nargs="+", choices=fitters)
    names = parser.parse_args().descriptors
    photographs = {p.path: p.category for p in datasets.corel() if p.for_fitting}
    stanford = sorted((datasets.data_folder() / "stanford" / "images").iterdir())
    # Every third Stanford scene is kept for scoring the concepts.
    photographs |= {path: UNLABELLED for number, path in enumerate(stanford) if number % 3}
    scenes = [find_regions(load_picture(path)) for path in photographs]
    for name in names:
        fitted = fitters[name](scenes, list(photographs.values()))
        np.savez_compressed(constants.FOLDER / f"{name}.npz", **fitted)
        print(f"fitted {name} on {len(scenes)} images")


if __name__ == "__main__":
    main()
