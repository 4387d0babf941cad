"""Feeds stored batches to the engine, and tells its clock the real time and where the input ends."""

import logging
import time
from collections.abc import Mapping
from functools import cache

from stream_miner.daemon.connections import Servers
from stream_miner.daemon.cursor import Cursor
from stream_miner.engine.engine import Engine
from stream_miner.real_time import real_time_us
from stream_miner.settings import Settings
from stream_miner.times import END_OF_TIME, MILLISECOND_US, NO_TIME, SECOND_US
from stream_miner.topics.input_ends import LONGEST_TRANSACTION_S, Ends, InputEnds
from stream_miner.windows.clock import IDLE_AFTER_US

log = logging.getLogger(__name__)
_warn_once = cache(log.warning)

_QUIET_AFTER_US = 200 * MILLISECOND_US
# How often Kafka is asked where the input ends: while batches come, and while the stream is silent.
_BUSY_LOOK_US, _IDLE_LOOK_US = 50 * MILLISECOND_US, SECOND_US
# A distant or busy broker is asked less often, or asking would leave no time to read batches.
_WAIT_PER_LOOK = 5
_DESCRIBE_EVERY_S = 1.0


class Intake:
    def __init__(self, settings: Settings, servers: Servers) -> None:
        self._settings, self._servers = settings, servers
        self._cursors: dict[int, Cursor] = {}
        self._add_partitions(servers.topic.partitions)
        self._input_ends = InputEnds(servers.admin)
        unknown = dict.fromkeys(self._cursors, END_OF_TIME)
        self._ends = Ends(unknown, unknown, {})
        # Where the input ended when the last backlog had been read. All below it is the present backlog.
        self._backlog_ends: Mapping[int, int] = {}
        self._looked_us = self._fed_us = NO_TIME
        self._look_took_us, self._is_first_backlog = 0, True

    def _add_partitions(self, partitions: list[int]) -> None:
        self._described_at = time.monotonic()
        for partition in partitions:
            if partition not in self._cursors:
                self._cursors[partition] = Cursor(
                    partition, self._servers.store.batches(partition), self._settings.window
                )

    @property
    def floor_us(self) -> int:
        """Earlier miners dropped the batches from before this time."""
        return max(cursor.floor_us for cursor in self._cursors.values())

    def has_reached(self, offsets: Mapping[int, int]) -> bool:
        return all(self._cursors[partition].offset >= offset for partition, offset in offsets.items())

    @property
    def behind(self) -> bool:
        return not self.has_reached(self._backlog_ends)

    @property
    def at_end(self) -> bool:
        """Whether the whole input has been read, including any records behind an open transaction."""
        return self._looked_us >= self._fed_us and self.has_reached(self._ends.awaited)

    def is_quiet(self, engine: Engine) -> bool:
        """Whether all that can be read has been, and no basket has come for a moment."""
        is_paused = self._looked_us > engine.clock.delivered_us + _QUIET_AFTER_US
        return is_paused and self.has_reached(self._ends.readable)

    def catch_up(self, engine: Engine, offsets: Mapping[int, int]) -> bool:
        """Feed a batch from below these offsets for each partition that has one. Says whether any had."""
        self._describe_when_due()
        wanted = [p for p, offset in offsets.items() if self._cursors[p].offset < offset]
        return sum(self._feed(engine, partition, offsets[partition]) for partition in wanted) > 0

    def step(self, engine: Engine) -> bool:
        """Feed the batches that the clock is waiting for, and move it. Says whether there were any."""
        is_busy = self._looked_us < self._fed_us + 2 * IDLE_AFTER_US
        wait_us = max(_BUSY_LOOK_US, _WAIT_PER_LOOK * self._look_took_us) if is_busy else _IDLE_LOOK_US
        # The distance counts either way, since real time may be set back.
        if abs(real_time_us() - self._looked_us) > wait_us:
            self._look(engine)
            ends = self._backlog_ends if self.behind else self._ends.written
            self._backlog_ends = {p: min(end, self._ends.readable[p]) for p, end in ends.items()}
        # A partition that is ahead waits in Redis, not in memory, while a slower one has a backlog.
        times_us = engine.clock.times_us()
        unread = [p for p, end in self._backlog_ends.items() if self._cursors[p].offset < end]
        slowest_us = min((times_us[partition] for partition in unread), default=END_OF_TIME)
        fed = sum(self._feed(engine, p) for p in self._cursors if times_us.get(p, NO_TIME) <= slowest_us)
        if self._is_first_backlog and not self.behind:
            # The clock must take in the whole backlog before the first window is chosen.
            self._is_first_backlog = False
            self._look(engine)
        return fed > 0

    def _feed(self, engine: Engine, partition: int, limit: int | None = None) -> bool:
        batch = self._cursors[partition].next(limit)
        if batch is None:
            return False
        if batch.first_offset == 0:
            # A cursor that has read nothing cannot tell that this batch is of a topic that was made again.
            self._servers.input_partitions()
        self._fed_us = real_time_us()
        engine.clock.tick(self._fed_us)
        engine.add(batch)
        return True

    def _describe_when_due(self) -> None:
        if time.monotonic() > self._described_at + _DESCRIBE_EVERY_S:
            self._add_partitions(self._servers.input_partitions())
            self._servers.check_outputs()

    def _look(self, engine: Engine) -> None:
        self._describe_when_due()
        self._looked_us = real_time_us()
        engine.clock.tick(self._looked_us)
        self._ends = ends = self._input_ends.fetch(self._cursors)
        self._look_took_us = min(real_time_us() - self._looked_us, _IDLE_LOOK_US)
        for partition in ends.hanging:
            _warn_once(
                f"a transaction has been open at offset {ends.readable[partition]} of "
                f"{self._settings.input_topic}/{partition} for {LONGEST_TRANSACTION_S // 60} minutes, and "
                "windows no longer wait for the records behind it: end it with kafka-transactions.sh"
            )
        engine.clock.note(ends.awaited)

    def tidy(self, floor_us: int) -> None:
        for cursor in self._cursors.values():
            cursor.tidy(floor_us)
