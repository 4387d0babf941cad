"""How often each rule occurs in the window's latest span, against the rest of it."""

import math
from collections.abc import Sequence

import numpy as np

from stream_miner.counting.basket_log import BasketLog
from stream_miner.counting.carry import carry
from stream_miner.counting.hash_tree import HashTree, count_uncounted
from stream_miner.counting.levels import UNCOUNTED, Candidates, Level
from stream_miner.mining.baskets import Flags, Int32s, Int64s, padded
from stream_miner.rules.chance import log_chance_of_as_few, log_chance_of_as_many
from stream_miner.rules.rule_sets import MinedRules


class RecentCounts:
    """The counts of the rules' itemsets in the latest span, carried as it moves like those of the window."""

    def __init__(self, log: BasketLog) -> None:
        self._log, self._numbering = log, log.numbering
        self.rows: Flags = np.empty(0, np.bool_)
        self._trees: dict[int, HashTree] = {}

    def move_to(self, rows: Flags) -> None:
        changed = np.flatnonzero(rows != padded(self.rows, len(rows)))
        self.rows = rows
        if self._numbering != self._log.numbering or len(changed) >= np.count_nonzero(rows):
            self._numbering, self._trees = self._log.numbering, {}
        if self._trees:
            wanted = self._items_of([tree.candidates for tree in self._trees.values()])
            leaving, entering = changed[~rows[changed]], changed[rows[changed]]
            baskets = self._log.select(np.concatenate([leaving, entering]), wanted)
            for tree in self._trees.values():
                tree.add(*baskets, len(wanted), leaving=len(leaving))

    def keep(self, rows: Flags) -> None:
        self.rows = self.rows[rows[: len(self.rows)]]

    def _items_of(self, passes: Sequence[Candidates]) -> Flags:
        wanted = np.zeros(len(self._log.names), np.bool_)
        for candidates in passes:
            wanted[candidates.prefixes] = wanted[candidates.last] = True
        return wanted

    def trends(self, rules: MinedRules, levels: Sequence[Level], significance: float) -> Int64s:
        """Each rule's column of `NamedRules.trends`."""
        starts = rules.itemsets.starts
        is_union, counts = np.zeros(starts[-1], np.bool_), np.zeros(starts[-1], np.int64)
        is_union[rules.unions] = True
        unions = np.flatnonzero(is_union)
        by_level = np.split(unions, np.searchsorted(unions, starts[1:-1]))
        passes = [
            _as_candidates(levels[below], levels[below + 1], part - starts[below + 1])
            for below, part in enumerate(by_level[1:])
        ]
        counts[unions] = self._count(passes)
        span = np.full(len(unions), np.count_nonzero(self.rows))
        baskets = np.full(len(unions), rules.itemsets.baskets)
        table = np.stack([baskets, counts[unions], rules.itemsets.counts[unions], span])
        # Two sides for each itemset tested.
        limit = math.log(significance / (2 * len(unions) or 1))
        directions = np.zeros(starts[-1], np.int64)
        directions[unions[log_chance_of_as_many(table) <= limit]] = 1
        directions[unions[log_chance_of_as_few(table) <= limit]] = -1
        recent_baskets = np.full(len(rules), np.count_nonzero(self.rows))
        return np.stack([recent_baskets, counts[rules.unions], directions[rules.unions]])

    def _count(self, passes: Sequence[Candidates]) -> Int32s:
        for candidates in passes:
            if tree := self._trees.get(candidates.length):
                carry(tree.candidates, candidates)
        if new := [each for each in passes if (each.counts == UNCOUNTED).any()]:
            wanted = self._items_of([each.only(np.flatnonzero(each.counts == UNCOUNTED)) for each in new])
            baskets = self._log.select(np.flatnonzero(self.rows), wanted)
            for candidates in new:
                count_uncounted(candidates, baskets, len(wanted))
        self._trees = {each.length: HashTree(each) for each in passes if each.size}
        return np.concatenate([np.empty(0, np.int32), *(each.counts for each in passes)])


def _as_candidates(below: Level, level: Level, rows: Int64s) -> Candidates:
    return Candidates.uncounted(below.rows, level.starts, level.last).only(rows)
