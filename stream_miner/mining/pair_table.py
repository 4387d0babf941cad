"""Pass 2 on a slide: the count of every pair seen, carried from window to window.

Pairs of popular items, most of which do occur, lie in a triangular array, and the rest in a hash table.
An entry packs the two items and the count into one integer, so an update touches one cache line and
sorting entries sorts pairs. Pairs are noted as they rise to a floor, which spares a scan.
"""

import math

import numpy as np

from stream_miner.jit import kernel
from stream_miner.mining.baskets import Flags, Int32s, Int64s
from stream_miner.mining.bits import prefetch
from stream_miner.mining.levels import Candidates, Level

_ITEM_BITS, _COUNT_BITS = 20, 23
_ITEM_MASK, _COUNT_MASK = (1 << _ITEM_BITS) - 1, (1 << _COUNT_BITS) - 1
_RARER_SHIFT = _ITEM_BITS + _COUNT_BITS
_PAIRS_AT_A_TIME = 2**15
_LOOK_AHEAD = 24


class TableFullError(Exception):
    """Count this window's pairs from scratch instead."""


class PairTable:
    def __init__(self, most_pairs: int) -> None:
        self._most_pairs = most_pairs
        self._floor = _COUNT_MASK
        self._clear(hashed_slots=64)

    def _clear(self, hashed_slots: int) -> None:
        # The hash table, and then a triangle of about the same size for the items below `_corner`.
        self._slots, self._corner = np.zeros(2 * hashed_slots, np.int64), math.isqrt(2 * hashed_slots)
        self.entries = self._hashed = 0
        self._risen: list[Int64s] = []

    @staticmethod
    def can_hold(item_counts: Int64s) -> bool:
        return len(item_counts) <= _ITEM_MASK and int(item_counts.max(initial=0)) <= _COUNT_MASK

    def add(self, starts: Int64s, items: Int32s, sign: int, touching: Flags) -> None:
        """Add `sign` for each pair in these baskets that has an item of `touching`."""
        entries, row = np.empty(_PAIRS_AT_A_TIME, np.int64), 0
        while row < len(starts) - 1:
            size, end = _list_pairs(starts, items, touching, row, entries)
            if end == row:
                length = int(starts[row + 1] - starts[row])
                if length * (length - 1) // 2 > self._most_pairs:
                    raise TableFullError
                entries = np.empty(length * length // 2, np.int64)
            elif sign > 0:
                self._make_room(size)
            self._add(entries[:size], sign)
            row = end

    def _add(self, entries: Int64s, sign: int) -> None:
        in_triangle, hashed, risen = _add(self._slots, self._corner, entries, sign, self._floor)
        self.entries += in_triangle + hashed
        self._hashed += hashed
        self._risen.append(entries[:risen].copy())

    def _make_room(self, more: int) -> None:
        if self.entries > self._most_pairs:
            raise TableFullError
        hashed_slots = len(self._slots) // 2
        if 2 * (self._hashed + more) > hashed_slots:
            entries = self._with_count(1)
            self._clear(max(2 * hashed_slots, 1 << (2 * (self._hashed + more)).bit_length()))
            self._add(entries, 1)

    def _with_count(self, least: int) -> Int64s:
        entries = np.empty(self.entries + 1, np.int64)
        return entries[: _with_count(self._slots, least, entries)]

    def frequent(self, items: Level, min_count: int) -> Candidates:
        """The pairs that reach `min_count`, all of whose items are among these."""
        if min_count < self._floor:
            # A little lower than needed, since the count that a support stands for moves with the window.
            self._floor = max(1, min_count * 7 // 8)
            self._risen = [self._with_count(self._floor)]
        entries = np.sort(np.concatenate(self._risen))
        entries = entries[: _refresh(self._slots, self._corner, entries, self._floor)]
        self._risen = [entries]
        entries = entries[entries & _COUNT_MASK >= min_count]
        starts = np.append(
            np.searchsorted(entries, items.last.astype(np.int64) << _RARER_SHIFT), len(entries)
        )
        partners = entries >> _COUNT_BITS & _ITEM_MASK
        return Candidates(
            items.rows, starts, partners.astype(np.int32), (entries & _COUNT_MASK).astype(np.int32)
        )

    def counts_of(self, keys: Int64s) -> Int64s:
        """A key is the higher item number of a pair in its upper half, and the other in its lower."""
        entries = keys >> 32 << _RARER_SHIFT | (keys & _ITEM_MASK) << _COUNT_BITS
        _look_up(self._slots, self._corner, entries)
        return entries & _COUNT_MASK

    def seen_among(self, wanted: Flags) -> int:
        entries = self._with_count(1)
        return int(
            np.count_nonzero(wanted[entries >> _RARER_SHIFT] & wanted[entries >> _COUNT_BITS & _ITEM_MASK])
        )


@kernel
def _list_pairs(
    starts: Int64s, items: Int32s, touching: Flags, first_row: int, entries: Int64s
) -> tuple[int, int]:
    """Gives the number of entries, and the first row whose pairs might not have fitted."""
    size = 0
    for row in range(first_row, len(starts) - 1):
        basket = items[starts[row] : starts[row + 1]]
        if size + len(basket) * (len(basket) - 1) // 2 > len(entries):
            return size, row
        for at, item in enumerate(basket):
            rarer = np.int64(item) << _RARER_SHIFT | 1
            if touching[item]:
                out = entries[size:]
                for before in range(at):
                    out[before] = rarer | np.int64(basket[before]) << _COUNT_BITS
                size += at
            else:
                for partner in basket[:at]:
                    if touching[partner]:
                        entries[size] = rarer | np.int64(partner) << _COUNT_BITS
                        size += 1
    return size, len(starts) - 1


@kernel
def _home(entry: int, corner: int, hashed_slots: int) -> int:
    rarer, partner = entry >> _RARER_SHIFT, entry >> _COUNT_BITS & _ITEM_MASK
    # Narrow factors, so that nothing overflows.
    mixed = (rarer * 0x3C6EF372FE9 + partner * 0x2545F4914F7) >> 11 & 0xFFFFFFFF
    hashed = (mixed ^ mixed >> 15) * 0x2C1B3C6D >> 20 & (hashed_slots - 1)
    return hashed_slots + (rarer * (rarer - 1) >> 1) + partner if rarer < corner else hashed


@kernel
def _slot_of(slots: Int64s, corner: int, entry: int) -> np.uint64:
    hashed_slots = len(slots) >> 1
    at = _home(entry, corner, hashed_slots)
    while (slots[np.uint64(at)] != 0) & ((slots[np.uint64(at)] ^ entry) > _COUNT_MASK):
        at = (at + 1) & (hashed_slots - 1)
    return np.uint64(at)


@kernel
def _close_gap(slots: Int64s, corner: int, gap: int) -> None:
    """Move back the entries that had to probe past this slot, so that a pair that leaves is gone for good."""
    mask = (len(slots) >> 1) - 1
    at = (gap + 1) & mask
    while slots[at]:
        if (at - _home(slots[at], corner, mask + 1)) & mask >= (at - gap) & mask:
            slots[gap], slots[at], gap = slots[at], 0, at
        at = (at + 1) & mask


@kernel
def _add(slots: Int64s, corner: int, entries: Int64s, sign: int, floor: int) -> tuple[int, int, int]:
    """Gives the gain in pairs of each part, and how many rose to the floor; those move to the front."""
    hashed_slots = len(slots) >> 1
    in_triangle = hashed = risen = 0
    for at in range(len(entries)):
        if at + _LOOK_AHEAD < len(entries):
            prefetch(slots, _home(entries[np.uint64(at + _LOOK_AHEAD)], corner, hashed_slots))
        entry = entries[at]
        slot = _slot_of(slots, corner, entry)
        before = slots[slot] & _COUNT_MASK
        after = before + sign * (entry & _COUNT_MASK)
        slots[slot] = (entry & ~_COUNT_MASK | after) * int(after > 0)
        gain = int(before == 0) - int(after == 0)
        if entry >> _RARER_SHIFT < corner:
            in_triangle += gain
        else:
            hashed += gain
            if after == 0:
                _close_gap(slots, corner, int(np.int64(slot)))
        if (before < floor) & (floor <= after):
            entries[risen] = entry
            risen += 1
    return in_triangle, hashed, risen


@kernel
def _refresh(slots: Int64s, corner: int, entries: Int64s, floor: int) -> int:
    """Give these sorted entries their current counts, keeping each pair once if it is still at the floor."""
    size, previous = 0, -1
    for at in range(len(entries)):
        if at + _LOOK_AHEAD < len(entries):
            prefetch(slots, _home(entries[np.uint64(at + _LOOK_AHEAD)], corner, len(slots) >> 1))
        current = slots[_slot_of(slots, corner, entries[at])]
        if current != previous and current & _COUNT_MASK >= floor:
            entries[size] = previous = current
            size += 1
    return size


@kernel
def _look_up(slots: Int64s, corner: int, entries: Int64s) -> None:
    for at in range(len(entries)):
        entries[at] = slots[_slot_of(slots, corner, entries[at])]


@kernel
def _with_count(slots: Int64s, least: int, entries: Int64s) -> int:
    size = 0
    for entry in slots:
        entries[np.uint64(size)] = entry
        size += int(entry & _COUNT_MASK >= least)
    return size
