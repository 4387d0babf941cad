"""Mines a window: all of its baskets, and each segment's. It sees Counters, and never a basket."""

import logging
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_miner.counting.counter import Counter
from stream_miner.data.batch import Batch
from stream_miner.data.catalogue import Catalogue
from stream_miner.engine.local_counter import LocalCounter
from stream_miner.engine.result import Result
from stream_miner.engine.segment_miner import Request, SegmentMiner
from stream_miner.engine.segments import largest_segments
from stream_miner.engine.window_counter import WindowCounter
from stream_miner.errors import InputError
from stream_miner.rules.constraints import Constraints
from stream_miner.settings import Settings
from stream_miner.settings.core import CountingSettings, RuleSettings
from stream_miner.times import NO_TIME
from stream_miner.windows.extent import Extent, Position

log = logging.getLogger(__name__)


class _MinedSegment(NamedTuple):
    miner: SegmentMiner
    revision: Hashable
    result: Result


class WindowMiner:
    def __init__(self, settings: RuleSettings, catalogue: Catalogue, counter: WindowCounter) -> None:
        self._settings, self._constraints, self.counter = settings, Constraints(settings, catalogue), counter
        self.whole = SegmentMiner(settings, self._constraints)
        self._counters: Mapping[str, Counter] = {}
        self._mined: dict[str, _MinedSegment] = {}
        self._too_large = self._segments_left_out = 0

    @classmethod
    def local(cls, settings: Settings, catalogue: Catalogue | None = None) -> WindowMiner:
        """A miner whose baskets are kept in this process."""
        catalogue = catalogue or Catalogue()
        return cls(
            RuleSettings.of(settings), catalogue, LocalCounter(CountingSettings.of(settings), catalogue)
        )

    def move_to(self, window: Extent, end_us: int | None = None) -> None:
        """A trend by time reaches back from `end_us`, or else from the newest basket."""
        sizes = self.counter.move_to(window, self._span_of(window, end_us))
        chosen, present = largest_segments(sizes, self._settings), int(np.count_nonzero(sizes.baskets))
        if present > len(chosen) and not self._segments_left_out:
            log.warning(
                f"there are {present:,} segments, and max_segments is {self._settings.max_segments:,}: only "
                "the largest get rules; raise max_segments, or set segment_field to a field with fewer values"
            )
        self._too_large, self._segments_left_out = sizes.too_large, present - len(chosen)
        self._counters = self.counter.count_segments(chosen)

    def mine(self, request: Request) -> Result:
        """A segment that has not changed gives the very result that it gave before."""
        result = self.whole.mine(self.counter.whole, request, self.counter.display_names)
        self._mined = {segment: self._mine_segment(segment, request) for segment in sorted(self._counters)}
        if not (self._mined or self._too_large or self._segments_left_out):
            return result
        segments = {segment: mined.result for segment, mined in self._mined.items()}
        return replace(
            result, segments=segments, too_large=self._too_large, segments_left_out=self._segments_left_out
        )

    def mine_alone(self, counter: Counter, segment: str | None) -> Result:
        """Mine only the baskets of this Counter, at the thresholds of the settings or not at all."""
        request = Request(with_rules=False, refuse=True, advised_segment=segment)
        miner = SegmentMiner(self._settings, self._constraints, segment)
        return miner.mine(counter, request, self.counter.display_names)

    def _mine_segment(self, segment: str, request: Request) -> _MinedSegment:
        counter, last = self._counters[segment], self._mined.get(segment)
        if last and last.revision == counter.revision:
            return last
        miner = last.miner if last else SegmentMiner(self._settings, self._constraints, segment)
        return _MinedSegment(
            miner, counter.revision, miner.mine(counter, request, self.counter.display_names)
        )

    def _span_of(self, window: Extent, end_us: int | None) -> Extent | None:
        """The latest part of the window, which `trend` compares with the rest."""
        trend, events = self._settings.trend, self.counter.events
        if trend is None:
            return None
        if not trend.timed:
            return events.last(trend.size, window)
        if end_us is None:
            rows = events.rows_of(window)
            end_us = int(events.times_us.max(initial=NO_TIME, where=rows)) + 1
            if end_us == NO_TIME + 1 and rows.any():
                raise InputError(
                    "a trend by time needs times: set time_field, or make it a number of baskets"
                )
        return window._replace(first=max(window.first, Position(end_us - trend.size)))


def mine_batch(
    batch: Batch, settings: Settings, request: Request | None = None, catalogue: Catalogue | None = None
) -> Result:
    """Mine all of the batch as one window. By default, thresholds that are over the budget are refused."""
    miner = WindowMiner.local(settings, catalogue)
    miner.counter.add(batch)
    miner.move_to(Extent())
    return miner.mine(request or Request(with_rules=False, refuse=True))
