"""Counts the candidates that have no count yet, over the whole window, with bitmaps.

Every basket that holds a candidate holds its rarest item. So a frequent pair's bitmap has a bit only for
each basket that holds the pair's rarer item: mostly a word or two, however long the window is.
"""

from collections.abc import Callable

import numpy as np

from stream_miner.counting.basket_log import BasketLog
from stream_miner.counting.bits import (
    GATHERED,
    LANES,
    ONE,
    bit_of_each,
    copy_smaller,
    popcount,
    prefetch_baskets,
)
from stream_miner.counting.levels import POPULAR, UNCOUNTED, Candidates, Level
from stream_miner.counting.tid_lists import Holders
from stream_miner.jit import in_parts, kernel
from stream_miner.mining.baskets import Int32s, Int64s, UInt64s

MOST_WORDS = 2**22
_EVERY_PARTNER = 2**31


class PairBitmaps:
    """The bitmaps of one window's frequent pairs, built as needed and kept from pass to pass while they fit.

    A family is a frequent item with the pairs in which it is the rarer one.
    """

    def __init__(
        self, log: BasketLog, items: Level, pairs: Level, holders: Callable[[Int64s], Holders]
    ) -> None:
        self._log, self._items, self._pairs, self._holders = log, items, pairs, holders
        self._widths = (items.counts.astype(np.int64) + 63) // 64
        self._sizes = self._widths * (pairs.starts[1:] - pairs.starts[:-1])
        room = max(min(MOST_WORDS, int(self._sizes.sum())), int(self._sizes.max(initial=0)))
        self._words, self._used = np.empty(room, np.uint64), 0
        # By family. Only the pairs with a partner below `_reach` have their bitmaps.
        self._first_word, self._reach = np.zeros((2, items.size), np.int64)

    def count(self, candidates: Candidates) -> None:
        chosen, families, steps = np.empty((3, len(candidates.prefixes) + 1), np.int64)
        size = _choose(candidates, self._items.last, self._widths, chosen, families, steps)
        first = 0
        while first < size:
            end = first + self._build(candidates.prefixes, chosen[first:size], families[first:size])
            self._count(candidates, chosen[first:end], families[first:end], steps[first : end + 1])
            if end < size:
                self._reach[:] = self._used = 0
            first = end

    def _build(self, prefixes: Int32s, chosen: Int64s, families: Int64s) -> int:
        """Gives how many of the chosen prefixes now have their bitmaps."""
        missing, steps = np.empty((2, self._items.size + 1), np.int64)
        layout = self._widths, self._sizes, self._first_word, self._reach, len(self._words), self._used
        served, size, self._used = _allot(prefixes, chosen, families, *layout, missing, steps)
        if not size:
            return served
        log, items = self._log, self._items.last
        holders = self._holders(items[missing[:size]].astype(np.int64))
        pairs = items, self._pairs.starts, self._pairs.last, self._first_word, self._reach, self._words

        def build(first: int, end: int) -> None:
            gathered, whose = np.empty((2, GATHERED + LANES), np.int32)
            bits = np.empty(max(POPULAR, len(log.names)), np.uint64)
            _build(missing[first:end], *pairs, log.starts, log.items, *holders, gathered, whose, bits)

        in_parts(build, steps[: size + 1])
        return served

    def _count(self, candidates: Candidates, chosen: Int64s, families: Int64s, steps: Int64s) -> None:
        pairs = self._pairs.starts, self._pairs.last, self._widths, self._first_word, self._words
        widest = int(self._widths[families].max(initial=0))

        def count(first: int, end: int) -> None:
            shared, place_of = (
                np.empty((candidates.length, widest), np.uint64),
                np.empty(len(self._log.names), np.int64),
            )
            _count(chosen[first:end], families[first:end], candidates, *pairs, place_of, shared)

        in_parts(count, steps)


