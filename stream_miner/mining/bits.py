"""The few small kernels that kernels in other files may call; see `jit.py` for why there are no others."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from stream_miner.jit import kernel
from stream_miner.mining.baskets import Int32s, Int64s, UInt64s

ONE = np.uint64(1)
# Item numbers run from the most frequent up, so one word of flags covers the items that matter most.
POPULAR = 64
LANES = 16


def popcount(word: np.uint64) -> int:
    return int(word).bit_count()


def count_smaller(values: Int32s, first: int, limit: int) -> int:
    """How many of the `LANES` values from `first` on are below `limit`."""
    return int(np.count_nonzero(values[first : first + LANES] < limit))


def prefetch(array: Int64s | Int32s, index: int) -> None:
    """Ask for `array[index]` early. Only compiled code has a way to."""


@intrinsic  # type: ignore[untyped-decorator]
def _ctpop(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def _count_smaller(context: Any, values: Any, first: Any, limit: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), LANES)
        address = builder.gep(context.make_array(values)(context, builder, args[0]).data, [args[1]])
        lanes = builder.load(builder.bitcast(address, vector.as_pointer()), align=4)
        limits = builder.insert_element(vector(None), args[2], vector.element(0))
        limits = builder.shuffle_vector(limits, limits, vector(None))
        flags = builder.bitcast(builder.icmp_signed("<", lanes, limits), ir.IntType(LANES))
        return builder.ctpop(builder.zext(flags, ir.IntType(64)))

    return types.int64(values, types.int64, types.int32), build


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(context: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        int32 = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        for_reading, keep_close, is_data = int32(0), int32(3), int32(1)
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(array, types.int64), build


_compiled_as = partial(overload, jit_options={"_nrt": False})
_compiled_as(popcount)(lambda word: lambda word: _ctpop(word))
_compiled_as(count_smaller)(
    lambda values, first, limit: lambda values, first, limit: _count_smaller(values, first, limit)
)
_compiled_as(prefetch)(lambda array, index: lambda array, index: _prefetch(array, index))


@kernel
def prefetch_baskets(rows: Int32s, at: int, starts: Int64s, items: Int32s) -> None:
    """For a loop at `rows[at]`, ask for a basket that it will soon reach, and for where a later one is."""
    if at + 16 < len(rows):
        prefetch(starts, rows[np.uint64(at + 16)])
        prefetch(items, starts[np.uint32(rows[np.uint64(at + 8)])])


@kernel
def find(items: Int32s, first: int, end: int, item: int) -> int:
    """Where `item` is in the ascending `items[first:end]`, or -1."""
    size = end - first
    if size == 0:
        return -1
    while size > 1:
        half = size >> 1
        first += half * int(items[first + half] <= item)
        size -= half
    return first if items[first] == item else -1


@kernel
def find_extension(starts: Int64s, popular: UInt64s, last: Int32s, prefix: int, item: int) -> int:
    """The row of the itemset that adds `item` to `prefix`, which must be frequent. See `Level`."""
    if item < POPULAR:
        return int(starts[prefix] + popcount(popular[prefix] & ((ONE << np.uint64(item)) - ONE)))
    return find(last, starts[prefix] + popcount(popular[prefix]), starts[prefix + 1], item)
