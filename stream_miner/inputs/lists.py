"""Python lists of items to baskets, for the Python API, where reading the lists is much of the work.

A dictionary look-up for each item takes four times as long as this: msgspec writes all the lists as
msgpack, and a kernel numbers the distinct values there, touching no Python object.
"""

from collections.abc import Iterable
from itertools import count, pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.counting.bits import ONE, prefetch
from stream_miner.counting.growing_array import GrowingArray
from stream_miner.data.baskets import Baskets, Int32s, Int64s, UInt64s, name_items
from stream_miner.errors import InputError
from stream_miner.inputs.scalars import normalised
from stream_miner.jit import kernel
from stream_miner.settings import Settings

Bytes = NDArray[np.uint8]

# The size in bytes of a msgpack value, by its first byte. It is 0 for long text, and for what is no item.
_SIZES = np.zeros(256, np.uint8)
_SIZES[:0x80] = _SIZES[0xE0:] = _SIZES[0xC0] = 1
_SIZES[0xA0:0xC0] = np.arange(1, 33)
_SIZES[0xCA:0xD4] = 5, 9, 2, 3, 5, 9, 2, 3, 5, 9
_SHORT_LIST, _TEXT_8, _TEXT_32, _LIST_16, _LIST_32 = 0x90, 0xD9, 0xDB, 0xDC, 0xDD
_DONE, _NOT_A_BASKET, _NOT_AN_ITEM = range(3)
# A slot of the hash table holds two words of key, and a third with the value's offset (high) and code (low).
_HEAD, _REST, _CODE, _COLUMNS = range(4)
_KEYS_AT_A_TIME = 64
_MOST_BYTES = 2**31 - 1
_WORD = 8
_HALF, _ODD = np.uint64(32), np.uint64(0x9E3779B97F4A7C15)


