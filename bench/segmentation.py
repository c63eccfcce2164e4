"""JSEG against people's segmentations of the BSDS500 validation images.

python -m bench.segmentation
"""

import numpy as np
import scipy.io

import rbir_fast as rbir
from bench import datasets
from bench.metrics import segmentation_scores
from bench.timing import print_table


def scores_of(image):
    people = scipy.io.loadmat(image.parents[1] / "groundTruth" / f"{image.stem}.mat")["groundTruth"]
    labels = rbir.segment(image).labels
    return np.mean(
        [segmentation_scores(labels, p["Segmentation"][0, 0]) for p in people[0]], axis=0
    )


def main():
    images = sorted((datasets.data_folder() / "bsds" / "images").glob("*.jpg"))
    scores = np.array([scores_of(image) for image in images])
    halves = {"all": scores, "odd": scores[::2], "even": scores[1::2]}
    rows = [[name, *part.mean(axis=0)] for name, part in halves.items()]
    print_table("BSDS500 validation images", ["Images", "PRI", "VoI", "Covering"], rows)
    counts = [len(rbir.describe(photograph.path).vectors) for photograph in datasets.corel()]
    print(f"{np.mean(counts):.2f} regions of 3% or more per Corel image")


if __name__ == "__main__":
    main()
