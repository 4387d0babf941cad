"""A window's counts in the form that outlives the miner. Loads no kernel."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from stream_miner.engine.records import Summary
from stream_miner.mining.baskets import Int64s
from stream_miner.mining.levels import Candidates
from stream_miner.mining.results import NamedRules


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


@dataclass(frozen=True)
class SavedCounts:
    # By item number. An item that the window lacks has no name.
    names: list[str]
    item_counts: Int64s
    # The frequent pairs, then every candidate of each later pass.
    passes: list[Candidates]

    def count_of(self, items: Collection[str]) -> int | None:
        """The count of these distinct items together, if it was kept."""
        if not all(item in self.names for item in items):
            return 0
        numbers = [self.names.index(item) for item in items]
        if len(numbers) == 1:
            return int(self.item_counts[numbers[0]])
        return next((each.count_of(numbers) for each in self.passes if each.length == len(numbers)), None)
