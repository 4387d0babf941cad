"""Pass 2 on a slide: the count of every pair seen, carried from window to window in a sparse table.

An entry packs the two items and the count into one integer, so an update touches one cache line and
sorting entries sorts pairs. Pairs are noted as they rise to a floor, which spares a scan of the table.
"""

import numpy as np

from stream_miner.jit import kernel
from stream_miner.mining.baskets import Flags, Int32s, Int64s, starts_of
from stream_miner.mining.bits import prefetch
from stream_miner.mining.levels import Candidates, Level

_ITEM_BITS, _COUNT_BITS = 20, 23
_ITEM_MASK, _COUNT_MASK = (1 << _ITEM_BITS) - 1, (1 << _COUNT_BITS) - 1
_RARER_SHIFT = _ITEM_BITS + _COUNT_BITS
_PAIRS_AT_A_TIME = 2**18
_LOOK_AHEAD = 24


class TableFullError(Exception):
    """Count this window's pairs from scratch instead."""


class PairTable:
    def __init__(self, most_pairs: int) -> None:
        self._most_pairs = most_pairs
        self._slots = np.zeros(64, np.int64)
        # Counts the pairs that have since left the window too, until the table next grows.
        self.entries = 0
        self._floor = _COUNT_MASK
        self._risen: list[Int64s] = []

    @staticmethod
    def can_hold(item_counts: Int64s) -> bool:
        return len(item_counts) <= _ITEM_MASK and int(item_counts.max(initial=0)) <= _COUNT_MASK

    def add(self, starts: Int64s, items: Int32s, sign: int, touching: Flags) -> None:
        """Add `sign` for each pair in these baskets that has an item of `touching`."""
        touches = np.diff(starts_of(touching[items])[starts])
        pairs = starts_of(touches * (np.diff(starts) - touches) + touches * (touches - 1) // 2)
        if np.diff(pairs).max(initial=0) > self._most_pairs:
            raise TableFullError
        first = 0
        while first < len(touches):
            end = max(first + 1, int(np.searchsorted(pairs, pairs[first] + _PAIRS_AT_A_TIME, "right")) - 1)
            entries = np.empty(pairs[end] - pairs[first], np.int64)
            _list_pairs(starts[first : end + 1], items, touching, entries)
            if sign > 0:
                self._make_room(len(entries))
            self._add(entries, sign)
            first = end

    def _add(self, entries: Int64s, sign: int) -> None:
        added, risen = _add(self._slots, entries, sign, self._floor)
        self.entries += added
        self._risen.append(entries[:risen].copy())

    def _make_room(self, more: int) -> None:
        if self.entries > self._most_pairs or 10 * (self.entries + more) > 7 * len(self._slots):
            live = self._with_count(1)
            if len(live) > self._most_pairs * 3 // 4:
                raise TableFullError
            self._slots = np.zeros(1 << (2 * len(live) + 3 * more // 2).bit_length(), np.int64)
            self.entries, self._risen = 0, []
            self._add(live, 1)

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
        entries = entries[: _refresh(self._slots, entries, self._floor)]
        self._risen = [entries]
        entries = entries[entries & _COUNT_MASK >= min_count]
        starts = np.append(
            np.searchsorted(entries, items.last.astype(np.int64) << _RARER_SHIFT), len(entries)
        )
        partners = entries >> _COUNT_BITS & _ITEM_MASK
        return Candidates(
            items.rows, starts, partners.astype(np.int32), (entries & _COUNT_MASK).astype(np.int32)
        )

    def seen_among(self, wanted: Flags) -> int:
        entries = self._with_count(1)
        return int(
            np.count_nonzero(wanted[entries >> _RARER_SHIFT] & wanted[entries >> _COUNT_BITS & _ITEM_MASK])
        )


@kernel
def _list_pairs(starts: Int64s, items: Int32s, touching: Flags, entries: Int64s) -> None:
    size = 0
    for row in range(len(starts) - 1):
        basket = items[starts[row] : starts[row + 1]]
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


@kernel
def _home(entry: int, slots: int) -> int:
    pair = entry >> _COUNT_BITS
    # Two narrow products, so that nothing overflows.
    return ((pair >> _ITEM_BITS) * 0x3C6EF372FE9 + (pair & _ITEM_MASK) * 0x2545F4914F7) >> 14 & (slots - 1)


@kernel
def _slot_of(slots: Int64s, entry: int) -> np.uint64:
    at = _home(entry, len(slots))
    while slots[np.uint64(at)] and (slots[np.uint64(at)] ^ entry) > _COUNT_MASK:
        at = (at + 1) & (len(slots) - 1)
    return np.uint64(at)


@kernel
def _add(slots: Int64s, entries: Int64s, sign: int, floor: int) -> tuple[int, int]:
    """Gives how many pairs are new, and how many rose to the floor; those move to the front of `entries`."""
    added = risen = 0
    for at in range(len(entries)):
        if at + _LOOK_AHEAD < len(entries):
            prefetch(slots, _home(entries[at + _LOOK_AHEAD], len(slots)))
        entry = entries[at]
        slot = _slot_of(slots, entry)
        before = slots[slot] & _COUNT_MASK
        after = before + sign * (entry & _COUNT_MASK)
        added += int(slots[slot] == 0)
        slots[slot] = entry & ~_COUNT_MASK | after
        if before < floor <= after:
            entries[risen] = entry
            risen += 1
    return added, risen


@kernel
def _refresh(slots: Int64s, entries: Int64s, floor: int) -> int:
    """Give these sorted entries their current counts, keeping each pair once if it is still at the floor."""
    size, previous = 0, -1
    for at in range(len(entries)):
        if at + _LOOK_AHEAD < len(entries):
            prefetch(slots, _home(entries[at + _LOOK_AHEAD], len(slots)))
        current = slots[_slot_of(slots, entries[at])]
        if current != previous and current & _COUNT_MASK >= floor:
            entries[size] = previous = current
            size += 1
    return size


@kernel
def _with_count(slots: Int64s, least: int, entries: Int64s) -> int:
    size = 0
    for entry in slots:
        entries[np.uint64(size)] = entry
        size += int(entry & _COUNT_MASK >= least)
    return size
