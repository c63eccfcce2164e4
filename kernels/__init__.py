"""Numba functions over plain, contiguous arrays. They trust their input: callers validate it."""

if __name__ != "rbir_fast.kernels":
    # Cached machine code records the module's name, so a second name would poison the cache.
    raise ImportError("import these kernels as rbir_fast.kernels")
