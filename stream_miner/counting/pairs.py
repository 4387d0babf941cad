"""Pass 2 from scratch: one item's pairs at a time, so that an infrequent pair takes no memory."""

import numpy as np

from stream_miner.counting.basket_log import BasketLog
from stream_miner.counting.bits import GATHERED, LANES, copy_smaller, prefetch_baskets
from stream_miner.counting.levels import Candidates, Level, OverBudgetError
from stream_miner.counting.tid_lists import Holders
from stream_miner.jit import in_parts, kernel
from stream_miner.mining.baskets import Flags, Int32s, Int64s, starts_of

_BLOCK = 64


def count_pairs(
    log: BasketLog, holders: Holders, items: Level, partners: Int32s, min_count: int, limit: int
) -> tuple[Candidates, int]:
    """The pairs of an item and a lower-numbered partner that reach `min_count`, and how many occur at all.

    Raises OverBudgetError as soon as more than `limit` reach it.
    """
    is_frequent = np.zeros(len(log.names) + _BLOCK, np.bool_)
    is_frequent[partners] = True
    sizes = np.empty(items.size, np.int64)

    def count(first: int, end: int) -> tuple[Int64s, int]:
        # The kernel checks the limit between items, so it needs room for one more item's pairs.
        found = np.empty(min(limit, (end - first) * len(partners)) + len(partners) + _BLOCK, np.int64)
        gathered, tally = np.empty(GATHERED + LANES, np.int32), np.zeros(len(is_frequent), np.int32)
        source = log.starts, log.items, holders.first, holders.counts, holders.rows
        size, seen = _count(
            items.last[first:end],
            *source,
            is_frequent,
            min_count,
            limit,
            gathered,
            tally,
            sizes[first:],
            found,
        )
        return found[:size], seen

    # An item's baskets hold more items before it the rarer it is.
    steps = items.counts * (4 + 10 * starts_of(items.counts)[1:] // max(1, int(items.counts.sum())))
    parts = in_parts(count, starts_of(steps + items.last // 16))
    seen = sum(part_seen for _, part_seen in parts)
    if sum(len(part) for part, _ in parts) > limit:
        raise OverBudgetError("max_candidates")
    found = np.concatenate([part for part, _ in parts])
    return Candidates(
        items.rows, starts_of(sizes), (found >> 32).astype(np.int32), found.astype(np.int32)
    ), seen


@kernel
def _count(
    frequent: Int32s,
    starts: Int64s,
    items: Int32s,
    first_holder: Int64s,
    item_counts: Int64s,
    holders: Int32s,
    is_frequent: Flags,
    min_count: int,
    limit: int,
    gathered: Int32s,
    tally: Int32s,
    sizes: Int64s,
    found: Int64s,
) -> tuple[int, int]:
    """Each entry of `found` packs a partner and its count."""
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
            added, met = _collect_by_walk(rows, starts, items, is_frequent, min_count, tally, found[size:])
        else:
            added, met = _collect_by_scan(item, is_frequent, min_count, tally, found[size:])
        sizes[family] = added
        size += added
        seen += met
        if size > limit:
            break
    return size, seen


@kernel
def _tally(partners: Int32s, tally: Int32s) -> int:
    for partner in partners:
        tally[np.uint32(partner)] += 1
    return 0


@kernel
def _collect_by_scan(
    item: int, is_frequent: Flags, min_count: int, tally: Int32s, found: Int64s
) -> tuple[int, int]:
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
    rows: Int32s,
    starts: Int64s,
    items: Int32s,
    is_frequent: Flags,
    min_count: int,
    tally: Int32s,
    found: Int64s,
) -> tuple[int, int]:
    """For an item with few baskets and many possible partners, its baskets are the shorter way."""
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
