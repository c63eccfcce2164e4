"""The squared distance between 8-bit vectors, on which all searching spends most of its time.

It is written as vector operations in LLVM's portable IR, which x86 turns into `pmaddwd`. From the
plain loop LLVM makes code that is half as wide, and takes 1.8 times as long.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

from .arrays import I8, Array
from .jit import inlined, tight

_BLOCK, _LANES = 64, 32
_CACHE_LINE, _PREFETCHED_LINES = 64, 8  # The processor's own prefetcher takes over from there.


@tight
def squared_distance(first: I8, second: I8) -> int:
    """Both vectors are contiguous, and equally long."""
    if first.size:
        _ = second[first.size - 1]  # Compiled away, unless bounds checking is on.
    total: int = _sum_of_squared_gaps(first, second)
    if first.size % _BLOCK:
        total += _rest(first, second)
    return total


@tight
def _rest(first: I8, second: I8) -> int:
    total = 0
    for i in range(first.size - first.size % _BLOCK, first.size):
        total += (first[i] - second[i]) ** 2
    return total


@inlined
def prefetch(row: Array) -> None:
    """Ask for a contiguous row that will be read soon."""
    for line in range(min(-(-row.size * row.itemsize // _CACHE_LINE), _PREFETCHED_LINES)):
        _prefetch(row, line * _CACHE_LINE)


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def vector(bits: int, lanes: int = _LANES) -> Any:
        return ir.VectorType(ir.IntType(bits), lanes)

    def widened(array: Any, index: Any) -> Any:
        lanes = builder.gep(builder.bitcast(array.data, vector(8).as_pointer()), [index])
        return builder.sext(builder.load(lanes, align=1), vector(16))

    first, second = (
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    pairs, number = vector(32, _LANES // 2), first.nitems.type
    sums = cgutils.alloca_once_value(builder, pairs(None))
    with cgutils.for_range(builder, builder.udiv(first.nitems, number(_BLOCK))) as block:
        for half in range(_BLOCK // _LANES):
            index = builder.add(builder.mul(block.index, number(_BLOCK // _LANES)), number(half))
            gaps = builder.sext(
                builder.sub(widened(first, index), widened(second, index)), vector(32)
            )
            squares = builder.mul(gaps, gaps)
            even, odd = (
                builder.shuffle_vector(squares, squares, pairs(list(range(start, _LANES, 2))))
                for start in (0, 1)
            )
            builder.store(builder.add(builder.load(sums), builder.add(even, odd)), sums)
    reduce = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(ir.IntType(32), [pairs]), "llvm.vector.reduce.add.v16i32"
    )
    return builder.call(reduce, [builder.load(sums)])


def _signature(_context: Any, first: Any, second: Any) -> Any:
    if all(array.layout == "C" and array.dtype == numba.int8 for array in (first, second)):
        return numba.int32(first, second), _emit
    return None


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [arguments[1]])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    to_read, all_levels, as_data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(function, [address, to_read, all_levels, as_data])


def _prefetch_signature(_context: Any, row: Any, offset: Any) -> Any:
    return numba.void(row, numba.intp), _emit_prefetch


_sum_of_squared_gaps = numba.extending.intrinsic(_signature)
_prefetch = numba.extending.intrinsic(_prefetch_signature)
