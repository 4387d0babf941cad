"""Tid-lists: for an item, the rows of the baskets that hold it. Counting afresh starts from these.

The baskets {0, 1}, {0} and {0, 1, 2} give item 0 the list 0 1 2, item 1 the list 0 2, and item 2 the list 2.
`scan` makes the lists in one pass over the window. On a slide, `InvertedIndex` finds a few without that pass.
"""

from typing import NamedTuple

import numpy as np

from stream_miner.counting.basket_log import BasketLog, PackedBaskets
from stream_miner.counting.growing_array import GrowingArray
from stream_miner.counting.levels import POPULAR
from stream_miner.data.baskets import Flags, Int32s, Int64s, UInt64s, starts_of
from stream_miner.jit import kernel

# Merging larger pieces would hold a slide up for more than it saves the later ones.
_LARGE = 2**20
# The index takes as much memory as the baskets. A log of more items than this is scanned instead.
MOST_INDEXED = 2**26


class TidLists(NamedTuple):
    """`rows[first[i]:first[i] + counts[i]]` are the rows that hold item i, for the items asked about."""

    first: Int64s
    counts: Int64s
    rows: Int32s
    # For each row of the log, a bit for each popular item that it holds. Empty unless they are at hand.
    flags: UInt64s = np.empty(0, np.uint64)


class _Piece(NamedTuple):
    """`rows[starts[i]:starts[i + 1]]` hold item i."""

    starts: Int64s
    rows: Int32s


def scan(baskets: PackedBaskets, inside: Flags, counts: Int64s, wanted: Flags) -> TidLists:
    """One pass over the rows that are `inside`, where items occur `counts` times."""
    starts = starts_of(counts * wanted)
    found = np.empty(starts[-1], np.int32)
    numbers = np.flatnonzero(wanted)
    if len(numbers):
        _scan(baskets, inside, wanted, numbers[-1], starts[:-1].copy(), found)
    return TidLists(starts, counts, found)


class InvertedIndex:
    """The tid-lists of all items of a log. It is valid for as long as the items keep their numbers.

    New rows are indexed in a piece of their own, and pieces of like size are merged.
    """

    def __init__(self, log: BasketLog) -> None:
        self._log, self._flags = log, GrowingArray(np.uint64)
        self._pieces: list[_Piece] = []

    def find(self, items: Int64s, inside: Flags, counts: Int64s) -> TidLists:
        """The tid-lists of these items among the rows that are `inside`, where items occur `counts` times."""
        self.update()
        if len(self._log.items) > MOST_INDEXED:
            wanted = np.zeros(len(counts), np.bool_)
            wanted[items] = True
            return scan(self._log.packed, inside, counts, wanted)
        starts = starts_of(counts[items])
        found = np.empty(starts[-1], np.int32)
        ends = starts[:-1].copy()
        for piece in self._pieces:
            _gather(piece, items, inside, ends, found)
        first = np.empty(len(counts), np.int64)
        first[items] = starts[:-1]
        return TidLists(first, counts, found, self._flags.values)

    def update(self) -> None:
        """Index the log's new rows."""
        log, pieces, first_row = self._log, self._pieces, len(self._flags.values)
        if len(log.items) > MOST_INDEXED:
            self._pieces, self._flags = [], GrowingArray(np.uint64)
            return
        if first_row == len(log):
            return
        self._flags.resize(len(log))
        size = log.starts[-1] - log.starts[first_row]
        piece = _Piece(np.zeros(len(log.names) + 1, np.int64), np.empty(size, np.int32))
        _index(log.packed, first_row, piece, self._flags.values)
        while pieces and len(pieces[-1].rows) <= 1.5 * len(piece.rows) <= _LARGE:
            older = pieces.pop()
            rows = np.empty(len(older.rows) + len(piece.rows), np.int32)
            _merge(older, piece, rows)
            piece = _Piece(piece.starts, rows)
        pieces.append(piece)

    def keep(self, rows: Flags) -> None:
        """Follow the log, which has kept only these rows."""
        kept = rows[: len(self._flags)]
        new_rows = np.cumsum(kept, dtype=np.int32) * kept - 1
        for piece in self._pieces:
            _renumber(*piece, new_rows)
        self._pieces = [_Piece(starts, held[: starts[-1]]) for starts, held in self._pieces if starts[-1]]
        self._flags.keep(kept)


@kernel
def _index(baskets: PackedBaskets, first_row: int, piece: _Piece, flags: UInt64s) -> None:
    """Fill a piece from the rows from `first_row` on, by a counting sort, and note their popular items."""
    (starts, items), (item_starts, rows) = baskets, piece
    ends, total = item_starts[1:], 0
    for item in items[starts[first_row] :]:
        ends[np.uint32(item)] += 1
    for item in range(len(ends)):
        ends[item], total = total, total + ends[item]
    for row in range(first_row, len(starts) - 1):
        popular = np.uint64(0)
        for item in items[starts[row] : starts[row + 1]]:
            rows[np.uint64(ends[np.uint32(item)])] = row
            ends[np.uint32(item)] += 1
            popular |= np.uint64(item < POPULAR) << np.uint64(item % POPULAR)
        flags[row] = popular


@kernel
def _merge(older_piece: _Piece, newer_piece: _Piece, rows: Int32s) -> None:
    """Merge two pieces into `rows`, and make the newer piece's starts those of the result.

    Most items are only in the older piece, and whole runs of such items are copied at once.
    """
    (older_starts, older), (starts, newer) = older_piece, newer_piece
    known, copied, first = len(older_starts) - 1, 0, 0
    for item in range(1, len(starts)):
        end, older_end = starts[item], older_starts[min(item, known)]
        if end > first or item == len(starts) - 1:
            _copy(older[copied:older_end], rows[copied + first :])
            _copy(newer[first:end], rows[older_end + first :])
            copied, first = older_end, end
        starts[item] = end + older_end


@kernel
def _copy(source: Int32s, target: Int32s) -> None:
    """A plain loop, because numba's assignment of slices needs to allocate."""
    for at in range(len(source)):
        target[at] = source[at]


@kernel
def _renumber(starts: Int64s, rows: Int32s, new_rows: Int32s) -> None:
    """Give each row its new number, in place, and drop those whose new number is -1."""
    size = first = 0
    for item in range(1, len(starts)):
        end = starts[item]
        for row in rows[first:end]:
            rows[np.uint64(size)] = new_rows[np.uint32(row)]
            size += int(new_rows[np.uint32(row)] >= 0)
        starts[item], first = size, end


@kernel
def _scan(
    baskets: PackedBaskets, inside: Flags, wanted: Flags, last_wanted: int, ends: Int64s, found: Int32s
) -> None:
    """Append each row that is inside to the list of each wanted item. `ends` is where each list ends."""
    starts, items = baskets
    for row in range(len(inside)):
        if not inside[row]:
            continue
        for signed in items[starts[row] : starts[row + 1]]:
            if signed > last_wanted:
                break
            item = np.uint32(signed)
            if wanted[item]:
                found[np.uint64(ends[item])] = row
                ends[item] += 1


@kernel
def _gather(piece: _Piece, items: Int64s, inside: Flags, ends: Int64s, found: Int32s) -> None:
    """Append this piece's rows that are inside to the list of each of these items."""
    first, rows = piece
    for at, item in enumerate(items):
        if item + 1 < len(first):
            end = ends[at]
            for row in rows[first[item] : first[item + 1]]:
                if inside[np.uint32(row)]:
                    found[end] = row
                    end += 1
            ends[at] = end
