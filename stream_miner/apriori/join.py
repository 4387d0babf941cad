"""The steps between two passes of Apriori: join, prune, and keep what is frequent.

The frequent pairs 52 and 51 share the prefix 5, so they join to the triple 521. The prune keeps that
candidate only if its third pair, 21, is frequent too. `counting/levels.py` shows how itemsets are stored.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_miner.counting.bits import ONE, find, find_extension, popcount
from stream_miner.counting.levels import POPULAR, Candidates, Level, OverBudgetError
from stream_miner.data.baskets import Flags, Int32s, Int64s
from stream_miner.jit import in_parts, kernel

_BITS_AT_ONCE = 4
_NO_COUNT_REACHES = 2**31


class _Joined(NamedTuple):
    # As in `Candidates`.
    starts: Int64s
    last: Int32s
    # For each item, the last prefix that it was seen to extend.
    sibling_of: Int32s


class _Kept(NamedTuple):
    # As in `Level`.
    starts: Int64s
    last: Int32s
    counts: Int32s
    # At the first row of each prefix, that prefix's number. `_link` follows these instead of looping over
    # each prefix's rows, which are mostly too few for the processor to predict the loop's end.
    opened: Int32s


def first_level(items: Int64s, counts: Int64s) -> Level:
    """Frequent items, as the extensions of the empty itemset."""
    last = items.astype(np.int32)
    popular = sum(1 << item for item in last[last < POPULAR].tolist())
    return Level(
        last.reshape(-1, 1),
        counts.astype(np.int32),
        np.zeros((len(last), 1), np.int32),
        np.array([0, len(last)]),
        np.array([popular], np.uint64),
        last,
    )


def count_joined(level: Level) -> int:
    """How many itemsets the join gives, before the prune."""
    return _count_joined(level.starts)


def join_and_prune(level: Level, limit: int) -> Candidates:
    """The joined itemsets whose subsets are all frequent. No thread takes memory for more than `limit`."""
    highest_item = int(level.last.max(initial=0))
    starts = np.zeros(level.size + 1, np.int64)

    def join(first: int, end: int) -> tuple[int, Int32s]:
        parents = level.starts[first : end + 1]
        # The kernel checks the limit between prefixes, and one prefix has at most `highest_item` extensions.
        last = np.empty(min(limit, _count_joined(parents)) + highest_item + _BITS_AT_ONCE, np.int32)
        sibling_of = np.full(highest_item + 1, -1, np.int32)
        size = _join_and_prune(first, end, level, limit, _Joined(starts, last, sibling_of))
        return parents[-1], last[:size]

    parts = in_parts(join, level.starts, each=3 * level.length)
    if sum(len(last) for _, last in parts) > limit:
        raise OverBudgetError("max_candidates")
    for (first_row, _), (end_row, _) in pairwise(parts):
        starts[first_row + 1 : end_row + 1] += starts[first_row]
    return Candidates.uncounted(level.rows, starts, np.concatenate([last for _, last in parts]))


def infer(candidates: Candidates, level: Level, below: Level) -> None:
    """Fill in the counts that follow from those of shorter itemsets. On dense data, most do.

    If {a, b} has the count of {a}, every basket with a has b. So {a, b, c} has the count of {a, c}.
    """
    in_parts(
        lambda first, end: _infer(first, end, candidates, level, below.counts),
        candidates.starts,
        each=level.length,
    )


def keep_frequent(candidates: Candidates, below: Level, min_count: int) -> Level:
    """The level of the candidates that reach `min_count`, linked to the level below."""
    size = np.count_nonzero(candidates.counts >= min_count)
    # The kernel writes each candidate before it knows whether to keep it, so it needs room for one more.
    counts, last = np.empty(size + 1, np.int32), np.empty(size + 1, np.int32)
    starts, kept_before = np.empty_like(candidates.starts), np.empty(candidates.size + 1, np.int32)
    opened = np.zeros(size + 1, np.int32)
    _keep_frequent(candidates, min_count, kept_before, _Kept(starts, last, counts, opened))
    rows, subsets = (
        np.empty((size, candidates.length), np.int32),
        np.empty((size, candidates.length), np.int32),
    )
    level = Level(rows, counts[:size], subsets, starts, np.zeros(below.size, np.uint64), last[:size])
    in_parts(lambda first, end: _link(first, end, opened, below, level), level.starts, each=4 * level.length)
    return level


def not_within(level: Level, above: Level, min_count: int, same_count_only: bool) -> Flags:
    """Which itemsets are a subset of none above that reaches `min_count`, or of none with the same count."""
    within = np.zeros(level.size, np.bool_)
    least = _NO_COUNT_REACHES if same_count_only else min_count
    _mark_subsets(above.subsets, above.counts, level.counts, least, within)
    return ~within


@kernel
def _mark_subsets(subsets: Int32s, counts: Int32s, subset_counts: Int32s, least: int, within: Flags) -> None:
    """Mark each subset of an itemset whose count reaches `least`, or equals the subset's own."""
    for row, count in enumerate(counts):
        for subset in subsets[row]:
            within[np.uint32(subset)] |= (count >= least) | (subset_counts[np.uint32(subset)] == count)


