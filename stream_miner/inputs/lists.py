"""Python lists of items to baskets, for the Python API, where reading the lists is much of the work.

A dictionary look-up for each item takes four times as long as this: msgspec writes all the lists as
msgpack, and a kernel numbers the distinct values there, touching no Python object.
"""

from collections.abc import Iterable
from itertools import count, repeat
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.jit import kernel
from stream_miner.mining.baskets import Baskets, Int32s, Int64s, UInt64s, name_items
from stream_miner.mining.column import Column

Bytes = NDArray[np.uint8]

# By msgpack's first byte: the size of a whole value, or 0 if it is text of a stated length or no item at all.
_SIZES = np.zeros(256, np.uint8)
_SIZES[:0x80] = _SIZES[0xE0:] = _SIZES[0xC0] = 1
_SIZES[0xA0:0xC0] = np.arange(1, 33)
_SIZES[0xCA:0xD4] = 5, 9, 2, 3, 5, 9, 2, 3, 5, 9
_SHORT_LIST, _TEXT_8, _TEXT_32, _LIST_16, _LIST_32 = 0x90, 0xD9, 0xDB, 0xDC, 0xDD
_DONE, _TABLE_FULL, _NOT_A_BASKET, _NOT_AN_ITEM = range(4)
_WORD = 8
_HALF = np.uint64(32)


