"""One segment's rules, arranged to find a cart's best items quickly. Loads no kernel.

An offer is one item on one rule's right side. Offers are numbered from the best down, so a cart's answer is
the first offer of each item among those whose left side the cart holds.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from stream_miner.data.baskets import Flags, Int64s, starts_of
from stream_miner.rules.itemsets import Items
from stream_miner.rules.measures import Floats
from stream_miner.rules.rule_sets import NamedRules

# A rule must overcome this many imagined failures, so 3 of 3 ranks below 300 of 600.
_DOUBT = 20
# With more offers than this under its items, a cart is likely to find its best among the first few.
_MOST_GATHERED = 6_000
_FIRST_STRETCH = 2_000


def score_of(count: Int64s, antecedent_count: Int64s | int) -> Floats:
    """Confidence, marked down where few baskets are behind it."""
    return count / (antecedent_count + _DOUBT)


class CartIndex:
    def __init__(self, rules: NamedRules, derived: tuple[str, ...]) -> None:
        self._names = sorted(set(chain.from_iterable(rules.sides)))
        self._number = {name: number for number, name in enumerate(self._names)}
        self._everything = np.ones(len(self._names), np.bool_)
        for prefix in derived:
            self._everything[self._beginning_with(prefix)] = False
        sides, lengths = self._as_columns(rules.sides)
        rule, item = _offers(rules, sides, lengths, self._everything)

        # Ties go to the first item by name, and then to the shortest rule, whatever order rules came in.
        score = score_of(rules.integers[1, rule], rules.integers[2, rule])
        side_rank = np.argsort(np.lexsort((*sides[::-1], lengths)))
        simplicity = side_rank[rules.consequents[rule]] * len(lengths) + side_rank[rules.antecedents[rule]]
        order = np.lexsort((simplicity, item, -score))
        self._rule, self._item, self._score = rule[order], item[order], score[order]

        # Each offer is filed under the item of its left side that the fewest offers need.
        antecedents = rules.antecedents[self._rule]
        self._needs = sides[: lengths[antecedents].max(initial=1)].take(antecedents, axis=1)
        demand = np.bincount(self._needs.ravel(), minlength=len(self._names))
        self._key = np.take_along_axis(self._needs, demand[self._needs].argmin(axis=0)[None], axis=0)[0]
        self._sizes = np.bincount(self._key, minlength=len(self._names))
        by_key = np.argsort(self._key)
        self._filed = [by_key[start:end] for start, end in pairwise(starts_of(self._sizes).tolist())]

    def _as_columns(self, sides: Sequence[Items]) -> tuple[Int64s, Int64s]:
        """A column of item numbers for each side, in which a short one repeats its last; and the lengths."""
        lengths = np.fromiter(map(len, sides), np.int64, len(sides))
        items = np.fromiter(map(self._number.__getitem__, chain.from_iterable(sides)), np.int64)
        places = np.minimum(np.arange(lengths.max(initial=1))[:, None], lengths - 1)
        return items[starts_of(lengths)[:-1] + places], lengths

    def _beginning_with(self, prefix: str) -> slice:
        end = bisect_left(self._names, True, key=lambda name: name[: len(prefix)] > prefix)
        return slice(bisect_left(self._names, prefix), end)

    def _numbers(self, items: set[str]) -> list[int]:
        return [number for number in map(self._number.get, items) if number is not None]

    def best(
        self, cart: set[str], excluded: set[str], excluded_prefixes: Iterable[str], limit: int
    ) -> list[tuple[str, float, int]]:
        """The best items, each with its score and the position of its rule."""
        held = self._numbers(cart)
        has = np.zeros(len(self._names), np.bool_)
        has[held] = True
        wanted = self._everything > has
        wanted[self._numbers(excluded)] = False
        for prefix in excluded_prefixes:
            wanted[self._beginning_with(prefix)] = False
        filed = self._sizes @ has
        if not filed:
            return []
        if filed <= _MOST_GATHERED:
            offers = np.concatenate([self._filed[item] for item in held])
            offers = self._first_of_each(offers[wanted.take(self._item.take(offers))], has)[:limit]
        else:
            offers = self._scan(has, wanted, limit)
        names = map(self._names.__getitem__, self._item[offers].tolist())
        return list(zip(names, self._score[offers].tolist(), self._rule[offers].tolist(), strict=True))

    def _scan(self, has: Flags, wanted: Flags, limit: int) -> Int64s:
        """From the best offer down, in growing stretches, until there are enough items."""
        found, start, end = np.empty(0, np.int64), 0, _FIRST_STRETCH
        while len(found) < limit and start < len(self._item):
            likely = has.take(self._key[start:end]) & wanted.take(self._item[start:end])
            found = np.concatenate([found, self._first_of_each(likely.nonzero()[0] + start, has)])
            wanted[self._item[found]] = False
            start, end = end, 3 * end
        return found[:limit]

    def _first_of_each(self, offers: Int64s, has: Flags) -> Int64s:
        """Of these offers that the cart meets, each item's best, in order."""
        offers = offers[has.take(self._needs.take(offers, axis=1)).all(axis=0)]
        items, first = self._item.take(offers), np.full(len(has), len(self._item))
        np.minimum.at(first, items, offers)
        best: Int64s = offers[first.take(items) == offers]
        return np.sort(best)


def _offers(rules: NamedRules, sides: Int64s, lengths: Int64s, for_sale: Flags) -> tuple[Int64s, Int64s]:
    """Each offer's rule and item."""
    place, rule = np.nonzero(np.arange(len(sides))[:, None] < lengths[rules.consequents])
    item = sides[place, rules.consequents[rule]]
    # A → BC says less for B than A → B does, so it counts only where a filter has taken that rule away.
    alone = lengths[rules.consequents[rule]] == 1
    claim = rules.antecedents[rule] * len(for_sale) + item
    # Unlike `isin`, sorting lets other threads answer carts meanwhile.
    made_alone = np.sort(np.append(claim[alone], np.iinfo(np.int64).max))
    keep = for_sale[item] & (alone | (made_alone[np.searchsorted(made_alone, claim)] != claim))
    return rule[keep], item[keep]
