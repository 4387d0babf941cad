"""What comes of mining one window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_miner.apriori.budget import Budget, or_refuse
from stream_miner.apriori.join import not_within
from stream_miner.apriori.passes import Pass
from stream_miner.counting.checkpoint import Checkpoint
from stream_miner.counting.levels import Level, most_first
from stream_miner.data.baskets import Flags, Int64s
from stream_miner.data.catalogue import Catalogue
from stream_miner.recommend.mixin import Recommending
from stream_miner.rules.choice import choose
from stream_miner.rules.constraints import Constraints, Traits
from stream_miner.rules.finder import RuleFinder
from stream_miner.rules.hints import Evidence, why_no_rules
from stream_miner.rules.itemsets import Counted, Itemsets, names_of
from stream_miner.rules.records import Summary
from stream_miner.rules.rule_sets import MinedRules, Order
from stream_miner.rules.snapshot import SegmentRules, Snapshot
from stream_miner.settings.core import RuleSettings

if TYPE_CHECKING:
    import pandas

_POPULAR = 200


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Recommending):
    """The frequent itemsets of some baskets at `min_count`, and what follows from them.

    A result has no tie to the baskets or their Counter, so it stays the same however the window moves. Its
    rules and other views are worked out from its own fields, on first use.
    """

    baskets: int
    segment: str | None
    min_count: int
    # Where the budget has raised `min_count`, rules of two items go down to this count.
    min_pair_count: int
    passes: Sequence[Pass]
    # With `segment_field`, the result of each of its values.
    segments: Mapping[str, Result] = field(default_factory=dict)
    # How many baskets `max_basket` has left out, and how many segments `max_segments` has.
    too_large: int = 0
    segments_left_out: int = 0

    # The remaining fields are what the views are made from. These two are by item number.
    item_names: Sequence[str]
    item_counts: Int64s
    display_names: Mapping[str, str]
    settings: RuleSettings
    constraints: Constraints
    traits: Traits | None
    evidence: Evidence | None
    # The rules before they are filtered, if they were found along with the itemsets.
    finder: RuleFinder | None
    rules_with_trends: MinedRules | None = None

    def __repr__(self) -> str:
        return f"<Result at count {self.min_count:,}: {self.itemsets}>"

    @property
    def min_count_raised(self) -> bool:
        return self.min_count > self.settings.count_for(self.baskets)

    @cached_property
    def itemsets(self) -> Itemsets:
        if not self.min_count_raised:
            return self._rules_itemsets
        return self._only([level.counts >= self.min_count for level in self._levels])

    @cached_property
    def _rules_itemsets(self) -> Itemsets:
        """All that rules are made of, which takes in itemsets below a raised `min_count`."""
        groups = [Counted(level.rows, level.counts) for level in self._levels]
        return Itemsets(self.baskets, self.item_names, groups, self.segment, self.display_names)

    def _only(self, kept: Sequence[Flags]) -> Itemsets:
        groups = [
            Counted(level.rows.compress(keep, axis=0), level.counts[keep])
            for level, keep in zip(self._levels, kept, strict=True)
        ]
        return replace(self._rules_itemsets, by_length=groups)

    @cached_property
    def rules(self) -> MinedRules:
        if self.rules_with_trends is not None:
            return self.rules_with_trends
        finder = self.finder or or_refuse(
            partial(self._find, self.settings), self.min_pair_count, self._budget
        )
        return choose(self._as_rules(finder), self._levels, self.passes[0].joined, self.settings)

    @property
    def _levels(self) -> list[Level]:
        return [each.level for each in self.passes]

    @property
    def _budget(self) -> Budget:
        return Budget(self.settings.max_candidates, self.settings.max_rules)

    def _find(self, settings: RuleSettings, min_count: int) -> RuleFinder:
        finder = RuleFinder(settings, self.baskets, min_count, self.traits, self._budget)
        finder.add_all(self._levels)
        return finder

    def _as_rules(self, finder: RuleFinder) -> MinedRules:
        substitutes = self.settings.substitutes
        antecedents, consequents, unions = finder.columns()
        order = Order(self.settings.by, lowest_first=substitutes)
        return MinedRules(self._rules_itemsets, antecedents, consequents, unions, order, substitutes)

    @cached_property
    def hint(self) -> str | None:
        """Why there are no rules and which threshold would give some, or that bulk orders fill the budget."""
        if self.evidence and self.evidence.bulk_orders:
            return self.evidence.bulk_orders
        if len(self.rules):
            return None
        return why_no_rules(
            self.settings,
            self.baskets,
            self.min_count,
            self.item_counts,
            self._levels,
            self.evidence,
            lambda settings: self._as_rules(self._find(settings, self.min_pair_count)),
        )

    @cached_property
    def popular(self) -> list[tuple[str, int]]:
        """The most frequent items with their counts, most first, but no category or dimension."""
        counts, names, derived = self.item_counts, self.item_names, self.constraints.derived
        falling = most_first(counts)[: np.count_nonzero(counts)]
        if derived:
            for_sale = (item for item in falling if not names[item].startswith(derived))
            falling = np.fromiter(islice(for_sale, _POPULAR), np.int64)
        if not len(falling):
            return []
        # Ties go by name, so all items with the count of the last place are ranked.
        items = np.flatnonzero(counts >= counts[falling[:_POPULAR][-1]])
        ranked = sorted(zip((-counts[items]).tolist(), map(names.__getitem__, items.tolist()), strict=True))
        return [(name, -count) for count, name in ranked if not name.startswith(derived)][:_POPULAR]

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
            max_length=self.settings.max_length,
            hint=self.hint if self.segment is None else None,
            derived=self.constraints.derived,
            **blank | changes | fields,
        )

    @property
    def catalogue(self) -> Catalogue:
        return self.constraints.catalogue

    def checkpoint(self) -> Checkpoint:
        """The counts, for a miner that takes over and for `stream-miner count`."""
        names = list(self.item_names[: len(self.item_counts)])
        for item in np.flatnonzero(self.item_counts == 0).tolist():
            names[item] = ""
        passes = [each.candidates for each in self.passes if each.candidates is not None]
        return Checkpoint(names, self.item_counts, passes)

    def snapshot(self, parts: Mapping[str | None, SegmentRules] | None = None) -> Snapshot:
        """All that a recommender or a page needs. `parts` are the segments' rules, where they are at hand."""
        parts = parts or {
            each.segment: SegmentRules(each.summary(), each.rules.named(), each.popular)
            for each in (self, *self.segments.values())
        }
        names, shown = dict[str, str](), self.display_names
        for part in parts.values() if shown else ():
            names |= {**part.rules.names, **names_of((item for item, _ in part.popular), shown)}
        return Snapshot(parts, names)
