"""Which baskets of the window hold an item: what counting needs whenever it needs the whole window."""

from typing import NamedTuple

import numpy as np

from stream_miner.jit import kernel
from stream_miner.mining.baskets import Flags, Int32s, Int64s, starts_of
from stream_miner.mining.log import BasketLog


class Holders(NamedTuple):
    """`rows[first[i]:first[i] + counts[i]]` are the rows that hold item i, for the items asked about."""

    first: Int64s
    counts: Int64s
    rows: Int32s


class _Piece(NamedTuple):
    first_row: int
    end_row: int
    holders: Holders


def scan(log: BasketLog, first_row: int, inside: Flags, counts: Int64s, wanted: Flags) -> Holders:
    """One pass over the rows from `first_row` on that are `inside`, where items occur `counts` times."""
    starts = starts_of(counts * wanted)
    found = np.empty(starts[-1], np.int32)
    numbers = np.flatnonzero(wanted)
    if len(numbers):
        _scan(log.starts, log.items, first_row, inside, wanted, numbers[-1], starts[:-1].copy(), found)
    return Holders(starts, counts, found)


class HolderIndex:
    """Finds a few items' holders without a pass over the window. Valid while the log only grows.

    New rows are indexed in a piece of their own, and pieces of like size are indexed again as one.
    """

    def __init__(self, log: BasketLog) -> None:
        self._log = log
        self._pieces: list[_Piece] = []

    def find(self, items: Int64s, inside: Flags, counts: Int64s) -> Holders:
        self.index_new_rows()
        starts = starts_of(counts[items])
        found = np.empty(starts[-1], np.int32)
        ends = starts[:-1].copy()
        for piece in self._pieces:
            _gather(piece.holders.first, piece.holders.rows, items, inside, ends, found)
        first = np.empty(len(counts), np.int64)
        first[items] = starts[:-1]
        return Holders(first, counts, found)

    def index_new_rows(self) -> None:
        log, pieces = self._log, self._pieces
        first_row = pieces[-1].end_row if pieces else 0
        if first_row == len(log):
            return
        while pieces and pieces[-1].end_row - pieces[-1].first_row <= len(log) - first_row:
            first_row = pieces.pop().first_row
        counts = np.zeros(len(log.names), np.int64)
        log.count_items(np.arange(first_row, len(log)), 1, counts)
        all_rows, all_items = np.ones(len(log) - first_row, np.bool_), np.ones(len(counts), np.bool_)
        pieces.append(_Piece(first_row, len(log), scan(log, first_row, all_rows, counts, all_items)))


@kernel
def _scan(
    starts: Int64s,
    items: Int32s,
    first_row: int,
    inside: Flags,
    wanted: Flags,
    last_wanted: int,
    ends: Int64s,
    found: Int32s,
) -> None:
    for row in range(first_row, first_row + len(inside)):
        if not inside[row - first_row]:
            continue
        for signed in items[starts[row] : starts[row + 1]]:
            if signed > last_wanted:
                break
            item = np.uint32(signed)
            if wanted[item]:
                found[np.uint64(ends[item])] = row
                ends[item] += 1


@kernel
def _gather(
    first: Int64s,
    rows: Int32s,
    items: Int64s,
    inside: Flags,
    ends: Int64s,
    found: Int32s,
) -> None:
    for at, item in enumerate(items):
        if item + 1 < len(first):
            end = ends[at]
            for row in rows[first[item] : first[item + 1]]:
                if inside[np.uint32(row)]:
                    found[end] = row
                    end += 1
            ends[at] = end
