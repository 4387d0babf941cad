"""Brute-force answers. Shares no code with the product."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache
from itertools import chain, combinations, filterfalse
from itertools import count as count_from


def baskets_of(text):
    """`AB*7, C` is seven baskets {A, B} and one basket {C}."""
    baskets = []
    for part in text.split(","):
        items, _, times = part.strip().partition("*")
        baskets += [list(items)] * int(times or 1)
    return baskets


def itemsets(baskets, min_count, max_length=None):
    """Each frequent itemset, as a sorted tuple, with its count: depth first, on plain lists."""
    found = {}

    def extend(prefix, tails):
        common = {item for item, count in Counter(chain.from_iterable(tails)).items() if count >= min_count}
        later = defaultdict(list)
        for tail in filterfalse(common.isdisjoint, tails):
            frequent = tuple(sorted(common.intersection(tail)))
            for place, item in enumerate(frequent, 1):
                later[item].append(frequent[place:])
        for item, rest in later.items():
            found[(*prefix, item)] = len(rest)
            if len(prefix) + 1 != max_length:
                extend((*prefix, item), rest)

    extend((), [set(basket) for basket in baskets])
    return found


def rules(baskets, min_count, min_confidence, max_length=None, max_consequent=None):
    """(antecedent, consequent) -> (baskets, count, antecedent count, consequent count), of every split."""
    counts, least = itemsets(baskets, min_count, max_length), Fraction(str(min_confidence))
    found = {}
    for items, count in counts.items():
        for size in range(1, min(len(items), (max_consequent or len(items)) + 1)):
            for right in combinations(items, size):
                left = tuple(item for item in items if item not in right)
                if Fraction(count, counts[left]) >= least:
                    found[left, right] = (len(baskets), count, counts[left], counts[right])
    return found


def published(rules, min_pair_count, min_count):
    """Of these rules, those of two items that reach one count, and the longer ones that reach the other."""
    return {
        (left, right): integers
        for (left, right), integers in rules.items()
        if integers[1] >= (min_pair_count if len(left + right) == 2 else min_count)
    }


def counts_within_budget(least, costs, budgets, pairs_only=False):
    """(min_pair_count, min_count). For each budget, `costs(count)` has that of pairs and that of the rest."""
    costs = cache(costs)

    def fits(pair_count, count, share=1):
        pairs = [cost for cost, _ in costs(pair_count)]
        longer = [cost for _, cost in costs(count)] if count else [0] * len(budgets)
        return all(
            a + b <= math.ceil(share * most) for a, b, most in zip(pairs, longer, budgets, strict=True)
        )

    if fits(least, least):
        return least, least
    share = 1 if pairs_only else Fraction(4, 5)
    pair_count = next(count for count in count_from(least) if fits(count, None, share))
    return pair_count, next(count for count in count_from(pair_count) if fits(pair_count, count))


def pairs_and_longer(rules):
    pairs = sum(len(left + right) == 2 for left, right in rules)
    return pairs, len(rules) - pairs


def candidates(baskets, min_count, max_length=None):
    """How many pairs are frequent, and how many longer itemsets have only frequent subsets."""
    counts = itemsets(baskets, min_count, max_length)
    items = sorted(found[0] for found in counts if len(found) == 1)
    longer = sum(
        all(subset in counts for subset in combinations((*found, item), len(found)))
        for found in counts
        if 1 < len(found) != max_length
        for item in items
        if item > found[-1]
    )
    return sum(len(found) == 2 for found in counts), longer


def least_count(baskets, min_support=0, min_count=1):
    return max(min_count, math.ceil(Fraction(str(min_support)) * baskets))


def window(events, offsets, start, end, last=None):
    """The baskets of a window. An event is (time, partition, offset, id, items)."""
    inside = [e for e in events if (last or start <= e[0] < end) and e[2] < offsets.get(e[1], 0)]
    winners = {}
    for _, partition, offset, event_id, items in sorted(inside):
        key = event_id or (partition, offset)
        winners.pop(key, None)
        winners[key] = items
    return list(winners.values())[-last:] if last else list(winners.values())


def as_counts(found):
    return {itemset.items: itemset.count for itemset in found}


def as_integers(found):
    return {
        (r.antecedent, r.consequent): (r.baskets, r.count, r.antecedent_count, r.consequent_count)
        for r in found
    }


def random_baskets(random, size, items, longest=6, shift=0):
    """Skewed baskets. `shift` moves which items are popular."""
    names = [f"i{(item + shift) % (3 * items)}" for item in range(items)]
    weights = [1 / (rank + 2) for rank in range(items)]
    return [random.choices(names, weights, k=random.randint(0, longest)) for _ in range(size)]
