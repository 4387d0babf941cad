"""Baskets in memory, each as ascending item numbers.

The baskets {milk, jam}, {milk} and {tea, milk, jam} are kept as:

    names    milk jam tea
    starts   0    2  3      6
    items    0 1  0  0 1 2

Items are numbered from the most frequent up. The order never changes a result, but it means that few items
come before a given one in a basket, and every pass relies on that for its speed.

A basket's row changes when earlier baskets are dropped, so only the counters use rows. Everyone else uses the
id that `append` gave the basket, which never changes.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from stream_miner.counting.bits import LANES, count_smaller
from stream_miner.counting.growing_array import GrowingArray, RowTable, worth_dropping
from stream_miner.counting.levels import most_first
from stream_miner.data.baskets import Baskets, Flags, Int32s, Int64s, starts_of
from stream_miner.jit import in_parts, kernel

NO_BASKET = -1
_LONG_BASKET = 256
_AFTER_ALL_ITEMS = 2**31 - 1


class PackedBaskets(NamedTuple):
    """Row r holds `items[starts[r]:starts[r + 1]]`."""

    starts: Int64s
    items: Int32s


class BasketLog:
    def __init__(self, names: Iterable[str] = ()) -> None:
        # Only ever appended to or replaced, so results may share it.
        self.names = list(names)
        self.table = RowTable()
        self._ids, self._is_discarded = self.table.column(np.int64), self.table.column(np.bool_)
        self._next_id, self._ids_have_gaps = 0, False
        # A reader may hand over the same list of names each time, grown a little. Only its new names are
        # then looked up.
        self._last_names: list[str] = []
        self._last_numbers = GrowingArray(np.int32)
        self._starts = GrowingArray(np.int64)
        self._starts.extend(1, 0)
        self._items = GrowingArray(np.int32)

    def __len__(self) -> int:
        return len(self._ids.values)

    @property
    def starts(self) -> Int64s:
        return self._starts.values

    @property
    def items(self) -> Int32s:
        return self._items.values

    @cached_property
    def _number_of(self) -> dict[str, int]:
        return dict(zip(self.names, count()))

    @property
    def packed(self) -> PackedBaskets:
        return PackedBaskets(self.starts, self.items)

    def append(self, baskets: Baskets) -> Int64s:
        """Gives the ids of the new baskets."""
        numbers = self._number(baskets)
        first_row, first_item = len(self), len(self.items)
        self._items.resize(first_item + len(baskets.items))
        self._starts.extend(len(baskets), baskets.starts[1:] + first_item)
        self._write_sorted(baskets.items, numbers, first_row)
        self.table.grow(len(baskets))
        self._ids.values[first_row:] = ids = np.arange(self._next_id, self._next_id + len(baskets))
        self._next_id += len(baskets)
        return ids

    def rows_of(self, ids: Int64s) -> Int64s:
        if self._ids_have_gaps:
            return self._ids.values.searchsorted(ids)
        return ids - (self._next_id - len(self._ids.values))

    def discard(self, ids: Int64s) -> Flags | None:
        """Give up these baskets for good. Once enough have gathered, drop them, and give the rows kept."""
        self._is_discarded.values[self.rows_of(ids[ids != NO_BASKET])] = True
        if not worth_dropping(int(np.count_nonzero(self._is_discarded.values)), len(self)):
            return None
        rows = ~self._is_discarded.values
        self._starts.resize(_keep_rows(self.starts, self.items, rows) + 1)
        self._items.resize(self.starts[-1])
        self.table.keep(rows)
        self._ids_have_gaps = len(self) > 0 and self._ids.values[0] != self._next_id - len(self)
        return rows

    def _number(self, baskets: Baskets) -> Int32s:
        """The number of each of these baskets' names, giving one to those that are new."""
        if baskets.names is not self._last_names:
            self._last_names, self._last_numbers = baskets.names, GrowingArray(np.int32)
        first = len(self._last_numbers)
        unseen = baskets.names[first:]
        known = np.fromiter(map(self._number_of.get, unseen, repeat(-1)), np.int32) if self.names else -1
        self._last_numbers.extend(len(unseen), known)
        numbers = self._last_numbers.values
        new = first + np.flatnonzero(numbers[first:] < 0)
        if len(new):
            counts = np.zeros(len(numbers), np.int64)
            _tally(baskets.items, counts)
            new = new[most_first(counts[new])]
            numbers[new] = np.arange(len(self.names), len(self.names) + len(new))
            names = np.fromiter(unseen, object, len(unseen))[new - first].tolist()
            if self.names:
                self._number_of.update(zip(names, count(len(self.names))))
            self.names += names
        return numbers

    def _write_sorted(self, items: Int32s, numbers: Int32s, first_row: int) -> None:
        """Fill the rows from `first_row` with `numbers[items]`, each ascending and without repeats."""
        starts = self.starts[first_row:] - self.starts[first_row]
        target = self.items[self.starts[first_row] :]
        long_rows = (starts[1:] - starts[:-1] > _LONG_BASKET).nonzero()[0]
        repeats = sum(
            in_parts(
                lambda first, end: _sort_short(
                    starts[first : end + 1], items, numbers, target, np.empty(_LONG_BASKET + LANES, np.int32)
                ),
                starts,
                each=4,
            )
        )
        for row in long_rows.tolist():
            basket = slice(starts[row], starts[row + 1])
            target[basket] = np.sort(numbers[items[basket]])
        if repeats or len(long_rows):
            self._items.resize(_drop_repeats(self.starts[first_row:], self.items))

    def renumber(self, counts: Int64s) -> Int64s:
        """Number the items by these counts, and forget those in no row. Gives each item's former number."""
        uses = np.zeros(len(self.names), np.int64)
        _tally(self.items, uses)
        former = np.flatnonzero(uses)
        former = former[most_first(counts[former])]
        numbers = np.empty(len(self.names), np.int32)
        numbers[former] = np.arange(len(former))
        self.names = [self.names[item] for item in former.tolist()]
        self.__dict__.pop("_number_of", None)
        self._last_names = []
        self._write_sorted(self.items, numbers, 0)
        return former

    def take(self, ids: Int64s) -> Baskets:
        return Baskets(self.starts, self.items, self.names).take(self.rows_of(ids))

    def select(self, rows: Int64s, wanted: Flags) -> PackedBaskets:
        """These rows with only the wanted items."""
        starts = starts_of(self.starts[rows + 1] - self.starts[rows])
        items = np.empty(starts[-1] + 1, np.int32)
        _select(self.packed, rows, wanted, PackedBaskets(starts, items))
        return PackedBaskets(starts, items[: starts[-1]])

    def count_items(self, rows: Int64s, sign: int, counts: Int64s) -> None:
        _count_items(self.starts, self.items, rows, sign, counts)


