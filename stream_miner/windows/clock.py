"""The clock: the event time up to which windows may close. It never goes back.

1. An event moves the clock only once real time has reached it.
2. What is unread holds the clock back. The caller notes where the partitions end, and the clock advances
   to the time that the events had reached then, once those offsets are read.
3. Once trade is live, the clock follows it. Until then, as in a replay, the slowest partition that still
   delivers events sets the clock.

Real time is passed in with `tick`, so this module reads no clock. A file has no real time.
"""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.data.batch import Batch
from stream_miner.times import END_OF_TIME, HOUR_US, MINUTE_US, NO_TIME, SECOND_US
from stream_miner.windows.watermark import RUN, Watermark, vouched_us

# An event that is at most this old is live. An older one is history.
LIVE_WITHIN_US = 5 * MINUTE_US
# A partition has stopped delivering after this long without an event.
IDLE_AFTER_US = 2 * SECOND_US
# A replay may pause for this long before it counts as over.
_HISTORY_STOPS_AFTER_US = 30 * SECOND_US
# Trade is live while live events were written in this many different seconds of this last span. History
# that reaches the present is written in one burst, and so does not count.
_LIVE_SECONDS, _LIVE_SPAN_US = 5, HOUR_US


@dataclass
class _Partition:
    next_offset: int = 0
    # The times of its last few events, and how far they have come.
    last_us: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    time_us: int = NO_TIME
    # When its last event was written, by Kafka's record, and when it reached us.
    written_us: int = NO_TIME
    delivered_us: int = NO_TIME


@dataclass(order=True, slots=True)
class _Future:
    """The times of one batch that real time has yet to reach."""

    first_us: int
    partition: int
    times_us: Int64s = field(compare=False)


class _Note(NamedTuple):
    """Where the partitions ended at one moment, and how far the events had come by then."""

    real_us: int
    ends: Mapping[int, int]
    reached_us: int
    is_live: bool


