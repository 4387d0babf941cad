"""Whole updates from the output topics."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from stream_miner.engine.records import RuleKey, RuleRecord, Summary, decode
from stream_miner.errors import UnavailableError
from stream_miner.settings import Settings, load
from stream_miner.topics.admin import Admin
from stream_miner.topics.outputs import OutputReader

log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Update:
    """What one update changed, and all the rules that hold after it."""

    summary: Summary
    added: list[RuleRecord]
    updated: list[RuleRecord]
    removed: list[RuleKey]
    rules: list[RuleRecord]

    @property
    def version(self) -> int:
        return self.summary.version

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
    """Applies rule records up to each summary's `last_offset`."""

    def __init__(self, reader: OutputReader) -> None:
        self._reader = reader
        self._shown: dict[bytes, RuleRecord] = {}
        self._version = 0
        self._reading = False

    def _read_from_the_start(self) -> None:
        reader = self._reader
        # Compaction may have replaced records, so no summary is whole before one that covers these ends.
        self._ends: dict[Any, int] | None = {
            topic: reader.end(topic) for topic in (reader.rules, reader.summaries)
        }
        self._changed: dict[bytes, bytes | None] = dict.fromkeys(self._shown)
        self._applied_offset = -1
        self._records: deque[Any] = deque()
        self._summaries: deque[Any] = deque()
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
            if summary.segment is None and last_offset >= self._applied_offset:
                self._apply_before(last_offset + 1)
                yield self._finish(summary)

    def _catch_up(self, ends: dict[Any, int]) -> bool:
        self._apply_before(ends[self._reader.rules])
        while len(self._summaries) > 1 and self._summaries[1].offset < ends[self._reader.summaries]:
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
        counts = len(added), len(updated), len(removed)
        missed_some = self._version and counts != (summary.added, summary.updated, summary.removed)
        if missed_some or len(rules) != summary.rules:
            self._reading, self._version = False, 0
            raise UnavailableError(
                f"version {summary.version} is not whole, as when compaction overtakes a reader"
            )
        self._shown, self._changed, self._version = rules, {}, summary.version
        return Update(summary, added, updated, removed, list(rules.values()))
