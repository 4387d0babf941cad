"""Windows of the last N baskets. One closes each time a slide's worth of events has been let in.

Events are let in by time, but never out of their partition's order, so that offsets can name the cut.
An event that is dated in the future is let in with the one behind it, but is in no window until real time
reaches it. Otherwise a till with a wrong date would fill the window, and push the live orders out.
"""

from collections.abc import Iterator

import numpy as np

from stream_miner.mining.baskets import Flags, Int64s, starts_of
from stream_miner.settings import Settings
from stream_miner.times import END_OF_TIME
from stream_miner.windows.batch import Batch
from stream_miner.windows.clock import Clock
from stream_miner.windows.held import OFFSET_BITS, OFFSET_MASK, HeldEvents
from stream_miner.windows.schedule import Schedule, Window


class CountSchedule(Schedule):
    def __init__(self, settings: Settings, held: HeldEvents, clock: Clock) -> None:
        super().__init__(settings, held, clock)
        # The rows not yet let in, in their order of turn, and the time at which each may be.
        self._waiting: Int64s = np.empty(0, np.int64)
        self._turns_us: Int64s = np.empty(0, np.int64)
        self._let_in_since_close = 0
        self._floor_place = 0
        # A cancellation, or a new version with an old time, brings an older basket back into the window.
        self._reach = self._window * (2 if settings.can_cancel or settings.version_field else 1)
        self._has_filled = False

    def add(self, batch: Batch) -> None:
        first = len(self._held) - len(batch) * self.wants(batch)
        super().add(batch)
        rows = np.append(self._waiting, np.arange(first, len(self._held)))
        turns_us = np.append(self._turns_us, self._held.times_us[first:])
        # An event's turn comes no later than that of any behind it, so an outlier holds nobody up.
        own = np.flatnonzero(self._held.places[rows] >> OFFSET_BITS == batch.partition)[::-1]
        turns_us[own] = np.minimum.accumulate(turns_us[own])
        order = np.lexsort((self._held.places[rows], turns_us))
        self._waiting, self._turns_us = rows[order], turns_us[order]

    def _ready(self, clock_us: int) -> int:
        return int(np.searchsorted(self._turns_us, clock_us, "right"))

    def _let_in(self, events: int, final: bool, future_from_us: int | None = None) -> Window | None:
        self._waiting, self._turns_us = self._waiting[events:], self._turns_us[events:]
        self._let_in_since_close = 0 if final else self._let_in_since_close + events
        eligible = self.needed()
        eligible[self._waiting] = False
        held = self._held
        future_from_us = self._clock.future_from_us if future_from_us is None else future_from_us
        if future_from_us < END_OF_TIME:
            eligible &= held.times_us < future_from_us
        reached = held.last(self._reach, held.winners(eligible))
        rows = reached if self._reach == self._window else held.last(self._window, reached)
        baskets = held.baskets_in(reached)
        self._has_filled |= baskets >= self._window
        # Older events were dropped for a window yet to be reached, unless they were lost in any case.
        if not eligible.any() or (not self._has_filled and self.floor_us > self.lost_until_us):
            return None
        if baskets == self._reach:
            self.floor_us = int(held.times_us[reached].min())
            self._floor_place = int(held.places[reached & (held.times_us == self.floor_us)].min())
        times_us = held.times_us[rows if baskets else eligible]
        return Window(rows, int(times_us.min()), int(times_us.max()) + 1, final, future_from_us)

    def closed(self) -> Iterator[Window]:
        while self._ready(self._clock.now_us) >= (due := self._slide - self._let_in_since_close):
            window = self._let_in(due, final=True)
            if window and self._last_closed.differs(window.rows):
                self._last_closed.become(window.rows)
                yield window

    def skip_to_newest(self) -> bool:
        closed = (self._let_in_since_close + self._ready(self._clock.now_us)) // self._slide
        if closed > 1:
            self._let_in((closed - 1) * self._slide - self._let_in_since_close, final=True)
        return closed > 1

    def provisional(self) -> Window | None:
        return self._let_in(self._ready(self._clock.now_us), final=False)

    def offsets(self) -> dict[int, int]:
        places = np.sort(self._held.places[self._waiting])
        partitions, firsts = np.unique(places >> OFFSET_BITS, return_index=True)
        offsets = places[firsts] & OFFSET_MASK
        return super().offsets() | dict(zip(partitions.tolist(), offsets.tolist(), strict=True))

    def needed(self) -> Flags:
        held = self._held
        needed: Flags = (held.times_us > self.floor_us) | (held.times_us == self.floor_us) & (
            held.places >= self._floor_place
        )
        needed[self._waiting] = True
        return needed

    def keep(self, rows: Flags) -> None:
        super().keep(rows)
        self._waiting = starts_of(rows)[self._waiting]

    def start_after(self, start_us: int, closed_end_us: int, baskets: int) -> None:
        if baskets >= self._reach:
            self.floor_us = start_us

    def start_from_floor(self, floor_us: int) -> None:
        self.floor_us = max(self.floor_us, floor_us)

    def again(self, start_us: int, end_us: int, final: bool, future_from_us: int) -> Window | None:
        window = self._let_in(self._ready(END_OF_TIME), final=True, future_from_us=future_from_us)
        if window and final:
            self._last_closed.become(window.rows)
        return window and window._replace(final=final)
