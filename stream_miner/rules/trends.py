"""How often each rule occurs in the window's latest span, against the rest of the window."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from stream_miner.counting.counter import Counter
from stream_miner.counting.levels import Candidates, Level
from stream_miner.rules.chance import DEFAULT_SIGNIFICANCE, log_chance_of_as_few, log_chance_of_as_many
from stream_miner.rules.rule_sets import MinedRules
from stream_miner.settings.core import RuleSettings


def with_trends(
    rules: MinedRules, levels: Sequence[Level], span: Counter, settings: RuleSettings
) -> MinedRules:
    """A rule's trend is that of its union, the itemset of both its sides, so each union is tested once."""
    itemsets = rules.itemsets
    is_union = np.zeros(len(itemsets), np.bool_)
    is_union[rules.unions] = True
    span_counts, directions = np.zeros((2, len(itemsets)), np.int64)
    for (below, level), first in zip(pairwise(levels), itemsets.starts[1:], strict=False):
        if len(rows := np.flatnonzero(is_union[first : first + level.size])):
            wanted = Candidates(below.rows, level.starts, level.last, level.counts).only(rows)
            span_counts[first + rows] = span.count(wanted).candidates.counts
    unions = np.flatnonzero(is_union)
    # This is Fisher's test of the rule "the union -> the span", as if being in the span were an item.
    baskets, span_baskets = np.full(len(unions), itemsets.baskets), np.full(len(unions), span.baskets)
    integers = np.stack([baskets, span_counts[unions], itemsets.counts[unions], span_baskets])
    # The risk is shared among all tests: one for a rise and one for a fall of each union.
    limit = math.log((settings.significance or DEFAULT_SIGNIFICANCE) / (2 * len(unions) or 1))
    directions[unions[log_chance_of_as_many(integers) <= limit]] = 1
    directions[unions[log_chance_of_as_few(integers) <= limit]] = -1
    columns = np.full(len(rules), span.baskets), span_counts[rules.unions], directions[rules.unions]
    return replace(rules, trends=np.stack(columns))
