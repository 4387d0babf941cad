"""One segment's rules as subscribers hold them, and what the next window changes."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from stream_miner.data.baskets import Flags, Int64s
from stream_miner.rules.measures import measure
from stream_miner.rules.records import RuleChanges, RuleKey
from stream_miner.rules.rule_sets import NamedRules

_WATCHED = ("support", "confidence", "lift", "interest", "leverage", "conviction")


class WrittenRules:
    def __init__(self, rules: NamedRules | None = None, doubtful: Collection[RuleKey] = ()) -> None:
        """`doubtful` are the keys that an aborted update wrote. The next update writes each of them again."""
        self.rules = rules or NamedRules.of([])
        self._doubtful = {(key.antecedent, key.consequent) for key in doubtful}

    def replace(self, rules: NamedRules, min_change: float, end_us: int) -> tuple[NamedRules, RuleChanges]:
        """Gives the rules with the time since which each has held, and how they differ from the last."""
        old = self.rules
        position = positions_among(old, rules)
        stays, is_new = position >= 0, np.ones(len(rules), np.bool_)
        kept, places = old.take(stays), position[stays]
        is_new[places] = False
        since_us = np.full(len(rules), end_us)
        since_us[places] = end_us if kept.since_us is None else kept.since_us
        rules = replace(rules, since_us=since_us)
        rewrite = is_new.copy()
        rewrite[places] = _has_moved(kept, rules.take(places), min_change)
        removed = list(old.take(~stays).keys())
        withdrawn = []
        if self._doubtful:
            rewrite |= np.array([key in self._doubtful for key in rules.keys()], np.bool_)  # noqa: SIM118
            withdrawn = sorted(self._doubtful.difference(rules.keys(), removed))
            self._doubtful = set()
        left = ~rewrite[places]
        self.rules = _with_old_values(rules, places[left], kept.take(left)) if min_change else rules
        return rules, RuleChanges(
            added=rules.take(is_new),
            updated=rules.take(rewrite & ~is_new),
            removed=[RuleKey(rules.segment, *key) for key in sorted(removed)],
            withdrawn=[RuleKey(rules.segment, *key) for key in withdrawn],
        )


def _with_old_values(rules: NamedRules, places: Int64s, old: NamedRules) -> NamedRules:
    """The rules as subscribers hold them, where `min_change` has kept those at `places` from a rewrite."""
    integers = rules.integers.copy()
    integers[:, places] = old.integers
    return replace(rules, integers=integers)


def positions_among(old: NamedRules, new: NamedRules) -> Int64s:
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


def _has_moved(before: NamedRules, now: NamedRules, min_change: float) -> Flags:
    """Which of these rules must be written again."""
    if before.since_us is None:
        return np.ones(len(now), np.bool_)
    moved: Flags = (before.integers != now.integers).any(axis=0)
    if min_change:
        then, current = (np.array([measure(m, rules.integers) for m in _WATCHED]) for rules in (before, now))
        with np.errstate(invalid="ignore"):
            # The margin lets 0.5 to 0.6 count as a fifth, which floating point makes slightly less.
            far = np.abs(current - then) >= min_change * np.abs(then) * (1 - 1e-12)
        moved &= (far & (current != then)).any(axis=0)
    if before.trends is not None and now.trends is not None:
        # With `min_change`, only the direction counts, which is the last row.
        moved |= (before.trends != now.trends)[-1 if min_change else 0 :].any(axis=0)
    elif before.trends is not now.trends:
        moved[:] = True
    return moved
