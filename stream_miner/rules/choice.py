"""Fewer, better rules: those beyond chance, those that no simpler one matches, and the best few."""

import math
from collections.abc import Sequence

import numpy as np

from stream_miner.counting.levels import Level
from stream_miner.data.baskets import Flags, Int64s
from stream_miner.rules.chance import log_chance_of_as_many, log_tests
from stream_miner.rules.measures import Floats, measure
from stream_miner.rules.rule_sets import MinedRules
from stream_miner.settings.core import RuleSettings


def choose(rules: MinedRules, levels: Sequence[Level], items: int, settings: RuleSettings) -> MinedRules:
    """`items` is the number of distinct items in the window."""
    if settings.significance and not settings.substitutes:
        rules = rules.take(corrected_log_chances(rules, items, settings) <= math.log(settings.significance))
    if settings.prune_redundant:
        rules = rules.take(~_redundant(rules, levels))
    if settings.top and len(rules) > settings.top:
        rules = _best(rules, settings.top)
    return rules


def corrected_log_chances(rules: MinedRules, items: int, settings: RuleSettings) -> Floats:
    lengths = rules.itemsets.lengths_of(rules.antecedents) + rules.itemsets.lengths_of(rules.consequents)
    limits = settings.max_length, settings.max_consequent
    tests = np.array([log_tests(items, length, *limits) for length in range(2, lengths.max(initial=2) + 1)])
    corrected: Floats = log_chance_of_as_many(rules.integers) + tests[lengths - 2]
    return corrected


def _redundant(rules: MinedRules, levels: Sequence[Level]) -> Flags:
    """Whether another of these rules has the same consequent, part of the antecedent, and as much confidence.

    For "a, b -> c" that is the better of "a -> c" and "b -> c". A node is such a pair of sides, whether or
    not it is a rule. Each node takes the best confidence of those whose left side is one item shorter, so no
    rule has to visit all of its subsets.
    """
    redundant, confidence = np.zeros(len(rules), np.bool_), measure("confidence", rules.integers)
    lengths, starts = rules.itemsets.lengths_of(rules.antecedents), rules.itemsets.starts

    def best_in(length: int, wanted: Int64s) -> Floats:
        own = np.flatnonzero(lengths == length)
        keys = (rules.antecedents[own] - starts[length - 1]) << 32 | rules.consequents[own]
        nodes, places = np.unique(np.append(keys, wanted), return_inverse=True)
        best = np.full(len(nodes), -1.0)
        if length > 1:
            subsets = levels[length - 1].subsets[nodes >> 32].T.astype(np.int64)
            shorter = best_in(length - 1, (subsets << 32 | nodes & 0xFFFFFFFF).ravel())
            best = shorter.reshape(length, -1).max(axis=0)
        redundant[own] = best[places[: len(own)]] >= confidence[own]
        best[places[: len(own)]] = np.maximum(best[places[: len(own)]], confidence[own])
        return best[places[len(own) :]]

    if len(rules):
        best_in(int(lengths.max()), np.empty(0, np.int64))
    return redundant


def _best(rules: MinedRules, top: int) -> MinedRules:
    """The best `top` rules. Ties go by name, so only the rules that tie for the last place are named."""
    weakness = rules.order.weakness(rules.integers)
    last = np.partition(weakness, top - 1)[top - 1]
    better, tied = np.flatnonzero(weakness < last), np.flatnonzero(weakness == last)
    tied = tied[rules.take(tied).named().strongest_first()[: top - len(better)]]
    return rules.take(np.sort(np.append(better, tied)))