class ListReader:
    """Remembers the values that it has met, so that a later call spells and looks up only new ones."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._names: list[str] = []
        self._position_of: dict[str, int] = {}
        self._positions = GrowingArray(np.int32)
        # The distinct values as msgpack, end to end, and a hash table of them.
        self._values = GrowingArray(np.uint8)
        self._table = np.zeros((0, _COLUMNS), np.uint64)

    def __len__(self) -> int:
        return len(self._positions)

    def read(self, baskets: Any) -> Baskets:
        """Every call's baskets share one list of names, which only grows."""
        if isinstance(baskets, (str, bytes, dict)) or not isinstance(baskets, Iterable):
            raise InputError(f"baskets must be lists of items or a data frame, not {type(baskets).__name__}")
        baskets = _onehot_rows(baskets, self._settings.layout) or baskets
        try:
            return self._read(baskets if isinstance(baskets, list) else list(baskets))
        except InputError:
            # The table may hold values that were never named.
            ListReader.__init__(self, self._settings)
            raise

    def _read(self, baskets: list[Any]) -> Baskets:
        data, words = _pack(baskets)
        starts, codes = np.zeros(len(baskets) + 1, np.int64), np.empty(len(data), np.int32)
        outcome, row = _locate(data, _SIZES, starts, codes)
        if outcome == _NOT_A_BASKET:
            raise InputError(f"each basket must be a list of items, not {type(baskets[row]).__name__}")
        if outcome == _NOT_AN_ITEM:
            raise InputError(f"an item must be text or an integer, but basket {row} is {baskets[row]!r:.100}")
        codes = codes[: starts[-1]]
        self._name(self._number(data, words, codes))
        if len(self._names) == len(self):
            return Baskets(starts, codes, self._names)
        return Baskets.without_blanks(starts, self._positions.values[codes], self._names)

    def _number(self, data: Bytes, words: UInt64s, codes: Int32s) -> list[Any]:
        """Replace each item's offset in `codes` with its code, and give the values that are new."""
        distinct, size = known, known_size = len(self), len(self._values)
        self._values.resize(size + len(data))
        slots = len(self._table) or 1 << min(len(data) // 16 + 64, 2**17).bit_length()
        keys = np.empty((_KEYS_AT_A_TIME, 4), np.uint64)
        while len(codes):
            self._grow_table(slots)
            done, distinct, size = _number(
                data, words, _SIZES, self._table, self._values.values, distinct, size, codes, keys
            )
            codes, slots = codes[done:], 4 * slots
        self._values.resize(size)
        header = bytes([_LIST_32]) + (distinct - known).to_bytes(4)
        return msgspec.msgpack.decode(header + self._values.values[known_size:].tobytes(), type=list)

    def _grow_table(self, slots: int) -> None:
        if slots > len(self._table):
            full, self._table = self._table, np.zeros((slots, _COLUMNS), np.uint64)
            _rehash(full, self._table)

    def _name(self, values: list[Any]) -> None:
        names = normalised(name_items(values), self._settings.placeholder)
        position_of, first = self._position_of, len(self._names)
        new = dict(zip(names, count(first)))
        if len(new) == len(names) and "" not in new and position_of.keys().isdisjoint(new.keys()):
            self._positions.extend(len(names), np.arange(first, first + len(names)))
        else:
            new = dict(zip((name for name in new if name and name not in position_of), count(first)))
            self._positions.extend(len(names), [new.get(name, position_of.get(name, -1)) for name in names])
        self._names += new
        position_of |= new


def _onehot_rows(matrix: Any, layout: str | None) -> list[list[int]] | None:
    """Each row's columns above zero, for a NumPy or SciPy matrix that is one-hot or holds only 0 and 1."""
    is_sparse = hasattr(matrix, "tocsr")
    is_matrix = is_sparse or isinstance(matrix, np.ndarray)
    if not is_matrix or matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or layout == "lines":
        return None
    if not is_sparse and layout != "onehot" and not ((matrix == 0) | (matrix == 1) | np.isnan(matrix)).all():
        return None
    rows, columns = ((matrix.tocsr() if is_sparse else matrix) > 0).nonzero()
    items, starts = columns.tolist(), np.searchsorted(rows, np.arange(matrix.shape[0] + 1)).tolist()
    return [items[start:end] for start, end in pairwise(starts)]


def _pack(baskets: list[Any]) -> tuple[Bytes, UInt64s]:
    """The baskets as msgpack, and a view of it that gives the eight bytes from any offset as one word."""
    try:
        packed = bytearray()
        msgspec.msgpack.Encoder(enc_hook=_as_builtin).encode_into(baskets, packed)
    except (OverflowError, UnicodeError, RecursionError) as error:
        raise InputError(f"an item must be text or an integer of 64 bits: {error}") from None
    if len(packed) > _MOST_BYTES:
        raise InputError("these lists hold over 2 GB of items: pass them as a data frame or an Arrow table")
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
def _size_at(data: Bytes, sizes: Bytes, at: int) -> int:
    """The size of the value here, or 0 if it is no item."""
    tag = data[np.uint64(at)]
    size = int(sizes[tag])
    if size == 0 and _TEXT_8 <= tag <= _TEXT_32:
        size = 1 << (int(tag) - _TEXT_8)
        size += 1 + _big_endian(data, at + 1, size)
    return size


@kernel
def _locate(data: Bytes, sizes: Bytes, starts: Int64s, places: Int32s) -> tuple[int, int]:
    """Note where each basket starts and each item's offset. Gives the outcome, and the row that is wrong."""
    _, at = _list_at(data, 0)
    found = 0
    for row in range(len(starts) - 1):
        length, at = _list_at(data, at)
        if length < 0:
            return _NOT_A_BASKET, row
        for _ in range(length):
            size = _size_at(data, sizes, at)
            if size == 0:
                return _NOT_AN_ITEM, row
            places[np.uint64(found)] = at
            found += 1
            at += size
        starts[row + 1] = found
    return _DONE, 0


@kernel
def _key(words: UInt64s, at: int, size: int) -> tuple[np.uint64, np.uint64]:
    """A value's key: all its bytes if it has at most 16, or else its first eight and a hash of the rest."""
    head = words[np.uint64(at)] & (~np.uint64(0) >> np.uint64(max(0, 64 - 8 * size)))
    rest = words[np.uint64(at + max(0, size - _WORD))] * np.uint64(size > _WORD)
    while size > 2 * _WORD:
        at, size = at + _WORD, size - _WORD
        rest = (rest ^ rest >> _HALF) * _ODD + words[np.uint64(at)]
    # No item begins with this byte, so no head is the zero that marks a free slot.
    return head ^ np.uint64(_SHORT_LIST), rest


@kernel
def _first_slot(head: np.uint64, rest: np.uint64, slots: int) -> np.uint64:
    mixed = head * _ODD + rest
    return (mixed ^ mixed >> _HALF) * _ODD >> _HALF & np.uint64(slots - 1)


@kernel
def _rehash(full: UInt64s, table: UInt64s) -> None:
    for old in range(len(full)):
        if full[old, _HEAD]:
            slot = _first_slot(full[old, _HEAD], full[old, _REST], len(table))
            while table[slot, _HEAD]:
                slot = (slot + ONE) & np.uint64(len(table) - 1)
            for column in range(_COLUMNS):
                table[slot, column] = full[old, column]


@kernel
def _number(
    data: Bytes,
    words: UInt64s,
    sizes: Bytes,
    table: UInt64s,
    values: Bytes,
    distinct: int,
    copied: int,
    codes: Int32s,
    keys: UInt64s,
) -> tuple[int, int, int]:
    """Look up each item, and copy new ones to `values`. Stops early if the table becomes half full."""
    for first in range(0, len(codes), len(keys)):
        part = codes[first : first + len(keys)]
        # A few keys are made first, so that their slots come into the cache together.
        for which in range(len(part)):
            size = _size_at(data, sizes, part[which])
            head, rest = _key(words, part[which], size)
            slot = _first_slot(head, rest, len(table))
            keys[which, 0], keys[which, 1], keys[which, 2], keys[which, 3] = head, rest, slot, size
            prefetch(table, _COLUMNS * int(np.int64(slot)))
        for which in range(len(part)):
            at, size = int(part[which]), int(np.int64(keys[which, 3]))
            head, rest, slot = keys[which, 0], keys[which, 1], keys[which, 2]
            while table[slot, _HEAD] and not (
                (table[slot, _HEAD] == head) & (table[slot, _REST] == rest)
                and (
                    size <= 2 * _WORD
                    or _same(values, int(np.int64(table[slot, _CODE] >> _HALF)), data, at, size)
                )
            ):
                slot = (slot + ONE) & np.uint64(len(table) - 1)
            if not table[slot, _HEAD]:
                if 2 * distinct >= len(table):
                    return first + which, distinct, copied
                table[slot, _HEAD], table[slot, _REST] = head, rest
                table[slot, _CODE] = np.uint64(copied) << _HALF | np.uint64(distinct)
                for byte in data[at : at + size]:
                    values[copied] = byte
                    copied += 1
                distinct += 1
            part[which] = table[slot, _CODE] & np.uint64(0x7FFFFFFF)
    return len(codes), distinct, copied
