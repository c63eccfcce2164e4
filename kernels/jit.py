"""The one place where compiler flags are chosen.

Two habits recur in the kernels, because LLVM vectorises only what it can prove. Loops run from
zero over slices, since any other index might be negative and wrap around. Results are cast back
to their narrow type, since Numba widens all integer arithmetic to 64 bits.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_FLAGS = {
    "nogil": True,
    "error_model": "numpy",
    # Enough to vectorise sums, while NaN and infinity keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}

# `int` leaves a narrow integer narrow in a kernel, and this widens it. Around a constant argument,
# it keeps Numba from compiling the callee again for that one value.
int64 = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(**_FLAGS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def step(function: Function) -> Function:
    """Compile a function that only kernels call, which saves building its Python wrapper."""
    return cast(Function, numba.extending.register_jitable(**_FLAGS)(function))


def tight(function: Function) -> Function:
    """Like `step`, without reference counting. It cannot allocate or return an array."""
    return cast(Function, numba.extending.register_jitable(_nrt=False, **_FLAGS)(function))


def inlined(function: Function) -> Function:
    """Like `tight`, for a few nanoseconds' work that the cost of a call would swamp."""
    options = {"_nrt": False, "forceinline": True, **_FLAGS}
    return cast(Function, numba.extending.register_jitable(**options)(function))
