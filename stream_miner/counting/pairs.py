"""Pass 2 from scratch. It counts one item's pairs at a time, so an infrequent pair takes no memory.

For item 7, it reads the baskets on that item's tid-list, say {0, 3, 7} and {0, 7, 9}, and tallies their items
below 7: item 0 twice and item 3 once. It keeps the tallies that reach the count, and clears them for item 8.
"""

from typing import NamedTuple

import numpy as np

from stream_miner.counting.basket_log import BasketLog, PackedBaskets
from stream_miner.counting.bits import GATHERED, LANES, copy_smaller, prefetch_baskets
from stream_miner.counting.levels import Candidates, OverBudgetError
from stream_miner.counting.tid_lists import TidLists
from stream_miner.data.baskets import Flags, Int32s, Int64s, starts_of
from stream_miner.jit import in_parts, kernel

_BLOCK = 64


class _Wanted(NamedTuple):
    """Which pairs to keep."""

    is_partner: Flags
    min_count: int
    limit: int


class _Workspace(NamedTuple):
    # Items that wait to be tallied, and the tally of each item.
    gathered: Int32s
    tally: Int32s
    # How many pairs each item has kept. Each entry of `found` has a partner above its count.
    sizes: Int64s
    found: Int64s


def count_pairs(
    log: BasketLog, tid_lists: TidLists, items: Int32s, partners: Int32s, min_count: int, limit: int
) -> tuple[Candidates, int]:
    """The pairs of an item and a lower-numbered partner that reach `min_count`, and how many occur at all.

    Raises OverBudgetError as soon as more than `limit` reach it.
    """
    wanted = _Wanted(np.zeros(len(log.names) + _BLOCK, np.bool_), min_count, limit)
    wanted.is_partner[partners] = True
    sizes = np.empty(len(items), np.int64)

    def count(first: int, end: int) -> tuple[Int64s, int]:
        # The kernel checks the limit between items, so it needs room for one more item's pairs.
        found = np.empty(min(limit, (end - first) * len(partners)) + len(partners) + _BLOCK, np.int64)
        gathered, tally = np.empty(GATHERED + LANES, np.int32), np.zeros(len(wanted.is_partner), np.int32)
        workspace = _Workspace(gathered, tally, sizes[first:], found)
        size, seen = _count(items[first:end], log.packed, tid_lists, wanted, workspace)
        return found[:size], seen

    # The cost of each item, for sharing out the work. The rarer it is, the more items come before it.
    counts = tid_lists.counts[items]
    steps = counts * (4 + 10 * starts_of(counts)[1:] // max(1, int(counts.sum())))
    parts = in_parts(count, starts_of(steps + items // 16))
    seen = sum(part_seen for _, part_seen in parts)
    if sum(len(part) for part, _ in parts) > limit:
        raise OverBudgetError("max_candidates")
    found = np.concatenate([part for part, _ in parts])
    return Candidates(
        items.reshape(-1, 1), starts_of(sizes), (found >> 32).astype(np.int32), found.astype(np.int32)
    ), seen


@kernel
def _count(
    frequent: Int32s, baskets: PackedBaskets, tid_lists: TidLists, wanted: _Wanted, workspace: _Workspace
) -> tuple[int, int]:
    """Count the pairs of each of these items. Gives how many were kept, and how many occur at all."""
    (starts, items), (first_holder, item_counts, holders, _) = baskets, tid_lists
    gathered, tally, sizes, found = workspace
    size = seen = 0
    for family, item in enumerate(frequent):
        rows = holders[first_holder[item] : first_holder[item] + item_counts[item]]
        waiting = 0
        for holder, row in enumerate(rows):
            prefetch_baskets(holders, first_holder[item] + holder, starts, items)
            at, copied = starts[np.uint32(row)], LANES
            while copied == LANES:
                copied = copy_smaller(items, at, item, gathered, waiting)
                at += LANES
                waiting += copied
                if waiting > GATHERED:
                    waiting = _tally(gathered[:waiting], tally)
        _tally(gathered[:waiting], tally)
        if item > 400 * len(rows):
            added, met = _collect_by_walk(rows, baskets, wanted, tally, found[size:])
        else:
            added, met = _collect_by_scan(item, wanted, tally, found[size:])
        sizes[family] = added
        size += added
        seen += met
        if size > wanted.limit:
            break
    return size, seen


@kernel
def _tally(partners: Int32s, tally: Int32s) -> int:
    """Add one to the tally of each. Gives 0, which is how many are still waiting."""
    for partner in partners:
        tally[np.uint32(partner)] += 1
    return 0


@kernel
def _collect_by_scan(item: int, wanted: _Wanted, tally: Int32s, found: Int64s) -> tuple[int, int]:
    """Keep and clear the tallies of all lower items, a block at a time. Gives the pairs kept and seen."""
    is_frequent, min_count, _ = wanted
    size = seen = 0
    for first in range(0, item, _BLOCK):
        counts, frequent = tally[first:], is_frequent[first:]
        met = most = np.int32(0)
        for at in range(_BLOCK):
            met = np.int32(met + np.int32((counts[at] > 0) & frequent[at]))
            most = max(most, counts[at])
        seen += int(met)
        if most >= min_count:
            for at in range(_BLOCK):
                found[np.uint64(size)] = (first + at) << 32 | np.int64(counts[at])
                size += int((counts[at] >= min_count) & frequent[at])
        for at in range(_BLOCK):
            counts[at] = 0
    return size, seen


@kernel
def _collect_by_walk(
    rows: Int32s, baskets: PackedBaskets, wanted: _Wanted, tally: Int32s, found: Int64s
) -> tuple[int, int]:
    """The same by reading the item's baskets again, which is faster if it has few and its number is high."""
    (starts, items), (is_frequent, min_count, _) = baskets, wanted
    size = seen = 0
    for row in rows:
        for partner in items[starts[row] : starts[row + 1]]:
            if tally[partner] and is_frequent[partner]:
                seen += 1
                if tally[partner] >= min_count:
                    found[size] = np.int64(partner) << 32 | np.int64(tally[partner])
                    size += 1
            tally[partner] = 0
    _sort(found[:size])
    return size, seen


@kernel
def _sort(values: Int64s) -> None:
    """Shell sort: numba's own sort allocates, and takes seconds to compile."""
    gap = len(values)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for at in range(gap, len(values)):
            value = values[at]
            while at >= gap and values[at - gap] > value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value
