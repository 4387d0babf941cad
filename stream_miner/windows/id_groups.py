"""Which rows share an id."""

import numpy as np

from stream_miner.counting.growing_array import GrowingArray
from stream_miner.jit import kernel
from stream_miner.mining.baskets import Flags, Int32s, UInt64s
from stream_miner.windows.batch import NO_ID

NO_ROW = -1


class IdGroups:
    def __init__(self) -> None:
        self._ids, self._firsts = GrowingArray(np.uint64), GrowingArray(np.int32)
        # A hash table of rows, empty until some row has an id.
        self._table = np.empty(0, np.int32)
        self.repeats = 0

    @property
    def firsts(self) -> Int32s:
        """For each row, the first one with the same id."""
        return self._firsts.values

    def add(self, ids: UInt64s) -> None:
        first = len(self._ids)
        self._ids.extend(len(ids), ids)
        self._firsts.resize(len(self._ids))
        self._group_from(first, any_ids=bool(len(self._table) or ids.any()))

    def keep(self, rows: Flags) -> None:
        self._ids.keep(rows)
        self._firsts.resize(len(self._ids))
        self._group_from(0, any_ids=bool(len(self._table)))

    def _group_from(self, first: int, any_ids: bool) -> None:
        size = len(self._ids)
        if any_ids and (first == 0 or 3 * size > 2 * len(self._table)):
            del self._table
            self._table = np.full(1 << (2 * size).bit_length(), NO_ROW, np.int32)
            first = self.repeats = 0
        self.repeats += _group(self._ids.values, first, self._table, self.firsts)


@kernel
def _group(ids: UInt64s, first: int, table: Int32s, firsts: Int32s) -> int:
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
