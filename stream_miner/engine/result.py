"""What comes of mining one window at one count."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_miner.engine.hints import why_no_rules
from stream_miner.engine.recommending import Recommending
from stream_miner.engine.records import Summary
from stream_miner.engine.saved import SegmentRules, Snapshot
from stream_miner.errors import InputError
from stream_miner.mining.apriori import Apriori, Pass
from stream_miner.mining.baskets import Flags
from stream_miner.mining.budget import smallest_fit
from stream_miner.mining.candidates import not_within
from stream_miner.mining.catalogue import Catalogue
from stream_miner.mining.chance import DEFAULT_SIGNIFICANCE
from stream_miner.mining.choice import choose
from stream_miner.mining.constraints import Constraints, TraitCache
from stream_miner.mining.counts import WindowCounts
from stream_miner.mining.itemsets import Counted, Itemsets, names_of
from stream_miner.mining.levels import OverBudgetError
from stream_miner.mining.log import most_first
from stream_miner.mining.results import Order, Rules
from stream_miner.mining.rules import RuleFinder
from stream_miner.mining.substitutes import find_substitutes
from stream_miner.mining.trends import RecentCounts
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
    """The frequent itemsets of some baskets at `min_count`, and what follows from them."""

    def __init__(self, subject: Subject, settings: Settings, min_count: int, with_rules: bool) -> None:
        counts = subject.counts
        self.baskets, self.min_count, self.segment = counts.baskets, min_count, subject.segment
        self.passes: list[Pass] = []
        # With `segment_field`, the result of each of its values.
        self.segments: Mapping[str, Result] = {}
        self._subject, self._settings, self._moves = subject, settings, counts.moves
        self._names, self._item_counts = counts.log.names, counts.item_counts.copy()
        self._traits = subject.traits.of(counts.item_counts >= min_count)
        self._finder = self._new_finder(settings, min_count) if with_rules or settings.substitutes else None
        for done in Apriori(counts, settings, min_count, self._traits).passes():
            self.passes.append(done)
            if self._finder and not settings.substitutes:
                self._finder.add([each.level for each in self.passes])
        self._levels = [each.level for each in self.passes]
        if self._finder and settings.substitutes:
            items = self._levels[0]
            wanted = self._for_sale(items.last.tolist(), subject.constraints.dimensions)
            self._finder.add_pairs(items, find_substitutes(counts, items, wanted, settings, min_count))

    def __repr__(self) -> str:
        return f"<Result at count {self.min_count:,}: {self.itemsets}>"

    def _for_sale(self, items: Iterable[int], prefixes: tuple[str, ...]) -> Flags:
        return np.array([not self._names[item].startswith(prefixes) for item in items], np.bool_)

    @cached_property
    def itemsets(self) -> Itemsets:
        groups = [Counted(level.rows, level.counts) for level in self._levels]
        return Itemsets(self.baskets, self._names, groups, self.segment, self._subject.display_names)

    @cached_property
    def rules(self) -> Rules:
        settings, recent = self._settings, self._subject.recent
        finder = self._finder or or_refuse(
            lambda count: self._find(settings, count), self.min_count, settings
        )
        rules = choose(self._as_rules(finder), self._levels, self.passes[0].joined, settings)
        if recent:
            risk = settings.significance or DEFAULT_SIGNIFICANCE
            rules = replace(rules, trends=recent.trends(rules, self._levels, risk))
        return rules

    def _new_finder(self, settings: Settings, min_count: int) -> RuleFinder:
        return RuleFinder(settings, self.baskets, min_count, self._traits)

    def _find(self, settings: Settings, min_count: int) -> RuleFinder:
        finder = self._new_finder(settings, min_count)
        for length in range(len(self._levels)):
            finder.add(self._levels[: length + 1])
        return finder

    def _as_rules(self, finder: RuleFinder) -> Rules:
        substitutes = self._settings.substitutes
        antecedents, consequents, unions = finder.columns()
        order = Order(self._settings.by, lowest_first=substitutes)
        return Rules(self.itemsets, antecedents, consequents, unions, order, substitutes)

    @cached_property
    def hint(self) -> str | None:
        """If there are no rules: why, and which threshold would give some."""
        if len(self.rules):
            return None
        counts = self._subject.counts
        return why_no_rules(
            self._settings,
            self.min_count,
            self._item_counts,
            self._levels,
            counts if counts.moves == self._moves else None,
            lambda settings: self._as_rules(self._find(settings, self.min_count)),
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
        groups = []
        for level, above in zip_longest(self._levels, self._levels[1:]):
            keep = (
                np.ones(level.size, np.bool_) if above is None else not_within(level, above, same_count_only)
            )
            groups.append(Counted(level.rows.compress(keep, axis=0), level.counts[keep]))
        return replace(self.itemsets, by_length=groups)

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
            min_count_raised=self.min_count > self._settings.count_for(self.baskets),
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


def or_refuse[Mined](mine_at: Callable[[int], Mined], count: int, settings: Settings) -> Mined:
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
