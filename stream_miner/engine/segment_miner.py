"""Mines one Counter, window after window: that of all baskets, or that of one segment."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.apriori.budget import (
    Budget,
    MinCounts,
    or_refuse,
    pair_count_of,
    serve_pairs_first,
    smallest_fit,
    unless_over_budget,
)
from stream_miner.apriori.passes import Apriori
from stream_miner.counting.counter import Counter
from stream_miner.engine.result import Result
from stream_miner.rules.constraints import Constraints, TraitCache
from stream_miner.rules.finder import RuleFinder
from stream_miner.rules.hints import gather_evidence
from stream_miner.rules.itemsets import names_of
from stream_miner.rules.mined import Mined
from stream_miner.rules.substitutes import find_substitutes
from stream_miner.rules.trends import with_trends
from stream_miner.settings.core import RuleSettings


class Request(NamedTuple):
    """What a caller wants of a window. The default is the daemon's."""

    # If false, rules are left to be derived from the itemsets on first use, and take none of the budget now.
    with_rules: bool = True
    # What to do when the thresholds are over the budget: refuse with advice, or else raise the counts.
    refuse: bool = False
    # Raised counts then give at most this many rules, in place of `max_rules`.
    raised_max_rules: int | None = None
    # The hint of all baskets names a threshold that would help, and so does this segment's. That takes
    # counting, which for each of many small segments would cost more than the mining.
    advised_segment: str | None = None


class SegmentMiner:
    def __init__(self, settings: RuleSettings, constraints: Constraints, segment: str | None = None) -> None:
        self._settings, self._constraints, self._segment = settings, constraints, segment
        self._traits = TraitCache(constraints)
        # Where the search for counts that fit the budget begins. A count that was not raised is 1 here.
        self.last_counts = MinCounts(1, 1)

    def mine(self, counter: Counter, request: Request, event_names: Mapping[str, str]) -> Result:
        try:
            mined, settings = self._mine(counter, request)
            advised = self._segment in (None, request.advised_segment)
            result = Result(
                baskets=counter.baskets,
                segment=self._segment,
                min_pair_count=mined.min_counts.pairs,
                min_count=mined.min_counts.longer,
                passes=mined.passes,
                item_names=counter.names,
                item_counts=counter.item_counts.copy(),
                settings=settings,
                constraints=self._constraints,
                traits=self._traits.of(counter, mined.min_counts.pairs),
                finder=mined.finder,
                evidence=gather_evidence(counter, mined, settings) if advised else None,
                display_names=self._constraints.catalogue.names,
            )
            if event_names:
                result = _with_event_names(result, event_names)
            if counter.span:
                rules = with_trends(result.rules, mined.levels, counter.span, settings)
                result = replace(result, rules_with_trends=rules)
            return result
        finally:
            counter.release()

    def _mine(self, counter: Counter, request: Request) -> tuple[Mined, RuleSettings]:
        """Gives the settings too, since the request may change their `max_rules`."""
        settings, least = self._settings, self._settings.count_for(counter.baskets)
        budget = Budget(settings.max_candidates, settings.max_rules)

        def at_one_count(count: int) -> Mined:
            return self._mine_pairs(counter, count, budget, request.with_rules).with_longer(count, budget)

        if request.refuse:
            return or_refuse(at_one_count, least, budget), settings
        if request.raised_max_rules:
            if mined := unless_over_budget(at_one_count, least):
                return mined, settings
            settings = msgspec.structs.replace(settings, max_rules=request.raised_max_rules)
        return self._within(Budget(settings.max_candidates, settings.max_rules), counter, least), settings

    def _within(self, budget: Budget, counter: Counter, least: int) -> Mined:
        """The rules at the count `least` or, if that is over the budget, at the smallest counts that fit."""
        mine_pairs = partial(self._mine_pairs, counter)
        if self._settings.longest_itemset in (1, 2):
            # No longer rule needs a part of the budget. Substitutes cannot be dropped by their counts.
            at_count = partial(mine_pairs, budget=budget if self._settings.substitutes else budget.with_spare)
            mined = smallest_fit(at_count, least, self.last_counts.pairs, count_of=pair_count_of)
        else:
            mined = serve_pairs_first(mine_pairs, budget, least, self.last_counts)
        self.last_counts = MinCounts(*(count if count > least else 1 for count in mined.min_counts))
        return mined

    def _mine_pairs(self, counter: Counter, min_count: int, budget: Budget, with_rules: bool = True) -> Mined:
        settings, traits = self._settings, self._traits.of(counter, min_count)
        apriori = Apriori(counter, min_count, settings.longest_itemset, traits)
        passes, finder = apriori.first_passes(budget.candidates), None
        if with_rules or settings.substitutes:
            finder = RuleFinder(settings, counter.baskets, min_count, traits, budget)
            if settings.substitutes:
                finder.add_pairs(
                    passes[0].level, find_substitutes(counter, passes[0].level, settings, min_count)
                )
            else:
                finder.add_all([each.level for each in passes])
                min_count = finder.drop_surplus(shortest=2) or min_count
        return Mined(apriori, MinCounts(min_count, min_count), passes, finder)


def _with_event_names(result: Result, event_names: Mapping[str, str]) -> Result:
    """Later events may rename an item, so the result gets its own copy of the names that it can show."""
    least = min([result.min_pair_count, *(count for _, count in result.popular[-1:])])
    items = map(result.item_names.__getitem__, np.flatnonzero(result.item_counts >= least).tolist())
    names = names_of(items, event_names)
    # The catalogue's names come first. ChainMap's type asks for maps that it could write to.
    shown = ChainMap(result.display_names, names) if result.display_names else names  # type: ignore[arg-type]
    return replace(result, display_names=shown)
