"""One update's rules, for those who serve them. Loads no kernel."""

from collections.abc import Mapping
from dataclasses import dataclass

from stream_miner.rules.records import Summary
from stream_miner.rules.rule_sets import NamedRules


@dataclass(frozen=True)
class SegmentRules:
    summary: Summary
    rules: NamedRules
    # The most frequent items with their counts, most first. Categories and dimensions are left out.
    popular: list[tuple[str, int]]


@dataclass(frozen=True)
class Snapshot:
    """One whole update, as those who serve it need it."""

    # By segment. None stands for all baskets, and is always there.
    segments: Mapping[str | None, SegmentRules]
    # The display names of those items in the rules and among the popular that have one.
    names: Mapping[str, str]

    @property
    def summary(self) -> Summary:
        return self.segments[None].summary

    @property
    def derived(self) -> tuple[str, ...]:
        """Categories and dimensions begin with one of these, as with "weekday=". They are not for sale."""
        return self.summary.derived
