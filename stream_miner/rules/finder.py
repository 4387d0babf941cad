"""Finds the rules of frequent itemsets, by moving one item after another from the left side to the right.

From {a, b, c} it first tries "b, c -> a". Only if that is confident enough does it try "c -> a, b", because
a smaller left side can only lower the confidence.
"""

from collections.abc import Sequence
from copy import copy
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_miner.apriori.budget import Budget
from stream_miner.counting.bits import find_extension
from stream_miner.counting.levels import Level, OverBudgetError
from stream_miner.data.baskets import Flags, Int32s, Int64s, UInt64s
from stream_miner.jit import kernel
from stream_miner.rules.constraints import Sides, Traits
from stream_miner.rules.measures import within
from stream_miner.settings.core import RuleSettings
from stream_miner.settings.values import Bound, least_fraction

# A rule is four numbers: the rows of its union and its sides, each in its own level, and the position in the
# union of the first item that may still move to the right.
_UNION, _ANTECEDENT, _CONSEQUENT, _NEXT = range(4)
_MOST_BASKETS = 2**31 - 1


def bounds_on_measures(settings: RuleSettings) -> list[Bound]:
    least = {"lift": settings.min_lift, "interest": settings.min_interest}
    named = [Bound(name, ">=", Fraction(repr(limit))) for name, limit in least.items() if limit is not None]
    return [*named, *settings.where]


class _Part(NamedTuple):
    """The rules of one length that have equally many items on the right."""

    length: int
    columns: Int64s
    counts: NDArray[Any]
    # The counts of all that reached the confidence, whether or not they then met the constraints.
    weighed: NDArray[Any]

    def at_least(self, count: int) -> _Part:
        kept, weighed = self.counts >= count, self.weighed[self.weighed >= count]
        return _Part(self.length, self.columns.compress(kept, axis=1), self.counts[kept], weighed)


class _Confidence(NamedTuple):
    """A rule is confident if `count * denominator - antecedent_count * numerator` reaches `margin`."""

    numerator: int
    denominator: int
    margin: int


class _Links(NamedTuple):
    """What it takes to move an item from a rule's left side to its right."""

    # The itemsets whose rules these are, and their counts.
    unions: Int32s
    counts: Int32s
    # The subsets of the left sides as they are now, and the counts of those subsets.
    antecedent_subsets: Int32s
    shorter_counts: Int32s
    # Of the level of the right sides as they will be.
    starts: Int64s
    popular: UInt64s
    last: Int32s


