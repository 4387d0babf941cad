"""Level-wise Apriori on a window's counts: one pass for each length of itemset."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_miner.mining.bitmaps import PairBitmaps
from stream_miner.mining.candidates import count_joined, first_level, infer, join_and_prune, keep_frequent
from stream_miner.mining.constraints import Traits
from stream_miner.mining.counts import WindowCounts
from stream_miner.mining.hash_tree import TreeShape, count_uncounted
from stream_miner.mining.levels import Candidates, Level, OverBudgetError
from stream_miner.settings import Settings


class Pass(NamedTuple):
    """What one pass did. Of pairs, `candidates` may hold only the frequent ones."""

    level: Level
    candidates: Candidates | None
    joined: int
    # How many candidates had no carried count, and the tree that counted them, if one did.
    uncounted: int = 0
    tree: TreeShape | None = None


class Apriori:
    """Mines one window at one count. Raises OverBudgetError before it takes memory beyond the budget."""

    def __init__(
        self, counts: WindowCounts, settings: Settings, min_count: int, traits: Traits | None
    ) -> None:
        self._counts, self._settings, self._min_count = counts, settings, min_count
        self._frequent, self._traits = counts.item_counts >= min_count, traits
        if traits:
            self._frequent[self._frequent] = traits.usable(np.flatnonzero(self._frequent))
        self._room = settings.max_candidates
        # The carried table's size bounds the pairs seen. They are counted only if the budget is tight.
        self._pairs_overstated_by_table = 0

    def passes(self) -> Iterator[Pass]:
        counts = self._counts
        longest = 2 if self._settings.substitutes else self._settings.max_length or len(self._frequent)
        items = first_level(np.flatnonzero(self._frequent), counts.item_counts[self._frequent])
        yield Pass(items, None, int(np.count_nonzero(counts.item_counts)))
        if items.size < 2 or longest < 2:
            return
        counts.track(self._frequent, self._min_count)
        last = self._pass_two(items)
        yield last
        bitmaps = PairBitmaps(counts.log, items, last.level, counts.holders)
        below = items
        while (level := last.level).length < longest and count_joined(level):
            candidates = self._next_candidates(level)
            if self._settings.counter == "auto" and not counts.carries(candidates.length):
                infer(candidates, level, below)
            last, below = self._count(candidates, level, bitmaps), level
            yield last

    def _pass_two(self, items: Level) -> Pass:
        counts, min_count = self._counts, self._min_count
        by_tree = self._settings.counter == "hash-tree"
        if not by_tree and (table := counts.carried_pairs()):
            self._pairs_overstated_by_table = table.entries
            self._room -= table.entries
            if self._room < 0:
                self._count_pairs_exactly()
            pairs = table.frequent(items, min_count)
        else:
            pairs, seen = counts.count_pairs(items, self._frequent, 1 if by_tree else min_count, self._room)
            self._room -= seen
        if by_tree:
            return self._count(Candidates.uncounted(pairs.prefixes, pairs.starts, pairs.last), items, None)
        return Pass(self._keep_frequent(pairs, items), pairs, count_joined(items))

    def _count_pairs_exactly(self) -> None:
        table = self._counts.carried_pairs()
        assert table
        self._room += self._pairs_overstated_by_table - table.seen_among(self._frequent)
        self._pairs_overstated_by_table = 0
        if self._room < 0:
            raise OverBudgetError("max_candidates")

    def _next_candidates(self, level: Level) -> Candidates:
        candidates = join_and_prune(level, self._room + self._pairs_overstated_by_table)
        self._room -= candidates.size
        if self._room < 0:
            self._count_pairs_exactly()
        return candidates

    def _count(self, candidates: Candidates, below: Level, bitmaps: PairBitmaps | None) -> Pass:
        uncounted, shape = self._counts.recall(candidates), None
        if uncounted and bitmaps and self._settings.counter == "auto":
            bitmaps.count(candidates)
        elif uncounted:
            baskets = self._counts.log.select(np.flatnonzero(self._counts.inside), self._frequent)
            shape = count_uncounted(candidates, baskets, len(self._frequent))
        self._counts.remember(candidates, any_new=uncounted > 0)
        level = self._keep_frequent(candidates, below)
        return Pass(level, candidates, count_joined(below), uncounted, shape)

    def _keep_frequent(self, candidates: Candidates, below: Level) -> Level:
        if candidates.length == 2 and self._traits and self._traits.constraints.most_ancestors:
            # With no pair of an item and its ancestor, the prune lets no longer itemset hold one.
            related = self._traits.related(candidates.prefix_of_each()[:, 0], candidates.last)
            candidates = candidates._replace(counts=candidates.counts * ~related)
        return keep_frequent(candidates, below, self._min_count)
