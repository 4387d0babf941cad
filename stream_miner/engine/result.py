"""What comes of mining one window."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_miner.apriori.budget import Budget, smallest_fit
from stream_miner.apriori.join import not_within
from stream_miner.counting.basket_log import most_first
from stream_miner.counting.carried import WindowCounts
from stream_miner.counting.levels import OverBudgetError
from stream_miner.errors import InputError
from stream_miner.mining.baskets import Flags
from stream_miner.mining.catalogue import Catalogue
from stream_miner.recommend.mixin import Recommending
from stream_miner.rules.chance import DEFAULT_SIGNIFICANCE
from stream_miner.rules.choice import choose
from stream_miner.rules.constraints import Constraints, TraitCache
from stream_miner.rules.finder import RuleFinder
from stream_miner.rules.hints import bulk_orders, why_no_rules
from stream_miner.rules.itemsets import Counted, Itemsets, names_of
from stream_miner.rules.mined import Mined
from stream_miner.rules.records import Summary
from stream_miner.rules.rule_sets import MinedRules, Order
from stream_miner.rules.snapshot import SegmentRules, Snapshot
from stream_miner.rules.trends import RecentCounts
from stream_miner.settings import Settings

if TYPE_CHECKING:
    import pandas

_POPULAR = 200


@dataclass(frozen=True)
class Subject:
    """What is mined: the baskets of one segment, or all of them."""

    counts: WindowCounts
    recent: RecentCounts | None
    constraints: Constraints
    traits: TraitCache
    segment: str | None
    display_names: Mapping[str, str]


class Result(Recommending):
    """The frequent itemsets of some baskets at `min_count`, and what follows from them.

    Where the budget has raised that count, rules of two items go down to `min_pair_count`.
    """

    def __init__(self, subject: Subject, settings: Settings, mined: Mined) -> None:
        counts = subject.counts
        self.baskets, self.segment = counts.baskets, subject.segment
        self.min_pair_count, self.min_count = mined.min_counts
        self.passes, self._levels, self._finder = mined.passes, mined.levels, mined.finder
        # With `segment_field`, the result of each of its values.
        self.segments: Mapping[str, Result] = {}
        # How many baskets `max_basket` has left out, and how many segments `max_segments` has.
        self.too_large = self.segments_left_out = 0
        self._subject, self._settings, self._moves = subject, settings, counts.moves
        self._names, self._item_counts = counts.log.names, counts.item_counts.copy()
        self._traits = subject.traits.of(counts.item_counts >= self.min_pair_count)

    def __repr__(self) -> str:
        return f"<Result at count {self.min_count:,}: {self.itemsets}>"

    @property
    def min_count_raised(self) -> bool:
        return self.min_count > self._settings.count_for(self.baskets)

    @cached_property
    def itemsets(self) -> Itemsets:
        if not self.min_count_raised:
            return self._rules_itemsets
        return self._only([level.counts >= self.min_count for level in self._levels])

    @cached_property
    def _rules_itemsets(self) -> Itemsets:
        """All that rules are made of, which takes in itemsets below a raised `min_count`."""
        groups = [Counted(level.rows, level.counts) for level in self._levels]
        return Itemsets(self.baskets, self._names, groups, self.segment, self._subject.display_names)

    def _only(self, kept: Sequence[Flags]) -> Itemsets:
        groups = [
            Counted(level.rows.compress(keep, axis=0), level.counts[keep])
            for level, keep in zip(self._levels, kept, strict=True)
        ]
        return replace(self._rules_itemsets, by_length=groups)

    @cached_property
    def rules(self) -> MinedRules:
        settings, recent = self._settings, self._subject.recent
        finder = self._finder or or_refuse(
            lambda count: self._find(settings, count), self.min_pair_count, settings
        )
        rules = choose(self._as_rules(finder), self._levels, self.passes[0].joined, settings)
        if recent:
            risk = settings.significance or DEFAULT_SIGNIFICANCE
            rules = replace(rules, trends=recent.trends(rules, self._levels, risk))
        return rules

    def _find(self, settings: Settings, min_count: int) -> RuleFinder:
        finder = RuleFinder(settings, self.baskets, min_count, self._traits, Budget.of(settings))
        finder.add_all(self._levels)
        return finder

    def _as_rules(self, finder: RuleFinder) -> MinedRules:
        substitutes = self._settings.substitutes
        antecedents, consequents, unions = finder.columns()
        order = Order(self._settings.by, lowest_first=substitutes)
        return MinedRules(self._rules_itemsets, antecedents, consequents, unions, order, substitutes)

    @cached_property
    def hint(self) -> str | None:
        """Why there are no rules and which threshold would give some, or that bulk orders fill the budget."""
        settings, counts = self._settings, self._subject.counts
        is_current = counts.moves == self._moves
        if is_current and self._finder and self.min_pair_count > settings.count_for(self.baskets):
            pair_rules = self._finder.count_rules(length=2)
            if hint := bulk_orders(settings, self.min_pair_count, pair_rules, counts.baskets_by_size):
                return hint
        if len(self.rules):
            return None
        return why_no_rules(
            settings,
            self.min_count,
            self._item_counts,
            self._levels,
            counts if is_current else None,
            lambda settings: self._as_rules(self._find(settings, self.min_pair_count)),
        )

    @cached_property
    def popular(self) -> list[tuple[str, int]]:
        """The most frequent items with their counts, most first, but no category or dimension."""
        counts, derived, found = self._item_counts, self._subject.constraints.derived, list[tuple[str, int]]()
        for item in most_first(counts)[: np.count_nonzero(counts)]:
            if len(found) >= _POPULAR and counts[item] < found[-1][1]:
                break
            if not self._names[item].startswith(derived):
                found.append((self._names[item], int(counts[item])))
        return sorted(found, key=lambda each: (-each[1], each[0]))[:_POPULAR]

    @cached_property
    def closed(self) -> Itemsets:
        """The itemsets that no larger one matches in count."""
        return self._without_subsets(same_count_only=True)

    @cached_property
    def maximal(self) -> Itemsets:
        """The itemsets that are part of no larger frequent one."""
        return self._without_subsets(same_count_only=False)

    def _without_subsets(self, same_count_only: bool) -> Itemsets:
        kept = [level.counts >= self.min_count for level in self._levels]
        for keep, (level, above) in zip(kept, pairwise(self._levels), strict=False):
            keep &= not_within(level, above, self.min_count, same_count_only)
        return self._only(kept)

    def rules_by_segment(self) -> pandas.DataFrame:
        """The rules of all baskets and of each segment in one data frame, with a column `segment`."""
        import pandas

        frames = [
            each.rules.to_pandas().assign(segment=each.segment) for each in (self, *self.segments.values())
        ]
        return pandas.concat(frames, ignore_index=True)

    def summary(self, **fields: Any) -> Summary:
        """With no window, unless `fields` name one."""
        blank: dict[str, Any] = {
            "version": 0,
            "final": True,
            "window_start": "",
            "window_end": "",
            "window": "",
            "offsets": {},
        }
        changes: dict[str, Any] = {
            "added": len(self.rules),
            "updated": 0,
            "removed": 0,
            "too_late": 0,
            "complete": True,
        }
        return Summary(
            segment=self.segment,
            baskets=self.baskets,
            min_count=self.min_count,
            min_pair_count=self.min_pair_count,
            min_count_raised=self.min_count_raised,
            too_large=self.too_large,
            segments_left_out=self.segments_left_out,
            rules=len(self.rules),
            max_length=self._settings.max_length,
            # For each of many small segments, a hint would cost more than the mining.
            hint=self.hint if self.segment is None else None,
            derived=self._subject.constraints.derived,
            **blank | changes | fields,
        )

    @property
    def catalogue(self) -> Catalogue:
        return self._subject.constraints.catalogue

    def snapshot(self, parts: Mapping[str | None, SegmentRules] | None = None) -> Snapshot:
        """All that a recommender or a page needs. `parts` are the segments' rules, where they are at hand."""
        parts = parts or {
            each.segment: SegmentRules(each.summary(), each.rules.named(), each.popular)
            for each in (self, *self.segments.values())
        }
        names, shown = dict[str, str](), self._subject.display_names
        for part in parts.values() if shown else ():
            names |= {**part.rules.names, **names_of((item for item, _ in part.popular), shown)}
        return Snapshot(parts, names)


def or_refuse[Found](mine_at: Callable[[int], Found], count: int, settings: Settings) -> Found:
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
