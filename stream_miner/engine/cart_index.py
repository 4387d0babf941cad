"""One segment's rules, arranged to find a cart's best items quickly. Loads no kernel."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from stream_miner.mining.baskets import starts_of
from stream_miner.mining.results import NamedRules


class CartIndex:
    def __init__(self, rules: NamedRules, derived: tuple[str, ...]) -> None:
        self._names = sorted(set(chain.from_iterable(rules.sides)))
        self._number = {name: number for number, name in enumerate(self._names)}
        lengths = np.fromiter(map(len, rules.sides), np.int64, len(rules.sides))
        items = np.fromiter(map(self._number.__getitem__, chain.from_iterable(rules.sides)), np.int64)
        starts = starts_of(lengths)
        width = np.arange(lengths.max(initial=1))[:, None]
        sides = items[starts[:-1] + np.minimum(width, lengths - 1)]
        rule = np.repeat(np.arange(len(rules)), lengths[rules.consequents])
        place = np.arange(len(rule)) - starts_of(lengths[rules.consequents])[rule]
        item = items[starts[rules.consequents[rule]] + place]
        _, count, antecedent_count, _ = rules.integers[:, rule]
        score = count / antecedent_count
        order = np.lexsort((item, -count, -score))
        self._for_sale = np.array([not name.startswith(derived) for name in self._names], np.bool_)
        self._rule, self._item, self._score = rule[order], item[order], score[order]
        self._needs = sides[:, rules.antecedents[self._rule]]

    def best(self, held: Iterable[str], barred: Iterable[str], limit: int) -> list[tuple[str, float, int]]:
        """Each item with its score and the position of its rule."""
        has, wanted = np.zeros(len(self._names), np.bool_), self._for_sale.copy()
        has[[self._number[item] for item in held if item in self._number]] = True
        wanted[[self._number[item] for item in barred if item in self._number]] = False
        found = np.flatnonzero(has[self._needs].all(axis=0) & wanted[self._item])
        best = found[np.sort(np.unique(self._item[found], return_index=True)[1])[:limit]]
        return [(self._names[self._item[at]], float(self._score[at]), int(self._rule[at])) for at in best]
