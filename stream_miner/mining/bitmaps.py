"""Counts the candidates that have no count yet, over the whole window, with bitmaps.

Every basket that holds a candidate holds its rarest item. So a frequent pair's bitmap has a bit only for
each basket that holds the pair's rarer item: mostly a word or two, however long the window is.
"""

from collections.abc import Callable

import numpy as np

from stream_miner.jit import in_parts, kernel
from stream_miner.mining.baskets import Int32s, Int64s, UInt64s, starts_of
from stream_miner.mining.bits import GATHERED, LANES, ONE, copy_smaller, popcount, prefetch_baskets
from stream_miner.mining.holders import Holders
from stream_miner.mining.levels import UNCOUNTED, Candidates, Level
from stream_miner.mining.log import BasketLog

MOST_WORDS = 2**22
_UNBUILT = -1


class PairBitmaps:
    """The bitmaps of one window's frequent pairs, built as needed and kept from pass to pass while they fit.

    A family is a frequent item with the pairs in which it is the rarer one.
    """

    def __init__(
        self, log: BasketLog, items: Level, pairs: Level, holders: Callable[[Int64s], Holders]
    ) -> None:
        self._log, self._items, self._pairs, self._holders = log, items, pairs, holders
        self._family_of = np.empty(len(log.names), np.int32)
        self._family_of[items.last] = np.arange(items.size)
        self._widths = (items.counts.astype(np.int64) + 63) // 64
        self._sizes = self._widths * np.diff(pairs.starts)
        self._room = max(min(MOST_WORDS, int(self._sizes.sum())), int(self._sizes.max(initial=0)))
        self._words = np.empty(self._room, np.uint64)
        self._first_word = np.full(items.size, _UNBUILT, np.int64)
        self._used = 0

    def count(self, candidates: Candidates) -> None:
        prefixes = np.empty(len(candidates.prefixes), np.int64)
        prefixes = prefixes[: _with_uncounted(candidates.starts, candidates.counts, prefixes)]
        families = self._family_of[candidates.prefixes[prefixes, 0]]
        firsts = np.flatnonzero(np.diff(families, prepend=-1, append=-1))
        needed = families[firsts[:-1]]
        words = starts_of(self._sizes[needed])
        first = 0
        while first < len(needed):
            end = int(np.searchsorted(words, words[first] + self._room, "right")) - 1
            piece = slice(firsts[first], firsts[end])
            self._build(needed[first:end])
            self._count(candidates, prefixes[piece], families[piece])
            first = end

    def _build(self, families: Int32s) -> None:
        missing = families[self._first_word[families] == _UNBUILT]
        if not len(missing):
            return
        if self._used + self._sizes[missing].sum() > self._room:
            self._first_word[:], self._used, missing = _UNBUILT, 0, families
        places = self._used + starts_of(self._sizes[missing])
        self._first_word[missing], self._used = places[:-1], int(places[-1])
        log, items = self._log, self._items.last
        holders = self._holders(items[missing].astype(np.int64))

        def build(first: int, end: int) -> None:
            gathered, whose = np.empty((2, GATHERED + LANES), np.int32)
            bits = np.empty(len(log.names), np.uint64)
            pairs = items, self._pairs.starts, self._pairs.last, self._first_word, self._words
            _build(missing[first:end], *pairs, log.starts, log.items, *holders, gathered, whose, bits)

        in_parts(build, starts_of(self._widths[missing]) * 640)

    def _count(self, candidates: Candidates, prefixes: Int64s, families: Int32s) -> None:
        pairs = self._pairs.starts, self._pairs.last, self._widths, self._first_word, self._words

        def count(first: int, end: int) -> None:
            shared = np.empty(
                (candidates.length, self._widths[families[first:end]].max(initial=0)), np.uint64
            )
            place_of = np.empty(len(self._family_of), np.int64)
            _count(prefixes[first:end], families[first:end], candidates, *pairs, place_of, shared)

        extensions = candidates.starts[prefixes + 1] - candidates.starts[prefixes]
        in_parts(count, starts_of((extensions + 2) * (4 + self._widths[families] // 4)))


@kernel
def _with_uncounted(starts: Int64s, counts: Int32s, prefixes: Int64s) -> int:
    size = prefix = 0
    at = np.uint64(0)
    while at < len(counts):
        if counts[at] == UNCOUNTED:
            while starts[prefix + 1] <= at:
                prefix += 1
            prefixes[size] = prefix
            size += 1
            at = np.uint64(starts[prefix + 1])
        else:
            at += ONE
    return size


@kernel
def _note(items: Int32s, whose: Int32s, bits: UInt64s) -> int:
    for at in range(len(items)):
        bits[np.uint32(items[at])] |= ONE << np.uint64(whose[at])
    return 0


@kernel
def _build(
    families: Int32s,
    frequent: Int32s,
    pair_starts: Int64s,
    pair_last: Int32s,
    first_word: Int64s,
    words: UInt64s,
    starts: Int64s,
    items: Int32s,
    first_holder: Int64s,
    item_counts: Int64s,
    holders: Int32s,
    gathered: Int32s,
    whose: Int32s,
    bits: UInt64s,
) -> None:
    """A word at a time: note 64 holders' items in `bits`, then copy out the words of the item's partners."""
    for family in families:
        item, partners = frequent[family], pair_last[pair_starts[family] : pair_starts[family + 1]]
        rows = holders[first_holder[item] : first_holder[item] + item_counts[item]]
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
    families: Int32s,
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
