"""What windows by time and windows by count have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_miner.data.batch import Batch
from stream_miner.settings.core import WindowSettings
from stream_miner.times import END_OF_TIME, NO_TIME
from stream_miner.windows.clock import Clock
from stream_miner.windows.extent import Extent, Position
from stream_miner.windows.held import HeldEvents, RememberedWindow


class Window(NamedTuple):
    extent: Extent
    start_us: int
    end_us: int
    final: bool
    # A window by count leaves out the events from this time on, which real time had yet to reach.
    future_from_us: int = END_OF_TIME


class Schedule(ABC):
    """Says which window is due by the clock."""

    def __init__(self, settings: WindowSettings, held: HeldEvents, clock: Clock) -> None:
        self._settings = settings
        self._window, self._slide = settings.window.size, settings.slide.size
        self._held, self._clock = held, clock
        self._last_closed = RememberedWindow(held)
        # No window to come has an event from before this time.
        self.floor_us = NO_TIME
        # The end of the newest window by time that can no longer close.
        self.closed_end_us: int | None = None
        # Events up to this time may have been deleted before they were read.
        self.lost_until_us = NO_TIME
        self._cursors: dict[int, int] = {}

    def wants(self, batch: Batch) -> bool:
        """Whether some window can use the batch. Holding no others keeps a long rebuild cheap."""
        return len(batch) > 0 and batch.newest_us >= self.floor_us

    def add(self, batch: Batch) -> None:
        """Call for every batch, once it is held if it is wanted."""
        self._cursors[batch.partition] = batch.next_offset
        self.lost_until_us = max(self.lost_until_us, batch.lost_until_us)

    def offsets(self) -> dict[int, int]:
        """For each partition, the first offset that the last window given did not take into account."""
        return dict(self._cursors)

    def needed(self) -> Extent:
        """The held events before this extent's floor, and below its offsets, are in no window to come."""
        return Extent(Position(self.floor_us))

    def _earliest_us(self, since_us: int, otherwise_us: int) -> int:
        times_us = self._held.times_us
        return int(np.min(times_us, initial=otherwise_us, where=times_us >= since_us))

    @abstractmethod
    def closed(self) -> Iterator[Window]:
        """Each window that has closed since the last call, if its baskets differ from the one before."""

    @abstractmethod
    def skip_to_newest(self) -> bool:
        """Pass over all closed windows but the newest, and say whether there were any."""

    @abstractmethod
    def provisional(self) -> Window | None:
        """A window that covers everything up to the clock, once all closed ones are out."""

    @abstractmethod
    def start_after(self, start_us: int, closed_end_us: int, baskets: int) -> None:
        """Continue after a published window with this start and size. Call before any batch is added."""

    @abstractmethod
    def start_from_floor(self, floor_us: int) -> None:
        """Give no window that needs an event from before this time. Call before any batch is added."""

    @abstractmethod
    def again(self, start_us: int, end_us: int, final: bool, future_from_us: int) -> Window | None:
        """The published window again, or None if part is gone. The batches below its offsets must be in."""
