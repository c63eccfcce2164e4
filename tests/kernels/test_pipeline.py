"""Odd shapes and degenerate pictures, through the calls that users make."""

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

import rbir_fast as rbir
from bench.internals import describer, scene_of
from rbir_fast.encoders import fast, paper
from rbir_fast.model.signature import boxes_of
from tests.kernels.inputs import KINDS, picture, seeds, sides

kinds = st.sampled_from(KINDS)
shapes = st.tuples(*[st.integers(1, 9) | st.integers(1, 400)] * 2)


@pytest.fixture(scope="module", params=["fast", "paper"])
def oddities(request, tmp_path_factory):
    """An index of one picture of each kind."""
    with rbir.Index(tmp_path_factory.mktemp("odd"), create=True, descriptor=request.param) as index:
        index.add({kind: picture(kind, (90, 130)) for kind in KINDS}, workers=1)
        yield index


def assert_sound(hits):
    distances = [hit.distance for hit in hits]
    assert len(distances) == len(KINDS)
    assert np.isfinite(distances).all()
    assert distances == sorted(distances)
    assert sum(match.mass for match in hits[0].matches) == pytest.approx(1)


@given(kinds, sides, sides, st.sampled_from([0, 0.02, 0.5, 1]), seeds)
@example("tiles", 192, 192, 1, 0)
@example("noise", 16, 16, 0, 0)
def test_features_are_finite_under_any_mask(kind, height, width, visible, seed):
    random = np.random.default_rng(seed)
    mask = random.random((height // 2, width // 2)) < visible
    mask.flat[random.integers(mask.size)] = True
    scene = scene_of(picture(kind, (height, width), seed), mask)
    for values in (*fast.measure(scene), paper.log_textures(scene)):
        assert np.isfinite(values).all()


@pytest.mark.parametrize("descriptor", ["fast", "paper"])
@given(kinds, shapes, seeds)
@example("noise", (1, 1), 0)
@example("stripes", (1, 5000), 0)
@example("ramp", (5000, 2), 0)
def test_any_picture_has_a_valid_signature(descriptor, kind, shape, seed):
    signature = rbir.describe(picture(kind, shape, seed), descriptor)
    signature.check(describer(descriptor).spec)
    assert signature.size == shape[::-1]
    count = len(signature.vectors)
    areas = np.bincount(signature.labels.ravel())[:count]
    assert signature.weights == pytest.approx(areas / areas.sum(), abs=1e-3)
    assert (np.diff(areas) <= 0).all()
    for x, y, width, height in boxes_of(signature.geometry, signature.size):
        assert 0 <= x < x + width <= shape[1]
        assert 0 <= y < y + height <= shape[0]


@given(kinds, shapes, seeds, st.data())
def test_any_box_can_be_searched_for(oddities, kind, shape, seed, data):
    y, x = (data.draw(st.integers(0, side - 1)) for side in shape)
    height, width = (data.draw(st.sampled_from([0.01, 1, 2, 17, 65, side])) for side in shape)
    assume(max(x, y, width, height) > 1)  # Or it would be taken for fractions.
    pixels = picture(kind, shape, seed)
    for query in (pixels, rbir.describe(pixels, oddities.descriptor)):
        assert_sound(oddities.search(query, box=(x, y, width, height)))


@given(
    kinds, shapes, st.sampled_from(["dot", "corners", "row", "column", "diagonal", "dust"]), seeds
)
def test_any_mask_can_be_searched_for(oddities, kind, shape, form, seed):
    y, x = np.indices(shape)
    random = np.random.default_rng(seed)
    row, column = random.integers(shape)
    mask = {
        "dot": (y == row) & (x == column),
        "corners": np.isin(y + x, [0, (y + x).max()]),
        "row": y == row,
        "column": x == column,
        "diagonal": y - row == x - column,
        "dust": np.isin(y * shape[1] + x, random.integers(y.size, size=9)),
    }[form]
    pixels = picture(kind, shape, seed)
    for query in (pixels, rbir.describe(pixels, oddities.descriptor)):
        assert_sound(oddities.search(query, mask=mask))
