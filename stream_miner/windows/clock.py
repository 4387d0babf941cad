"""The stream clock: the event time that every partition has reached. It never goes back."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stream_miner.times import DAY_US, NO_TIME
from stream_miner.windows.batch import Batch

# A partition's time follows the median of this many events, so two strays among them move nothing.
_RECENT = 5
_NONE_RECENT = np.full(_RECENT - 1, NO_TIME)
# A last event that leaps ahead may be a shop that has reopened. Past this, it takes a median to believe it.
_LONGEST_CLOSURE_US = 31 * DAY_US


class _Partition:
    def __init__(self) -> None:
        self.time_us = self.newest_us = self.arrived_us = NO_TIME
        self.recent_us = _NONE_RECENT
        self._next_offset = 0

    def observe(self, batch: Batch, stray_us: int) -> None:
        if batch.first_offset != self._next_offset:
            # Strays outlive the batches between them, and must not vouch for each other after a restart.
            self.recent_us = _NONE_RECENT
        self._next_offset = batch.next_offset
        if not len(batch):
            return
        times_us = np.concatenate([self.recent_us, batch.times_us])
        # In a partition that is in order, the last median is the highest.
        in_order = bool((times_us[1:] >= times_us[:-1]).all())
        runs = sliding_window_view(times_us[-_RECENT:] if in_order else times_us, _RECENT)
        self.time_us = max(self.time_us, int(np.sort(runs)[:, _RECENT // 2].max()))
        self.newest_us = int(times_us.max(initial=self.newest_us, where=times_us <= self.time_us + stray_us))
        self.recent_us, self.arrived_us = times_us[1 - _RECENT :].copy(), batch.arrived_us


class Clock:
    def __init__(self, partitions: Iterable[int], stray_us: int) -> None:
        """An event more than `stray_us` ahead of what follows it, or of its own arrival, is a stray."""
        self.now_us = NO_TIME
        self._stray_us = stray_us
        self._partitions = {partition: _Partition() for partition in partitions}

    def expect(self, partition: int) -> None:
        """Wait for this partition from now on, unless it is idle."""
        if partition not in self._partitions:
            self._partitions[partition] = _Partition()

    def observe(self, batch: Batch) -> None:
        self._partitions[batch.partition].observe(batch, self._stray_us)
        self.advance(self.times_us(), idle=())

    def times_us(self) -> dict[int, int]:
        return {number: partition.time_us for number, partition in self._partitions.items()}

    def advance(self, times_us: Mapping[int, int], idle: Collection[int]) -> None:
        """`times_us` dates from before the idle partitions were seen to have nothing more."""
        active_us = [times_us.get(number, NO_TIME) for number in self._partitions if number not in idle]
        self.never_before(min(active_us) if active_us else self._newest_us())

    def never_before(self, time_us: int) -> None:
        self.now_us = max(self.now_us, time_us)

    def _newest_us(self) -> int:
        partitions = self._partitions.values()
        trusted_us = max((partition.newest_us for partition in partitions), default=NO_TIME)
        # Of a file, no more can follow.
        can_go_on = any(partition.arrived_us != NO_TIME for partition in partitions)
        newest_us = trusted_us
        for time_us in sorted(self._last_but_strays(trusted_us)):
            if can_go_on and NO_TIME < newest_us < time_us - self._stray_us - _LONGEST_CLOSURE_US:
                break
            newest_us = max(newest_us, time_us)
        return newest_us

    def _last_but_strays(self, trusted_us: int) -> Iterator[int]:
        """Medians have yet to vouch for each partition's last few events. What came after them decides."""
        partitions = self._partitions.values()
        for partition in partitions:
            elsewhere_us = [int(p.recent_us[-1]) for p in partitions if p.arrived_us > partition.arrived_us]
            arrived_us = [partition.arrived_us] if partition.arrived_us != NO_TIME else []
            recent_us = partition.recent_us.tolist()
            for place, time_us in enumerate(recent_us):
                following_us = recent_us[place + 1 :] + elsewhere_us + arrived_us
                if time_us <= max(trusted_us, min(following_us, default=time_us)) + self._stray_us:
                    yield time_us
