"""Windows of the last N baskets. One closes each time a slide's worth of events has been let in.

Events are let in by time, but never out of their partition's order, so that offsets can name the cut.
An event that is dated in the future is let in with the one behind it, but is in no window until real time
reaches it. Otherwise a till with a wrong date would fill the window, and push the live orders out.
"""

from collections.abc import Iterator

import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.data.batch import Batch
from stream_miner.settings.core import WindowSettings
from stream_miner.times import END_OF_TIME
from stream_miner.windows.clock import Clock
from stream_miner.windows.extent import Extent, Position
from stream_miner.windows.held import OFFSET_BITS, OFFSET_MASK, HeldEvents, places_of
from stream_miner.windows.schedule import Schedule, Window


def last_baskets(held: HeldEvents, eligible: Extent, settings: WindowSettings) -> tuple[Extent, Position]:
    """The window by count among these events, and the floor for the next window."""
    reached = held.last(_reach(settings), eligible)
    window = reached if _reach(settings) == settings.window.size else held.last(settings.window.size, reached)
    return window, max(eligible.floor, reached.first)


def _reach(settings: WindowSettings) -> int:
    """How many baskets are held. A cancellation, or a version with an old time, brings an older one back."""
    return settings.window.size * (2 if settings.can_cancel or settings.version_field else 1)


class CountSchedule(Schedule):
    def __init__(self, settings: WindowSettings, held: HeldEvents, clock: Clock) -> None:
        super().__init__(settings, held, clock)
        # The places of the events that are not yet let in, in their turn, and the time of each one's turn.
        self._waiting: Int64s = np.empty(0, np.int64)
        self._turns_us: Int64s = np.empty(0, np.int64)
        self._let_in_since_close = 0
        # With `floor_us`, the position of the first event that a window can still have.
        self._floor_place = 0
        self._has_filled = False

    def add(self, batch: Batch) -> None:
        super().add(batch)
        if not self.wants(batch):
            return
        places = np.append(self._waiting, places_of(batch))
        turns_us = np.append(self._turns_us, batch.times_us)
        # An event's turn comes no later than those of the events after it in its partition. Otherwise one
        # event that is dated too late would keep them all waiting.
        own = np.flatnonzero(places >> OFFSET_BITS == batch.partition)[::-1]
        turns_us[own] = np.minimum.accumulate(turns_us[own])
        order = np.lexsort((places, turns_us))
        self._waiting, self._turns_us = places[order], turns_us[order]

    def _ready(self, clock_us: int) -> int:
        return int(np.searchsorted(self._turns_us, clock_us, "right"))

    def _let_in(self, events: int, final: bool, future_from_us: int | None = None) -> Window | None:
        self._waiting, self._turns_us = self._waiting[events:], self._turns_us[events:]
        self._let_in_since_close = 0 if final else self._let_in_since_close + events
        future_from_us = self._clock.future_from_us if future_from_us is None else future_from_us
        extent, floor = last_baskets(
            self._held, self.needed()._replace(end_us=future_from_us), self._settings
        )
        self._has_filled = self._has_filled or self._held.baskets_in(extent) >= self._window
        # A window that has never filled is short of the events that were dropped below the floor. It is
        # given all the same if those were lost in any case.
        is_short = not self._has_filled and self.floor_us > self.lost_until_us
        if is_short or not len(times_us := self._held.times_in(extent)):
            return None
        self.floor_us, self._floor_place = floor
        return Window(extent, int(times_us.min()), int(times_us.max()) + 1, final, future_from_us)

    def closed(self) -> Iterator[Window]:
        while self._ready(self._clock.now_us) >= (due := self._slide - self._let_in_since_close):
            window = self._let_in(due, final=True)
            if window and self._last_closed.differs(window.extent):
                self._last_closed.become(window.extent)
                yield window

    def skip_to_newest(self) -> bool:
        closed = (self._let_in_since_close + self._ready(self._clock.now_us)) // self._slide
        if closed > 1:
            self._let_in((closed - 1) * self._slide - self._let_in_since_close, final=True)
        return closed > 1

    def provisional(self) -> Window | None:
        return self._let_in(self._ready(self._clock.now_us), final=False)

    def offsets(self) -> dict[int, int]:
        # A partition's events wait in the order of their offsets, so its first one has the lowest.
        partitions, firsts = np.unique(self._waiting >> OFFSET_BITS, return_index=True)
        offsets = self._waiting[firsts] & OFFSET_MASK
        return super().offsets() | dict(zip(partitions.tolist(), offsets.tolist(), strict=True))

    def needed(self) -> Extent:
        return Extent(Position(self.floor_us, self._floor_place)).below(self.offsets())

    def start_after(self, start_us: int, closed_end_us: int, baskets: int) -> None:
        if baskets >= _reach(self._settings):
            self.floor_us = start_us

    def start_from_floor(self, floor_us: int) -> None:
        self.floor_us = max(self.floor_us, floor_us)

    def again(self, start_us: int, end_us: int, final: bool, future_from_us: int) -> Window | None:
        window = self._let_in(self._ready(END_OF_TIME), final=True, future_from_us=future_from_us)
        if window and final:
            self._last_closed.become(window.extent)
        return window and window._replace(final=final)