class Clock:
    def __init__(self, partitions: Iterable[int], leap_us: int) -> None:
        """An event that is more than `leap_us` ahead of those around it is an outlier."""
        self.now_us = NO_TIME
        self._real_us = END_OF_TIME
        self._partitions = {partition: _Partition() for partition in partitions}
        # One watermark follows all events, and the other only the live ones. Both span the partitions, so
        # a partition with few events needs no median of its own.
        self._all, self._live = Watermark(leap_us), Watermark(leap_us)
        # A heap, with the earliest first.
        self._future: list[_Future] = []
        self._live_seconds: list[int] = []
        # When history was last written, when an event last counted, and when a silence last ended.
        self._history_written_us = self._delivered_us = self._woke_us = NO_TIME
        # The oldest note whose offsets are unread, and the newest one.
        self._notes: list[_Note] = []
        self._has_read_a_note = False
        # How many events have counted so far: those that were neither too late nor in the future.
        self.events = 0

    def times_us(self) -> dict[int, int]:
        """How far each partition has come."""
        return {number: partition.time_us for number, partition in self._partitions.items()}

    @property
    def future_from_us(self) -> int:
        """The time of the first event that real time has yet to reach."""
        return self._future[0].first_us if self._future else END_OF_TIME

    @property
    def delivered_us(self) -> int:
        """The real time at which the last event that counted came."""
        return self._delivered_us

    @property
    def has_caught_up(self) -> bool:
        """Whether the input has been read to an end, and no partition keeps the clock from the events."""
        return self._has_read_a_note and self.now_us >= self._all.median_us

    def tick(self, real_us: int) -> None:
        self._real_us = real_us
        while self._future and self.future_from_us <= real_us:
            reached = heapq.heappop(self._future)
            self._take(reached.partition, reached.times_us, written_us=real_us)
            self._advance()

    def observe(self, batch: Batch, floor_us: int) -> None:
        """Events from before `floor_us` are too late for any window, and count for nothing here."""
        partition = self._partitions.setdefault(batch.partition, _Partition())
        if batch.first_offset != partition.next_offset:
            # Redis keeps an outlier's batch after those around it are gone. After a restart, outliers
            # that were far apart would otherwise look consecutive, and move the median.
            self._all.break_run()
            partition.last_us = partition.last_us[:0]
        partition.next_offset = batch.next_offset
        times_us = batch.times_us[batch.times_us >= floor_us]
        if (times_us < self._real_us - LIVE_WITHIN_US).any():
            written_us = min(batch.history_written_us, self._real_us)
            self._history_written_us = max(self._history_written_us, written_us)
        # An event that has waited for real time moves no partition, since older ones may still be unread.
        if self._take(batch.partition, times_us, min(batch.written_us, self._real_us)):
            partition.time_us = vouched_us(partition.last_us)
        self._advance()

    def note(self, ends: Mapping[int, int]) -> None:
        """Give the partitions' high watermarks, fetched after the last call of `tick` or `observe`."""
        for number in ends.keys() - self._partitions.keys():
            self._partitions[number] = _Partition()
        seconds = self._live_seconds
        is_live = len(seconds) == _LIVE_SECONDS and seconds[0] * SECOND_US > self._real_us - _LIVE_SPAN_US
        reached_us = max(self._all.newest_us, self._live.newest_us if is_live else NO_TIME)
        if self._delivered_us <= self._real_us - IDLE_AFTER_US and not self._unread(ends):
            reached_us = max(reached_us, self._newest_when_idle(has_ended=False))
        self._notes[1:] = [_Note(self._real_us, ends, reached_us, is_live)]
        self._advance()

    def finish(self) -> None:
        """Nothing more will come, so wait for no partition."""
        self.never_before(self._newest_when_idle(has_ended=True))

    def never_before(self, time_us: int) -> None:
        self.now_us = max(self.now_us, min(time_us, self._real_us))

    def _take(self, number: int, times_us: Int64s, written_us: int) -> bool:
        """Count the events that real time has reached, hold the others, and say whether any counted."""
        if (is_future := times_us > self._real_us).any():
            future_us, times_us = times_us[is_future], times_us[~is_future]
            heapq.heappush(self._future, _Future(int(future_us.min()), number, future_us))
        if not len(times_us):
            return False
        self.events += len(times_us)
        self._all.observe(times_us)
        if len(live_us := times_us[times_us >= self._real_us - LIVE_WITHIN_US]):
            self._live.observe(live_us)
            self._live_seconds = sorted({*self._live_seconds, written_us // SECOND_US})[-_LIVE_SECONDS:]
        partition = self._partitions[number]
        partition.last_us = np.append(partition.last_us, times_us[-RUN:])[-RUN:]
        partition.written_us = written_us
        # What was in the topic before we first read to its end was delivered when it was written.
        partition.delivered_us = self._real_us if self._has_read_a_note else written_us
        if partition.delivered_us >= self._delivered_us + IDLE_AFTER_US:
            self._woke_us = partition.delivered_us
        self._delivered_us = max(self._delivered_us, partition.delivered_us)
        return True

    def _newest_when_idle(self, has_ended: bool) -> int:
        """The newest time that is no outlier, including the last few events, which no median covers yet."""
        partitions = [partition for partition in self._partitions.values() if len(partition.last_us)]
        if not partitions:
            return NO_TIME
        last_us = np.concatenate([partition.last_us for partition in partitions])
        trusted_us = max(self._all.median_us, int(last_us.min()))
        written_us = max(partition.written_us for partition in partitions)
        final_us = max(int(each.last_us[-1]) for each in partitions if each.written_us == written_us)
        # The last thing written may leap ahead because the shop has reopened, or because it is an outlier
        # and the replay has only paused. Even at the input's end, a live event amid history is suspect.
        history_has_stopped = self._history_written_us <= self._real_us - _HISTORY_STOPS_AFTER_US
        if history_has_stopped or (has_ended and final_us < written_us - LIVE_WITHIN_US):
            trusted_us = max(trusted_us, final_us)
        return self._all.newest_near(trusted_us, last_us)

    def _advance(self) -> None:
        # A time that every partition has reached needs no note.
        self.never_before(min(self._all.median_us, *self.times_us().values()))
        for note in self._notes:
            self.never_before(min([note.reached_us, *(each.time_us for each in self._holding_back(note))]))
        unread = [note for note in self._notes if self._unread(note.ends)]
        self._has_read_a_note |= len(unread) < len(self._notes)
        self._notes = unread

    def _unread(self, ends: Mapping[int, int]) -> list[_Partition]:
        partitions = self._partitions
        return [partitions[number] for number, end in ends.items() if partitions[number].next_offset < end]

    def _holding_back(self, note: _Note) -> list[_Partition]:
        if note.is_live:
            return self._unread(note.ends)
        since_us = note.real_us - IDLE_AFTER_US
        # When a silent stream wakes, every partition gets a moment to join in.
        delivering = [p for p in self._partitions.values() if max(p.delivered_us, self._woke_us) > since_us]
        return self._unread(note.ends) + delivering
