"""The parts of the settings that the core reads. It never sees the rest, such as servers and passwords.

Each field has the name, and the meaning, of a setting or a property of `Settings`.
"""

from datetime import tzinfo
from typing import Self

import msgspec

from stream_miner.settings.values import Bound, Span, least_fraction


class _SomeSettings(msgspec.Struct, frozen=True):
    @classmethod
    def of(cls, settings: object) -> Self:
        return cls(*(getattr(settings, name) for name in cls.__struct_fields__))


class WindowSettings(_SomeSettings, frozen=True):
    """Which windows are mined."""

    window: Span
    slide: Span
    grace: Span
    can_cancel: bool
    version_field: str | None


class _Thresholds(_SomeSettings, frozen=True):
    min_support: float
    min_count: int
    max_candidates: int
    trend: Span | None
    dimension_prefixes: tuple[str, ...]

    def count_for(self, baskets: int) -> int:
        """The least count that both thresholds allow among this many baskets."""
        support = least_fraction(self.min_support)
        return max(self.min_count, -(-support.numerator * baskets // support.denominator))


class CountingSettings(_Thresholds, frozen=True):
    """Which items a basket has, and how baskets are counted."""

    counter: str
    max_basket: int | None
    exclude: tuple[str, ...]
    time_dimension: tuple[str, ...]
    zone: tzinfo


class RuleSettings(_Thresholds, frozen=True):
    """Which itemsets and rules are wanted."""

    min_confidence: float
    max_length: int | None
    max_consequent: int | None
    max_rules: int
    max_segments: int
    antecedent_requires: tuple[str, ...]
    antecedent_allows: tuple[str, ...]
    antecedent_sum: tuple[Bound, ...]
    consequent_requires: tuple[str, ...]
    consequent_allows: tuple[str, ...]
    consequent_sum: tuple[Bound, ...]
    min_lift: float | None
    min_interest: float | None
    where: tuple[Bound, ...]
    significance: float | None
    prune_redundant: bool
    top: int | None
    by: str
    substitutes: bool

    @property
    def longest_itemset(self) -> int | None:
        return 2 if self.substitutes else self.max_length
