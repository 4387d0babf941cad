"""Level-wise Apriori: one pass for each length of itemset. A Counter gives the counts."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from stream_miner.apriori.budget import MinCounts
from stream_miner.apriori.join import count_joined, first_level, infer, join_and_prune, keep_frequent
from stream_miner.counting.counter import Counter, Shortcuts, TreeShape
from stream_miner.counting.levels import Candidates, Level, OverBudgetError
from stream_miner.data.baskets import Flags, Int32s, Int64s, starts_of


class ItemFilter(Protocol):
    """What the constraints say about items, by their numbers."""

    @property
    def has_categories(self) -> bool: ...

    def usable(self, items: Int64s) -> Flags:
        """Whether each item can stand on some side of a rule."""

    def related(self, items: Int32s, others: Int32s) -> Flags:
        """Whether one of each pair is a category of the other."""


class Pass(NamedTuple):
    """What one pass did. In pass 2, `candidates` may leave out the infrequent pairs."""

    level: Level
    candidates: Candidates | None
    # How many itemsets the join gave, before the prune. In pass 1, how many distinct items there are.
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
        self, counter: Counter, min_pair_count: int, max_length: int | None, traits: ItemFilter | None
    ) -> None:
        self._counter, self._min_pair_count, self._traits = counter, min_pair_count, traits
        self._frequent = (counter.item_counts >= min_pair_count).nonzero()[0]
        if traits:
            self._frequent = self._frequent[traits.usable(self._frequent)]
        self._longest = max_length or len(counter.item_counts)

    def first_passes(self, limit: int) -> list[Pass]:
        """The items and, if there can be any, the pairs."""
        item_counts, min_count = self._counter.item_counts, self._min_pair_count
        items = first_level(self._frequent, item_counts[self._frequent])
        first = Pass(items, None, int(np.count_nonzero(item_counts)))
        if items.size < 2 or self._longest < 2:
            return [first]
        pairs, uncounted, tree = self._counter.pairs_at_least(items.last, min_count, limit)
        if np.count_nonzero(pairs.counts >= min_count) > limit:
            raise OverBudgetError("max_candidates")
        level = keep_frequent(self._without_related(pairs), items, min_count)
        return [first, Pass(level, pairs, count_joined(items), uncounted, tree)]

    def longer_passes(
        self, first_passes: Sequence[Pass], min_counts: MinCounts, limit: int
    ) -> Iterator[Pass]:
        """Pass 3 and on, until nothing joins. The same first passes may be extended more than once."""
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
        pairs = Candidates(below.rows, joinable.starts, joinable.last, joinable.counts)
        while level.length < self._longest and (joined := count_joined(joinable)):
            candidates = join_and_prune(joinable, room)
            room -= candidates.size
            if joinable is not level:
                candidates = candidates._replace(prefixes=level.rows, starts=candidates.starts[places])
            shortcuts = Shortcuts(pairs, partial(infer, level=level, below=below))
            candidates, uncounted, tree = self._counter.count(candidates, shortcuts)
            below = level
            joinable = level = keep_frequent(candidates, below, min_count)
            yield Pass(level, candidates, joined, uncounted, tree)

    def _without_related(self, pairs: Candidates) -> Candidates:
        """Drop each pair of an item and its own category. The prune then drops every itemset with one."""
        if not (self._traits and self._traits.has_categories):
            return pairs
        related = self._traits.related(pairs.prefix_of_each()[:, 0], pairs.last)
        return pairs._replace(counts=pairs.counts * ~related)
