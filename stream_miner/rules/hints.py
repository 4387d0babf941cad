"""Why a window has no rules, or fewer than it should, and which setting would give more."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stream_miner.apriori.budget import Budget
from stream_miner.counting.counter import Counter
from stream_miner.counting.levels import Level, OverBudgetError, most_first
from stream_miner.data.baskets import Int64s
from stream_miner.rules.choice import corrected_log_chances
from stream_miner.rules.finder import bounds_on_measures
from stream_miner.rules.measures import measure, within
from stream_miner.rules.mined import Mined
from stream_miner.rules.rule_sets import MinedRules
from stream_miner.settings.core import RuleSettings

# The best pair is sought among this many of the most frequent items.
_ITEMS_SEARCHED = 500
# A basket of up to this many items is no bulk order, however small the budget is.
_ORDINARY_ITEMS = 20


class Evidence(NamedTuple):
    """The parts of a hint that take a Counter. They are gathered at once, because the window will move on."""

    # Advice if bulk orders have raised the count of pairs.
    bulk_orders: str | None
    # Advice if no pair is frequent.
    lower_count: str | None


def gather_evidence(counter: Counter, mined: Mined, settings: RuleSettings) -> Evidence:
    least, (pair_count, count), levels = settings.count_for(counter.baskets), mined.min_counts, mined.levels
    bulk_orders = lower_count = None
    if mined.finder and pair_count > least:
        bulk_orders = _bulk_orders(counter, settings, pair_count, mined.finder.count_rules(length=2))
    has_pairs = len(levels) > 1 and levels[1].size
    if count == least and not (has_pairs or settings.substitutes or settings.max_length == 1):
        lower_count = _lower_count(counter, settings, count)
    return Evidence(bulk_orders, lower_count)


def _bulk_orders(
    counter: Counter, settings: RuleSettings, min_pair_count: int, pair_rules: int
) -> str | None:
    """Advice for a window whose pairs did not fit at the next lower count, if large baskets explain that.

    Equal orders add all their rules at one count, so the count above it leaves much of the budget unused.
    """
    share = Budget(settings.max_candidates, settings.max_rules).for_pairs.rules
    unused = share - pair_rules
    if settings.substitutes or 10 * unused < share:
        return None
    at_least = np.cumsum(counter.baskets_by_size()[::-1])[::-1]
    size = int(np.count_nonzero(at_least >= min_pair_count - 1)) - 1
    if size <= _ORDINARY_ITEMS or size * (size - 1) <= unused:
        return None
    return (
        f"{at_least[size]:,} basket(s) of {size:,} items or more can fill the budget by themselves, so even "
        f"pairs need count {min_pair_count:,}: set max_basket to leave bulk orders out, or raise max_rules"
    )


def why_no_rules(
    settings: RuleSettings,
    baskets: int,
    min_count: int,
    item_counts: Int64s,
    levels: Sequence[Level],
    evidence: Evidence | None,
    rules_under: Callable[[RuleSettings], MinedRules],
) -> str:
    """`rules_under` gives the rules that the same itemsets would have under other settings."""
    if np.count_nonzero(item_counts) < 2:
        return "a rule needs two items, and these baskets have fewer"
    if settings.max_length == 1:
        return "a rule needs two items: raise max_length"
    if settings.substitutes:
        return "no two frequent items avoid each other beyond chance: lower min_support or min_count"
    if min_count > settings.count_for(baskets):
        return "every count that gives a rule is over the budget: raise max_rules or max_candidates"
    if len(levels) < 2 or not levels[1].size:
        best_item = int(item_counts.max())
        why = (
            f"no item is in more than {best_item:,} basket(s), and a rule needs {min_count:,}"
            if best_item < min_count
            else f"no two items that a rule may hold are in {min_count:,} baskets together"
        )
        return f"{why}: {evidence.lower_count if evidence else 'lower min_support or min_count'}"
    best = max(
        float((level.counts[:, None] / below.counts[level.subsets]).max(initial=0))
        for below, level in pairwise(levels)
    )
    if best < settings.min_confidence:
        return f"no rule reaches confidence {settings.min_confidence}: min_confidence {_down(best)} gives one"
    try:
        rules = rules_under(replace(settings, min_lift=None, min_interest=None, where=()))
    except OverBudgetError:
        return "no rule meets the bounds on its measures: loosen min_lift, min_interest or where"
    return _filtered_out(rules, int(np.count_nonzero(item_counts)), settings)


def _lower_count(counter: Counter, settings: RuleSettings, min_count: int) -> str:
    """Advice that names the highest count at which some pair of frequent items would be a rule."""
    item_counts = counter.item_counts
    searched = np.sort(most_first(item_counts)[: min(_ITEMS_SEARCHED, int(np.count_nonzero(item_counts)))])
    items, others = (searched[places].astype(np.int32) for places in np.tril_indices(len(searched), -1))
    counts = counter.count_pairs(items, others)
    confidence = counts / np.minimum(item_counts[items], item_counts[others])
    if best := counts[(confidence >= settings.min_confidence) & (counts < min_count)].max(initial=0):
        return f"min_count {best}, with no min_support, gives a confident pair"
    if counts.any():
        return "lower min_count, and min_confidence too"
    return "no basket holds two of the most frequent items"


def _filtered_out(rules: MinedRules, items: int, settings: RuleSettings) -> str:
    if not len(rules):
        return "no rule meets the constraints on its sides: loosen them, or lower min_support or min_count"
    for bound in bounds_on_measures(settings):
        values = measure(bound.name, rules.integers)
        rules = rules.take(within(bound, rules.integers))
        if not len(rules):
            nearest = _down(values.max()) if ">" in bound.sign else _up(values.min())
            return f"no rule has {bound}: {bound.name}{bound.sign[0]}={nearest} gives one"
    chance = math.exp(min(0.0, corrected_log_chances(rules, items, settings).min()))
    more = f"significance {_up(chance)} gives one" if chance < 0.99 else "it takes more baskets to tell"
    return f"none of {len(rules):,} rules is beyond chance at significance {settings.significance}: {more}"


def _down(value: float) -> str:
    return f"{float(Context(3, ROUND_FLOOR).create_decimal(repr(float(value)))):g}"


def _up(value: float) -> str:
    return f"{float(Context(3, ROUND_CEILING).create_decimal(repr(float(value)))):g}"
