"""Why a window has no rules, or fewer than it should, and which setting would give more."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from stream_miner.apriori.budget import Budget
from stream_miner.counting.basket_log import most_first
from stream_miner.counting.carried import WindowCounts
from stream_miner.counting.levels import Level, OverBudgetError
from stream_miner.mining.baskets import Int64s
from stream_miner.rules.choice import corrected_log_chances
from stream_miner.rules.finder import bounds_on_measures
from stream_miner.rules.measures import measure, within
from stream_miner.rules.rule_sets import MinedRules
from stream_miner.settings import Settings

# The best pair is sought among this many of the most frequent items.
_ITEMS_SEARCHED = 500
# A basket of up to this many items is no bulk order, however small the budget is.
_ORDINARY_ITEMS = 20


def bulk_orders(
    settings: Settings, min_pair_count: int, pair_rules: int, baskets_by_size: Callable[[], Int64s]
) -> str | None:
    """Advice for a window whose pairs did not fit at the next lower count, if large baskets explain that.

    Equal orders add all their rules at one count, so the count above it leaves much of the budget unused.
    """
    share = Budget.of(settings).for_pairs.rules
    unused = share - pair_rules
    if settings.substitutes or 10 * unused < share:
        return None
    at_least = np.cumsum(baskets_by_size()[::-1])[::-1]
    size = int(np.count_nonzero(at_least >= min_pair_count - 1)) - 1
    if size <= _ORDINARY_ITEMS or size * (size - 1) <= unused:
        return None
    return (
        f"{at_least[size]:,} basket(s) of {size:,} items or more can fill the budget by themselves, so even "
        f"pairs need count {min_pair_count:,}: set max_basket to leave bulk orders out, or raise max_rules"
    )


def why_no_rules(
    settings: Settings,
    min_count: int,
    item_counts: Int64s,
    levels: Sequence[Level],
    counts: WindowCounts | None,
    rules_under: Callable[[Settings], MinedRules],
) -> str:
    """`counts` is None once the window has moved on."""
    if np.count_nonzero(item_counts) < 2:
        return "a rule needs two items, and these baskets have fewer"
    if settings.max_length == 1:
        return "a rule needs two items: raise max_length"
    if settings.substitutes:
        return "no two frequent items avoid each other beyond chance: lower min_support or min_count"
    if counts and min_count > settings.count_for(counts.baskets):
        return "every count that gives a rule is over the budget: raise max_rules or max_candidates"
    if len(levels) < 2 or not levels[1].size:
        return _count_too_high(settings, min_count, item_counts, counts)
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


def _count_too_high(
    settings: Settings, min_count: int, item_counts: Int64s, counts: WindowCounts | None
) -> str:
    best_item = int(item_counts.max())
    why = (
        f"the best count of any item is {best_item:,}, below {min_count:,}"
        if best_item < min_count
        else f"no two items that a rule may hold reach count {min_count:,} together"
    )
    if counts is None:
        return f"{why}: lower min_support or min_count"
    wanted = np.zeros(len(item_counts), np.bool_)
    wanted[most_first(item_counts)[:_ITEMS_SEARCHED]] = True
    any_pair, best_pair = False, 0
    for pairs in counts.seen_pairs(wanted & (item_counts > 0)):
        rarer = np.minimum(item_counts[pairs.prefix_of_each()[:, 0]], item_counts[pairs.last])
        confident = (pairs.counts / rarer >= settings.min_confidence) & (pairs.counts < min_count)
        any_pair |= pairs.size > 0
        best_pair = int(pairs.counts[confident].max(initial=best_pair))
    if best_pair:
        return f"{why}: min_count {best_pair}, with no min_support, gives a confident pair"
    if any_pair:
        return f"{why}: lower min_count, and min_confidence too"
    return f"{why}, and no basket holds two of the most frequent items"


def _filtered_out(rules: MinedRules, items: int, settings: Settings) -> str:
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