class RuleFinder:
    """Collects the rules of one level after another, so that a count with too many is given up early."""

    def __init__(
        self, settings: RuleSettings, baskets: int, min_count: int, traits: Traits | None, budget: Budget
    ) -> None:
        self._baskets, self._min_count, self._budget = baskets, min_count, budget
        self._max_consequent, self._bounds = settings.max_consequent, bounds_on_measures(settings)
        self._traits = traits if traits and traits.constraints.on_sides else None
        self._sides: list[Sides] = []
        # The threshold may have a denominator so large that the test would overflow. So take the nearest
        # fraction whose denominator could be a number of baskets. No rule's confidence lies between the two.
        # If that fraction is below the threshold, a rule must be strictly above it.
        threshold = least_fraction(settings.min_confidence)
        nearest = threshold.limit_denominator(_MOST_BASKETS)
        self._confidence = _Confidence(nearest.numerator, nearest.denominator, int(nearest < threshold))
        self._found: list[_Part] = []

    def continued(self, budget: Budget) -> RuleFinder:
        """A copy that goes on from the rules found so far, which count against its budget too."""
        finder = copy(self)
        finder._budget, finder._sides, finder._found = budget, list(self._sides), list(self._found)
        return finder

    def count_rules(self, length: int | None = None) -> int:
        return sum(len(part.counts) for part in self._found if length in (None, part.length))

    def drop_surplus(self, shortest: int) -> int:
        """Raise the count of rules of at least this length until all fit the budget without its spare room.

        Gives that count, or 0 if they fit already.
        """
        surplus = self.count_rules() - self._budget.rules
        if surplus <= 0:
            return 0
        counts = np.concatenate([part.counts for part in self._found if part.length >= shortest])
        count = int(np.partition(counts, surplus - 1)[surplus - 1]) + 1
        self._found = [part.at_least(count) if part.length >= shortest else part for part in self._found]
        return count

    def add(self, levels: Sequence[Level]) -> None:
        """Find the rules of the last of these levels."""
        top = levels[-1]
        if top.length == 1 and not self._traits:
            return
        numbered_from = np.array([0, 0, *(level.size for level in levels)]).cumsum()
        wanted = top.counts >= self._min_count
        if self._traits:
            self._sides.append(self._traits.sides(top.rows))
            wanted &= self._sides[-1].promising
        rules = np.zeros((np.count_nonzero(wanted), 4), np.int32)
        rules[:, _UNION] = rules[:, _ANTECEDENT] = np.flatnonzero(wanted)
        for moved in range(min(top.length - 1, self._max_consequent or top.length)):
            left, right = levels[-2 - moved], levels[moved]
            rules = self._grow(rules, top, levels[-1 - moved], left, right)
            if not len(rules):
                return
            columns = self._meeting_constraints(rules.T[[_ANTECEDENT, _CONSEQUENT, _UNION]], left, right, top)
            counts = top.counts.take(columns[2])
            weighed = counts if len(counts) == len(rules) else top.counts.take(rules[:, _UNION])
            numbered = columns + numbered_from[[[left.length], [right.length], [top.length]]]
            self._keep(_Part(top.length, numbered, counts, weighed))
            if self._traits:
                rules = rules.compress(self._sides[moved].right_so_far[rules[:, _CONSEQUENT]], axis=0)

    def add_all(self, levels: Sequence[Level]) -> None:
        for length in range(len(levels)):
            self.add(levels[: length + 1])

    def add_pairs(self, items: Level, pairs: Int64s) -> None:
        """Take those pairs that meet the constraints. Their counts stand in place of the unions."""
        sides = [self._traits.sides(items.rows)] * 2 if self._traits else []
        pairs = pairs[:, self._met(pairs[0], pairs[1], pairs[2], items.counts, items.counts, sides)]
        self._keep(_Part(2, pairs, pairs[2], pairs[2]))

    def _grow(self, rules: Int32s, top: Level, longer_left: Level, left: Level, right: Level) -> Int32s:
        # Rules that are confident enough and then fail a constraint take memory too.
        budget, constrained = self._budget, bool(self._bounds or self._traits)
        room = max(budget.candidates, budget.rules) if constrained else budget.rules + budget.spare_rules
        room -= sum(len(part.weighed) for part in self._found)
        grown = np.empty((min(room, len(rules) * longer_left.length) + top.length, 4), np.int32)
        links = _Links(
            top.rows, top.counts, longer_left.subsets, left.counts, right.starts, right.popular, right.last
        )
        size = _grow(rules, links, self._confidence, room, grown)
        if size > room:
            raise OverBudgetError("max_candidates" if constrained else "max_rules")
        return grown[:size]

    def _meeting_constraints(self, columns: Int32s, left: Level, right: Level, top: Level) -> Int32s:
        if not self._bounds and not self._traits:
            return columns
        antecedents, consequents, unions = columns
        sides = [self._sides[level.length - 1] for level in (left, right) if self._traits]
        met = self._met(antecedents, consequents, top.counts[unions], left.counts, right.counts, sides)
        return columns.compress(met, axis=1)

    def _met(
        self,
        antecedents: NDArray[Any],
        consequents: NDArray[Any],
        counts: NDArray[Any],
        left_counts: Int32s,
        right_counts: Int32s,
        sides: Sequence[Sides],
    ) -> Flags:
        met = (
            sides[0].left[antecedents] & sides[1].right[consequents] if sides else np.ones(len(counts), bool)
        )
        if self._bounds:
            baskets = np.full(len(counts), self._baskets)
            integers = np.stack([baskets, counts, left_counts[antecedents], right_counts[consequents]])
            for bound in self._bounds:
                met &= within(bound, integers)
        return met

    def _keep(self, part: _Part) -> None:
        self._found.append(part)
        if self.count_rules() > self._budget.rules + self._budget.spare_rules:
            raise OverBudgetError("max_rules")

    def columns(self) -> Int64s:
        """Antecedents, consequents and unions, numbered through all levels."""
        return np.concatenate([np.empty((3, 0), np.int64), *(part.columns for part in self._found)], axis=1)


@kernel
def _grow(rules: Int32s, links: _Links, confidence: _Confidence, limit: int, grown: Int32s) -> int:
    """Move one more item of each rule to the right, and keep the confident ones. Gives how many those are.

    Items move in the order of their positions, so each rule arises once.
    """
    unions, counts, antecedent_subsets, shorter_counts, starts, popular, last = links
    numerator, denominator, margin = confidence
    length = unions.shape[1]
    moved, size = length - antecedent_subsets.shape[1], 0
    for rule in range(len(rules)):
        union = rules[rule, _UNION]
        for position in range(rules[rule, _NEXT], length):
            antecedent = antecedent_subsets[rules[rule, _ANTECEDENT], position - moved]
            count, antecedent_count = np.int64(counts[union]), np.int64(shorter_counts[antecedent])
            if count * denominator - antecedent_count * numerator >= margin:
                item, consequent = unions[union, position], rules[rule, _CONSEQUENT]
                grown[size, _UNION], grown[size, _ANTECEDENT] = union, antecedent
                grown[size, _NEXT] = position + 1
                grown[size, _CONSEQUENT] = find_extension(starts, popular, last, consequent, item)
                size += 1
        if size > limit:
            break
    return size
