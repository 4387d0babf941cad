"""Counts candidates of three items or more in the whole window, with bitmaps.

Every basket that holds a candidate holds the candidate's rarest item. So a pair's bitmap needs a bit only for
each basket on the tid-list of its rarer item, which is mostly a word or two, however long the window is.
If item 7 is in the baskets {0, 3, 7}, {0, 7} and {0, 3, 5, 7}, its pairs have these bitmaps:

    7 with 0   1 1 1
    7 with 3   1 0 1
    7 with 5   0 0 1

The count of {0, 3, 7} is the number of ones in the AND of the first two, which is 2. An item together with
the pairs in which it is the rarer one is called a family here.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_miner.counting.basket_log import BasketLog, PackedBaskets
from stream_miner.counting.bits import (
    GATHERED,
    LANES,
    ONE,
    bit_of_each,
    copy_smaller,
    popcount,
    prefetch_baskets,
)
from stream_miner.counting.levels import POPULAR, UNCOUNTED, Candidates
from stream_miner.counting.tid_lists import TidLists
from stream_miner.data.baskets import Int32s, Int64s, UInt64s
from stream_miner.jit import in_parts, kernel

MOST_WORDS = 2**22
_EVERY_PARTNER = 2**31


class _Families(NamedTuple):
    """Each array but `partners` and `words` has an entry for each family."""

    items: Int32s
    # The other items of family f's pairs are `partners[starts[f]:starts[f + 1]]`.
    starts: Int64s
    partners: Int32s
    # The words in one bitmap. A family's bitmaps lie end to end in `words`, from its `first_word` on.
    widths: Int64s
    first_word: Int64s
    # Only the pairs whose partner is below this have their bitmaps yet.
    reach: Int64s
    words: UInt64s


class _Work(NamedTuple):
    """The prefixes that have an uncounted candidate, each with its family and the cost of those before it."""

    prefixes: Int64s
    families: Int64s
    steps: Int64s

    def part(self, first: int, end: int) -> _Work:
        return _Work(self.prefixes[first:end], self.families[first:end], self.steps[first : end + 1])


class _Buffers(NamedTuple):
    # Items that wait to be noted, and for each, which of 64 baskets it came from.
    gathered: Int32s
    whose: Int32s
    # By item, a bit for each of those baskets that holds it.
    bits: UInt64s


class PairBitmaps:
    """The bitmaps of one window's frequent pairs. They are built when needed, and kept while they fit."""

    def __init__(
        self, log: BasketLog, pairs: Candidates, item_counts: Int64s, tid_lists: Callable[[Int64s], TidLists]
    ) -> None:
        self._log, self.pairs, self._tid_lists = log, pairs, tid_lists
        items = pairs.prefixes.ravel()
        widths = (item_counts[items] + 63) // 64
        sizes = widths * (pairs.starts[1:] - pairs.starts[:-1])
        words = np.empty(max(min(MOST_WORDS, int(sizes.sum())), int(sizes.max(initial=0))), np.uint64)
        first_word, reach = np.zeros((2, len(items)), np.int64)
        self._families = _Families(items, pairs.starts, pairs.last, widths, first_word, reach, words)
        self._words_used = 0

    def count(self, candidates: Candidates) -> None:
        """Fill in the counts that are missing."""
        work = _Work(*np.empty((3, len(candidates.prefixes) + 1), np.int64))
        first, size = 0, _choose(candidates, self._families, work)
        while first < size:
            end = first + self._build(candidates.prefixes, work.part(first, size))
            self._count(candidates, work.part(first, end))
            if end < size:
                # The words are full, so make room for the next families.
                self._families.reach[:] = self._words_used = 0
            first = end

    def _build(self, prefixes: Int32s, work: _Work) -> int:
        """Gives how many of the work's prefixes now have their bitmaps."""
        log, families = self._log, self._families
        missing, steps = np.empty((2, len(families.items) + 1), np.int64)
        served, size, self._words_used = _allot(prefixes, work, families, self._words_used, missing, steps)
        if not size:
            return served
        tid_lists = self._tid_lists(families.items[missing[:size]].astype(np.int64))

        def build(first: int, end: int) -> None:
            gathered, whose = np.empty((2, GATHERED + LANES), np.int32)
            buffers = _Buffers(gathered, whose, np.empty(max(POPULAR, len(log.names)), np.uint64))
            _build(missing[first:end], families, log.packed, tid_lists, buffers)

        in_parts(build, steps[: size + 1])
        return served

    def _count(self, candidates: Candidates, work: _Work) -> None:
        widest = int(self._families.widths[work.families].max(initial=0))

        def count(first: int, end: int) -> None:
            shared = np.empty((candidates.length, widest), np.uint64)
            place_of = np.empty(len(self._log.names), np.int64)
            _count(work.part(first, end), candidates, self._families, place_of, shared)

        in_parts(count, work.steps)


@kernel
def _choose(candidates: Candidates, all_families: _Families, work: _Work) -> int:
    """Fill in the work. Gives how many prefixes it has."""
    frequent, widths = all_families.items, all_families.widths
    chosen, families, steps = work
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
    prefixes: Int32s, work: _Work, all_families: _Families, used: int, missing: Int64s, steps: Int64s
) -> tuple[int, int, int]:
    """Give words to the work's families while there is room, and list those to be built in `missing`.

    Gives how many prefixes are served, how many families are missing, and how many words are used.
    """
    chosen, families, _ = work
    _, starts, _, widths, first_word, reach, words = all_families
    size = steps[0] = 0
    for at, family in enumerate(families):
        if not reach[family]:
            needed = widths[family] * (starts[family + 1] - starts[family])
            if used + needed > len(words):
                return at, size, used
            first_word[family] = used
            used += needed
        # Pairs with popular partners are cheap to build, so the others wait until a prefix has one.
        if prefixes[chosen[at], 1] >= reach[family]:
            reach[family] = POPULAR if prefixes[chosen[at], 1] < POPULAR else _EVERY_PARTNER
            size += int(not size or missing[size - 1] != family)
            missing[size - 1] = family
            steps[size] = steps[size - 1] + widths[family] * (300 if reach[family] == POPULAR else 1000)
    return len(families), size, used


@kernel
def _build_from_flags(rows: Int32s, partners: Int32s, flags: UInt64s, words: UInt64s, bits: UInt64s) -> None:
    """Build the bitmaps of popular partners from the rows' flags, without reading any basket."""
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
    """Set each item's bit for the basket that it came from. Gives 0, which is how many are still waiting."""
    for at in range(len(items)):
        bits[np.uint32(items[at])] |= ONE << np.uint64(whose[at])
    return 0


@kernel
def _build(
    families: Int64s, all_families: _Families, baskets: PackedBaskets, tid_lists: TidLists, buffers: _Buffers
) -> None:
    """Build these families' bitmaps a word at a time, which is 64 baskets of the item's tid-list."""
    frequent, pair_starts, pair_last, _, first_word, reach, words = all_families
    (starts, items), (first_holder, item_counts, holders, flags) = baskets, tid_lists
    gathered, whose, bits = buffers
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
    work: _Work, candidates: Candidates, all_families: _Families, place_of: Int64s, shared: UInt64s
) -> None:
    """Count the uncounted candidates of the work's prefixes.

    `place_of` finds a partner's bitmap in the family at hand. `shared[d]` is the bitmap of a prefix's first
    d + 1 items, which the next prefix uses again if it begins with the same items.
    """
    chosen, families, _ = work
    _, pair_starts, pair_last, widths, first_word, _, words = all_families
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
