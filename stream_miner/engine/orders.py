"""Baskets from order lines. An order whose winning lines change leaves, and enters again as it is now."""

import numpy as np

from stream_miner.counting.basket_log import BasketLog
from stream_miner.engine.copies import Copies, new_rows_after_keeping
from stream_miner.engine.segments import SegmentedBaskets
from stream_miner.mining.baskets import Flags, padded
from stream_miner.windows.batch import Batch
from stream_miner.windows.held import HeldEvents


class MergedOrders:
    def __init__(self, held: HeldEvents, baskets: SegmentedBaskets) -> None:
        self._held, self._copies = held, Copies(baskets)
        self.lines, self._segments = BasketLog(), BasketLog()

    def add(self, batch: Batch) -> None:
        self.lines.append(batch.baskets)
        if batch.details.segments is not None:
            self._segments.append(batch.details.segments)

    def move(self, before: Flags, rows: Flags, recent: Flags | None) -> None:
        """An order's earliest line gives it its time and its segment."""
        held, orders = self._held, self._held.orders.firsts
        touched = np.zeros(len(rows), np.bool_)
        touched[orders[rows != padded(before, len(rows))]] = True
        touched = touched[orders]
        lines = held.oldest_first(np.flatnonzero(rows & touched))
        lines = lines[np.argsort(orders[lines], kind="stable")]
        starts = np.flatnonzero(np.diff(orders[lines], prepend=-1, append=-2))[: len(lines) + 1]
        earliest = lines[starts[:-1]]
        segments = self._segments.take(earliest) if len(self._segments) else None
        self._copies.holder.add(self.lines.take(lines).joined(starts), held.times_us[earliest], segments)
        self._copies.move(~touched, earliest, recent)

    def keep(self, rows: Flags) -> None:
        for log in filter(len, (self.lines, self._segments)):
            log.keep(rows)
            log.forget_unused_names()
        self._copies.renumber(new_rows_after_keeping(rows))
