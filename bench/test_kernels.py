"""Each kernel on its own. A round is 100 images, or 100 pairs or queries."""

import itertools

import cv2
import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

from rbir_fast.encoders.gabor import FilterBank
from rbir_fast.kernels import emd, growing, nearest, patterns, planes, ranking, regions
from rbir_fast.kernels.j_image import j_image
from rbir_fast.kernels.merging import merge_regions
from rbir_fast.kernels.quantise import quantise
from rbir_fast.model.signature import block_of


@pytest.fixture(scope="module")
def calls(scenes):
    """Return each kernel's arguments for each scene."""

    def arguments(scene):
        classes, colours = quantise(scene.rgb)
        j = j_image(classes, len(colours), 4)
        valleys = growing.levels_of(np.ascontiguousarray(j[::2, ::2]))
        seeding = valleys, int(valleys.mean() + valleys.std() / 2), 5
        seeds, count = growing.find_seeds(*seeding)
        hsv, bins = planes.hsv_planes(scene.rgb)
        opponent, kept = patterns.opponent_planes(scene.grey, scene.rgb), len(scene.boxes)
        grown = growing.grow(seeds, growing.levels_of(j))
        return {
            planes.split_planes: (scene.pixels,),
            quantise: (scene.rgb,),
            j_image: (classes, len(colours), 4),
            growing.find_seeds: seeding,
            growing.grow: (seeds, growing.levels_of(j)),
            merge_regions: (grown, count, classes, len(colours), j),
            regions.keep_regions: (scene.all_labels,),
            regions.palette_record: (classes, colours),
            regions.dominant_colours: (hsv, bins, scene.labels, kept),
            patterns.count_patterns: (scene.grey, opponent, bins, scene.labels, kept + 2),
        }

    each = [arguments(scene) for scene in scenes]
    return {kernel.__name__: (kernel, [one[kernel] for one in each]) for kernel in each[0]}


@pytest.mark.benchmark(group="image kernels")
@pytest.mark.parametrize(
    "name",
    [
        *("split_planes", "quantise", "j_image", "find_seeds", "grow", "merge_regions"),
        *("keep_regions", "palette_record", "dominant_colours", "count_patterns"),
    ],
)
def test_image_kernel(over, calls, name):
    over(*calls[name])


@pytest.mark.benchmark(group="image kernels")
def test_gabor_bank(over):
    over(FilterBank((96, 128)).run, [()] * 100)


@pytest.mark.benchmark(group="one EMD")
@pytest.mark.parametrize("solver", ["rbir_fast", "POT", "OpenCV"])
def test_emd(over, index, paths, solver):
    signatures = [index.get(path).signature for path in [*paths, paths[0]]]
    problems = [
        (a.weights, b.weights, cdist(a.regions, b.regions))
        for a, b in itertools.pairwise(signatures)
    ]
    if solver == "POT":
        over(ot.emd2, problems)
    elif solver == "OpenCV":
        over(
            cv2.EMD,
            [
                (*map(np.float32, (a[:, None], b[:, None])), cv2.DIST_USER, np.float32(c))
                for a, b, c in problems
            ],
        )
    else:
        whole = [(np.int64(a * 1e6), np.int64(b * 1e6), c) for a, b, c in problems]
        over(emd.transport, [(c, a * b.sum(), b * a.sum()) for a, b, c in whole])


@pytest.mark.benchmark(group="search kernels")
@pytest.mark.parametrize("name", ["scan", "rank"])
def test_search_kernel(over, index, all_paths, name):
    stored = block_of([index.get(path).signature for path in all_paths])
    queries = [block_of([index.get(path).signature]) for path in all_paths[::50]]
    scans = [(keys[0], stored[0], np.ones(len(all_paths), bool), 0, 50) for keys, *_ in queries]
    if name == "scan":
        over(nearest.scan, scans)
    else:
        shortlists = zip(queries, itertools.starmap(nearest.scan, scans), strict=True)
        over(ranking.rank, [(q, stored, False, s, 10, np.inf) for q, s in shortlists])
