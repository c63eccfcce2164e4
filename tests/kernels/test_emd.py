import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from rbir_fast.kernels import emd
from rbir_fast.kernels.jit import kernel
from rbir_fast.kernels.layout import MAX_REGIONS
from tests.kernels.inputs import seeds
from tests.kernels.twins.search import transport_cost

lower_bound = kernel(emd.lower_bound)


@st.composite
def problems(draw):
    """Draw costs, and masses of equal total. Many costs tie, and masses are equal, tiny or 0."""
    shape = draw(st.tuples(*[st.integers(1, 8) | st.integers(1, MAX_REGIONS)] * 2))
    random = np.random.default_rng(draw(seeds))
    costs = draw(
        st.just(random.uniform(0, 2000, shape))
        | st.just(random.integers(3, size=shape) * np.sqrt(2))
        | st.just(np.add.outer(random.random(shape[0]), random.random(shape[1])))
        | arrays(float, shape, elements=st.floats(0, 2000, width=32))
    )
    areas = st.sampled_from([0, 1, 2, 65535]) | st.integers(1, 65535)
    first, second = (
        draw(
            st.just(random.integers(1, 9999, size)) | arrays(int, size, elements=areas).filter(any)
        )
        for size in shape
    )
    return costs, first * second.sum(), second * first.sum()


def test_transport_by_hand():
    # Greedy shipping would cost (1 + 9) / 2: the first source has to give way.
    cost, flows = emd.transport(np.array([[1.0, 2], [2, 9]]), np.array([1, 1]), np.array([1, 1]))
    assert (cost, flows.tolist()) == (2, [[0, 1], [1, 0]])


@settings(max_examples=400)
@given(problems(), st.sampled_from([1, 1, 2, 40]))
def test_transport_agrees_with_pot(problem, spare):
    costs, supplies, demands = problem
    capacities = demands * spare
    cost, flows = emd.transport(costs, supplies, capacities)
    assert cost == pytest.approx(transport_cost(costs, supplies, capacities), abs=1e-5)
    assert cost == pytest.approx((flows * costs).sum() / supplies.sum())
    assert flows.min() >= 0
    assert_array_equal(flows.sum(axis=1), supplies)
    assert (flows.sum(axis=0) <= demands * spare).all()
    assert_array_equal(capacities, demands * spare)


@settings(max_examples=200)
@given(problems(), st.booleans())
def test_the_bound_lies_between_the_cheapest_sinks_and_the_optimum(problem, partial):
    costs, supplies, demands = problem
    capacities = demands * (2 if partial else 1)
    bound = lower_bound(costs, supplies, capacities, partial, np.empty(MAX_REGIONS))
    relaxed = np.average(costs.min(axis=1), weights=supplies)
    assert relaxed - 1e-9 <= bound <= transport_cost(costs, supplies, capacities) + 1e-9


def test_the_bound_by_hand():
    # Both rows have 1 at least, and the second column then costs 3 more.
    problem = np.array([[1.0, 4], [1, 6]]), np.array([1, 1]), np.array([1, 1])
    assert [lower_bound(*problem, partial, np.empty(2)) for partial in (False, True)] == [2.5, 1]
