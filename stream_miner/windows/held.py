"""The events held in memory, and which of them a window has.

This is the only code that chooses a window's baskets. The daemon, `replay`, `SlidingMiner` and queries all
describe their window as an `Extent`, and ask here. Take these events:

    row   time   id   cancels
    0     10     A
    1     11     B
    2     12     A
    3     13     B    yes

Times 10 to 12 have the baskets of rows 1 and 2, since row 2 replaces row 0. Times 10 to 13 have only row 2.
Every event is held until no window can reach it, because one that loses in this window may win in another.
"""

import math

import numpy as np

from stream_miner.counting.growing_array import GrowingArray, RowTable
from stream_miner.data.baskets import Flags, Int32s, Int64s
from stream_miner.data.batch import NO_ID, Batch
from stream_miner.jit import kernel
from stream_miner.times import END_OF_TIME
from stream_miner.windows.extent import BEGINNING, Extent, Position
from stream_miner.windows.id_groups import NO_ROW, IdGroups

# An event's place has its offset in these low bits, and its partition above them.
OFFSET_BITS = 47
OFFSET_MASK = (1 << OFFSET_BITS) - 1
# Multiplying by an odd number mixes an order's id before a line's id is added, and loses nothing of it.
_ODD = np.uint64(0x9E3779B97F4A7C15)


def places_of(batch: Batch) -> Int64s:
    return batch.partition << OFFSET_BITS | batch.offsets


class HeldEvents:
    """A row for each event, without its items. To keep more about each event, add a column to `table`."""

    def __init__(self) -> None:
        self.table = RowTable()
        self._times_us, self._places = self.table.column(np.int64), self.table.column(np.int64)
        self._versions: GrowingArray[np.int64] | None = None
        self._cancelled: GrowingArray[np.bool_] | None = None
        self._reopens: GrowingArray[np.bool_] | None = None
        # The events that are versions of one order, or of one order line.
        self._rivals = IdGroups(self.table)
        # The events that are lines of one order, once there are any.
        self.orders: IdGroups | None = None
        self._in_order = True
        # The answers of `rows_of` for the window at hand, which several callers ask for in turn.
        self._answers: dict[Extent, Flags] = {}

    def __len__(self) -> int:
        return len(self._places)

    @property
    def times_us(self) -> Int64s:
        return self._times_us.values

    def add(self, batch: Batch) -> None:
        first, details, ids = len(self), batch.details, batch.ids
        self._answers.clear()
        self.table.grow(len(batch))
        self.times_us[first:], self._places.values[first:] = batch.times_us, places_of(batch)
        if details.versions is not None:
            self._versions = self._versions or self.table.column(np.int64)
            self._versions.values[first:] = details.versions
        if details.cancelled is not None:
            self._cancelled = self._cancelled or self.table.column(np.bool_)
            self._cancelled.values[first:] = details.cancelled
        if details.reopens is not None:
            self._reopens = self._reopens or self.table.column(np.bool_)
            self._reopens.values[first:] = details.reopens
        if details.lines is not None:
            self.orders = self.orders or IdGroups(self.table)
        if self.orders:
            self.orders.set_newest(ids)
        if details.lines is not None:
            ids = np.where(ids == NO_ID, ids, ids * _ODD + details.lines)
        self._rivals.set_newest(ids)
        self._in_order = self._in_order and self._ascend_from(max(0, first - 1))

    def rows_of(self, extent: Extent) -> Flags:
        """The events that form the window's baskets. The answer is shared, so it must not be changed."""
        if extent not in self._answers:
            if extent.first > extent.floor:
                rows = self.rows_of(extent._replace(first=BEGINNING)) & self._from(extent.first)
            else:
                self._answers.clear()
                rows = self._winners(self._eligible(extent))
            self._answers[extent] = rows
        return self._answers[extent]

    def last(self, baskets: int, extent: Extent) -> Extent:
        """The extent with `first` at the start of its last `baskets` baskets, if it has that many."""
        if not baskets:
            return extent._replace(first=Position(END_OF_TIME))
        winners = self.rows_of(extent)
        surplus = int(np.count_nonzero(winners)) - baskets
        if surplus < 0:
            return extent
        if self.orders and self.orders.repeats:
            # Go back from the newest line, and stop short of the first line of one order too many.
            rows = self.oldest_first(np.flatnonzero(winners))[::-1]
            new_orders = np.sort(np.unique(self.orders.firsts[rows], return_index=True)[1])
            if len(new_orders) < baskets:
                return extent
            row = rows[np.append(new_orders, len(rows))[baskets] - 1]
        elif self._in_order:
            row = _skip_set_flags(winners, surplus)
        else:
            rows = np.flatnonzero(winners)
            times_us = self.times_us[rows]
            first_us = np.partition(times_us, surplus)[surplus]
            row = self.oldest_first(rows[times_us == first_us])[
                surplus - np.count_nonzero(times_us < first_us)
            ]
        return extent._replace(first=Position(int(self.times_us[row]), int(self._places.values[row])))

    def baskets_in(self, extent: Extent) -> int:
        rows = self.rows_of(extent)
        if self.orders and self.orders.repeats:
            return len(np.unique(self.orders.firsts[rows]))
        return int(np.count_nonzero(rows))

    def times_in(self, extent: Extent) -> Int64s:
        """The times of the window's baskets or, if all are cancelled, those of its eligible events."""
        rows = self.rows_of(extent)
        times_us: Int64s = self.times_us[rows if rows.any() else self._eligible(extent)]
        return times_us

    def oldest_first(self, rows: Int64s) -> Int64s:
        return rows if self._in_order else rows[np.lexsort((self._places.values[rows], self.times_us[rows]))]

    def needed_after(self, extent: Extent) -> Flags:
        """The events from the extent's floor on, and those that its offsets have yet to reach."""
        needed = self._from(extent.floor)
        if extent.offsets is not None:
            _set_from_offsets(self._places.values, np.array(extent.offsets), True, needed)
        return needed

    def keep(self, rows: Flags) -> None:
        """Drop all other events, from every column of the table."""
        self._answers.clear()
        self.table.keep(rows)
        for groups in filter(None, (self._rivals, self.orders)):
            groups.regroup()

    def _ascend_from(self, row: int) -> bool:
        times_us, places = self.times_us[row:], self._places.values[row:]
        is_later = np.where(
            times_us[1:] == times_us[:-1], places[1:] > places[:-1], times_us[1:] > times_us[:-1]
        )
        return bool(is_later.all())

    def _from(self, position: Position) -> Flags:
        (time_us, place), times_us, places = position, self.times_us, self._places.values
        if self._in_order:
            rows = np.ones(len(places), np.bool_)
            rows[: _rows_before(times_us, places, time_us, place)] = False
            return rows
        return (
            (times_us > time_us) | (times_us == time_us) & (places >= place) if place else times_us >= time_us
        )

    def _eligible(self, extent: Extent) -> Flags:
        eligible = self._from(extent.floor)
        if extent.end_us < END_OF_TIME:
            eligible &= self.times_us < extent.end_us
        if extent.offsets is not None:
            _set_from_offsets(self._places.values, np.array(extent.offsets), False, eligible)
        return eligible

    def _winners(self, eligible: Flags) -> Flags:
        if self._rivals.repeats:
            ranks = self._versions.values if self._versions else self.times_us
            if self._reopens and self._cancelled and self._reopens.values.any():
                # An event that reopens an order is stored as a cancellation, because it has no items. It
                # sets aside the order's cancellations up to its own rank, which include itself.
                reopens, firsts = np.flatnonzero(self._reopens.values & eligible), self._rivals.firsts
                reopened_at = np.full(len(self), np.iinfo(np.int64).min)
                np.maximum.at(reopened_at, firsts[reopens], ranks[reopens])
                eligible &= ~(self._cancelled.values & (ranks <= reopened_at[firsts]))
            best = np.full(len(self), NO_ROW, np.int32)
            _drop_losers(self._rivals.firsts, ranks, self._places.values, best, eligible)
        return eligible & ~self._cancelled.values if self._cancelled else eligible


