"""Feeds stored batches to the engine, and tells it what only the wall clock and Kafka know: who is idle."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from stream_miner.engine.engine import Engine
from stream_miner.service.cursor import Cursor
from stream_miner.service.servers import Servers
from stream_miner.settings import Settings
from stream_miner.times import END_OF_TIME, NO_TIME

IDLE_AFTER_S = 2.0
QUIET_AFTER_S = 0.2
_LOOK_EVERY_S = 0.05
_DESCRIBE_EVERY_S = 1.0


@dataclass(frozen=True)
class _Look:
    """Where the input ended at one moment, and the partitions' times just before."""

    at: float
    times_us: dict[int, int]
    ends: dict[int, int]


class Intake:
    def __init__(self, settings: Settings, servers: Servers) -> None:
        self._settings, self._servers = settings, servers
        self._cursors: dict[int, Cursor] = {}
        self._last_basket_at: dict[int, float] = {}
        self._add_partitions(servers.topic.partitions)
        self._look = _Look(-1.0, {}, dict.fromkeys(self._cursors, END_OF_TIME))
        self._backlog_ends = self._look.ends
        self.all_idle = self._asleep = False

    def _add_partitions(self, partitions: list[int]) -> None:
        self._described_at = time.monotonic()
        for partition in partitions:
            if partition not in self._cursors:
                self._cursors[partition] = Cursor(
                    partition, self._servers.store.batches(partition), self._settings.window
                )
                self._last_basket_at[partition] = self._described_at

    @property
    def floor_us(self) -> int:
        """Earlier miners dropped the batches from before this time."""
        return max(cursor.floor_us for cursor in self._cursors.values())

    def has_reached(self, offsets: Mapping[int, int]) -> bool:
        return all(self._cursors[partition].offset >= offset for partition, offset in offsets.items())

    @property
    def behind(self) -> bool:
        """Whether some of the input that was there when the last backlog had been cleared is still unread."""
        return not self.has_reached(self._backlog_ends)

    @property
    def at_end(self) -> bool:
        return self._look.at > max(self._last_basket_at.values()) and self.has_reached(self._look.ends)

    @property
    def quiet(self) -> bool:
        return self.at_end and self._look.at > max(self._last_basket_at.values()) + QUIET_AFTER_S

    def catch_up(self, engine: Engine, offsets: Mapping[int, int]) -> bool:
        """Feed a batch from below these offsets for each partition that has one. Says whether any had."""
        self._describe_when_due(engine)
        wanted = [p for p, offset in offsets.items() if self._cursors[p].offset < offset]
        return sum(self._feed(engine, partition, offsets[partition]) for partition in wanted) > 0

    def step(self, engine: Engine) -> bool:
        """Feed the batches that the clock is waiting for, and move it. Says whether there were any."""
        if self.all_idle and not self._any_stored():
            self._describe_when_due(engine)
            return False
        if time.monotonic() > self._look.at + _LOOK_EVERY_S and self._has_served(self._look):
            self._look_at_ends(engine)
        # A partition that is ahead waits in Redis, not in memory, while a slower one has more to come.
        times_us = engine.clock.times_us()
        unread = [p for p, end in self._look.ends.items() if self._cursors[p].offset < end]
        slowest_us = min((times_us.get(partition, NO_TIME) for partition in unread), default=END_OF_TIME)
        fed = sum(self._feed(engine, p) for p in self._cursors if times_us.get(p, NO_TIME) <= slowest_us)
        self._advance_past_idle(engine)
        return fed > 0

    def _any_stored(self) -> bool:
        return any(cursor.has_more() for cursor in self._cursors.values())

    def _has_served(self, look: _Look) -> bool:
        """A partition that carries only refused events needs a moment to reach the end that was seen."""
        silent = [p for p, at in self._last_basket_at.items() if at < look.at - IDLE_AFTER_S]
        return time.monotonic() > look.at + 1 or self.has_reached({p: look.ends.get(p, 0) for p in silent})

    def _feed(self, engine: Engine, partition: int, limit: int | None = None) -> bool:
        batch = self._cursors[partition].next(limit)
        if batch is None:
            return False
        if batch.first_offset == 0:
            # A cursor that has read nothing cannot tell that this batch is of a topic that was made again.
            self._servers.input_partitions()
        if len(batch):
            # When a silent stream wakes, every partition gets its two seconds to join in.
            woken = self._cursors if self._asleep else [partition]
            self._last_basket_at |= dict.fromkeys(woken, time.monotonic())
            self.all_idle = self._asleep = False
        engine.add(batch)
        return True

    def _describe_when_due(self, engine: Engine) -> None:
        if time.monotonic() > self._described_at + _DESCRIBE_EVERY_S:
            self._add_partitions(self._servers.input_partitions())
        for partition in self._cursors:
            engine.clock.expect(partition)

    def _look_at_ends(self, engine: Engine) -> None:
        self._describe_when_due(engine)
        first_look, was_behind = self._look.at < 0, self.behind
        self._look = _Look(
            time.monotonic(), engine.clock.times_us(), self._servers.admin.input_ends(list(self._cursors))
        )
        if first_look or not was_behind:
            self._backlog_ends = self._look.ends

    def _advance_past_idle(self, engine: Engine) -> None:
        look = self._look
        idle = [
            partition
            for partition, end in look.ends.items()
            if self._cursors[partition].offset >= end
            and self._last_basket_at[partition] < look.at - IDLE_AFTER_S
        ]
        if idle:
            engine.clock.advance(look.times_us, idle)
        self.all_idle = len(idle) == len(self._cursors)
        self._asleep |= self.all_idle

    def declare_idle(self, engine: Engine) -> None:
        """For a run that ends with its input, and so waits for nothing."""
        engine.clock.advance({}, self._cursors)

    def tidy(self, floor_us: int) -> None:
        for cursor in self._cursors.values():
            cursor.tidy(floor_us)
