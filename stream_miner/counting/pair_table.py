"""Pass 2 on a slide: the count of every pair of tracked items, carried from window to window.

Each item gets the next free index when it is first tracked, so new items extend the table at its end. A
triangular array has one byte for each pair of indexes:

    index 1:  (1, 0)
    index 2:  (2, 0) (2, 1)
    index 3:  (3, 0) (3, 1) (3, 2)

One byte a pair keeps the triangle small enough for the cache. A hash table has the rest of each count, so a
count of 600 is 88 in the triangle and 512 in the hash table. It also has the whole count of each pair whose
index lies beyond the triangle's last row.

The triangle is too large to scan on each slide. So the table lists the pairs at or above a floor, a little
below the count that is asked for, and adds to that list when a pair's count rises to the floor.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.counting.basket_log import BasketLog, PackedBaskets
from stream_miner.counting.bits import (
    COUNT_BITS,
    COUNT_MASK,
    FIRST_SHIFT,
    GATHERED,
    LANES,
    PAIRED_MASK,
    copy_plus,
    prefetch,
)
from stream_miner.counting.growing_array import GrowingArray
from stream_miner.counting.levels import Candidates
from stream_miner.counting.pair_hash import PairHash
from stream_miner.data.baskets import Flags, Int32s, Int64s
from stream_miner.jit import kernel

Bytes = NDArray[np.uint8]

_MOST_BYTES = 2**28
# The triangle may take this many bytes for each time that a basket holds a pair. A hashed pair takes more.
_BYTES_AN_OCCURRENCE = 16
_PAIRS_AT_A_TIME = 2**15
_MOST_UNASKED = 100
_LOOK_AHEAD = 64
_BYTE = 256
_UNTRACKED = -1


class TableFullError(Exception):
    """Count this window's pairs from scratch instead."""


class _Triangle(NamedTuple):
    low_bytes: Bytes
    rows: int
    # By item number.
    index_of: Int32s


class _Change(NamedTuple):
    sign: int
    # Only the pairs with an index from this one on are changed.
    first_index: int
    # The value of a byte at which its pair has risen to the floor, or -1.
    floor_byte: int


class _Scratch(NamedTuple):
    # One basket's indexes, the triangle's places that wait to be changed, and entries for the hash table.
    basket: Int32s
    places: Int32s
    passed_on: Int64s


class _Listed(NamedTuple):
    """The pairs of `items` that reach `min_count`. The last three arrays are as in `Candidates`."""

    items: Int32s
    is_wanted: Flags
    min_count: int
    starts: Int64s
    partners: Int32s
    counts: Int32s


