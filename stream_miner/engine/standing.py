"""Compares a mined window with the rules that subscribers hold, segment by segment, to make an update."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec

from stream_miner.engine.result import Result
from stream_miner.engine.written import WrittenRules
from stream_miner.rules.records import RuleChanges, Summary
from stream_miner.rules.rule_sets import NamedRules
from stream_miner.rules.snapshot import SegmentRules, Snapshot


class Part(NamedTuple):
    summary: Summary
    changes: RuleChanges


@dataclass(frozen=True)
class MinedUpdate:
    # One for each segment that changed, and then the one for all baskets.
    parts: list[Part]
    snapshot: Snapshot
    # The same rules as subscribers hold them, which `min_change` can leave behind.
    written: Mapping[str | None, NamedRules]
    result: Result

    @property
    def summary(self) -> Summary:
        return self.parts[-1].summary

    @property
    def records(self) -> int:
        """How many it writes to the rules topic."""
        return sum(len(part.changes) for part in self.parts)

    def as_repeat_of(self, published: Summary) -> MinedUpdate:
        """This update under a summary that was already published, since it says nothing new."""
        return replace(self, parts=[self.parts[-1]._replace(summary=published)])


class StandingRules:
    def __init__(self, written: Mapping[str | None, WrittenRules], min_change: float) -> None:
        self._written, self._min_change = dict(written), min_change
        # The last update's results. A segment that gives the same object again has not changed.
        self._results: Mapping[str, Result] = {}
        self._current: dict[str | None, SegmentRules] = {}

    def forget_since(self) -> None:
        """Make the next update give every rule a `since` of its own window."""
        self._results = {}
        for written in self._written.values():
            written.rules = replace(written.rules, since_us=None)

    def update(self, result: Result, stamp: Mapping[str, Any], end_us: int) -> MinedUpdate:
        """`stamp` has the fields that all of the update's summaries share."""
        emptied = sorted(segment for segment in self._written if segment and segment not in result.segments)
        changed = [each for name, each in result.segments.items() if each is not self._results.get(name)]
        *parts, whole = (self._replace(each, stamp, end_us) for each in (*changed, result))
        parts += (self._retract(segment, whole.summary) for segment in emptied)
        self._results = result.segments
        current = {segment: self._current[segment] for segment in (None, *result.segments)}
        written = {segment: each.rules for segment, each in self._written.items()}
        return MinedUpdate([*parts, whole], result.snapshot(current), written, result)

    def _replace(self, result: Result, stamp: Mapping[str, Any], end_us: int) -> Part:
        written = self._written.setdefault(result.segment, WrittenRules())
        rules, changes = written.replace(result.rules.named(), self._min_change, end_us)
        counts = {
            "added": len(changes.added),
            "updated": len(changes.updated),
            "removed": len(changes.removed),
        }
        summary = result.summary(**stamp, **counts)
        self._current[result.segment] = SegmentRules(summary, rules, result.popular)
        return Part(summary, changes)

    def _retract(self, segment: str, whole: Summary) -> Part:
        """Remove all rules of a segment that the window no longer has."""
        self._current.pop(segment, None)
        _, changes = self._written.pop(segment).replace(NamedRules.of([], segment), 0, 0)
        nothing = dict.fromkeys(("baskets", "rules", "added", "updated", "too_large", "segments_left_out"), 0)
        summary = msgspec.structs.replace(
            whole, segment=segment, removed=len(changes.removed), min_count_raised=False, hint=None, **nothing
        )
        return Part(summary, changes)
