"""The few small kernels that kernels in other files may call; see `jit.py` for why there are no others."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from stream_miner.counting.levels import POPULAR
from stream_miner.data.baskets import Int32s, Int64s, UInt64s
from stream_miner.jit import kernel

ONE = np.uint64(1)
# How many items one vector instruction takes.
LANES = 16
# How many items `copy_smaller` gathers before they are used.
GATHERED = 2048
# A pair and its count fit one integer. From the top, it has the higher number, the lower one and the count.
COUNT_BITS, FIRST_SHIFT = 23, 43
COUNT_MASK, PAIRED_MASK = (1 << COUNT_BITS) - 1, (1 << FIRST_SHIFT - COUNT_BITS) - 1


def popcount(word: np.uint64) -> int:
    return int(word).bit_count()


def bit_of_each(words: UInt64s, bit: int) -> np.uint64:
    """A word made of this bit of each of the first 64 words."""
    return np.uint64(sum((word >> int(bit) & 1) << place for place, word in enumerate(words[:64].tolist())))


def count_smaller(values: Int32s, first: int, limit: int) -> int:
    """How many of the `LANES` values from `first` on are below `limit`."""
    return int(np.count_nonzero(values[first : first + LANES] < limit))


def copy_smaller(values: Int32s, first: int, limit: int, out: Int32s, size: int) -> int:
    """Copy `LANES` values to `out[size:]`, and say how many come before the first that reaches `limit`.

    This takes the front of a basket without the mispredicted branch that would end a loop. Compiled, it
    reads past the end of `values`, which must be a `GrowingArray`.
    """
    lanes = values[first : first + LANES]
    out[size : size + len(lanes)] = lanes
    return int(np.argmax(np.append(lanes >= limit, True)))


def copy_plus(values: Int32s, first: int, shift: int, out: Int32s, size: int) -> None:
    """Copy `LANES` values to `out[size:]`, each with `shift` added."""
    out[size : size + LANES] = values[first : first + LANES] + np.int32(shift)


def prefetch(array: NDArray[Any], index: int) -> None:
    """Ask for `array[index]` early. Only compiled code has a way to."""


@intrinsic  # type: ignore[untyped-decorator]
def _ctpop(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


_VECTOR, _INT64 = ir.VectorType(ir.IntType(32), LANES), ir.IntType(64)


def _lanes_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any = _VECTOR) -> Any:
    address = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    return builder.bitcast(address, vector.as_pointer())


def _in_every_lane(builder: Any, value: Any, lanes: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _VECTOR.element(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_VECTOR.element, lanes)(None))


def _flag_smaller(builder: Any, lanes: Any, limit: Any) -> Any:
    smaller = builder.icmp_signed("<", lanes, _in_every_lane(builder, limit))
    return builder.zext(builder.bitcast(smaller, ir.IntType(LANES)), _INT64)


@intrinsic  # type: ignore[untyped-decorator]
def _bit_of_each(context: Any, words: Any, bit: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_INT64, 64)
        lanes = builder.load(_lanes_at(context, builder, words, args[0], _INT64(0), vector), align=8)
        masked = builder.and_(lanes, _in_every_lane(builder, builder.shl(_INT64(1), args[1]), 64))
        return builder.bitcast(builder.icmp_unsigned("!=", masked, vector(None)), _INT64)

    return types.uint64(words, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def _count_smaller(context: Any, values: Any, first: Any, limit: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.load(_lanes_at(context, builder, values, args[0], args[1]), align=4)
        return builder.ctpop(_flag_smaller(builder, lanes, args[2]))

    return types.int64(values, types.int64, types.int32), build


@intrinsic  # type: ignore[untyped-decorator]
def _copy_smaller(context: Any, values: Any, first: Any, limit: Any, out: Any, size: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.load(_lanes_at(context, builder, values, args[0], args[1]), align=4)
        builder.store(lanes, _lanes_at(context, builder, out, args[3], args[4]), align=4)
        return builder.cttz(builder.not_(_flag_smaller(builder, lanes, args[2])), ir.IntType(1)(0))

    return types.int64(values, types.int64, types.int32, out, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def _copy_plus(context: Any, values: Any, first: Any, shift: Any, out: Any, size: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = builder.load(_lanes_at(context, builder, values, args[0], args[1]), align=4)
        shifted = builder.add(lanes, _in_every_lane(builder, args[2]))
        builder.store(shifted, _lanes_at(context, builder, out, args[3], args[4]), align=4)

    return types.void(values, types.int64, types.int32, out, types.int64), build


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


# Compiled kernels get these single instructions in place of the plain Python versions above.
_compiled_as = partial(overload, jit_options={"_nrt": False}, strict=False)
_compiled_as(popcount)(lambda *_: lambda word: _ctpop(word))
_compiled_as(bit_of_each)(lambda *_: lambda words, bit: _bit_of_each(words, bit))
_compiled_as(count_smaller)(lambda *_: lambda a, b, c: _count_smaller(a, b, c))
_compiled_as(copy_smaller)(lambda *_: lambda a, b, c, d, e: _copy_smaller(a, b, c, d, e))
_compiled_as(copy_plus)(lambda *_: lambda a, b, c, d, e: _copy_plus(a, b, c, d, e))
_compiled_as(prefetch)(lambda *_: lambda array, index: _prefetch(array, index))


@kernel
def prefetch_baskets(rows: Int32s, at: int, starts: Int64s, items: Int32s) -> None:
    """For a loop at `rows[at]`, ask for a basket that it will soon reach, and for where a later one is."""
    if at + 16 < len(rows):
        prefetch(starts, rows[np.uint64(at + 16)])
        first = starts[np.uint32(rows[np.uint64(at + 8)])]
        prefetch(items, first)
        prefetch(items, first + LANES - 1)


@kernel
def find(items: Int32s, first: int, end: int, item: int) -> int:
    """Where `item` is in the ascending `items[first:end]`, or -1."""
    if first == end:
        return -1
    # The items are distinct, so this one is no further from an end than its value is from that end's.
    # That narrows a long search.
    if end - first > POPULAR and items[first] <= item <= items[end - 1]:
        first, end = (
            max(first, end - 1 - int(items[end - 1] - item)),
            min(end, first + 1 + int(item - items[first])),
        )
    size = end - first
    while size > 1:
        half = size >> 1
        first += half * int(items[first + half] <= item)
        size -= half
    return first if items[first] == item else -1


@kernel
def find_extension(starts: Int64s, popular: UInt64s, last: Int32s, prefix: int, item: int) -> int:
    """The row of the itemset that adds `item` to `prefix`, which must be frequent. See `Level`."""
    row = np.uint64(prefix)
    if item < POPULAR:
        return int(starts[row] + popcount(popular[row] & ((ONE << np.uint64(item)) - ONE)))
    return find(last, starts[row] + popcount(popular[row]), starts[row + ONE], item)