class PairTable:
    def __init__(self, log: BasketLog, rows: Int64s, most_pairs: int) -> None:
        """An empty table, of a size that suits these rows."""
        self._log, self._most_pairs = log, most_pairs
        room = min(_MOST_BYTES, _BYTES_AN_OCCURRENCE * _pairs_in(log.starts, rows))
        # The operating system backs only those rows of the triangle with memory that are written to.
        self._low, self._triangle_rows = np.zeros(room + 1, np.uint8), math.isqrt(2 * room)
        self._hash, self._in_triangle = PairHash(), 0
        self._index_of, self._item_at = GrowingArray(np.int32), GrowingArray(np.int32)
        # `_at_floor` has the pairs that were at the floor when last asked for, as item numbers. `_risen` has
        # those that have reached it since, as indexes.
        self._floor, self._at_floor, self._risen = COUNT_MASK, np.empty(0, np.int64), list[Int64s]()

    @staticmethod
    def can_hold(item_counts: Int64s) -> bool:
        return len(item_counts) <= PAIRED_MASK and int(item_counts.max(initial=0)) <= COUNT_MASK

    @property
    def entries(self) -> int:
        """The number of pairs that occur, or somewhat more."""
        return self._in_triangle + self._hash.size

    @property
    def is_worth_sliding(self) -> bool:
        """False once the window has outgrown the triangle, or nobody has asked for pairs in a long time."""
        outgrown = len(self._low) < min(_MOST_BYTES, _BYTES_AN_OCCURRENCE * self._hash.size)
        return not outgrown and len(self._risen) < _MOST_UNASKED

    def track(self, items: Int64s, rows: Int64s) -> None:
        """Count these items' pairs from now on. `rows` has all of the window's rows that hold one."""
        first = len(self._item_at)
        self._indexes()[items] = np.arange(first, first + len(items))
        self._item_at.extend(len(items), items)
        self.add(rows, 1, first)

    def _indexes(self) -> Int32s:
        self._index_of.extend(len(self._log.names) - len(self._index_of), _UNTRACKED)
        return self._index_of.values

    def add(self, rows: Int64s, sign: int, first_index: int = 0) -> None:
        """Add `sign` for each pair in these rows that has an item from `first_index` on."""
        triangle = _Triangle(self._low, self._triangle_rows, self._indexes())
        change = _Change(sign, first_index, self._floor if sign > 0 and self._floor < _BYTE else -1)
        basket = np.empty(len(self._item_at) + LANES, np.int32)
        places, room = np.empty(GATHERED + self._triangle_rows + LANES, np.int32), _PAIRS_AT_A_TIME
        while len(rows):
            passed_on = np.empty(room, np.int64)
            done, gained, passed = _add(
                rows, self._log.packed, triangle, change, _Scratch(basket, places, passed_on)
            )
            rows, room = rows[done:], room if done else 2 * room
            self._in_triangle += gained
            self._risen.append(self._hash.add(passed_on[:passed], sign, self._floor))
            if max(self.entries, room // 2) > self._most_pairs:
                raise TableFullError

    def frequent(self, items: Int32s, is_wanted: Flags, min_count: int) -> Candidates:
        """The pairs of these tracked items that reach `min_count`. `is_wanted` flags the same items."""
        if min_count < self._floor:
            self._lower_floor(min_count)
        risen, self._risen = np.concatenate([self._at_floor[:0], *self._risen]), []
        _translate(risen, self._item_at.values, risen)
        entries = np.concatenate([self._at_floor, risen])
        entries.sort()
        starts, (partners, counts) = np.empty(len(items) + 1, np.int64), np.empty((2, len(entries)), np.int32)
        listed = _Listed(items, is_wanted, min_count, starts, partners, counts)
        self._at_floor = entries[: _keep_at_floor(entries, self._counts(entries), self._floor, listed)]
        return Candidates(items.reshape(-1, 1), starts, partners[: starts[-1]], counts[: starts[-1]])

    def _lower_floor(self, min_count: int) -> None:
        # The floor is a little lower than needed, since the count for a support moves with the window.
        floor = max(1, min_count * 7 // 8)
        # A floor above 255 is rounded down to a multiple of 256. A pair then reaches it only when its byte
        # overflows, which the hash table sees.
        self._floor = floor if floor < _BYTE else floor - floor % _BYTE
        self._risen = [self._hash.with_count(self._floor)]
        if floor < _BYTE:
            places = np.flatnonzero(
                self._low[: _row_start(min(self._triangle_rows, len(self._item_at)))] >= floor
            )
            _as_pairs(places)
            self._risen.append(places)

    def _counts(self, pairs: Int64s) -> Int64s:
        entries = np.empty_like(pairs)
        _translate(pairs, self._indexes(), entries)
        _take_low_bytes(self._low, self._triangle_rows, entries)
        self._hash.add_counts_to(entries)
        return entries & COUNT_MASK

    def counts_of(self, items: Int32s, others: Int32s) -> Int64s:
        return self._counts(items.astype(np.int64) << FIRST_SHIFT | others.astype(np.int64) << COUNT_BITS)


@kernel
def _row_start(index: int) -> int:
    """Where this index's row begins in the triangle. It is also the number of pairs among so many items."""
    return index * (index - 1) >> 1


@kernel
def _pairs_in(starts: Int64s, rows: Int64s) -> int:
    """How many pairs these rows hold in all."""
    pairs = 0
    for row in rows:
        pairs += _row_start(starts[row + 1] - starts[row])
    return pairs


@kernel
def _pair_at(place: int) -> int:
    """The pair of indexes at this place in the triangle, as an entry with no count."""
    index = int(1 + math.sqrt(1 + 8 * place)) >> 1
    return index << FIRST_SHIFT | place - _row_start(index) << COUNT_BITS


@kernel
def _as_pairs(places: Int64s) -> None:
    """Replace each place in the triangle with its pair of indexes."""
    for at, place in enumerate(places):
        places[at] = _pair_at(place)


@kernel
def _indexes_in_order(items: Int32s, index_of: Int32s, indexes: Int32s) -> int:
    """Write the indexes of a basket's tracked items in ascending order. Gives how many there are."""
    size = 0
    for item in items:
        at, index = size, index_of[np.uint32(item)]
        if index != _UNTRACKED:
            while at and indexes[np.uint64(at - 1)] > index:
                indexes[np.uint64(at)] = indexes[np.uint64(at - 1)]
                at -= 1
            indexes[np.uint64(at)] = index
            size += 1
    return size


@kernel
def _add(
    rows: Int64s, baskets: PackedBaskets, triangle: _Triangle, change: _Change, scratch: _Scratch
) -> tuple[int, int, int]:
    """Count the pairs of these rows, for as long as there is room for what the hash table must get.

    Gives how many rows were done, the gain in pairs, and how many entries were passed on.
    """
    (starts, items), (low, triangle_rows, index_of) = baskets, triangle
    (sign, first_index, floor_byte), (basket, places, passed_on) = change, scratch
    done = gained = passed = waiting = 0
    for row in rows:
        size = _indexes_in_order(items[starts[row] : starts[row + 1]], index_of, basket)
        if passed + waiting + _row_start(size) > len(passed_on):
            break
        done += 1
        for at in range(size - 1, 0, -1):
            index = int(basket[np.uint64(at)])
            if index < first_index:
                break
            if index >= triangle_rows:
                for partner in basket[:at]:
                    passed_on[passed] = np.int64(index) << FIRST_SHIFT | np.int64(partner) << COUNT_BITS | 1
                    passed += 1
                continue
            for lane in range(0, at, LANES):
                copy_plus(basket, lane, _row_start(index), places, waiting + lane)
            waiting += at
            if waiting > GATHERED:
                gain, passed = _add_at(low, places[:waiting], sign, floor_byte, passed_on, passed)
                gained, waiting = gained + gain, 0
    gain, passed = _add_at(low, places[:waiting], sign, floor_byte, passed_on, passed)
    return done, sign * (gained + gain), passed


@kernel
def _add_at(
    low: Bytes, places: Int32s, sign: int, floor_byte: int, passed_on: Int64s, passed: int
) -> tuple[int, int]:
    """Add `sign` to the bytes at these places. Gives how many pairs came or went, and the new `passed`.

    A pair whose byte overflows is passed on with a count of 256, and one that reaches the floor with 0.
    """
    overflowed, alone = (0, 1) if sign > 0 else (_BYTE - 1, 0)
    changed = 0
    for place in places[:_LOOK_AHEAD]:
        prefetch(low, place)
    for at, place in enumerate(places):
        prefetch(low, places[np.uint64(min(at + _LOOK_AHEAD, len(places) - 1))])
        count = np.int64(low[np.uint32(place)]) + sign & _BYTE - 1
        low[np.uint32(place)] = count
        changed += int(count == alone)
        if (count == floor_byte) | (count == overflowed):
            passed_on[passed] = _pair_at(int(place)) | _BYTE * int(count == overflowed)
            passed += 1
    return changed, passed


@kernel
def _translate(pairs: Int64s, numbers: Int32s, translated: Int64s) -> None:
    """Turn pairs of indexes into pairs of items, or the reverse, with the higher first and no count."""
    for at, pair in enumerate(pairs):
        one, other = numbers[np.uint64(pair >> FIRST_SHIFT)], numbers[pair >> COUNT_BITS & PAIRED_MASK]
        translated[at] = np.int64(max(one, other)) << FIRST_SHIFT | np.int64(min(one, other)) << COUNT_BITS


@kernel
def _take_low_bytes(low: Bytes, triangle_rows: int, entries: Int64s) -> None:
    """Set each entry's count to its byte in the triangle, or to 0 if it lies beyond."""
    for at, entry in enumerate(entries):
        index, partner = entry >> FIRST_SHIFT, entry >> COUNT_BITS & PAIRED_MASK
        count = np.int64(low[np.uint64(_row_start(index) + partner)]) if index < triangle_rows else 0
        entries[at] = entry & ~COUNT_MASK | count


@kernel
def _keep_at_floor(pairs: Int64s, counts: Int64s, floor: int, listed: _Listed) -> int:
    """Fill in `listed` from these sorted pairs, and move each that is at the floor to the front, once.

    Gives how many those are.
    """
    frequent, is_wanted, min_count, starts, partners, frequent_counts = listed
    kept = found = previous = family = 0
    for at, pair in enumerate(pairs):
        while family < len(frequent) and frequent[family] <= pair >> FIRST_SHIFT:
            starts[family] = found
            family += 1
        count = counts[at] * int(pair != previous)
        pairs[np.uint64(kept)] = previous = pair
        item, partner = np.uint64(pair >> FIRST_SHIFT), np.uint64(pair >> COUNT_BITS & PAIRED_MASK)
        partners[np.uint64(found)], frequent_counts[np.uint64(found)] = partner, count
        kept += int(count >= floor)
        found += int((count >= min_count) & is_wanted[item] & is_wanted[partner])
    starts[family:] = found
    return kept
