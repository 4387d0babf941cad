"""Every miner's itemsets and rules in one form, and the check that they are equal."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import combinations
from typing import Any

from benchmarks.datasets import code_of
from benchmarks.run import BenchmarkError

Codes = tuple[int, ...]
Counts = dict[Codes, int]
# By antecedent and consequent: the counts of their union, the antecedent and the consequent.
RuleCounts = dict[tuple[Codes, Codes], tuple[int, int, int]]

MIN_CONFIDENCE = Fraction(1, 10)


def codes(items: Iterable[int | str]) -> Codes:
    return tuple(sorted(map(code_of, items)))


def counts_of(itemsets: Iterable[Any]) -> Counts:
    return {codes(itemset.items): itemset.count for itemset in itemsets}


def rule_counts_of(rules: Iterable[Any]) -> RuleCounts:
    return {
        (codes(rule.antecedent), codes(rule.consequent)): (
            rule.count,
            rule.antecedent_count,
            rule.consequent_count,
        )
        for rule in rules
    }


def derive_rules(counts: Counts) -> RuleCounts:
    rules: RuleCounts = {}
    for itemset, count in counts.items():
        for length in range(1, len(itemset)):
            for antecedent in combinations(itemset, length):
                if count >= MIN_CONFIDENCE * counts[antecedent]:
                    consequent = tuple(item for item in itemset if item not in antecedent)
                    rules[antecedent, consequent] = count, counts[antecedent], counts[consequent]
    return rules


def check_equal(ours: Mapping[Any, Any], theirs: Mapping[Any, Any], what: str) -> None:
    if ours != theirs:
        differing = [key for key in ours.keys() | theirs.keys() if ours.get(key, "") != theirs.get(key, "")]
        first = differing[0]
        raise BenchmarkError(
            f"{what}: {len(differing):,} results differ; {first} is {ours.get(first, 'missing')} here "
            f"and {theirs.get(first, 'missing')} there"
        )
