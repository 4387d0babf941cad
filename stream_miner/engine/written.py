"""The rules as subscribers hold them, and what the next window changes."""

from collections.abc import Collection

import numpy as np

from stream_miner.engine.records import Changes, RuleKey
from stream_miner.mining.baskets import Flags, Int64s
from stream_miner.mining.measures import measures
from stream_miner.mining.results import NamedRules


class WrittenRules:
    def __init__(self, rules: NamedRules | None = None, doubtful: Collection[RuleKey] = ()) -> None:
        """Subscribers may disagree about the `doubtful` keys, so the next update writes each of them."""
        self.rules = rules or NamedRules.of([])
        self._doubtful = {(key.antecedent, key.consequent) for key in doubtful}

    def replace(self, rules: NamedRules, min_change: float) -> Changes:
        old = self.rules
        position = _positions(old, rules)
        stays = position >= 0
        as_written = rules.integers.copy()
        as_written[:, position[stays]] = old.integers[:, stays]
        is_new = np.ones(len(rules), np.bool_)
        is_new[position[stays]] = False
        rewrite = _has_moved(as_written, rules.integers, min_change)
        removed = list(old.take(~stays).keys())
        withdrawn = []
        if self._doubtful:
            rewrite |= np.array([key in self._doubtful for key in rules.keys()], np.bool_)  # noqa: SIM118
            withdrawn = sorted(self._doubtful.difference(rules.keys(), removed))
            self._doubtful = set()
        as_written[:, rewrite] = rules.integers[:, rewrite]
        self.rules = NamedRules(rules.sides, rules.antecedents, rules.consequents, as_written)
        return Changes(
            added=rules.take(is_new),
            updated=rules.take(rewrite & ~is_new),
            removed=[RuleKey(None, *key) for key in sorted(removed)],
            withdrawn=[RuleKey(None, *key) for key in withdrawn],
        )


def _positions(old: NamedRules, new: NamedRules) -> Int64s:
    """Where each old rule is among the new, or -1."""
    if not len(new):
        return np.full(len(old), -1)
    unknown = len(new.sides)
    number_of = dict(zip(new.sides, range(unknown), strict=True))
    renumbered = np.array([number_of.get(side, unknown) for side in old.sides], np.int64)
    old_keys = renumbered[old.antecedents] << 32 | renumbered[old.consequents]
    new_keys = new.antecedents << 32 | new.consequents
    order = np.argsort(new_keys)
    nearest = order[np.searchsorted(new_keys[order], old_keys).clip(max=len(new) - 1)]
    return np.where(new_keys[nearest] == old_keys, nearest, -1)


def _has_moved(before: Int64s, now: Int64s, min_change: float) -> Flags:
    moved: Flags = (before != now).any(axis=0)
    if min_change:
        then, current = np.array(measures(before)), np.array(measures(now))
        with np.errstate(invalid="ignore"):
            # The margin lets 0.5 to 0.6 count as a fifth, which floating point makes slightly less.
            far = np.abs(current - then) >= min_change * np.abs(then) * (1 - 1e-12)
        moved &= (far & (current != then)).any(axis=0)
    return moved