class ListReader:
    """Remembers the values that it has met, so that a later call spells and looks up only new ones."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._position_of: dict[str, int] = {}
        self._positions = Column(np.int32)
        # The distinct values as msgpack, end to end, and a hash table of them.
        self._values = Column(np.uint8)
        self._table = np.zeros((0, 2), np.uint64)

    def __len__(self) -> int:
        return len(self._positions)

    def read(self, baskets: Any) -> Baskets:
        """The names are those of every call so far, in one list that only grows."""
        if isinstance(baskets, (str, bytes, dict)) or not isinstance(baskets, Iterable):
            raise InputError(f"baskets must be lists of items or a data frame, not {type(baskets).__name__}")
        try:
            return self._read(baskets if isinstance(baskets, list) else list(baskets))
        except InputError:
            # The table may hold values that were never named.
            ListReader.__init__(self)
            raise

    def _read(self, baskets: list[Any]) -> Baskets:
        data, words = _pack(baskets)
        starts, codes = np.zeros(len(baskets) + 1, np.int64), np.empty(len(data), np.int32)
        known_bytes, known = len(self._values), len(self)
        self._values.resize(known_bytes + len(data))
        outcome, distinct, size = _TABLE_FULL, known, known_bytes
        slots = len(self._table) or 1 << min(len(data) // 16 + 64, 2**17).bit_length()
        while outcome == _TABLE_FULL:
            self._grow_table(slots)
            table, values = self._table, self._values.values
            outcome, row, distinct, size = _number(
                data, words, _SIZES, table, values, distinct, size, starts, codes
            )
            slots *= 4
        if outcome == _NOT_A_BASKET:
            raise InputError(f"each basket must be a list of items, not {type(baskets[row]).__name__}")
        if outcome == _NOT_AN_ITEM:
            raise InputError(f"an item must be text or an integer, but basket {row} is {baskets[row]!r:.100}")
        self._values.resize(size)
        listed = (
            bytes([_LIST_32]) + (distinct - known).to_bytes(4) + self._values.values[known_bytes:].tobytes()
        )
        self._name(msgspec.msgpack.decode(listed))
        codes = codes[: starts[-1]]
        if len(self._names) == distinct:
            return Baskets(starts, codes, self._names)
        return Baskets.without_blanks(starts, self._positions.values[codes], self._names)

    def _grow_table(self, slots: int) -> None:
        if slots > len(self._table):
            full, self._table = self._table, np.zeros((slots, 2), np.uint64)
            _rehash(full, self._table)

    def _name(self, values: list[Any]) -> None:
        names, position_of = name_items(values), self._position_of
        new = dict.fromkeys(names)
        for name in {""} | position_of.keys() & new:
            new.pop(name, None)
        position_of.update(zip(new, count(len(self._names))))
        self._names += new
        if len(self._names) == len(self) + len(names):
            self._positions.extend(len(names), np.arange(len(self), len(self._names)))
            return
        self._positions.extend(
            len(names), np.fromiter(map(position_of.get, names, repeat(-1)), np.int32, len(names))
        )


def _pack(baskets: list[Any]) -> tuple[Bytes, UInt64s]:
    """The baskets as msgpack, and the eight bytes from each position on as one number."""
    try:
        packed = bytearray()
        msgspec.msgpack.Encoder(enc_hook=_as_builtin).encode_into(baskets, packed)
    except (OverflowError, UnicodeError, RecursionError) as error:
        raise InputError(f"an item must be text or an integer of 64 bits: {error}") from None
    packed += bytes(_WORD)
    return np.frombuffer(packed, np.uint8), np.ndarray(len(packed) - _WORD + 1, "<u8", packed, strides=(1,))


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
def _same(values: Bytes, first: int, data: Bytes, second: int, size: int) -> bool:
    differences = 0
    for at in range(size):
        differences |= int(values[np.uint64(first + at)] ^ data[np.uint64(second + at)])
    return differences == 0


@kernel
def _home(key: np.uint64, mask: np.uint64) -> np.uint64:
    return (key ^ key >> _HALF) * np.uint64(0x9E3779B97F4A7C15) >> _HALF & mask


@kernel
def _rehash(full: UInt64s, table: UInt64s) -> None:
    mask = np.uint64(len(table) - 1)
    for old in range(len(full)):
        if full[old, 0]:
            slot = _home(full[old, 0], mask)
            while table[slot, 0]:
                slot = (slot + np.uint64(1)) & mask
            table[slot, 0], table[slot, 1] = full[old, 0], full[old, 1]


@kernel
def _number(
    data: Bytes,
    words: UInt64s,
    sizes: Bytes,
    table: UInt64s,
    values: Bytes,
    distinct: int,
    copied: int,
    starts: Int64s,
    codes: Int32s,
) -> tuple[int, int, int, int]:
    """Fill `starts` and `codes`, and copy each new value to `values`.

    A slot of the table holds a key, and then where the value is and its code. A short value is its own key.
    """
    _, at = _list_at(data, 0)
    found, mask = 0, np.uint64(len(table) - 1)
    for row in range(len(starts) - 1):
        length, at = _list_at(data, at)
        if length < 0:
            return _NOT_A_BASKET, row, distinct, copied
        for _ in range(length):
            tag = data[np.uint64(at)]
            size = int(sizes[tag])
            if size == 0:
                if not _TEXT_8 <= tag <= _TEXT_32:
                    return _NOT_AN_ITEM, row, distinct, copied
                size = 1 << (int(tag) - _TEXT_8)
                size += 1 + _big_endian(data, at + 1, size)
            if size <= _WORD:
                key = words[np.uint64(at)] & (~np.uint64(0) >> np.uint64(64 - 8 * size))
            else:
                key = words[np.uint64(at + size - _WORD)]
                for word in range(at, at + size - _WORD, _WORD):
                    key = (key ^ key >> _HALF) * np.uint64(0xBF58476D1CE4E5B9) + words[np.uint64(word)]
                # No value begins with this byte, so a digest never passes for a short value.
                key = (key ^ key << np.uint64(8)) & ~np.uint64(0xFF) | np.uint64(0xC1)
            # Nor with this one, so no key is the zero that marks a free slot.
            key ^= np.uint64(_SHORT_LIST)
            slot = _home(key, mask)
            while table[slot, 0] and not (
                table[slot, 0] == key
                and (size <= _WORD or _same(values, int(np.int64(table[slot, 1] >> _HALF)), data, at, size))
            ):
                slot = (slot + np.uint64(1)) & mask
            if not table[slot, 0]:
                if 2 * distinct >= len(table):
                    return _TABLE_FULL, row, distinct, copied
                table[slot, 0], table[slot, 1] = key, np.uint64(copied) << _HALF | np.uint64(distinct)
                for byte in data[at : at + size]:
                    values[copied] = byte
                    copied += 1
                distinct += 1
            codes[np.uint64(found)] = table[slot, 1] & np.uint64(0x7FFFFFFF)
            found += 1
            at += size
        starts[row + 1] = found
    return _DONE, 0, distinct, copied
