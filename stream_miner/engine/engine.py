"""The engine: batches in, updates out. The caller gives the clock the real time and the ends of the input."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from stream_miner.apriori.budget import MinCounts
from stream_miner.counting.checkpoint import Checkpoint
from stream_miner.data.batch import Batch
from stream_miner.data.catalogue import Catalogue
from stream_miner.engine.local_counter import LocalCounter
from stream_miner.engine.segment_miner import Request
from stream_miner.engine.standing import MinedUpdate, StandingRules
from stream_miner.engine.window_counter import WindowCounter
from stream_miner.engine.window_miner import WindowMiner
from stream_miner.engine.written import WrittenRules
from stream_miner.rules.records import Summary
from stream_miner.settings import Settings
from stream_miner.settings.core import CountingSettings, RuleSettings, WindowSettings
from stream_miner.times import END_OF_TIME, NO_TIME, format_time
from stream_miner.windows.by_count import CountSchedule
from stream_miner.windows.by_time import TimeSchedule
from stream_miner.windows.clock import Clock
from stream_miner.windows.held import RememberedWindow
from stream_miner.windows.schedule import Window

# A rule's `since` claims that it has held in every window from then on. Skipping a window or two, as happens
# in a slow hour, hardly bears on that claim. Skipping so many that this share of the baskets is new does.
_NEW_SHARE_THAT_BREAKS_A_RUN = 0.1


@dataclass(frozen=True)
class Takeover:
    """What earlier miners left behind."""

    # The rules that subscribers hold, by segment.
    written: Mapping[str | None, WrittenRules]
    # The highest version seen anywhere, aborted ones too.
    version: int = 0
    summary: Summary | None = None
    # The counts of that summary's window, if they were saved.
    counts: Checkpoint | None = None
    # Events before this time have been dropped from the stored batches.
    floor_us: int = NO_TIME
    # Events up to this time are known to be lost.
    lost_until_us: int = NO_TIME


class Engine:
    def __init__(
        self,
        settings: Settings,
        partitions: Iterable[int],
        takeover: Takeover | None = None,
        catalogue: Catalogue | None = None,
        counter: WindowCounter | None = None,
    ) -> None:
        """`counter` keeps and counts the baskets. By default it does so in this process."""
        takeover, catalogue = takeover or Takeover({}), catalogue or Catalogue()
        self._settings, self._topic = WindowSettings.of(settings), settings.input_topic
        self._version = takeover.version
        self._standing = StandingRules(takeover.written, settings.min_change)
        self._resuming, self._saved = takeover.summary, takeover.counts
        item_names = self._saved.names if self._saved else ()
        self._counter = counter or LocalCounter(CountingSettings.of(settings), catalogue, item_names)
        self._miner = WindowMiner(RuleSettings.of(settings), catalogue, self._counter)
        timed = settings.window.timed
        # A leap in time empties no window by count, so there no event is an outlier.
        self.clock = Clock(partitions, leap_us=settings.window.size if timed else END_OF_TIME // 2)
        self._schedule = (TimeSchedule if timed else CountSchedule)(
            self._settings, self._counter.events, self.clock
        )
        self._last_published = RememberedWindow(self._counter.events)
        # Whether any window has been skipped since the one whose rules were last published.
        self._has_skipped = True
        # The events that were too late: all so far, and those that a summary has reported.
        self.too_late = self._too_late_reported = 0
        self._schedule.lost_until_us = takeover.lost_until_us
        if last := takeover.summary:
            self._schedule.start_after(
                self._start_us_of(last), last.closed_until_us, last.baskets + last.too_large
            )
            if last.window == str(settings.window):
                self._schedule.start_from_floor(last.held_from_us)
        self._schedule.start_from_floor(takeover.floor_us)

    def _start_us_of(self, last: Summary) -> int:
        """Where that update's window starts, or would start if `window` has been changed since."""
        window = self._settings.window
        return (
            last.closed_until_us - window.size
            if window.timed and last.window != str(window)
            else last.start_us
        )

    @property
    def floor_us(self) -> int:
        """No later update will have an event from before this time."""
        return self._schedule.floor_us

    def add(self, batch: Batch) -> None:
        self.clock.observe(batch, self.floor_us)
        if self._schedule.wants(batch):
            self._counter.add(batch)
        self._schedule.add(batch)
        if not self._resuming:
            self.too_late += int(np.count_nonzero(batch.times_us < self.floor_us))

    def resume(self) -> MinedUpdate | None:
        """Mine the last published window again, once exactly the batches below its offsets are in.

        The update has no changes unless the thresholds, the input or an aborted update call for some.
        It takes a new version only if it has some.
        """
        last, saved, self._resuming, self._saved = self._resuming, self._saved, None, None
        assert last
        same_kind = self._settings.window.timed == (last.closed_until is not None)
        if self._settings.window.timed:
            self.clock.never_before(last.end_us - (0 if last.final else self._settings.slide.size))
        final = last.final and same_kind
        window = self._schedule.again(self._start_us_of(last), last.end_us, final, last.future_from_us)
        if window is None:
            self._last_published.forget()
            return None
        self._miner.whole.last_counts = MinCounts(last.min_pair_count, last.min_count)
        self._has_skipped = False
        self._move_to(window)
        if saved and self._counter.whole.baskets == last.baskets:
            self._counter.restore(saved)
        update = self._mine(window)
        if not update.records and _says_the_same(update.summary, last):
            self._version -= 1
            return update.as_repeat_of(last)
        return update

    def closed_updates(self) -> Iterator[MinedUpdate]:
        """An update for each window that has closed."""
        return map(self._update, self._schedule.closed())

    def skip_to_newest(self) -> None:
        """Pass over all closed windows but the newest, and drop the events that only they had."""
        if self._schedule.skip_to_newest():
            self._has_skipped = True
            self._counter.drop_before(self._schedule.needed())

    def provisional_update(self, least_change: float = 0) -> MinedUpdate | None:
        """An update that reaches the clock, if the last one's baskets have changed by this share."""
        window, published = self._schedule.provisional(), self._last_published
        if window and published.differs(window.extent) and published.change(window.extent) >= least_change:
            return self._update(window)
        return None

    def counts_of(self, update: MinedUpdate) -> Checkpoint:
        """What a miner that takes over after this update can use instead of counting."""
        return update.result.checkpoint()

    def _update(self, window: Window) -> MinedUpdate:
        if self._has_skipped and self._last_published.new_share(window.extent) > _NEW_SHARE_THAT_BREAKS_A_RUN:
            self._standing.forget_since()
        self._has_skipped = False
        self._move_to(window)
        self._counter.drop_before(self._schedule.needed())
        return self._mine(window)

    def _move_to(self, window: Window) -> None:
        self._miner.move_to(window.extent, window.end_us)
        self._last_published.become(window.extent)

    def _mine(self, window: Window) -> MinedUpdate:
        schedule, timed = self._schedule, self._settings.window.timed
        self._version += 1
        offsets = dict.fromkeys(self.clock.times_us(), 0) | schedule.offsets()
        complete = window.start_us > schedule.lost_until_us
        wait_us = self._settings.slide.size + self._settings.grace.size
        stamp = {
            "version": self._version,
            "final": window.final,
            "window_start": format_time(window.start_us),
            "window_end": format_time(window.end_us),
            "window": str(self._settings.window),
            "too_late": self.too_late - self._too_late_reported,
            "complete": complete,
            "lost_until": None if complete else format_time(schedule.lost_until_us),
            "offsets": {self._topic: {str(each): offsets[each] for each in sorted(offsets)}},
            "closed_until": None if schedule.closed_end_us is None else format_time(schedule.closed_end_us),
            "held_from": None if timed or self.floor_us == NO_TIME else format_time(self.floor_us),
            "next_close": None
            if schedule.closed_end_us is None
            else format_time(schedule.closed_end_us + wait_us),
            "future_from": None
            if window.future_from_us == END_OF_TIME
            else format_time(window.future_from_us),
        }
        self._too_late_reported = self.too_late
        return self._standing.update(self._miner.mine(Request()), stamp, window.end_us)


def _says_the_same(new: Summary, last: Summary) -> bool:
    fields = (
        *("window", "window_start", "window_end", "complete", "baskets", "too_large"),
        *("min_count", "min_pair_count", "max_length", "segments_left_out"),
    )
    # A gap in the versions means that an update was aborted. Subscribers that read uncommitted records have
    # seen it, so they need a new summary.
    return new.version == last.version + 1 and all(
        getattr(new, field) == getattr(last, field) for field in fields
    )
