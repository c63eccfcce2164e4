"""With NUMBA_BOUNDSCHECK=1, the other tests also prove that no kernel leaves its arrays."""

import numba
import numpy as np
import pytest

from rbir_fast.kernels.gabor import apply_filters, largest_moments
from rbir_fast.kernels.nearest import scan

pytestmark = pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")


def test_a_kernel_is_checked():
    values, past_the_end = np.zeros(9, np.complex64)[:2], np.uint32([2])
    with pytest.raises(IndexError):
        apply_filters(values, past_the_end, np.uint32([0]), np.float32([1]), values)


def test_functions_without_reference_counting_are_checked():
    """Only `magnitudes_of` and `squared_distance` overrun here, both within the test's arrays."""
    responses, moments = np.zeros(9, np.complex64), np.zeros((2, 1), np.float32)
    with pytest.raises(IndexError):
        largest_moments(responses[:3], np.uint32([0, 4]), 1.0, moments)
    keys = np.zeros((2, 64), np.int8)
    with pytest.raises(IndexError):
        scan(keys[0], keys[:, :63].copy(), np.ones(2, bool), 0, 1)
