"""The Counter: all that Apriori, the budget and the rules may ask about a window's baskets.

A Counter answers with counts and never shows a basket, so its callers cannot tell whether the baskets lie in
one log or are spread over shards. Items are numbers, and `names` says which item each number stands for.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from stream_miner.counting.levels import Candidates
from stream_miner.data.baskets import Int32s, Int64s


class TreeShape(NamedTuple):
    depth: int
    nodes: int
    leaves: int


class Counts(NamedTuple):
    """A Counter's answer. Its arrays never change, however the window moves afterwards."""

    candidates: Candidates
    # How many candidates had no count carried over from the last window.
    uncounted: int = 0
    # The hash tree that counted those, if one did.
    tree: TreeShape | None = None


class Shortcuts(NamedTuple):
    """What Apriori knows from earlier passes. A Counter may use it to save work, or ignore it."""

    # These include every pair that is part of a candidate. Their prefixes are the items of an earlier call of
    # `pairs_at_least` for this window.
    pairs: Candidates
    # Fills in the counts that follow from those of shorter itemsets. They are counts of all baskets, so a
    # sum of shards must not pass this on to a shard.
    infer: Callable[[Candidates], None] | None = None


class Counter(Protocol):
    """Counts in one set of baskets: those of a window, of one segment of it, or of the trend's span."""

    @property
    def baskets(self) -> int: ...

    @property
    def names(self) -> Sequence[str]:
        """The items by number. It may grow, and it is replaced by another object when the numbers change."""

    @property
    def item_counts(self) -> Int64s:
        """How many baskets hold each item. Unlike the other answers, it changes when the window moves."""

    @property
    def span(self) -> Counter | None:
        """With `trend`, the Counter of the latest of these baskets. Its items have the same numbers."""

    @property
    def revision(self) -> Hashable:
        """Stays equal for as long as the baskets, and those of the span, stay the same."""

    def pairs_at_least(self, items: Int32s, min_count: int, limit: int) -> Counts:
        """The pairs of these ascending items that reach `min_count`, and perhaps some that do not.

        Every item is a prefix of the answer. Raises OverBudgetError rather than hold over `limit` pairs.
        """

    def count_pairs(self, items: Int32s, others: Int32s) -> Int64s:
        """The count of `items[i]` with `others[i]`, however low it is. No pair may be asked for twice."""

    def count(self, candidates: Candidates, shortcuts: Shortcuts | None = None) -> Counts:
        """These candidates with their counts."""

    def baskets_by_size(self) -> Int64s:
        """How many baskets have no item, one item, two items and so on."""

    def release(self) -> None:
        """Free the memory that served only the passes over this window."""


def count_together(counter: Counter, items: Collection[str]) -> int:
    """How many baskets hold all of these distinct items."""
    numbers = [number for number, name in enumerate(counter.names) if name in items]
    if len(numbers) < len(items):
        return 0
    if len(numbers) == 1:
        return int(counter.item_counts[numbers[0]])
    row = np.array([numbers[::-1]], np.int32)
    candidate = Candidates.uncounted(row[:, :-1].copy(), np.arange(2), row[:, -1].copy())
    return int(counter.count(candidate).candidates.counts[0])
