"""What has lately appeared, vanished, risen and fallen among one segment's rules."""

from collections.abc import Iterator

import msgspec
import numpy as np

from stream_miner.data.baskets import Flags, Int64s
from stream_miner.engine.written import positions_among
from stream_miner.rules.measures import Floats, measure
from stream_miner.rules.rule_sets import NamedRules, Rule
from stream_miner.rules.snapshot import SegmentRules

_LISTED = 30


class Change(msgspec.Struct, frozen=True):
    rule: Rule
    # When a rule appeared or vanished.
    time: str | None = None
    # For one that rose or fell, its support as a multiple of what it was, unless that was zero.
    ratio: float | None = None


class RuleHistory(msgspec.Struct, frozen=True):
    """The newest or the greatest first."""

    appeared: list[Change]
    vanished: list[Change]
    rose: list[Change]
    fell: list[Change]

    @classmethod
    def within(cls, rules: NamedRules) -> RuleHistory:
        """As much as one update tells by itself."""
        appeared, since_us = [], rules.since_us
        if since_us is not None and len(rules):
            later = np.flatnonzero(since_us > since_us.min())
            newest = later[np.lexsort((rules.order.weakness(rules.integers[:, later]), -since_us[later]))]
            appeared = [Change(rule, rule.since) for rule in rules_at(rules, newest[:_LISTED])]
        return cls(appeared, [], *_trending(rules))

    def after(self, before: SegmentRules, now: SegmentRules) -> RuleHistory:
        old, new = before.rules, now.rules
        position = positions_among(old, new)
        stays, is_new = position >= 0, np.ones(len(new), np.bool_)
        is_new[position[stays]] = False
        came, went, time = new.take(is_new), old.take(~stays), now.summary.window_end
        return RuleHistory(
            _newest(came, time, self.appeared, undone=went),
            _newest(went, time, self.vanished, undone=came),
            *(_moved(old.take(stays), new.take(position[stays])) if new.trends is None else _trending(new)),
        )


def strongest(rules: NamedRules, most: int) -> Int64s:
    """Names break no ties here: sorting them all would hold the interpreter, and every request with it."""
    return np.lexsort((-rules.integers[1], rules.order.weakness(rules.integers)))[:most]


def rules_at(rules: NamedRules, positions: Int64s) -> Iterator[Rule]:
    return (Rule(rules.segment, *row) for row in rules.take(positions).rows())


def _newest(fresh: NamedRules, time: str, earlier: list[Change], undone: NamedRules) -> list[Change]:
    gone = set(undone.keys()) if earlier else set()
    standing = [each for each in earlier if (each.rule.antecedent, each.rule.consequent) not in gone]
    return [*(Change(rule, time) for rule in rules_at(fresh, strongest(fresh, _LISTED))), *standing][:_LISTED]


def _trending(rules: NamedRules) -> tuple[list[Change], list[Change]]:
    if rules.trends is None:
        return [], []
    recent_baskets, recent_count, direction = rules.trends
    expected = measure("support", rules.integers) * recent_baskets
    rose, fell = (
        [Change(rule, ratio=rule.trend.ratio if rule.trend else None) for _, rule in each]
        for each in _greatest(rules, recent_count, expected, direction > 0, direction < 0)
    )
    return rose, fell


def _moved(old: NamedRules, new: NamedRules) -> tuple[list[Change], list[Change]]:
    """The two hold the same rules. A move needs the count and the support to go the same way."""
    was, (baskets, count) = measure("support", old.integers), new.integers[:2]
    step, gain = count - old.integers[1], measure("support", new.integers) - was
    rose, fell = (
        [Change(rule, ratio=rule.support / float(was[at]) if was[at] else None) for at, rule in each]
        for each in _greatest(new, count, was * baskets, (step > 0) & (gain > 0), (step < 0) & (gain < 0))
    )
    return rose, fell


def _greatest(
    rules: NamedRules, count: Int64s, expected: Floats, *groups: Flags
) -> Iterator[list[tuple[int, Rule]]]:
    """For each group, the rules furthest from what was expected, by the measure of chance variation."""
    surprise = np.abs(count - expected) / np.sqrt(count + expected + 1)
    for group in groups:
        among = np.flatnonzero(group)
        first = among[np.lexsort((rules.integers[2, among], -surprise[among]))[: 4 * _LISTED]]
        # Rules of the same items move as one, so the most confident speaks for them.
        by_items: dict[frozenset[str], tuple[int, Rule]] = {}
        for at, rule in zip(first.tolist(), rules_at(rules, first), strict=True):
            by_items.setdefault(frozenset(rule.antecedent + rule.consequent), (at, rule))
        yield list(by_items.values())[:_LISTED]
