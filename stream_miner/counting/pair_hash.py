"""A hash table of pairs and their counts.

An entry packs the two numbers and the count into one integer, so an update touches one cache line and
sorting entries sorts pairs. The pair of 9 and 4 with count 3 is `9 << FIRST_SHIFT | 4 << COUNT_BITS | 3`.
A slot of 0 is empty, and entries that collide take the next empty slot.
"""

import numpy as np

from stream_miner.counting.bits import COUNT_BITS, COUNT_MASK, FIRST_SHIFT, PAIRED_MASK, prefetch
from stream_miner.data.baskets import Int64s
from stream_miner.jit import kernel

_LOOK_AHEAD = 24


class PairHash:
    def __init__(self) -> None:
        self._slots, self.size = np.zeros(64, np.int64), 0

    def add(self, entries: Int64s, sign: int, floor: int) -> Int64s:
        """Add each entry's count, times `sign`, to its pair's. This overwrites `entries`.

        Gives the pairs that rose to `floor`, and those whose entry had a count of 0.
        """
        if sign > 0 and 2 * (self.size + len(entries)) > len(self._slots):
            held = self.with_count(1)
            self._slots = np.zeros(1 << (3 * (self.size + len(entries))).bit_length(), np.int64)
            _add(self._slots, held, 1, 0)
        gained, risen = _add(self._slots, entries, sign, floor)
        self.size += gained
        return entries[:risen].copy()

    def with_count(self, least: int) -> Int64s:
        entries = np.empty(self.size + 1, np.int64)
        return entries[: _with_count(self._slots, least, entries)]

    def add_counts_to(self, entries: Int64s) -> None:
        _add_counts_to(self._slots, entries)


@kernel
def _home(entry: int, slots: int) -> int:
    """The slot at which the search for this pair begins."""
    higher, lower = entry >> FIRST_SHIFT, entry >> COUNT_BITS & PAIRED_MASK
    # The factors are small enough that nothing overflows.
    mixed = (higher * 0x3C6EF372FE9 + lower * 0x2545F4914F7) >> 11 & 0xFFFFFFFF
    return (mixed ^ mixed >> 15) * 0x2C1B3C6D >> 20 & (slots - 1)


@kernel
def _slot_of(slots: Int64s, entries: Int64s, which: int) -> np.uint64:
    """The slot that has the pair of `entries[which]`, or else the empty one where it would be."""
    if which + _LOOK_AHEAD < len(entries):
        prefetch(slots, _home(entries[np.uint64(which + _LOOK_AHEAD)], len(slots)))
    entry = entries[np.uint64(which)]
    at = _home(entry, len(slots))
    while (slots[np.uint64(at)] != 0) & ((slots[np.uint64(at)] ^ entry) > COUNT_MASK):
        at = (at + 1) & (len(slots) - 1)
    return np.uint64(at)


@kernel
def _close_gap(slots: Int64s, gap: int) -> None:
    """Move back the entries that had to probe past this slot, so that a pair that leaves is gone for good."""
    mask = len(slots) - 1
    at = (gap + 1) & mask
    while slots[at]:
        if (at - _home(slots[at], len(slots))) & mask >= (at - gap) & mask:
            slots[gap], slots[at], gap = slots[at], 0, at
        at = (at + 1) & mask


@kernel
def _add(slots: Int64s, entries: Int64s, sign: int, floor: int) -> tuple[int, int]:
    """Gives the gain in pairs, and how many entries have moved to the front as `PairHash.add`'s answer."""
    gained = risen = 0
    for at, entry in enumerate(entries):
        slot = _slot_of(slots, entries, at)
        before = slots[slot] & COUNT_MASK
        after = before + sign * (entry & COUNT_MASK)
        slots[slot] = (entry & ~COUNT_MASK | after) * int(after > 0)
        gained += int(before == 0) - int(after == 0)
        if after == 0:
            _close_gap(slots, int(np.int64(slot)))
        if (before < floor) & (floor <= after) | (before == after):
            entries[risen] = entry
            risen += 1
    return gained, risen


@kernel
def _add_counts_to(slots: Int64s, entries: Int64s) -> None:
    """Add each pair's count in the table to its entry."""
    for at in range(len(entries)):
        entries[at] += slots[_slot_of(slots, entries, at)] & COUNT_MASK


@kernel
def _with_count(slots: Int64s, least: int, entries: Int64s) -> int:
    """Copy the entries whose count is at least `least`. Gives how many there are."""
    size = 0
    for entry in slots:
        entries[np.uint64(size)] = entry
        size += int(entry & COUNT_MASK >= least)
    return size
