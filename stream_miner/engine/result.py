"""Mining one window within the budget, and what comes of it."""

from collections.abc import Callable
from functools import cached_property
from itertools import zip_longest
from typing import TypeVar

import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.apriori import Apriori, Pass
from stream_miner.mining.budget import smallest_fit
from stream_miner.mining.candidates import not_within
from stream_miner.mining.counts import WindowCounts
from stream_miner.mining.levels import OverBudgetError
from stream_miner.mining.results import Counted, Itemsets, Rules
from stream_miner.mining.rules import RuleFinder
from stream_miner.settings import Settings

Mined = TypeVar("Mined")
_POPULAR = 200


class Result:
    """The frequent itemsets of some baskets at `min_count`, and what follows from them."""

    def __init__(self, counts: WindowCounts, settings: Settings, min_count: int, with_rules: bool) -> None:
        self.baskets, self.min_count = counts.baskets, min_count
        self.best_item_count = int(counts.item_counts.max(initial=0))
        self._item_counts = counts.item_counts.copy()
        self.passes: list[Pass] = []
        self._settings, self._names = settings, counts.log.names
        self._finder = RuleFinder(settings, min_count) if with_rules else None
        for done in Apriori(counts, settings, min_count).passes():
            self.passes.append(done)
            if self._finder:
                self._finder.add([each.level for each in self.passes])
        self._levels = [each.level for each in self.passes]

    def __repr__(self) -> str:
        return f"<Result at count {self.min_count:,}: {self.itemsets}>"

    @cached_property
    def itemsets(self) -> Itemsets:
        return Itemsets(
            self.baskets, self._names, [Counted(level.rows, level.counts) for level in self._levels]
        )

    @cached_property
    def popular(self) -> list[tuple[str, int]]:
        """The most frequent items with their counts, most first, whether or not they reach `min_count`."""
        counts = self._item_counts
        least = max(1, np.partition(counts, -_POPULAR)[-_POPULAR]) if len(counts) > _POPULAR else 1
        found = [(self._names[item], int(counts[item])) for item in np.flatnonzero(counts >= least).tolist()]
        return sorted(found, key=lambda each: (-each[1], each[0]))[:_POPULAR]

    @cached_property
    def rules(self) -> Rules:
        finder = self._finder or _or_refuse(self._find_rules, self.min_count, self._settings)
        return Rules(self.itemsets, *finder.columns())

    def _find_rules(self, min_count: int) -> RuleFinder:
        finder = RuleFinder(self._settings, min_count)
        for length in range(len(self._levels)):
            finder.add(self._levels[: length + 1])
        return finder

    @cached_property
    def closed(self) -> Itemsets:
        """The itemsets that no larger one matches in count."""
        return self._without_subsets(same_count_only=True)

    @cached_property
    def maximal(self) -> Itemsets:
        """The itemsets that are part of no larger frequent one."""
        return self._without_subsets(same_count_only=False)

    def _without_subsets(self, same_count_only: bool) -> Itemsets:
        groups = []
        for level, above in zip_longest(self._levels, self._levels[1:]):
            keep = (
                np.ones(level.size, np.bool_) if above is None else not_within(level, above, same_count_only)
            )
            groups.append(Counted(level.rows.compress(keep, axis=0), level.counts[keep]))
        return Itemsets(self.baskets, self._names, groups)


def mine_or_raise_count(counts: WindowCounts, settings: Settings, last_count: int) -> Result:
    """Rules at the count that the settings ask for or, if that exceeds the budget, the smallest that fits."""
    least = settings.count_for(counts.baskets)
    return smallest_fit(lambda count: Result(counts, settings, count, with_rules=True), least, last_count)


def mine_or_refuse(counts: WindowCounts, settings: Settings, with_rules: bool) -> Result:
    least = settings.count_for(counts.baskets)
    return _or_refuse(lambda count: Result(counts, settings, count, with_rules), least, settings)


def _or_refuse(mine_at: Callable[[int], Mined], count: int, settings: Settings) -> Mined:
    try:
        return mine_at(count)
    except OverBudgetError as error:
        (budget,) = error.args
    # Outside the handler, whose traceback would keep the refused attempt's memory.
    fitting = smallest_fit(lambda higher: (mine_at(higher), higher)[1], count + 1, count + 1, slack=0.05)
    raise InputError(
        f"count {count} gives more than {budget} ({getattr(settings, budget):,}); count {fitting} fits: "
        f"set min_count to {fitting}, or set max_length, or raise {budget}"
    )
