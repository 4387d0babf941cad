"""One set of baskets with its counts: all of the window's, or one segment's."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial

import numpy as np
from msgspec.structs import replace

from stream_miner.apriori.budget import (
    Budget,
    MinCounts,
    pair_count_of,
    serve_pairs_first,
    smallest_fit,
    unless_over_budget,
)
from stream_miner.apriori.passes import Apriori
from stream_miner.counting.basket_log import BasketLog
from stream_miner.counting.carried import WindowCounts
from stream_miner.counting.levels import Level
from stream_miner.engine.result import Result, Subject, or_refuse
from stream_miner.mining.baskets import Flags, Int64s
from stream_miner.rules.constraints import Constraints, TraitCache
from stream_miner.rules.finder import RuleFinder
from stream_miner.rules.mined import Mined
from stream_miner.rules.substitutes import find_substitutes
from stream_miner.rules.trends import RecentCounts
from stream_miner.settings import Settings

_NOT_RAISED = MinCounts(1, 1)


class CountedBaskets:
    def __init__(
        self,
        settings: Settings,
        constraints: Constraints,
        display_names: Mapping[str, str],
        segment: str | None = None,
        item_names: Iterable[str] = (),
    ) -> None:
        self._settings, self.log = settings, BasketLog(item_names)
        self.counts = WindowCounts(self.log, settings.max_candidates)
        self.recent = RecentCounts(self.log) if settings.trend else None
        traits = TraitCache(constraints, self.log)
        self._subject = Subject(self.counts, self.recent, constraints, traits, segment, display_names)
        # Where the search for counts that fit the budget begins.
        self.last_counts = _NOT_RAISED

    def move_to(self, rows: Flags, recent: Flags | None) -> None:
        least = self._settings.count_for(int(np.count_nonzero(rows)))
        self.counts.move_to(rows, max(self.last_counts.pairs, least))
        if self.recent and recent is not None:
            self.recent.move_to(recent)

    def keep(self, rows: Flags) -> None:
        """Drop the other rows, none of which is in the window."""
        self.log.keep(rows)
        self.counts.keep(rows)
        if self.recent:
            self.recent.keep(rows)

    def count_of(self, items: Collection[str]) -> int:
        wanted = np.array([name in items for name in self.log.names], np.bool_)
        starts, _ = self.log.select(np.flatnonzero(self.counts.inside), wanted)
        return int(np.count_nonzero(np.diff(starts) == len(items)))

    def mine_within_budget(self, max_rules: int | None = None) -> Result:
        """Rules at the count that the settings ask for or, if that is over budget, the smallest that fit."""
        settings = replace(self._settings, max_rules=max_rules) if max_rules else self._settings
        least, budget, last = settings.count_for(self.counts.baskets), Budget.of(settings), self.last_counts
        if settings.longest_itemset in (1, 2):
            # No longer rule needs a part of the budget. Substitutes cannot be dropped by their counts.
            mine_pairs = partial(
                self._mine_pairs, budget=budget if settings.substitutes else budget.with_spare
            )
            mined = smallest_fit(mine_pairs, least, last.pairs, count_of=pair_count_of)
        else:
            mined = serve_pairs_first(self._mine_pairs, budget, least, last)
        self.last_counts = MinCounts(*(count if count > least else 1 for count in mined.min_counts))
        self.counts.release_scan()
        return self._result(mined, settings)

    def mine_or_refuse(self, with_rules: bool) -> Result:
        least = self._settings.count_for(self.counts.baskets)
        mined = or_refuse(partial(self._mine, with_rules=with_rules), least, self._settings)
        return self._result(mined, self._settings)

    def mine_or_choose(self, with_rules: bool, max_rules: int) -> Result:
        """As the settings ask or, if that is over budget, at counts that give at most `max_rules` rules."""
        least = self._settings.count_for(self.counts.baskets)
        mined = unless_over_budget(partial(self._mine, with_rules=with_rules), least)
        return self._result(mined, self._settings) if mined else self.mine_within_budget(max_rules)

    def _mine(self, min_count: int, with_rules: bool) -> Mined:
        budget = Budget.of(self._settings)
        return self._mine_pairs(min_count, budget, with_rules).with_longer(min_count, budget)

    def _mine_pairs(self, min_count: int, budget: Budget, with_rules: bool = True) -> Mined:
        counts, settings = self.counts, self._settings
        traits = self._subject.traits.of(counts.item_counts >= min_count)
        apriori = Apriori(counts, settings, min_count, traits)
        passes, finder = apriori.first_passes(budget.candidates), None
        levels = [each.level for each in passes]
        if with_rules or settings.substitutes:
            finder = RuleFinder(settings, counts.baskets, min_count, traits, budget)
            if settings.substitutes:
                finder.add_pairs(levels[0], self._substitutes(levels[0], min_count))
            else:
                finder.add_all(levels)
                min_count = finder.drop_surplus(shortest=2) or min_count
        return Mined(apriori, MinCounts(min_count, min_count), passes, finder)

    def _substitutes(self, items: Level, min_count: int) -> Int64s:
        names, dimensions = self.log.names, self._subject.constraints.dimensions
        for_sale = np.array(
            [not names[item].startswith(dimensions) for item in items.last.tolist()], np.bool_
        )
        return find_substitutes(self.counts, items, for_sale, self._settings, min_count)

    def _result(self, mined: Mined, settings: Settings) -> Result:
        result = Result(self._subject, settings, mined)
        self.counts.finish_trees()
        if self.recent:
            # Trends are counted now, before the span moves.
            len(result.rules)
        return result
