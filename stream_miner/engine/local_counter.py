"""The `WindowCounter` that keeps all baskets in this process.

It turns events into baskets, and a window into the ids of the baskets that leave and enter. An event's row
notes the id of its basket. The log finds baskets by their ids, so the events and each log drop their old rows
whenever it suits them.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from stream_miner.counting.basket_log import NO_BASKET
from stream_miner.counting.checkpoint import Checkpoint
from stream_miner.counting.counted_log import NO_MOVE, CountedLog
from stream_miner.counting.counter import Counter
from stream_miner.counting.growing_array import worth_dropping
from stream_miner.counting.tree_counter import Move
from stream_miner.data.baskets import Baskets, Flags, Int64s
from stream_miner.data.batch import Batch
from stream_miner.data.catalogue import Catalogue
from stream_miner.engine.items import ItemShaper
from stream_miner.engine.orders import OrderLines
from stream_miner.engine.segments import SegmentLogs
from stream_miner.engine.window_counter import WindowSizes
from stream_miner.rules.itemsets import names_of
from stream_miner.settings.core import CountingSettings
from stream_miner.windows.extent import Extent
from stream_miner.windows.held import HeldEvents


class LocalCounter:
    def __init__(
        self, settings: CountingSettings, catalogue: Catalogue, item_names: Sequence[str] = ()
    ) -> None:
        self._settings, self._shaper = settings, ItemShaper(settings, catalogue)
        self.events, self.display_names = HeldEvents(), dict[str, str]()
        self._all = CountedLog(settings, item_names)
        self.whole = self._all.counter
        column = self.events.table.column
        # By event. The basket of an order that comes line by line is noted on its earliest line.
        self._basket_ids, self._is_too_large = column(np.int64, NO_BASKET), column(np.bool_)
        self._is_counted, self._is_in_span = column(np.bool_), column(np.bool_)
        self._lines: OrderLines | None = None
        self._segments: SegmentLogs | None = None

    def add(self, batch: Batch) -> None:
        if not len(batch):
            return
        rows, details = slice(len(self.events), None), batch.details
        if details.lines is None:
            # This may refuse the batch, so it comes before anything is changed.
            ids, too_large = self._add_baskets(batch.baskets, batch.times_us)
            self.events.add(batch)
            self._basket_ids.values[rows], self._is_too_large.values[rows] = ids, too_large
        else:
            self.events.add(batch)
            self._lines = self._lines or OrderLines(self.events)
            self._lines.add(rows, batch.baskets)
        if details.segments is not None:
            self._segments = self._segments or SegmentLogs(self.events.table, self._settings, self._all.log)
            self._segments.add(rows, details.segments)
        self.display_names |= details.names

    def move_to(self, window: Extent, span: Extent | None) -> WindowSizes:
        too_large = self._move(
            self.events.rows_of(window), None if span is None else self.events.rows_of(span)
        )
        if self._segments is None:
            return WindowSizes(too_large, (), np.empty(0, np.int64))
        return WindowSizes(too_large, *self._segments.sizes(self._is_counted.values))

    def count_segments(self, segments: Collection[str]) -> Mapping[str, Counter]:
        if self._segments is None:
            return {}
        ids = np.where(self._is_counted.values, self._basket_ids.values, NO_BASKET)
        self._segments.move_to(segments, ids, self._is_in_span.values)
        return {name: counted.counter for name, counted in self._segments.logs.items()}

    def drop_before(self, extent: Extent) -> None:
        needed = self.events.needed_after(extent)
        if not worth_dropping(len(needed) - int(np.count_nonzero(needed)), len(needed)):
            return
        in_window = (self._lines.in_window if self._lines else self._is_counted).values
        if (in_window > needed).any():
            # Windows have been skipped, so some of these events are still counted.
            self._move(in_window & needed, self._is_in_span.values & needed if self.whole.span else None)
            self.count_segments(list(self._segments.logs) if self._segments else ())
        self._all.discard(self._basket_ids.values[~needed])
        if self._lines:
            self._lines.discard(~needed)
        self.events.keep(needed)
        if self._segments:
            self._segments.forget_unused_names()
        if self.display_names:
            self.display_names = names_of((self._lines or self._all).log.names, self.display_names)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.whole.restore(checkpoint)

    def baskets_of(self, segment: str | None) -> Baskets:
        """The window's baskets as they are mined. Only tuning needs to see them."""
        rows = self._is_counted.values
        if segment is not None:
            rows = rows & self._segments.rows_of([segment]) if self._segments else np.zeros_like(rows)
        return self._all.log.take(np.sort(self._basket_ids.values[rows]))

    def _add_baskets(self, baskets: Baskets, times_us: Int64s) -> tuple[Int64s, Flags | bool]:
        """Gives their ids, and which of them `max_basket` leaves out."""
        most = self._settings.max_basket
        ids = self._all.log.append(self._shaper.shape(baskets, times_us))
        return ids, self._shaper.larger_than(most, baskets) if most else False

    def _move(self, rows: Flags, in_span: Flags | None) -> int:
        """Count the baskets of these events. Gives how many were too large."""
        old_ids = ids = self._basket_ids.values
        if self._lines:
            # An order whose lines have changed leaves, and enters again as a new basket.
            old_ids, (changed, earliest, baskets) = ids.copy(), self._lines.move_to(rows)
            new_ids, is_too_large = self._add_baskets(baskets, self.events.times_us[earliest])
            ids[changed] = NO_BASKET
            ids[earliest], self._is_too_large.values[earliest] = new_ids, is_too_large
            rows = rows & (ids != NO_BASKET)
        too_large = 0
        if self._settings.max_basket:
            too_large = int(np.count_nonzero(rows & self._is_too_large.values))
            rows = rows > self._is_too_large.values
        self._all.move(
            _update(self._is_counted.values, rows, old_ids, ids),
            NO_MOVE if in_span is None else _update(self._is_in_span.values, in_span & rows, old_ids, ids),
        )
        if self._lines:
            self._all.discard(old_ids[old_ids != ids])
        return too_large


def _update(flags: Flags, new_flags: Flags, old_ids: Int64s, ids: Int64s) -> Move:
    """Set the flags of the events to the new ones, and give the baskets that leave and enter by that."""
    changed = flags != new_flags
    rows = np.flatnonzero(changed if ids is old_ids else changed | (ids != old_ids))
    move = Move(old_ids[rows[flags[rows]]], ids[rows[new_flags[rows]]])
    flags[:] = new_flags
    return move