class RememberedWindow:
    """The events of an earlier window, to compare later windows with."""

    def __init__(self, held: HeldEvents) -> None:
        self._held, self._rows = held, held.table.column(np.bool_)
        # How many events it had. Once the column has fewer, some were dropped, and every window differs.
        self._size = 0

    def become(self, extent: Extent) -> None:
        self._rows.values[:] = self._held.rows_of(extent)
        self._size = int(np.count_nonzero(self._rows.values))

    def forget(self) -> None:
        """Differ from every window."""
        self._size = -1

    def differs(self, extent: Extent) -> bool:
        return not (self._is_whole() and np.array_equal(self._held.rows_of(extent), self._rows.values))

    def change(self, extent: Extent) -> float:
        """The events that would enter or, if more, those that would leave, as a share of those remembered."""
        rows, before = self._held.rows_of(extent), self._rows.values
        return (
            max(_share(rows > before, before), _share(before > rows, before))
            if self._is_whole()
            else math.inf
        )

    def new_share(self, extent: Extent) -> float:
        """The share of this window's events that are not among those remembered."""
        rows = self._held.rows_of(extent)
        return _share(rows > self._rows.values, rows)

    def _is_whole(self) -> bool:
        return bool(np.count_nonzero(self._rows.values) == self._size)


def _share(some: Flags, whole: Flags) -> float:
    return int(np.count_nonzero(some)) / max(1, int(np.count_nonzero(whole)))


@kernel
def _drop_losers(firsts: Int32s, ranks: Int64s, places: Int64s, best: Int32s, winners: Flags) -> None:
    """Of the flagged rows with one id, leave only the greatest by rank and then by place."""
    for row in range(len(winners)):
        if winners[row]:
            rival = best[firsts[row]]
            if rival != NO_ROW:
                if (ranks[rival], places[rival]) > (ranks[row], places[row]):
                    winners[row] = False
                    continue
                winners[rival] = False
            best[firsts[row]] = row


@kernel
def _set_from_offsets(places: Int64s, offsets: Int64s, value: bool, flags: Flags) -> None:
    """Set the flag of each event that is at or past its partition's offset."""
    for row, place in enumerate(places):
        if place & OFFSET_MASK >= offsets[np.uint64(place >> OFFSET_BITS)]:
            flags[row] = value


@kernel
def _rows_before(times_us: Int64s, places: Int64s, time_us: int, place: int) -> int:
    """How many events come before this position, by a binary search. The events must be in order."""
    low, high = 0, len(places)
    while low < high:
        middle = (low + high) >> 1
        if (times_us[middle], places[middle]) < (time_us, place):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _skip_set_flags(flags: Flags, skipped: int) -> int:
    """The row of the first set flag that has `skipped` set flags before it."""
    row = 0
    while skipped or not flags[row]:
        skipped -= int(flags[row])
        row += 1
    return row
