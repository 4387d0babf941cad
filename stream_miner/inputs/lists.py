"""Python lists of items to baskets, for the Python API, where reading the lists is much of the work.

A dictionary look-up for each item takes four times as long as this: msgspec writes all the lists as
msgpack, and a kernel numbers the distinct values there, touching no Python object.
"""

from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.jit import kernel
from stream_miner.mining.baskets import Baskets, Int32s, Int64s, UInt64s

Bytes = NDArray[np.uint8]

# By msgpack's first byte: the size of a whole value, or 0 if it is text of a stated length or no item at all.
_SIZES = np.zeros(256, np.uint8)
_SIZES[:0x80] = _SIZES[0xE0:] = _SIZES[0xC0] = 1
_SIZES[0xA0:0xC0] = np.arange(1, 33)
_SIZES[0xCA:0xD4] = 5, 9, 2, 3, 5, 9, 2, 3, 5, 9
_SHORT_LIST, _TEXT_8, _TEXT_32, _LIST_16, _LIST_32 = 0x90, 0xD9, 0xDB, 0xDC, 0xDD
_DONE, _TABLE_FULL, _NOT_A_BASKET, _NOT_AN_ITEM = range(4)
_WORD = 8


def read_lists(baskets: Any) -> Baskets:
    if isinstance(baskets, (str, bytes, dict)) or not isinstance(baskets, Iterable):
        raise InputError(f"baskets must be lists of items or a data frame, not {type(baskets).__name__}")
    baskets = baskets if isinstance(baskets, list) else list(baskets)
    try:
        packed = bytearray()
        msgspec.msgpack.Encoder(enc_hook=_as_builtin).encode_into(baskets, packed)
    except (OverflowError, UnicodeError, RecursionError) as error:
        raise InputError(f"an item must be text or an integer of 64 bits: {error}") from None
    packed += bytes(_WORD)
    data = np.frombuffer(packed, np.uint8)
    # The eight bytes from each position on, as one number.
    words: UInt64s = np.ndarray(len(data) - _WORD + 1, "<u8", packed, strides=(1,))
    starts, codes, values = (
        np.zeros(len(baskets) + 1, np.int64),
        np.empty(len(data), np.int32),
        np.empty_like(data),
    )
    outcome, slots = _TABLE_FULL, 1 << min(len(data), 2**16).bit_length()
    while outcome == _TABLE_FULL:
        table, places = np.zeros((slots, 2), np.uint64), np.empty(slots, np.int64)
        outcome, row, distinct, size = _number(data, words, _SIZES, table, places, starts, codes, values)
        slots *= 4
    if outcome == _NOT_A_BASKET:
        raise InputError(f"each basket must be a list of items, not {type(baskets[row]).__name__}")
    if outcome == _NOT_AN_ITEM:
        raise InputError(f"an item must be text or an integer, but basket {row} is {baskets[row]!r:.100}")
    listed = bytes([_LIST_32]) + distinct.to_bytes(4) + values[:size].tobytes()
    found = msgspec.msgpack.decode(listed)
    if set(map(type, found)) == {int} and max(found) < 2**63:
        found = np.fromiter(found, np.int64, distinct)
    return Baskets.from_codes(starts, codes[: starts[-1]], found)


def _as_builtin(value: Any) -> object:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Iterable):
        return list(value)
    raise InputError(f"an item must be text or an integer, not {value!r:.100}")


@kernel
def _big_endian(data: Bytes, at: int, size: int) -> int:
    number = 0
    for byte in data[at : at + size]:
        number = number << 8 | int(byte)
    return number


@kernel
def _list_at(data: Bytes, at: int) -> tuple[int, int]:
    """A list's length, or -1 for anything else, and where its first value is."""
    tag = int(data[at])
    if tag & 0xF0 == _SHORT_LIST:
        return tag & 0x0F, at + 1
    if tag not in (_LIST_16, _LIST_32):
        return -1, at
    size = 2 if tag == _LIST_16 else 4
    return _big_endian(data, at + 1, size), at + 1 + size


@kernel
def _same(data: Bytes, first: int, second: int, size: int) -> bool:
    differences = 0
    for at in range(size):
        differences |= int(data[np.uint64(first + at)] ^ data[np.uint64(second + at)])
    return differences == 0


@kernel
def _number(
    data: Bytes,
    words: UInt64s,
    sizes: Bytes,
    table: UInt64s,
    places: Int64s,
    starts: Int64s,
    codes: Int32s,
    values: Bytes,
) -> tuple[int, int, int, int]:
    """Fill `starts` and `codes`, and copy each distinct value to `values`.

    A slot of the table holds a key and its code plus one. A value of up to eight bytes is its own key.
    """
    _, at = _list_at(data, 0)
    count = distinct = copied = 0
    mask = np.uint64(len(table) - 1)
    for row in range(len(starts) - 1):
        length, at = _list_at(data, at)
        if length < 0:
            return _NOT_A_BASKET, row, 0, 0
        for _ in range(length):
            tag = data[np.uint64(at)]
            size = int(sizes[tag])
            if size == 0:
                if not _TEXT_8 <= tag <= _TEXT_32:
                    return _NOT_AN_ITEM, row, 0, 0
                size = 1 << (int(tag) - _TEXT_8)
                size += 1 + _big_endian(data, at + 1, size)
            if size <= _WORD:
                key = words[np.uint64(at)] & (~np.uint64(0) >> np.uint64(64 - 8 * size))
            else:
                key = words[np.uint64(at + size - _WORD)]
                for word in range(at, at + size - _WORD, _WORD):
                    key = (key ^ key >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) + words[
                        np.uint64(word)
                    ]
                # No value begins with this byte, so a digest never passes for a short value.
                key = key << np.uint64(8) ^ key & ~np.uint64(0xFF) | np.uint64(0xC1)
            slot = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) & mask
            while table[slot, 1] and not (
                table[slot, 0] == key and (size <= _WORD or _same(data, places[slot], at, size))
            ):
                slot = (slot + np.uint64(1)) & mask
            if not table[slot, 1]:
                distinct += 1
                if 3 * distinct > 2 * len(table):
                    return _TABLE_FULL, row, 0, 0
                table[slot, 0], table[slot, 1], places[slot] = key, distinct, at
                for byte in data[at : at + size]:
                    values[copied] = byte
                    copied += 1
            codes[np.uint64(count)] = table[slot, 1] - np.uint64(1)
            count += 1
            at += size
        starts[row + 1] = count
    return _DONE, 0, distinct, copied
