"""Rules from frequent itemsets. Consequents grow an item at a time, and stop where confidence fails."""

from collections.abc import Sequence

import numpy as np

from stream_miner.jit import kernel
from stream_miner.mining.baskets import Int32s, Int64s, UInt64s
from stream_miner.mining.bits import find_extension
from stream_miner.mining.levels import Level, OverBudgetError
from stream_miner.settings import Settings, as_typed

# A rule's columns: three rows, each in its own level, and the first position that may still move right.
_UNION, _ANTECEDENT, _CONSEQUENT, _NEXT = range(4)
_MOST_BASKETS = 2**31 - 1


class RuleFinder:
    """Collects the rules of one level after another, so that a count with too many is given up early."""

    def __init__(self, settings: Settings, min_count: int) -> None:
        self._min_count, self._room = min_count, settings.max_rules
        self._max_consequent = settings.max_consequent
        # No confidence lies between the threshold and its nearest fraction with so small a denominator,
        # and that one cannot overflow. If it is the lower of the two, a rule must be strictly above it.
        threshold = as_typed(settings.min_confidence)
        nearest = threshold.limit_denominator(_MOST_BASKETS)
        self._confidence = nearest.numerator, nearest.denominator, int(nearest < threshold)
        self._found = [np.empty((3, 0), np.int64)]

    def add(self, levels: Sequence[Level]) -> None:
        """Find the rules of the last of these levels."""
        top = levels[-1]
        numbered_from = np.cumsum([0, 0, *(level.size for level in levels)])
        rules = np.zeros((np.count_nonzero(top.counts >= self._min_count), 4), np.int32)
        rules[:, _UNION] = rules[:, _ANTECEDENT] = np.flatnonzero(top.counts >= self._min_count)
        for moved in range(min(top.length - 1, self._max_consequent or top.length)):
            left, shorter, right = levels[-1 - moved], levels[-2 - moved], levels[moved]
            grown = np.empty((min(self._room, len(rules) * (top.length - moved)) + top.length, 4), np.int32)
            sides = left.subsets, shorter.counts, right.starts, right.popular, right.last
            size = _grow(rules, top.rows, top.counts, *sides, *self._confidence, self._room, grown)
            self._room -= size
            if self._room < 0:
                raise OverBudgetError("max_rules")
            if not size:
                return
            rules = grown[:size]
            lengths = [[shorter.length], [right.length], [top.length]]
            self._found.append(rules.T[[_ANTECEDENT, _CONSEQUENT, _UNION]] + numbered_from[lengths])

    def columns(self) -> Int64s:
        """Antecedents, consequents and unions, numbered through all levels."""
        return np.concatenate(self._found, axis=1)


@kernel
def _grow(
    rules: Int32s,
    unions: Int32s,
    counts: Int32s,
    antecedent_subsets: Int32s,
    shorter_counts: Int32s,
    starts: Int64s,
    popular: UInt64s,
    last: Int32s,
    numerator: int,
    denominator: int,
    margin: int,
    limit: int,
    grown: Int32s,
) -> int:
    """Move one more item from left to right. Items move in order of position, so each rule arises once."""
    length = unions.shape[1]
    moved, size = length - antecedent_subsets.shape[1], 0
    for rule in range(len(rules)):
        union = rules[rule, _UNION]
        for position in range(rules[rule, _NEXT], length):
            antecedent = antecedent_subsets[rules[rule, _ANTECEDENT], position - moved]
            if (
                np.int64(counts[union]) * denominator - np.int64(shorter_counts[antecedent]) * numerator
                >= margin
            ):
                item = unions[union, position]
                grown[size, _UNION], grown[size, _ANTECEDENT], grown[size, _NEXT] = (
                    union,
                    antecedent,
                    position + 1,
                )
                grown[size, _CONSEQUENT] = find_extension(
                    starts, popular, last, rules[rule, _CONSEQUENT], item
                )
                size += 1
        if size > limit:
            break
    return size
