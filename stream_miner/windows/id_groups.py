"""Which events share an id.

For events with the ids A, B, A, none, B, `firsts` is 0, 1, 0, 3, 1, and `repeats` is 2.
"""

import numpy as np

from stream_miner.counting.growing_array import RowTable
from stream_miner.data.baskets import Int32s, UInt64s
from stream_miner.data.batch import NO_ID
from stream_miner.jit import kernel

NO_ROW = -1


class IdGroups:
    def __init__(self, events: RowTable) -> None:
        self._ids, self._firsts = events.column(np.uint64), events.column(np.int32)
        # A hash table of the first row of each id. It is empty until some row has an id.
        self._table = np.empty(0, np.int32)
        self._grouped = 0
        self.repeats = 0

    @property
    def firsts(self) -> Int32s:
        """For each row, the first one with the same id."""
        return self._firsts.values

    def set_newest(self, ids: UInt64s) -> None:
        """Give the ids of the events that have just been added."""
        self._ids.values[len(self._ids) - len(ids) :] = ids
        self._group_from(self._grouped, any_ids=bool(len(self._table) or ids.any()))

    def regroup(self) -> None:
        """Call when events have been dropped."""
        self._group_from(0, any_ids=bool(len(self._table)))

    def _group_from(self, first: int, any_ids: bool) -> None:
        size = self._grouped = len(self._ids)
        if any_ids and (first == 0 or 3 * size > 2 * len(self._table)):
            del self._table
            self._table = np.full(1 << (2 * size).bit_length(), NO_ROW, np.int32)
            first = self.repeats = 0
        self.repeats += _group(self._ids.values, first, self._table, self.firsts)


@kernel
def _group(ids: UInt64s, first: int, table: Int32s, firsts: Int32s) -> int:
    """Fill in `firsts` from row `first` on. Gives how many of those rows repeat an id."""
    repeats, mask = 0, len(table) - 1
    for row in range(first, len(ids)):
        firsts[row] = row
        if ids[row] != NO_ID:
            slot = np.int64(ids[row] & np.uint64(mask))
            while table[slot] != NO_ROW and ids[table[slot]] != ids[row]:
                slot = (slot + 1) & mask
            if table[slot] == NO_ROW:
                table[slot] = row
            else:
                firsts[row] = table[slot]
                repeats += 1
    return repeats