@kernel
def _choose(
    candidates: Candidates, frequent: Int32s, widths: Int64s, chosen: Int64s, families: Int64s, steps: Int64s
) -> int:
    """List the prefixes that have an uncounted candidate, each with its family and the cost before it."""
    prefixes, starts, _, counts = candidates
    size = prefix = family = steps[0] = 0
    at = np.uint64(0)
    while at < len(counts):
        if counts[at] != UNCOUNTED:
            at += ONE
            continue
        while starts[np.uint64(prefix + 1)] <= at:
            prefix += 1
        while frequent[np.uint64(family)] < prefixes[prefix, 0]:
            family += 1
        chosen[size], families[size] = prefix, family
        steps[size + 1] = steps[size] + (starts[prefix + 1] - starts[prefix] + 2) * (4 + widths[family] // 4)
        size, at = size + 1, np.uint64(starts[prefix + 1])
    return size


@kernel
def _allot(
    prefixes: Int32s,
    chosen: Int64s,
    families: Int64s,
    widths: Int64s,
    sizes: Int64s,
    first_word: Int64s,
    reach: Int64s,
    room: int,
    used: int,
    missing: Int64s,
    steps: Int64s,
) -> tuple[int, int, int]:
    """Give families words while there is room. Gives how many prefixes are served and families missing."""
    size = steps[0] = 0
    for at, family in enumerate(families):
        if not reach[family]:
            if used + sizes[family] > room:
                return at, size, used
            first_word[family] = used
            used += sizes[family]
        if prefixes[chosen[at], 1] >= reach[family]:
            reach[family] = POPULAR if prefixes[chosen[at], 1] < POPULAR else _EVERY_PARTNER
            size += int(not size or missing[size - 1] != family)
            missing[size - 1] = family
            steps[size] = steps[size - 1] + widths[family] * (300 if reach[family] == POPULAR else 1000)
    return len(families), size, used


@kernel
def _build_from_flags(rows: Int32s, partners: Int32s, flags: UInt64s, words: UInt64s, bits: UInt64s) -> None:
    """A row's flags say which popular items it holds, so its basket need not be read."""
    width = (len(rows) + 63) // 64
    for word in range(width):
        holders = rows[64 * word : 64 * word + 64]
        for holder in range(len(holders)):
            bits[holder] = flags[np.uint32(holders[holder])]
        bits[len(holders) : 64] = 0
        for place, partner in enumerate(partners):
            words[place * width + word] = bit_of_each(bits, partner)


@kernel
def _note(items: Int32s, whose: Int32s, bits: UInt64s) -> int:
    for at in range(len(items)):
        bits[np.uint32(items[at])] |= ONE << np.uint64(whose[at])
    return 0


@kernel
def _build(
    families: Int64s,
    frequent: Int32s,
    pair_starts: Int64s,
    pair_last: Int32s,
    first_word: Int64s,
    reach: Int64s,
    words: UInt64s,
    starts: Int64s,
    items: Int32s,
    first_holder: Int64s,
    item_counts: Int64s,
    holders: Int32s,
    flags: UInt64s,
    gathered: Int32s,
    whose: Int32s,
    bits: UInt64s,
) -> None:
    """A word at a time: note 64 holders' items in `bits`, then copy out the words of the item's partners."""
    for family in families:
        item, partners = frequent[family], pair_last[pair_starts[family] : pair_starts[family + 1]]
        rows = holders[first_holder[item] : first_holder[item] + item_counts[item]]
        if reach[family] == POPULAR:
            while partners[-1] >= POPULAR:
                partners = partners[:-1]
            if len(flags):
                _build_from_flags(rows, partners, flags, words[first_word[family] :], bits)
                continue
        width, highest = (len(rows) + 63) // 64, partners[-1]
        for partner in partners:
            bits[partner] = 0
        for word in range(width):
            waiting = 0
            for holder, row in enumerate(rows[64 * word : 64 * word + 64]):
                prefetch_baskets(holders, first_holder[item] + 64 * word + holder, starts, items)
                at, copied = starts[np.uint32(row)], LANES
                # The item itself is higher than its partners, so it ends the loop.
                while copied == LANES:
                    copied = copy_smaller(items, at, highest + 1, gathered, waiting)
                    lanes = whose[np.uint64(waiting) :]
                    for lane in range(LANES):
                        lanes[lane] = holder
                    at += LANES
                    waiting += copied
                    if waiting > GATHERED:
                        waiting = _note(gathered[:waiting], whose, bits)
            _note(gathered[:waiting], whose, bits)
            place = first_word[family] + word
            for partner in partners:
                words[np.uint64(place)] = bits[np.uint32(partner)]
                bits[np.uint32(partner)] = 0
                place += width


@kernel
def _count(
    chosen: Int64s,
    families: Int64s,
    candidates: Candidates,
    pair_starts: Int64s,
    pair_last: Int32s,
    widths: Int64s,
    first_word: Int64s,
    words: UInt64s,
    place_of: Int64s,
    shared: UInt64s,
) -> None:
    """`shared[d]` marks the holders of a prefix's first d + 1 items, and serves while those stay the same."""
    prefixes, starts, last, counts = candidates
    length = prefixes.shape[1]
    for at in range(len(chosen)):
        prefix, family = prefixes[chosen[at]], families[at]
        width, same = widths[family], 1
        if at and family == families[at - 1]:
            while prefix[same] == prefixes[chosen[at - 1], same]:
                same += 1
        else:
            for pair, partner in enumerate(pair_last[pair_starts[family] : pair_starts[family + 1]]):
                place_of[partner] = first_word[family] + pair * width
        holding = words[place_of[prefix[1]] :] if same <= 2 else shared[same - 1]
        for depth in range(max(same, 2), length):
            partner_words, narrowed = words[place_of[prefix[depth]] :], shared[depth]
            for word in range(width):
                narrowed[word] = holding[word] & partner_words[word]
            holding = narrowed
        for candidate in range(np.uint64(starts[chosen[at]]), np.uint64(starts[chosen[at] + 1])):
            if counts[candidate] == UNCOUNTED:
                partner_words, count = words[place_of[np.uint32(last[candidate])] :], 0
                for word in range(width):
                    count += popcount(holding[word] & partner_words[word])
                counts[candidate] = count