@kernel
def _count_joined(starts: Int64s) -> int:
    """The number of pairs of itemsets that share a prefix."""
    twice = 0
    for prefix in range(len(starts) - 1):
        siblings = starts[prefix + 1] - starts[prefix]
        twice += siblings * (siblings - 1)
    return twice // 2


@kernel
def _join_and_prune(first_parent: int, end_parent: int, level: Level, limit: int, into: _Joined) -> int:
    """List the items that extend each itemset under these prefixes. Gives how many candidates that makes.

    An item extends an itemset if it extends each of the itemset's subsets to a frequent one. For the prefix,
    that test is the join, and for the other subsets it is the prune.
    """
    _, _, subsets, starts, popular, last = level
    out_starts, out, sibling_of = into
    length, size = subsets.shape[1], 0
    for row in range(np.uint64(starts[first_parent]), np.uint64(starts[end_parent])):
        shared = ~np.uint64(0)
        for dropped in range(np.uint64(length)):
            shared &= popular[np.uint32(subsets[row, dropped])]
        size = _list_bits(shared, out, size)
        # That was every popular item at once. Rarer ones are looked up one by one.
        if last[row] >= POPULAR:
            first, tail, parent = size, subsets[row, 0], subsets[row, length - 1]
            for item in last[starts[tail] + popcount(popular[tail]) : starts[tail + 1]]:
                out[np.uint64(size)] = item
                size += int(sibling_of[np.uint32(item)] == parent)
            sibling_of[last[row]] = parent
            for subset in subsets[row, 1 : length - 1]:
                joined, size = size, first
                for item in out[first:joined]:
                    out[size] = item
                    size += int(find(last, starts[subset], starts[subset + 1], item) >= 0)
        out_starts[row + ONE] = size
        if size > limit:
            break
    return size


@kernel
def _list_bits(word: np.uint64, out: Int32s, first: int) -> int:
    """List the positions of the word's bits from `out[first]` on. Gives where the list ends.

    It writes a few entries past that end, since most lists are short and a branch would cost more.
    """
    at, end = first, first + popcount(word)
    while True:
        for _ in range(_BITS_AT_ONCE):
            out[np.uint64(at)] = popcount(~word & (word - ONE))
            word &= word - ONE
            at += 1
        if at >= end:
            return end


@kernel
def _infer(first: int, end: int, candidates: Candidates, level: Level, below_counts: Int32s) -> None:
    """For each of these prefixes that has a subset with the same count, copy the counts of its extensions."""
    _, starts, last, counts = candidates
    for prefix in range(np.uint64(first), np.uint64(end)):
        if starts[prefix] == starts[prefix + ONE]:
            continue
        same = -1
        for subset in level.subsets[prefix]:
            same = subset if below_counts[np.uint32(subset)] == level.counts[prefix] else same
        if same >= 0:
            for at in range(np.uint64(starts[prefix]), np.uint64(starts[prefix + ONE])):
                shorter = find_extension(level.starts, level.popular, level.last, same, last[at])
                counts[at] = level.counts[np.uint64(shorter)]


@kernel
def _keep_frequent(candidates: Candidates, min_count: int, kept_before: Int32s, kept: _Kept) -> None:
    """Copy the candidates that reach `min_count`. `kept_before` notes how many precede each candidate."""
    starts, last, counts, opened = kept
    size = np.uint64(0)
    for at, count in enumerate(candidates.counts):
        kept_before[at], last[size], counts[size] = size, candidates.last[at], count
        size += np.uint64(count >= min_count)
    kept_before[-1] = size
    for prefix, start in enumerate(candidates.starts):
        starts[prefix] = kept_before[np.uint64(start)]
        opened[np.uint64(starts[prefix])] = prefix


@kernel
def _link(first_prefix: int, end_prefix: int, opened: Int32s, below: Level, level: Level) -> None:
    """Fill in the level's `rows`, `subsets` and `popular` for the itemsets under these prefixes."""
    below_rows, _, below_subsets, below_starts, below_popular, below_last = below
    rows, _, subsets, starts, popular, last = level
    length, prefix = np.uint64(below_rows.shape[1]), np.uint64(0)
    for row in range(np.uint64(starts[first_prefix]), np.uint64(starts[end_prefix])):
        item, prefix = last[row], max(prefix, np.uint64(opened[row]))
        popular[prefix] |= np.uint64(item < POPULAR) << np.uint64(item % POPULAR)
        for at in range(length):
            rows[row, at] = below_rows[prefix, at]
            subset = below_subsets[prefix, at]
            subsets[row, at] = find_extension(below_starts, below_popular, below_last, subset, item)
        rows[row, length], subsets[row, length] = item, prefix
