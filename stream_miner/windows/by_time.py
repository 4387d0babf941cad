"""Windows `[end - window, end)` in event time, with `end` a multiple of the slide."""

from collections.abc import Iterator

from stream_miner.settings.core import WindowSettings
from stream_miner.times import END_OF_TIME, NO_TIME
from stream_miner.windows.clock import Clock
from stream_miner.windows.extent import Extent
from stream_miner.windows.held import HeldEvents
from stream_miner.windows.schedule import Schedule, Window


class TimeSchedule(Schedule):
    def __init__(self, settings: WindowSettings, held: HeldEvents, clock: Clock) -> None:
        super().__init__(settings, held, clock)
        self._grace_us = settings.grace.size

    def _end_after(self, time_us: int) -> int:
        return (time_us // self._slide + 1) * self._slide

    def _next_end(self) -> int:
        if self.closed_end_us is None:
            return self._end_after(self._earliest_us(NO_TIME, END_OF_TIME))
        return self.closed_end_us + self._slide

    def _newest_closed_end(self) -> int:
        return self._end_after(self._clock.now_us - self._grace_us) - self._slide

    def closed(self) -> Iterator[Window]:
        newest_end_us = self._newest_closed_end()
        while (end_us := self._next_end()) <= newest_end_us:
            start_us = end_us - self._window
            extent = Extent.between(start_us, end_us)
            if self._last_closed.differs(extent):
                self._last_closed.become(extent)
                self.floor_us, self.closed_end_us = start_us, end_us
                yield Window(extent, start_us, end_us, final=True)
            else:
                # Nothing has changed, so jump to the window in which the next event enters or leaves.
                enters_us = self._earliest_us(end_us, END_OF_TIME)
                leaves_us = self._earliest_us(start_us, END_OF_TIME) + self._window
                self.closed_end_us = min(
                    self._end_after(min(enters_us, leaves_us)) - self._slide, newest_end_us
                )

    def skip_to_newest(self) -> bool:
        newest_end_us = self._newest_closed_end()
        if newest_end_us <= self._next_end():
            return False
        self.closed_end_us = newest_end_us - self._slide
        self.floor_us = self.closed_end_us - self._window
        return True

    def provisional(self) -> Window | None:
        end_us = self._end_after(self._clock.now_us)
        if self.closed_end_us is None:
            if self._next_end() > end_us:
                return None
            self.floor_us = self._next_end() - self._window
            self.closed_end_us = self._next_end() - self._slide
        if end_us <= self.closed_end_us:
            return None
        return Window(Extent.between(self.floor_us, end_us), self.floor_us, end_us, final=False)

    def start_after(self, start_us: int, closed_end_us: int, baskets: int) -> None:
        # The window or the slide may have been changed since.
        self.closed_end_us = self._end_after(closed_end_us) - self._slide
        self.floor_us = min(start_us, self._next_end() - self._window)

    def start_from_floor(self, floor_us: int) -> None:
        if floor_us > self.floor_us:
            first_whole_end_us = self._end_after(floor_us + self._window - 1)
            self.closed_end_us = max(self.closed_end_us or NO_TIME, first_whole_end_us - self._slide)
            self.floor_us = floor_us
            self._last_closed.forget()

    def again(self, start_us: int, end_us: int, final: bool, future_from_us: int) -> Window | None:
        if start_us < self.floor_us:
            return None
        extent = Extent.between(start_us, end_us)
        if final and end_us - start_us == self._window:
            self._last_closed.become(extent)
            return Window(extent, start_us, end_us, final=True)
        self._last_closed.forget()
        return Window(extent, start_us, end_us, final=False)
