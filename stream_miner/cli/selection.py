"""Narrows and orders the rules that a daemon has published, as the flags of `rules` and `watch` ask."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self

from stream_miner.cli.refusals import typed_flags
from stream_miner.settings import Bound, Settings

if TYPE_CHECKING:
    from stream_miner.client.subscriber import Update
    from stream_miner.data.baskets import Flags, Int64s
    from stream_miner.rules.rule_sets import NamedRules

_LEAST = ("min_support", "min_count", "min_confidence", "min_lift", "min_interest")
_ON_ITEMS = (
    "antecedent_requires",
    "antecedent_allows",
    "consequent_requires",
    "consequent_allows",
    "exclude",
)
_NARROWING = (*_LEAST, "where", "max_length", "max_consequent", *_ON_ITEMS, "top")
# The settings that need nothing but a rule's own items and counts.
SELECTING = (*_NARROWING, "by")


@dataclass(frozen=True)
class Selection:
    """Only flags narrow the rules. The thresholds in a file or a variable are the daemon's own."""

    flags: Mapping[str, Any]
    # None keeps the order in which the rules come.
    by: str | None

    @classmethod
    def of(cls, settings: Settings, given: Collection[str]) -> Self:
        flags = {name: getattr(settings, name) for name in typed_flags() if name in _NARROWING}
        return cls(flags, settings.by if "by" in given else None)

    @property
    def narrows(self) -> bool:
        return bool(self.flags)

    def apply(self, rules: NamedRules) -> NamedRules:
        rules = self._ordered(rules)
        return rules.take(self._rows(rules)) if self.narrows else rules

    def follow(self, updates: Iterable[Update]) -> Iterator[Update]:
        """A rule is added when it begins to meet the flags, and removed when it ceases to."""
        from stream_miner.rules.records import RuleKey, RuleRecord, by_segment
        from stream_miner.rules.rule_sets import NamedRules

        before: dict[RuleKey, RuleRecord] = {}
        for update in updates:
            now = {
                rules[row].key: rules[row]
                for rules in by_segment(update.rules).values()
                for row in self._rows(self._ordered(NamedRules.of(rules))).tolist()
            }
            yield replace(
                update,
                added=[rule for key, rule in now.items() if key not in before],
                updated=[rule for rule in update.updated if rule.key in now and rule.key in before],
                removed=[key for key in before if key not in now],
                rules=list(now.values()),
            )
            before = now

    def _ordered(self, rules: NamedRules) -> NamedRules:
        return replace(rules, order=rules.order._replace(by=self.by)) if self.by else rules

    def _rows(self, rules: NamedRules) -> Int64s:
        """The positions of the rules that meet the flags, the strongest first."""
        import numpy as np

        kept = np.ones(len(rules), np.bool_)
        for name, value in self.flags.items():
            if name != "top" and value is not None:
                kept &= _meeting(name, value, rules)
        order = rules.strongest_first()
        return order[kept[order]][: self.flags.get("top")]


def _meeting(setting: str, value: Any, rules: NamedRules) -> Flags:
    import numpy as np

    from stream_miner.rules.measures import within

    if setting in _ON_ITEMS:
        return _meeting_patterns(setting, value, rules)
    if setting in ("max_length", "max_consequent"):
        sizes = np.fromiter(map(len, rules.sides), np.int64)
        lengths = sizes[rules.consequents] + (sizes[rules.antecedents] if setting == "max_length" else 0)
        return lengths <= int(value)
    bounds = (
        value if setting == "where" else [Bound(setting.removeprefix("min_"), ">=", Fraction(repr(value)))]
    )
    met: Flags = np.logical_and.reduce([within(bound, rules.integers) for bound in bounds])
    return met


def _meeting_patterns(setting: str, patterns: tuple[str, ...], rules: NamedRules) -> Flags:
    import numpy as np

    from stream_miner.rules.constraints import matcher

    matches, quantifier = matcher(patterns), all if setting.endswith("allows") else any
    sides = np.fromiter((quantifier(map(matches, side)) for side in rules.sides), np.bool_)
    if setting == "exclude":
        return ~(sides[rules.antecedents] | sides[rules.consequents])
    return sides[rules.antecedents if setting.startswith("antecedent") else rules.consequents]
