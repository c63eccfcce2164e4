"""Sketches, their gists and their tree, and the alignment and comparison of pictures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from rbir_fast.kernels import alignment, differences, gist_tree, sketch
from tests.kernels.twins import sketches as twin

seeds = st.integers(0, 2**32 - 1)
STILL = np.eye(2, 3)


def blobs(seed, size=(160, 160), box=(0, 0, 1, 1), count=12):
    """Return the part of a smooth random picture that is in a box of fractions."""
    coarse = np.random.default_rng(seed).integers(256, size=(count, count), dtype=np.uint8)
    box = tuple(count * share for share in box)
    return np.array(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC, box))


def sketched(seed, box=(0, 0, 1, 1)):
    return sketch.sketch_of(blobs(seed, box=box))


def flat(level):
    return np.full((16, 16), level, np.uint8)


@given(st.integers(16, 70), st.integers(16, 70), seeds)
def test_a_sketch_holds_block_means(height, width, seed):
    grey = np.random.default_rng(seed).integers(256, size=(height, width), dtype=np.uint8)
    assert np.abs(sketch.sketch_of(grey) - np.array(twin.block_means(grey))).max() <= 0.501


@pytest.mark.parametrize("trim", [(1, 1), (3, 2)])
@pytest.mark.parametrize("cells", [sketched(0), flat(0), flat(255)])
def test_gists_match_their_twin(cells, trim):
    expected = [twin.gist(cells, trim, x, y) for y in twin.SPANS for x in twin.SPANS]
    assert sketch.windows_of(cells, trim) == pytest.approx(np.array(expected), abs=1e-3)
    assert sketch.core_of(cells, trim) == pytest.approx(expected[0], abs=1e-3)


@pytest.mark.parametrize("orientation", range(8))
def test_turning_a_gist_is_turning_its_sketch(orientation):
    turned = np.empty(sketch.GIST_SIZE, np.float32)
    sketch.orient(sketch.core_of(sketched(1), (1, 1)), orientation, turned)
    assert turned == pytest.approx(twin.gist(twin.turned(sketched(1), orientation)), abs=1e-4)


def test_a_frame_is_trimmed_with_one_more_cell():
    cells = sketched(2)
    assert sketch.trims_of(cells) == [(1, 1)]
    cells[:2] = cells[-2:] = cells[:, 0] = cells[:, -1] = 200
    assert sketch.trims_of(cells) == [(1, 1), (2, 3)]


@pytest.mark.parametrize("orientation", range(8))
def test_likeness_finds_where_a_turned_crop_lies(orientation):
    crop = twin.turned(sketched(3, (0.17, 0.02, 0.97, 0.9)), orientation)
    agreement, swapped, warp = sketch.likeness(sketched(3), crop, 2)
    assert agreement > 0.85
    assert swapped
    assert np.abs(warp[:, :2]).sum(axis=1) == pytest.approx([0.8, 0.88], abs=0.02)
    assert warp[:, 2] == pytest.approx([0.07, -0.04], abs=0.01)


def test_unrelated_flat_and_negative_sketches_have_no_likeness():
    pairs = (sketched(4), sketched(5)), (flat(0), flat(0)), (sketched(4), 255 - sketched(4))
    assert all(sketch.likeness(*pair, 4)[0] < 0.4 for pair in pairs)
    assert sketch.nearly_equal(flat(9), flat(5))
    assert not sketch.nearly_equal(flat(0), flat(5))


def test_alignment_recovers_a_crop_with_other_tones_and_a_patch():
    fixed = (blobs(6, (48, 36), (0.1, 0.2, 0.9, 0.9)) * 0.7 + 20).astype(np.uint8)
    fixed[5:11, 30:38] = 255
    warp = np.array([[0.82, 0.01, 0.015], [0, 0.68, 0.04]])
    alignment.align(fixed, blobs(6, (60, 50)), (1, 1), warp)
    assert warp == pytest.approx(np.array([[0.8, 0, 0], [0, 0.7, 0.05]]), abs=0.004)


@pytest.mark.parametrize("seed", range(3))
def test_resampling_and_detail_match_their_twins(seed):
    fixed, moving = blobs(seed, (24, 18), (0.3, 0, 1, 1)), blobs(seed, (27, 21), (0, 0, 0.9, 1))
    warp = np.array([[0.78, 0.02, 0.22], [-0.02, 1, 0]])
    kept, seen = alignment.align(fixed, moving, (1, 2), warp)
    assert (kept == fixed[2:-2, 1:-1]).all()
    assert np.isnan(seen).any()
    expected = twin.warped(moving, warp, fixed.shape)[2:-2, 1:-1]
    assert seen == pytest.approx(expected, abs=0.01, nan_ok=True)
    expected = twin.detail_likeness(kept, seen)
    assert alignment.detail_likeness(kept, seen) == pytest.approx(expected, abs=1e-4)


def test_a_flat_picture_stays_where_it_is():
    warp = STILL.copy()
    alignment.align(flat(40), flat(90), (1, 1), warp)
    assert warp == pytest.approx(STILL)


@given(st.integers(40, 75), st.integers(40, 75), seeds)
def test_misfits_match_their_twin(height, width, seed):
    first, second = (
        np.dstack([blobs([seed, n, c], (width, height)) for c in range(3)]) for n in (0, 1)
    )
    expected = np.array(twin.misfits(first, second))
    assert np.array(differences.misfits(first, second)) == pytest.approx(expected, rel=1e-3)


def test_flat_pictures_misfit_by_their_difference():
    first, second = (np.full((40, 40, 3), level, np.uint8) for level in (10, 17))
    for found in differences.misfits(first, second):
        assert found == pytest.approx(np.array([[7, 0, 0]] * 4), abs=1e-3)


def search(sketches, numbers, leeway=3):
    sketches, leeways = np.array(sketches), np.full(len(sketches), leeway, np.float32)
    return gist_tree.copies_within(gist_tree.plant(sketches), sketches, leeways, np.array(numbers))


def crops(count):
    for seed in range(count):
        x, y = np.random.default_rng(seed).uniform(0, 0.2, 2)
        yield twin.turned(sketched(seed, (x, y, x + 0.8, y + 0.8)), seed % 8)


def test_a_small_tree_agrees_with_trying_everything():
    sketches = [*map(sketched, range(12)), *crops(4)]
    expected = [twin.nearest_core(sketches, number) for number in range(4)]
    assert search(sketches, range(4))[:, 0].tolist() == expected == [12, 13, 14, 15]


def test_a_large_tree_finds_most_crops_and_nothing_else():
    found = search([*map(sketched, range(3000)), *crops(100)], range(200))
    right = found == 3000 + np.arange(200)[:, None]
    assert right.sum() >= 85
    assert (found[~right] == -1).all()


def test_a_tree_of_one_of_equals_and_of_other_levels():
    assert (search([flat(0)], [0]) == -1).all()
    found = search([flat(0)] * 300, range(300))
    assert all(len(set(row) - {-1, n}) == gist_tree.NEIGHBOURS for n, row in enumerate(found))
    pair = [sketched(7) // 2, sketched(7) // 2 + 9]
    assert (search(pair, [0])[0, 0], search(pair, [0], leeway=10)[0, 0]) == (-1, 1)