@kernel
def _tally(items: Int32s, counts: Int64s) -> None:
    """Add each occurrence of an item to its count."""
    for item in items:
        counts[np.uint32(item)] += 1


@kernel
def _count_items(starts: Int64s, items: Int32s, rows: Int64s, sign: int, counts: Int64s) -> None:
    """Add `sign` to the count of each item in these rows."""
    # Rows come in long runs, and one loop over a run spares a mispredicted branch for each basket.
    first = 0
    for at in range(len(rows)):
        if at + 1 == len(rows) or rows[at + 1] != rows[at] + 1:
            for item in items[starts[rows[first]] : starts[rows[at] + 1]]:
                counts[np.uint32(item)] += sign
            first = at + 1


@kernel
def _sort_short(starts: Int64s, items: Int32s, numbers: Int32s, target: Int32s, basket: Int32s) -> int:
    """Write each short basket to `target` as ascending numbers. Gives how many baskets repeat an item.

    An item's place is the number of smaller items, which vector compares find with no branch. A repeated
    item leaves a gap, marked -1.
    """
    with_repeats = 0
    for row in range(len(starts) - 1):
        source, out = items[starts[row] : starts[row + 1]], target[starts[row] : starts[row + 1]]
        size = len(source)
        if size > _LONG_BASKET:
            continue
        for at in range(size):
            basket[at], out[at] = numbers[np.uint32(source[at])], -1
        padding = basket[size:]
        for lane in range(LANES):
            padding[lane] = _AFTER_ALL_ITEMS
        places = 0
        for item in basket[:size]:
            place = count_smaller(basket, 0, item)
            for block in range(LANES, size, LANES):
                place += count_smaller(basket, block, item)
            out[np.uint32(place)] = item
            places += place
        with_repeats += int(2 * places != size * (size - 1))
    return with_repeats


@kernel
def _drop_repeats(starts: Int64s, items: Int32s) -> int:
    """Close up repeated items and gaps in sorted baskets, in place. Gives how many items are left."""
    size = first = starts[0]
    for row in range(len(starts) - 1):
        previous, end = -1, starts[row + 1]
        for item in items[first:end]:
            if item > previous:
                items[size] = previous = item
                size += 1
        starts[row + 1], first = size, end
    return int(size)


@kernel
def _keep_rows(starts: Int64s, items: Int32s, rows: Flags) -> int:
    """Move the flagged rows to the front, in place. Gives how many there are."""
    kept = size = first = 0
    for row in range(len(rows)):
        end = starts[row + 1]
        if rows[row]:
            for item in items[first:end]:
                items[np.uint64(size)] = item
                size += 1
            kept += 1
            starts[kept] = size
        first = end
    return kept


@kernel
def _select(baskets: PackedBaskets, rows: Int64s, wanted: Flags, selected: PackedBaskets) -> None:
    """Copy the wanted items of these rows to `selected`, which needs room for one item more."""
    (starts, items), (out_starts, out), size = baskets, selected, 0
    for at, row in enumerate(rows):
        for item in items[starts[row] : starts[row + 1]]:
            out[size] = item
            size += int(wanted[item])
        out_starts[at + 1] = size
