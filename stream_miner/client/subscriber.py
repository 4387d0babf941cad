"""Whole updates from the output topics."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from stream_miner.errors import UnavailableError
from stream_miner.recommend.mixin import Recommending
from stream_miner.rules.records import RuleKey, RuleRecord, Summary, by_segment, decode, summary_key
from stream_miner.rules.rule_sets import NamedRules
from stream_miner.rules.snapshot import SegmentRules, Snapshot
from stream_miner.settings import Settings, load
from stream_miner.topics.admin import Admin
from stream_miner.topics.outputs import OutputReader

log = logging.getLogger(__name__)

_CHANGES = ("added", "updated", "removed")


@dataclass(frozen=True, repr=False)
class Update(Recommending):
    """What one update changed, and all the rules that hold after it."""

    summary: Summary
    added: list[RuleRecord]
    updated: list[RuleRecord]
    removed: list[RuleKey]
    rules: list[RuleRecord]
    # The summaries of the segments that changed.
    segments: list[Summary]

    @property
    def version(self) -> int:
        return self.summary.version

    def snapshot(self) -> Snapshot:
        """The topics do not carry popular items, so the single items in the rules stand in for them."""
        parts = {}
        groups = by_segment(self.rules)
        for segment, rules in {None: groups[None], **groups}.items():
            counts = {r.antecedent[0]: r.antecedent_count for r in rules if len(r.antecedent) == 1}
            counts |= {r.consequent[0]: r.consequent_count for r in rules if len(r.consequent) == 1}
            popular = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
            summary = self.summary
            if segment is not None:
                summary = replace(summary, segment=segment, baskets=rules[0].baskets, rules=len(rules))
            parts[segment] = SegmentRules(summary, NamedRules.of(rules, segment), popular)
        names = {item: name for part in parts.values() for item, name in part.rules.names.items()}
        return Snapshot(parts, names)

    def __repr__(self) -> str:
        changes = f"{len(self.added)} added, {len(self.updated)} updated, {len(self.removed)} removed"
        return f"<Update {self.version}: {len(self.rules)} rules; {changes}>"


def subscribe(**settings: object) -> Iterator[Update]:
    """The current rules, all as added, and then each update. Waits for the first if there is none yet.

    Keywords are settings, as in `kafka="localhost:9092"` and `output_topic="rules"`.
    """
    return follow(load(settings))


def follow(settings: Settings, stopped: Callable[[], bool] = lambda: False) -> Iterator[Update]:
    with Admin(settings) as admin:
        if not admin.exists(settings.summaries_topic):
            log.info("waiting for a miner to create topic %s", settings.summaries_topic)
        while not (admin.exists(settings.summaries_topic) or stopped()):
            time.sleep(0.1)
    with OutputReader(settings) as reader:
        assembler = _Assembler(reader)
        while not stopped():
            try:
                yield from assembler.poll()
            except UnavailableError as error:
                log.warning("%s; trying again", error)
                time.sleep(1)


class _Assembler:
    """Joins the rules topic and the summaries topic into whole updates.

    Say the rules topic has records 0 to 4, and two summaries have `last_offset` 2 and 4. Records 0 to 2 make
    the first update, and 3 and 4 the second. A summary waits until its last record has been read.
    """

    def __init__(self, reader: OutputReader) -> None:
        self._reader = reader
        self._shown: dict[bytes, RuleRecord] = {}
        self._version = 0
        self._reading = False

    def _read_from_the_start(self) -> None:
        reader = self._reader
        # Compaction may have removed records of older updates, so read to these ends before giving any.
        self._ends: dict[Any, int] | None = {
            topic: reader.end(topic) for topic in (reader.rules, reader.summaries)
        }
        self._changed: dict[bytes, bytes | None] = dict.fromkeys(self._shown)
        self._applied_offset = -1
        self._records: deque[Any] = deque()
        self._summaries: deque[Any] = deque()
        self._segments: list[Summary] = []
        reader.follow({reader.rules: 0, reader.summaries: 0})
        self._reading = True

    def poll(self) -> Iterator[Update]:
        reader = self._reader
        if not self._reading:
            self._read_from_the_start()
        polled = reader.poll()
        self._records += polled.get(reader.rules, ())
        self._summaries += polled.get(reader.summaries, ())
        if self._ends and not self._catch_up(self._ends):
            return
        while self._summaries:
            summary = decode(self._summaries[0].value, Summary)
            last_offset = -1 if summary.last_offset is None else summary.last_offset
            if reader.position(reader.rules) <= last_offset:
                return
            self._summaries.popleft()
            if summary.segment is not None:
                self._segments.append(summary)
            # Only a first summary can be behind the rules, unless the topics were made again.
            elif last_offset >= self._applied_offset or self._version:
                self._apply_before(last_offset + 1)
                yield self._finish(summary)

    def _catch_up(self, ends: dict[Any, int]) -> bool:
        self._apply_before(ends[self._reader.rules])
        end, whole = ends[self._reader.summaries], summary_key(None)
        # Only the last update before the end matters, with its segments.
        update_ends = [each.offset for each in self._summaries if each.key == whole and each.offset < end]
        while len(update_ends) > 1 and self._summaries[0].offset <= update_ends[-2]:
            self._summaries.popleft()
        if all(self._reader.position(topic) >= end for topic, end in ends.items()):
            self._ends = None
        return self._ends is None

    def _apply_before(self, end: int) -> None:
        while self._records and self._records[0].offset < end:
            record = self._records.popleft()
            self._changed[record.key], self._applied_offset = record.value, record.offset

    def _finish(self, summary: Summary) -> Update:
        rules, added, updated, removed = dict(self._shown), list[RuleRecord](), list[RuleRecord](), []
        for key, value in self._changed.items():
            before = rules.pop(key, None)
            if value is not None:
                rules[key] = rule = decode(value, RuleRecord)
                if rule != before:
                    (updated if before else added).append(rule)
            elif before:
                removed.append(before.key)
        segments, self._segments = [each for each in self._segments if each.version == summary.version], []
        stated = [sum(getattr(each, name) for each in (*segments, summary)) for name in _CHANGES]
        missed_some = self._version and [len(added), len(updated), len(removed)] != stated
        if missed_some or sum(rule.segment is None for rule in rules.values()) != summary.rules:
            self._reading, self._version = False, 0
            raise UnavailableError(
                f"version {summary.version} is not whole, as when compaction overtakes a reader"
            )
        self._shown, self._changed, self._version = rules, {}, summary.version
        return Update(summary, added, updated, removed, list(rules.values()), segments)
