"""Keeps each segment's baskets counted apart, and chooses the segments that get rules.

A segment copies its baskets into a log of its own, where only its own items have numbers. Its passes then
cost as much as the segment is large. With shared numbers, each would cost as much as the catalogue is large.
"""

import heapq
from collections.abc import Collection
from itertools import compress, count, pairwise

import numpy as np

from stream_miner.counting.basket_log import NO_BASKET, BasketLog
from stream_miner.counting.counted_log import CountedLog
from stream_miner.counting.growing_array import RowTable
from stream_miner.counting.tree_counter import Move
from stream_miner.data.baskets import Baskets, Flags, Int64s, starts_of
from stream_miner.engine.window_counter import WindowSizes
from stream_miner.settings.core import CountingSettings, RuleSettings


def largest_segments(sizes: WindowSizes, settings: RuleSettings) -> list[str]:
    """All segments with a basket or, if those exceed `max_segments`, the largest, with ties by name."""
    baskets, most = sizes.baskets, settings.max_segments

    def named(chosen: Flags) -> list[str]:
        return [sizes.segments[place] for place in np.flatnonzero(chosen).tolist()]

    if np.count_nonzero(baskets) <= most:
        return named(baskets > 0)
    # A segment with fewer baskets than `min_count` has no rule, so it is not worth a place.
    least = max(settings.min_count, np.partition(baskets, -most)[-most])
    larger = named(baskets > least)
    return larger + heapq.nsmallest(most - len(larger), named(baskets == least))


class SegmentLogs:
    def __init__(self, events: RowTable, settings: CountingSettings, source: BasketLog) -> None:
        self._settings, self._source = settings, source
        self.logs: dict[str, CountedLog] = {}
        # Each segment has a number, its label. Label 0 is for the events that have no segment.
        self._names, self._label_of = [""], {"": 0}
        # By event: its label, the id in `source` of the basket that was copied, and the id of the copy.
        self._labels, self._is_in_span = events.column(np.int32), events.column(np.bool_)
        self._source_ids, self._ids = events.column(np.int64, NO_BASKET), events.column(np.int64, NO_BASKET)

    def add(self, rows: slice, segments: Baskets) -> None:
        """Label these events. The one item of a row of `segments`, if it has one, is the event's segment."""
        new = [name for name in segments.names if name not in self._label_of]
        self._label_of.update(zip(new, count(len(self._names))))
        self._names += new
        labels = np.array([self._label_of[name] for name in segments.names], np.int32)
        self._labels.values[rows][np.diff(segments.starts) > 0] = labels[segments.items]

    def sizes(self, rows: Flags) -> tuple[list[str], Int64s]:
        baskets = np.bincount(self._labels.values[rows], minlength=len(self._names))
        baskets[0] = 0
        return self._names, baskets

    def rows_of(self, segments: Collection[str]) -> Flags:
        wanted = np.zeros(len(self._names), np.bool_)
        wanted[[self._label_of.get(name, 0) for name in segments]] = True
        wanted[0] = False
        return wanted.take(self._labels.values)

    def move_to(self, segments: Collection[str], source_ids: Int64s, in_span: Flags) -> None:
        """Give these segments the baskets that `source_ids` notes for their events, and others none."""
        chosen, labels = self.rows_of(segments), self._labels.values
        source_ids, in_span = np.where(chosen, source_ids, NO_BASKET), in_span & chosen
        rows = np.flatnonzero((source_ids != self._source_ids.values) | (in_span != self._is_in_span.values))
        rows = rows[np.argsort(labels[rows], kind="stable")]
        # From here on, each array has an entry for each event that has changed, segment by segment.
        old, new = self._source_ids.values[rows], source_ids[rows]
        leaves, enters = (old != new) & (old != NO_BASKET), (old != new) & (new != NO_BASKET)
        leaves_span, enters_span = self._is_in_span.values[rows], in_span[rows]
        old_ids = self._ids.values[rows]
        ids, entering, entered = old_ids.copy(), self._source.take(new[enters]), starts_of(enters)
        for first, end in pairwise([*np.flatnonzero(np.diff(labels[rows], prepend=-1)).tolist(), len(rows)]):
            name, own = self._names[labels[rows[first]]], slice(first, end)
            counted = self.logs[name] = self.logs.get(name) or CountedLog(self._settings)
            if entered[first] < entered[end]:
                baskets = entering.take(np.arange(entered[first], entered[end]))
                ids[own][enters[own]] = counted.log.append(baskets)
            window = Move(old_ids[own][leaves[own]], ids[own][enters[own]])
            counted.move(window, Move(old_ids[own][leaves_span[own]], ids[own][enters_span[own]]))
            counted.discard(window.leaving)
            if not counted.counter.baskets:
                del self.logs[name]
        self._source_ids.values[rows], self._ids.values[rows] = new, ids
        self._is_in_span.values[rows] = enters_span

    def forget_unused_names(self) -> None:
        used = np.zeros(len(self._names), np.bool_)
        used[0] = used[self._labels.values] = True
        self._labels.values[:] = starts_of(used)[self._labels.values]
        self._names = list(compress(self._names, used.tolist()))
        self._label_of = dict(zip(self._names, count()))
