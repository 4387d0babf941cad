"""Pass 2 on a slide: the count of every pair of tracked items, carried from window to window.

Items take seats in the order in which they come. A triangular array holds the lowest byte of each pair's
count, which keeps it small enough for the cache and needs no keys. A hash table holds what overflows a
byte, and the pairs whose seats lie past the triangle. Pairs are noted as they rise to a floor, which spares
a scan.
"""

import math

import numpy as np
from numpy.typing import NDArray

from stream_miner.counting.basket_log import BasketLog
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
from stream_miner.counting.levels import Candidates, Level
from stream_miner.counting.pair_hash import PairHash
from stream_miner.jit import kernel
from stream_miner.mining.baskets import Int32s, Int64s

Bytes = NDArray[np.uint8]

_MOST_BYTES = 2**28
# For each time that a basket of the window holds a pair. A hashed pair takes more.
_BYTES_AN_OCCURRENCE = 16
_PAIRS_AT_A_TIME = 2**15
_MOST_UNASKED = 100
_LOOK_AHEAD = 64
_BYTE = 256
_NO_SEAT = -1


class TableFullError(Exception):
    """Count this window's pairs from scratch instead."""


class PairTable:
    def __init__(self, log: BasketLog, rows: Int64s, most_pairs: int) -> None:
        """An empty table, of a size that suits these rows."""
        self._log, self._most_pairs = log, most_pairs
        room = min(_MOST_BYTES, _BYTES_AN_OCCURRENCE * _pairs_in(log.starts, rows))
        # The system gives memory only to the rows of seats that are taken.
        self._low, self._corner = np.zeros(room + 1, np.uint8), math.isqrt(2 * room)
        self._hash, self._in_triangle = PairHash(), 0
        self._seat_of, self._seated = GrowingArray(np.int32), GrowingArray(np.int32)
        # Pairs of items that were at the floor when last asked for, and pairs of seats that have risen since.
        self._floor, self._at_floor, self._risen = COUNT_MASK, np.empty(0, np.int64), list[Int64s]()

    @staticmethod
    def can_hold(item_counts: Int64s) -> bool:
        return len(item_counts) <= PAIRED_MASK and int(item_counts.max(initial=0)) <= COUNT_MASK

    @property
    def entries(self) -> int:
        """At least the number of pairs seen."""
        return self._in_triangle + self._hash.size

    @property
    def is_worth_sliding(self) -> bool:
        """Not once the window has outgrown the triangle, or nobody asks for the pairs that rise."""
        outgrown = len(self._low) < min(_MOST_BYTES, _BYTES_AN_OCCURRENCE * self._hash.size)
        return not outgrown and len(self._risen) < _MOST_UNASKED

    def seat(self, items: Int64s, rows: Int64s) -> None:
        """Count these items' pairs from now on. `rows` has all of the window's rows that hold one."""
        first = len(self._seated)
        self._seats()[items] = np.arange(first, first + len(items))
        self._seated.extend(len(items), items)
        self.add(rows, 1, first)

    def _seats(self) -> Int32s:
        self._seat_of.extend(len(self._log.names) - len(self._seat_of), _NO_SEAT)
        return self._seat_of.values

    def add(self, rows: Int64s, sign: int, first_seat: int = 0) -> None:
        """Add `sign` for each pair in these rows that has an item from `first_seat` on."""
        source = self._log.starts, self._log.items, self._seats(), first_seat
        basket = np.empty(len(self._seated) + LANES, np.int32)
        places, room = np.empty(GATHERED + self._corner + LANES, np.int32), _PAIRS_AT_A_TIME
        # A floor past a byte is a whole number of them, and so the hash table sees a pair reach it.
        mark = self._floor if sign > 0 and self._floor < _BYTE else -1
        while len(rows):
            passed_on = np.empty(room, np.int64)
            done, gained, passed = _add(
                rows, *source, self._low, self._corner, sign, mark, basket, places, passed_on
            )
            rows, room = rows[done:], room if done else 2 * room
            self._in_triangle += gained
            self._risen.append(self._hash.add(passed_on[:passed], sign, self._floor))
            if max(self.entries, room // 2) > self._most_pairs:
                raise TableFullError

    def frequent(self, items: Level, min_count: int) -> Candidates:
        """The pairs that reach `min_count`, all of whose items are among these."""
        if min_count < self._floor:
            self._lower_floor(min_count)
        risen, self._risen = np.concatenate([self._at_floor[:0], *self._risen]), []
        _translate(risen, self._seated.values, risen)
        entries = np.concatenate([self._at_floor, risen])
        entries.sort()
        starts, found = np.empty(items.size + 1, np.int64), np.empty((2, len(entries)), np.int32)
        kept = _keep_at_floor(
            entries, self._counts(entries), self._floor, items.last, min_count, starts, *found
        )
        self._at_floor = entries[:kept]
        return Candidates(items.rows, starts, found[0, : starts[-1]], found[1, : starts[-1]])

    def _lower_floor(self, min_count: int) -> None:
        # A little lower than needed, since the count that a support stands for moves with the window.
        floor = max(1, min_count * 7 // 8)
        self._floor = floor if floor < _BYTE else floor - floor % _BYTE
        self._risen = [self._hash.with_count(self._floor)]
        if floor < _BYTE:
            places = np.flatnonzero(self._low[: _row_start(min(self._corner, len(self._seated)))] >= floor)
            _as_pairs(places)
            self._risen.append(places)

    def _counts(self, pairs: Int64s) -> Int64s:
        entries = np.empty_like(pairs)
        _translate(pairs, self._seats(), entries)
        _take_low_bytes(self._low, self._corner, entries)
        self._hash.add_counts_to(entries)
        return entries & COUNT_MASK

    def counts_of(self, items: Int32s, others: Int32s) -> Int64s:
        return self._counts(items.astype(np.int64) << FIRST_SHIFT | others.astype(np.int64) << COUNT_BITS)


@kernel
def _row_start(seat: int) -> int:
    return seat * (seat - 1) >> 1


@kernel
def _pairs_in(starts: Int64s, rows: Int64s) -> int:
    pairs = 0
    for row in rows:
        pairs += _row_start(starts[row + 1] - starts[row])
    return pairs


@kernel
def _pair_at(place: int) -> int:
    seat = int(1 + math.sqrt(1 + 8 * place)) >> 1
    return seat << FIRST_SHIFT | place - _row_start(seat) << COUNT_BITS


@kernel
def _as_pairs(places: Int64s) -> None:
    for at, place in enumerate(places):
        places[at] = _pair_at(place)


@kernel
def _seats_in_order(items: Int32s, seat_of: Int32s, seats: Int32s) -> int:
    size = 0
    for item in items:
        at, seat = size, seat_of[np.uint32(item)]
        if seat != _NO_SEAT:
            while at and seats[np.uint64(at - 1)] > seat:
                seats[np.uint64(at)] = seats[np.uint64(at - 1)]
                at -= 1
            seats[np.uint64(at)] = seat
            size += 1
    return size


@kernel
def _add(
    rows: Int64s,
    starts: Int64s,
    items: Int32s,
    seat_of: Int32s,
    first_seat: int,
    low: Bytes,
    corner: int,
    sign: int,
    mark: int,
    basket: Int32s,
    places: Int32s,
    passed_on: Int64s,
) -> tuple[int, int, int]:
    """Gives how many rows were done, the gain in pairs, and how many entries go to the hash table."""
    done = gained = passed = waiting = 0
    for row in rows:
        size = _seats_in_order(items[starts[row] : starts[row + 1]], seat_of, basket)
        if passed + waiting + _row_start(size) > len(passed_on):
            break
        done += 1
        for at in range(size - 1, 0, -1):
            seat = int(basket[np.uint64(at)])
            if seat < first_seat:
                break
            if seat >= corner:
                for partner in basket[:at]:
                    passed_on[passed] = np.int64(seat) << FIRST_SHIFT | np.int64(partner) << COUNT_BITS | 1
                    passed += 1
                continue
            for lane in range(0, at, LANES):
                copy_plus(basket, lane, _row_start(seat), places, waiting + lane)
            waiting += at
            if waiting > GATHERED:
                gain, passed = _add_at(low, places[:waiting], sign, mark, passed_on, passed)
                gained, waiting = gained + gain, 0
    gain, passed = _add_at(low, places[:waiting], sign, mark, passed_on, passed)
    return done, sign * (gained + gain), passed


@kernel
def _add_at(
    low: Bytes, places: Int32s, sign: int, mark: int, passed_on: Int64s, passed: int
) -> tuple[int, int]:
    """A pair that overflows its byte is passed on with that count, and one at the mark with none."""
    overflowed, alone = (0, 1) if sign > 0 else (_BYTE - 1, 0)
    changed = 0
    for place in places[:_LOOK_AHEAD]:
        prefetch(low, place)
    for at, place in enumerate(places):
        prefetch(low, places[np.uint64(min(at + _LOOK_AHEAD, len(places) - 1))])
        count = np.int64(low[np.uint32(place)]) + sign & _BYTE - 1
        low[np.uint32(place)] = count
        changed += int(count == alone)
        if (count == mark) | (count == overflowed):
            passed_on[passed] = _pair_at(int(place)) | _BYTE * int(count == overflowed)
            passed += 1
    return changed, passed


@kernel
def _translate(pairs: Int64s, numbers: Int32s, translated: Int64s) -> None:
    """From seats to items, or back. Counts are dropped."""
    for at, pair in enumerate(pairs):
        one, other = numbers[np.uint64(pair >> FIRST_SHIFT)], numbers[pair >> COUNT_BITS & PAIRED_MASK]
        translated[at] = np.int64(max(one, other)) << FIRST_SHIFT | np.int64(min(one, other)) << COUNT_BITS


@kernel
def _take_low_bytes(low: Bytes, corner: int, entries: Int64s) -> None:
    for at, entry in enumerate(entries):
        seat, partner = entry >> FIRST_SHIFT, entry >> COUNT_BITS & PAIRED_MASK
        count = np.int64(low[np.uint64(_row_start(seat) + partner)]) if seat < corner else 0
        entries[at] = entry & ~COUNT_MASK | count


@kernel
def _keep_at_floor(
    pairs: Int64s,
    counts: Int64s,
    floor: int,
    frequent: Int32s,
    min_count: int,
    starts: Int64s,
    partners: Int32s,
    frequent_counts: Int32s,
) -> int:
    """Keep each sorted pair once if it is at the floor, and list those at `min_count` under their items."""
    kept = found = previous = family = 0
    for at, pair in enumerate(pairs):
        while family < len(frequent) and frequent[family] <= pair >> FIRST_SHIFT:
            starts[family] = found
            family += 1
        count = counts[at] * int(pair != previous)
        pairs[np.uint64(kept)] = previous = pair
        partners[np.uint64(found)], frequent_counts[np.uint64(found)] = (
            pair >> COUNT_BITS & PAIRED_MASK,
            count,
        )
        kept += int(count >= floor)
        found += int(count >= min_count)
    starts[family:] = found
    return kept
