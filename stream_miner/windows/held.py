"""The events held in memory, and which of them a window has: one basket per id."""

from collections.abc import Iterable, Mapping

import numpy as np

from stream_miner.jit import kernel
from stream_miner.mining.baskets import Flags, Int32s, Int64s, UInt64s
from stream_miner.mining.column import Column
from stream_miner.mining.log import BasketLog
from stream_miner.windows.batch import NO_ID, Batch

# A row's place packs its partition and offset, and so breaks ties between equal times.
OFFSET_BITS = 47
OFFSET_MASK = (1 << OFFSET_BITS) - 1
_NO_ROW = -1


class HeldEvents:
    """Columns beside the rows of `log`. Every event is held, since one that loses now may win elsewhere."""

    def __init__(self, item_names: Iterable[str] = ()) -> None:
        self.log = BasketLog(item_names)
        self._times_us, self._places = Column(np.int64), Column(np.int64)
        self._ids = Column(np.uint64)
        # The first row with the same id, found through a hash table of rows.
        self._first_with_id = Column(np.int32)
        self._id_table = np.empty(0, np.int32)
        self._repeated_ids = 0
        self._in_order = True

    def __len__(self) -> int:
        return len(self.log)

    @property
    def times_us(self) -> Int64s:
        return self._times_us.values

    @property
    def places(self) -> Int64s:
        return self._places.values

    def add(self, batch: Batch) -> None:
        first, size = len(self), len(batch)
        self.log.append(batch.baskets)
        self._times_us.extend(size, batch.times_us)
        self._places.extend(size, batch.partition << OFFSET_BITS | batch.offsets)
        self._ids.extend(size, batch.ids)
        self._first_with_id.resize(first + size)
        self._in_order = self._in_order and self._ascend_from(max(0, first - 1))
        if len(self._id_table) or batch.ids.any():
            self._group_by_id(first)

    def _ascend_from(self, row: int) -> bool:
        later_us, later_place = np.diff(self.times_us[row:]), np.diff(self.places[row:])
        return bool(((later_us > 0) | (later_us == 0) & (later_place > 0)).all())

    def _group_by_id(self, first: int) -> None:
        if first == 0 or 3 * len(self) > 2 * len(self._id_table):
            del self._id_table
            self._id_table = np.full(1 << (2 * len(self)).bit_length(), _NO_ROW, np.int32)
            first = self._repeated_ids = 0
        self._repeated_ids += _group(self._ids.values, first, self._id_table, self._first_with_id.values)

    def winners(self, eligible: Flags) -> Flags:
        """Of the eligible events with one id, the greatest by time, partition and offset."""
        if not self._repeated_ids:
            return eligible
        winners, best = eligible.copy(), np.full(len(self), _NO_ROW, np.int32)
        _drop_losers(self._first_with_id.values, self.times_us, self.places, best, winners)
        return winners

    def between(self, start_us: int, end_us: int) -> Flags:
        return self.winners((self.times_us >= start_us) & (self.times_us < end_us))

    def below(self, offsets: Mapping[int, int]) -> Flags:
        limits = np.array([offsets.get(partition, 0) for partition in range(max(offsets) + 1)])
        below: Flags = self.places & OFFSET_MASK < limits[self.places >> OFFSET_BITS]
        return below

    def last(self, count: int, eligible: Flags) -> Flags:
        """The last `count` winners by time, partition and offset."""
        inside = self.winners(eligible).copy()
        surplus = int(np.count_nonzero(inside)) - count
        if surplus > 0 and self._in_order:
            _clear_first(inside, surplus)
        elif surplus > 0:
            rows = np.flatnonzero(inside)
            times_us = self.times_us[rows]
            rows = rows[times_us <= np.partition(times_us, surplus - 1)[surplus - 1]]
            inside[rows[np.lexsort((self.places[rows], self.times_us[rows]))[:surplus]]] = False
        return inside

    def keep(self, rows: Flags) -> None:
        self.log.keep(rows)
        for column in (self._times_us, self._places, self._ids, self._first_with_id):
            column.keep(rows)
        if len(self._id_table):
            self._group_by_id(0)


class Remembered:
    """A set of held rows, to compare later ones with."""

    def __init__(self) -> None:
        self._rows: Flags = np.empty(0, np.bool_)
        self._known = True

    def differs(self, rows: Flags) -> bool:
        size = len(self._rows)
        return not (self._known and np.array_equal(rows[:size], self._rows) and not rows[size:].any())

    def become(self, rows: Flags) -> None:
        self._rows, self._known = rows, True

    def forget(self) -> None:
        """Differ from everything."""
        self._known = False

    def keep(self, rows: Flags) -> None:
        kept = rows[: len(self._rows)]
        self._known = self._known and not (self._rows > kept).any()
        self._rows = self._rows[kept]


@kernel
def _group(ids: UInt64s, first: int, table: Int32s, first_with_id: Int32s) -> int:
    repeated, mask = 0, len(table) - 1
    for row in range(first, len(ids)):
        first_with_id[row] = row
        if ids[row] != NO_ID:
            slot = np.int64(ids[row] & np.uint64(mask))
            while table[slot] != _NO_ROW and ids[table[slot]] != ids[row]:
                slot = (slot + 1) & mask
            if table[slot] == _NO_ROW:
                table[slot] = row
            else:
                first_with_id[row] = table[slot]
                repeated += 1
    return repeated


@kernel
def _drop_losers(
    first_with_id: Int32s, times_us: Int64s, places: Int64s, best: Int32s, winners: Flags
) -> None:
    for row in range(len(winners)):
        if winners[row]:
            rival = best[first_with_id[row]]
            if rival != _NO_ROW:
                if (times_us[rival], places[rival]) > (times_us[row], places[row]):
                    winners[row] = False
                    continue
                winners[rival] = False
            best[first_with_id[row]] = row


@kernel
def _clear_first(flags: Flags, count: int) -> None:
    row = 0
    while count:
        count -= int(flags[row])
        flags[row] = False
        row += 1
