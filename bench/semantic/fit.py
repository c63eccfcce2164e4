"""Fit the projections of "semantic". No label is used, and nothing of COCO or the groceries.

python -m bench.semantic.fit

The context is centred, and its few strongest directions are shrunk. A region keeps the directions
in which texts differ most, which also serve a search by box better than the regions' own do.
"""

import numpy as np

from bench import datasets
from bench.semantic import vocabulary
from rbir_fast.encoders.constants import FOLDER
from rbir_fast.encoders.semantic import Semantic
from rbir_fast.imaging.scene import find_regions, load_picture

SHRINKAGE = 2  # Added to each variance, in units of the mean of the hundred largest.


def pictures():
    folder = datasets.data_folder()
    return [
        *sorted((folder / "bsds" / "images").iterdir()),
        *sorted((folder / "stanford" / "images").iterdir())[1::3],
        *[photograph.path for photograph in datasets.corel() if photograph.for_fitting][::4],
    ]


def principal(*groups):
    """Return the variances and axes within the groups, the largest first."""
    centred = np.vstack([group - group.mean(axis=0) for group in groups])
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return variances[::-1], axes[:, ::-1]


def main():
    encoder, random = Semantic(), np.random.default_rng(0)
    scenes = (find_regions(load_picture(f, input_size=encoder.input_size)) for f in pictures())
    vectors = np.array([encoder.measure(scene)[0] for scene in scenes], float)
    wholes, regions = vectors[:, 0], np.vstack(vectors[:, 1:])
    nouns = vocabulary.nouns(1000)
    bare, phrased, sentences = (
        np.array(list(map(encoder.read, texts)), float)
        for texts in (nouns, [f"a photo of a {noun}." for noun in nouns], vocabulary.sentences(200))
    )
    variances, axes = principal(regions)
    scales = (variances / variances[:100].mean() + SHRINKAGE) ** -0.5
    fitted = {"mean_name": np.vstack([bare, phrased]).mean(axis=0)}
    for part, projection, features in (
        ("context", axes * scales / scales.max(), wholes),
        ("region", principal(bare, phrased, sentences)[1][:, : encoder.region_size], regions),
    ):
        # A rotation changes no distance, and spreads the variance so that 8 bits suffice.
        rotation, _ = np.linalg.qr(random.normal(size=(projection.shape[1],) * 2))
        weights = (projection @ rotation).T.astype(np.float16)
        fitted |= {f"{part}_weights": weights, f"{part}_offset": -weights @ features.mean(axis=0)}
    np.savez_compressed(FOLDER / "semantic.npz", **fitted)


if __name__ == "__main__":
    main()
