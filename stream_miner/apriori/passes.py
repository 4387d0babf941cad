"""Level-wise Apriori on a window's counts: one pass for each length of itemset."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from stream_miner.apriori.budget import MinCounts, unless_over_budget
from stream_miner.apriori.join import count_joined, infer, join_and_prune, keep_frequent
from stream_miner.counting.bitmaps import PairBitmaps
from stream_miner.counting.carried import WindowCounts
from stream_miner.counting.hash_tree import TreeShape, count_uncounted
from stream_miner.counting.levels import Candidates, Level, OverBudgetError, first_level
from stream_miner.mining.baskets import Flags, Int32s, Int64s, starts_of
from stream_miner.settings import Settings


class ItemFilter(Protocol):
    """What the constraints say about items, by their numbers."""

    @property
    def has_categories(self) -> bool: ...

    def usable(self, items: Int64s) -> Flags:
        """Whether each item can stand on some side of a rule."""

    def related(self, items: Int32s, others: Int32s) -> Flags:
        """Whether one of each pair is a category of the other."""


class Pass(NamedTuple):
    """What one pass did. Of pairs, `candidates` may hold only the frequent ones."""

    level: Level
    candidates: Candidates | None
    joined: int
    # How many candidates had no carried count, and the tree that counted them, if one did.
    uncounted: int = 0
    tree: TreeShape | None = None


class Apriori:
    """Mines one window's pairs at `min_pair_count`, and longer itemsets at that count or a higher one.

    The `limit` of each step is on the frequent pairs plus the candidates of every later pass.
    OverBudgetError is raised before memory is taken for more.
    """

    def __init__(
        self, counts: WindowCounts, settings: Settings, min_pair_count: int, traits: ItemFilter | None
    ) -> None:
        self._counts, self._settings, self._min_pair_count = counts, settings, min_pair_count
        self._frequent, self._traits = counts.item_counts >= min_pair_count, traits
        if traits:
            self._frequent[self._frequent] = traits.usable(np.flatnonzero(self._frequent))
        self._longest = settings.longest_itemset or len(self._frequent)

    def first_passes(self, limit: int) -> list[Pass]:
        """The items and, if there can be any, the pairs."""
        counts = self._counts
        items = first_level(np.flatnonzero(self._frequent), counts.item_counts[self._frequent])
        first = Pass(items, None, int(np.count_nonzero(counts.item_counts)))
        if items.size < 2 or self._longest < 2:
            return [first]
        counts.track(self._frequent, self._min_pair_count)
        return [first, self._pass_two(items, limit)]

    def longer_passes(
        self, first_passes: Sequence[Pass], min_counts: MinCounts, limit: int
    ) -> Iterator[Pass]:
        if len(first_passes) < 2 or self._longest < 3:
            return
        below, level, counted = first_passes[0].level, first_passes[1].level, first_passes[1].candidates
        assert counted
        room, min_count = limit - int(np.count_nonzero(counted.counts >= min_counts.pairs)), min_counts.longer
        # Only the pairs that reach this count are joined, but triples link to their rows among all pairs.
        joinable, places = level, None
        if min_count > self._min_pair_count:
            pairs = Candidates(below.rows, level.starts, level.last, level.counts)
            joinable, places = keep_frequent(pairs, below, min_count), starts_of(level.counts >= min_count)
        bitmaps = PairBitmaps(self._counts.log, below, joinable, self._counts.holders)
        while level.length < self._longest and (joined := count_joined(joinable)):
            candidates = join_and_prune(joinable, room)
            room -= candidates.size
            if joinable is not level:
                candidates = candidates._replace(prefixes=level.rows, starts=candidates.starts[places])
            if self._settings.counter == "auto" and not self._counts.carries(candidates.length):
                infer(candidates, level, below)
            uncounted, tree = self._count(candidates, bitmaps)
            below = level
            joinable = level = keep_frequent(candidates, below, min_count)
            yield Pass(level, candidates, joined, uncounted, tree)

    def _pass_two(self, items: Level, limit: int) -> Pass:
        counts, min_count = self._counts, self._min_pair_count
        uncounted, tree = 0, None
        if self._settings.counter == "hash-tree":
            pairs = self._pairs_for_tree(items, limit)
            uncounted, tree = self._count(pairs, None)
        elif table := counts.carried_pairs():
            pairs = table.frequent(items, min_count)
        else:
            pairs = counts.count_pairs(items, self._frequent, min_count, limit)
        if np.count_nonzero(pairs.counts >= min_count) > limit:
            raise OverBudgetError("max_candidates")
        level = keep_frequent(self._without_related(pairs), items, min_count)
        return Pass(level, pairs, count_joined(items), uncounted, tree)

    def _pairs_for_tree(self, items: Level, limit: int) -> Candidates:
        """Every pair that some basket holds or, if those would take too much memory, the frequent ones."""
        pairs_at = partial(self._counts.count_pairs, items, self._frequent, limit=limit)
        pairs = unless_over_budget(pairs_at, 1) or pairs_at(self._min_pair_count)
        return Candidates.uncounted(pairs.prefixes, pairs.starts, pairs.last)

    def _count(self, candidates: Candidates, bitmaps: PairBitmaps | None) -> tuple[int, TreeShape | None]:
        """Fill in the counts. Gives how many were not carried, and the tree that counted them, if one did."""
        uncounted, shape = self._counts.recall(candidates), None
        if uncounted and bitmaps and self._settings.counter == "auto":
            bitmaps.count(candidates)
        elif uncounted:
            baskets = self._counts.log.select(np.flatnonzero(self._counts.inside), self._frequent)
            shape = count_uncounted(candidates, baskets, len(self._frequent))
        self._counts.remember(candidates, any_new=uncounted > 0)
        return uncounted, shape

    def _without_related(self, pairs: Candidates) -> Candidates:
        """With no pair of an item and its ancestor, the prune lets no longer itemset hold one."""
        if not (self._traits and self._traits.has_categories):
            return pairs
        related = self._traits.related(pairs.prefix_of_each()[:, 0], pairs.last)
        return pairs._replace(counts=pairs.counts * ~related)
