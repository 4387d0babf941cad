"""The one copy of every basket in memory, as ascending item numbers.

Items are numbered from the most frequent up. The order never changes a result, but with it the items
before a given one in a basket are few, and every pass leans on that.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import count, repeat

import numpy as np

from stream_miner.counting.bits import LANES, count_smaller
from stream_miner.counting.growing_array import GrowingArray
from stream_miner.jit import in_parts, kernel
from stream_miner.mining.baskets import Baskets, Flags, Int32s, Int64s, starts_of

_LONG_BASKET = 256
_AFTER_ALL_ITEMS = 2**31 - 1


class BasketLog:
    """Row `r` holds `items[starts[r]:starts[r + 1]]`. Numbers hold until `keep` or `renumber`."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        # Only ever appended to or replaced, so results may share it.
        self.names = list(names)
        # Rises whenever the items get new numbers.
        self.numbering = 0
        # Baskets may come with the same list of names as the last ones, grown a little.
        self._last_names: list[str] = []
        self._last_numbers = GrowingArray(np.int32)
        self._starts = GrowingArray(np.int64)
        self._starts.extend(1, 0)
        self._items = GrowingArray(np.int32)

    def __len__(self) -> int:
        return len(self._starts) - 1

    @property
    def starts(self) -> Int64s:
        return self._starts.values

    @property
    def items(self) -> Int32s:
        return self._items.values

    @cached_property
    def _number_of(self) -> dict[str, int]:
        return dict(zip(self.names, count()))

    def append(self, baskets: Baskets) -> None:
        numbers = self._number(baskets)
        first_row, first_item = len(self), len(self.items)
        self._items.resize(first_item + len(baskets.items))
        self._starts.extend(len(baskets), baskets.starts[1:] + first_item)
        self._write_sorted(baskets.items, numbers, first_row)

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
        long_rows = np.flatnonzero(np.diff(starts) > _LONG_BASKET)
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

    def keep(self, rows: Flags) -> None:
        kept = _keep_rows(self.starts, self.items, rows)
        self._starts.resize(kept + 1)
        self._items.resize(self.starts[-1])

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
        self._last_names, self.numbering = [], self.numbering + 1
        self._write_sorted(self.items, numbers, 0)
        return former

    def take(self, rows: Int64s) -> Baskets:
        return Baskets(self.starts, self.items, self.names).take(rows)

    def forget_unused_names(self) -> None:
        self.renumber(np.zeros(len(self.names), np.int64))

    def select(self, rows: Int64s, wanted: Flags) -> tuple[Int64s, Int32s]:
        """These rows with only the wanted items, as starts and items."""
        starts = starts_of(self.starts[rows + 1] - self.starts[rows])
        items = np.empty(starts[-1] + 1, np.int32)
        _select(self.starts, self.items, rows, wanted, starts, items)
        return starts, items[: starts[-1]]

    def count_items(self, rows: Int64s, sign: int, counts: Int64s) -> None:
        _count_items(self.starts, self.items, rows, sign, counts)


def most_first(counts: Int64s) -> Int64s:
    """Positions by falling count, then rising position. Sorting packed values beats a stable argsort."""
    packed: Int64s = np.sort((-counts << 32) + np.arange(len(counts)))
    return packed & 0xFFFFFFFF


@kernel
def _tally(items: Int32s, counts: Int64s) -> None:
    for item in items:
        counts[np.uint32(item)] += 1


@kernel
def _count_items(starts: Int64s, items: Int32s, rows: Int64s, sign: int, counts: Int64s) -> None:
    # Rows come in long runs, and one loop over a run spares a mispredicted branch for each basket.
    first = 0
    for at in range(len(rows)):
        if at + 1 == len(rows) or rows[at + 1] != rows[at] + 1:
            for item in items[starts[rows[first]] : starts[rows[at] + 1]]:
                counts[np.uint32(item)] += sign
            first = at + 1


@kernel
def _sort_short(starts: Int64s, items: Int32s, numbers: Int32s, target: Int32s, basket: Int32s) -> int:
    """Place each item by counting the smaller ones, which takes vector compares and no branches.

    A repeated item leaves a gap, marked -1. Gives the number of baskets that have one.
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
def _select(
    starts: Int64s, items: Int32s, rows: Int64s, wanted: Flags, out_starts: Int64s, out: Int32s
) -> None:
    size = 0
    for at, row in enumerate(rows):
        for item in items[starts[row] : starts[row + 1]]:
            out[size] = item
            size += int(wanted[item])
        out_starts[at + 1] = size
