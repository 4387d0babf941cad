"""The events held in memory, and which of them a window has: one basket per id."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_miner.counting.growing_array import GrowingArray
from stream_miner.jit import kernel
from stream_miner.mining.baskets import Flags, Int32s, Int64s, padded
from stream_miner.windows.batch import NO_ID, Batch
from stream_miner.windows.id_groups import NO_ROW, IdGroups

# A row's place packs its partition and offset, and so breaks ties between equal times.
OFFSET_BITS = 47
OFFSET_MASK = (1 << OFFSET_BITS) - 1
_ODD = np.uint64(0x9E3779B97F4A7C15)


class HeldEvents:
    """A row for each event, without its items. All are held, since one that loses now may win elsewhere."""

    def __init__(self) -> None:
        self._times_us, self._places = GrowingArray(np.int64), GrowingArray(np.int64)
        # These three stay empty unless the events have such details.
        self._versions, self._cancelled, self.orders = (
            GrowingArray(np.int64),
            GrowingArray(np.bool_),
            IdGroups(),
        )
        self._reopens = GrowingArray(np.bool_)
        # The versions of one order, or of one order line.
        self._rivals = IdGroups()
        self._in_order = True

    def __len__(self) -> int:
        return len(self._places)

    @property
    def times_us(self) -> Int64s:
        return self._times_us.values

    @property
    def places(self) -> Int64s:
        return self._places.values

    def add(self, batch: Batch) -> None:
        first, size, details, ids = len(self), len(batch), batch.details, batch.ids
        self._times_us.extend(size, batch.times_us)
        self._places.extend(size, batch.partition << OFFSET_BITS | batch.offsets)
        if details.versions is not None:
            self._versions.extend(size, details.versions)
        if details.cancelled is not None:
            self._cancelled.extend(size, details.cancelled)
            self._reopens.extend(size, details.reopening_rows())
        if details.lines is not None:
            self.orders.add(ids)
            ids = np.where(ids == NO_ID, ids, ids * _ODD + details.lines)
        self._rivals.add(ids)
        self._in_order = self._in_order and self._ascend_from(max(0, first - 1))

    def _ascend_from(self, row: int) -> bool:
        later_us, later_place = np.diff(self.times_us[row:]), np.diff(self.places[row:])
        return bool(((later_us > 0) | (later_us == 0) & (later_place > 0)).all())

    def winners(self, eligible: Flags) -> Flags:
        """Of eligible events with one id, the greatest by version or time, then place, unless it cancels."""
        if self._rivals.repeats:
            eligible, best = eligible.copy(), np.full(len(self), NO_ROW, np.int32)
            ranks = self._versions.values if len(self._versions) else self.times_us
            if len(self._reopens) and (reopens := np.flatnonzero(self._reopens.values & eligible)).size:
                # Such an event has no lines. It sets aside its order's cancellations, itself included.
                reopened_at = np.full(len(self), np.iinfo(np.int64).min)
                np.maximum.at(reopened_at, self._rivals.firsts[reopens], ranks[reopens])
                eligible &= ~(self._cancelled.values & (ranks <= reopened_at[self._rivals.firsts]))
            _drop_losers(self._rivals.firsts, ranks, self.places, best, eligible)
        return eligible & ~self._cancelled.values if len(self._cancelled) else eligible

    def between(self, start_us: int, end_us: int) -> Flags:
        return self.winners((self.times_us >= start_us) & (self.times_us < end_us))

    def below(self, offsets: Mapping[int, int]) -> Flags:
        limits = np.array([offsets.get(partition, 0) for partition in range(max(offsets) + 1)])
        below: Flags = self.places & OFFSET_MASK < limits[self.places >> OFFSET_BITS]
        return below

    def baskets_in(self, rows: Flags) -> int:
        return (
            len(np.unique(self.orders.firsts[rows])) if self.orders.repeats else int(np.count_nonzero(rows))
        )

    def last(self, baskets: int, winners: Flags) -> Flags:
        """As many of the last winners, by time and place, as make up this many baskets."""
        inside = winners.copy()
        surplus = int(np.count_nonzero(inside)) - baskets
        if surplus > 0 and self.orders.repeats:
            rows = self.oldest_first(np.flatnonzero(inside))[::-1]
            last_lines = np.sort(np.unique(self.orders.firsts[rows], return_index=True)[1])
            inside[rows[np.append(last_lines, len(rows))[min(baskets, len(last_lines))] :]] = False
        elif surplus > 0 and self._in_order:
            _clear_first(inside, surplus)
        elif surplus > 0:
            rows = np.flatnonzero(inside)
            times_us = self.times_us[rows]
            rows = rows[times_us <= np.partition(times_us, surplus - 1)[surplus - 1]]
            inside[self.oldest_first(rows)[:surplus]] = False
        return inside

    def oldest_first(self, rows: Int64s) -> Int64s:
        return rows if self._in_order else rows[np.lexsort((self.places[rows], self.times_us[rows]))]

    def keep(self, rows: Flags) -> None:
        columns: list[Any] = [self._times_us, self._places, self._versions, self._cancelled, self._reopens]
        for column in filter(len, columns):
            column.keep(rows)
        for groups in (self._rivals, self.orders):
            if len(groups.firsts):
                groups.keep(rows)


class Remembered:
    """A set of held rows, to compare later ones with."""

    def __init__(self) -> None:
        self._rows: Flags = np.empty(0, np.bool_)
        self._known = True

    def differs(self, rows: Flags) -> bool:
        size = len(self._rows)
        return not (self._known and np.array_equal(rows[:size], self._rows) and not rows[size:].any())

    def change(self, rows: Flags) -> float:
        """The rows that would enter, or else those that would leave, as a share of those remembered."""
        before = padded(self._rows, len(rows))
        return max(_share(rows > before, before), _share(before > rows, before)) if self._known else math.inf

    def new_share(self, rows: Flags) -> float:
        """The share of these rows that is not among those remembered."""
        return _share(rows > padded(self._rows, len(rows)), rows)

    def become(self, rows: Flags) -> None:
        self._rows, self._known = rows, True

    def forget(self) -> None:
        """Differ from everything."""
        self._known = False

    def keep(self, rows: Flags) -> None:
        kept = rows[: len(self._rows)]
        self._known = self._known and not (self._rows > kept).any()
        self._rows = self._rows[kept]


def _share(some: Flags, whole: Flags) -> float:
    return int(np.count_nonzero(some)) / max(1, int(np.count_nonzero(whole)))


@kernel
def _drop_losers(firsts: Int32s, ranks: Int64s, places: Int64s, best: Int32s, winners: Flags) -> None:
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
def _clear_first(flags: Flags, count: int) -> None:
    row = 0
    while count:
        count -= int(flags[row])
        flags[row] = False
        row += 1
