"""Held events and the counts of their baskets, moved and trimmed together."""

from collections.abc import Iterable

import numpy as np

from stream_miner.engine.copies import worth_dropping
from stream_miner.engine.counted import CountedBaskets
from stream_miner.engine.orders import MergedOrders
from stream_miner.engine.result import Result
from stream_miner.engine.segments import SegmentedBaskets
from stream_miner.errors import InputError
from stream_miner.mining.baskets import Flags, padded
from stream_miner.mining.catalogue import Catalogue
from stream_miner.settings import Settings
from stream_miner.times import NO_TIME
from stream_miner.windows.batch import Batch
from stream_miner.windows.held import HeldEvents


class WindowMiner:
    def __init__(
        self, settings: Settings, catalogue: Catalogue | None = None, item_names: Iterable[str] = ()
    ) -> None:
        self._trend, self.held = settings.trend, HeldEvents()
        self.baskets = SegmentedBaskets(settings, catalogue or Catalogue(), item_names)
        self._orders: MergedOrders | None = None
        self._rows: Flags = np.empty(0, np.bool_)

    def add(self, batch: Batch) -> None:
        if not len(batch):
            return
        self.held.add(batch)
        self.baskets.event_names |= batch.details.names
        if batch.details.lines is None:
            self.baskets.add(batch.baskets, batch.times_us, batch.details.segments)
        else:
            self._orders = self._orders or MergedOrders(self.held, self.baskets)
            self._orders.add(batch)

    def move_to(self, rows: Flags, end_us: int | None = None) -> None:
        """Make these held rows the window. With no `end_us`, it ends at its newest basket."""
        recent = self._recent(rows, end_us)
        if self._orders:
            self._orders.move(self._rows, rows, recent)
        else:
            self.baskets.move_to(rows, recent)
        self._rows = rows

    def _recent(self, rows: Flags, end_us: int | None) -> Flags | None:
        if self._trend is None:
            return None
        if not self._trend.timed:
            return self.held.last(self._trend.size, rows)
        times_us = self.held.times_us
        if end_us is None:
            end_us = int(times_us.max(initial=NO_TIME, where=rows)) + 1
            if end_us == NO_TIME + 1 and rows.any():
                raise InputError(
                    "a trend by time needs times: set time_field, or make it a number of baskets"
                )
        recent: Flags = rows & (times_us >= end_us - self._trend.size)
        return recent

    def mine_within_budget(self) -> Result:
        return self.baskets.mine(CountedBaskets.mine_within_budget)

    def mine_or_refuse(self, with_rules: bool = False) -> Result:
        return self.baskets.mine(lambda counted: counted.mine_or_refuse(with_rules))

    def mine_or_choose(self, with_rules: bool, max_rules: int) -> Result:
        return self.baskets.mine(lambda counted: counted.mine_or_choose(with_rules, max_rules))

    def keep(self, rows: Flags) -> bool:
        """Drop all other rows if there are enough of them, and say whether they were."""
        if not worth_dropping(rows):
            return False
        inside = padded(self._rows, len(rows))
        if (inside > rows).any():
            self.move_to(inside & rows)
        self._rows = inside[rows]
        self.held.keep(rows)
        (self._orders or self.baskets).keep(rows)
        if self.baskets.event_names:
            self.baskets.forget_names_but(
                (self._orders.lines if self._orders else self.baskets.whole.log).names
            )
        return True


def window_of_batch(batch: Batch, settings: Settings, catalogue: Catalogue | None = None) -> WindowMiner:
    """A miner whose window is all of the batch."""
    miner = WindowMiner(settings, catalogue)
    miner.add(batch)
    miner.move_to(miner.held.winners(np.ones(len(batch), np.bool_)))
    return miner


def mine_batch(
    batch: Batch, settings: Settings, with_rules: bool = False, catalogue: Catalogue | None = None
) -> Result:
    return window_of_batch(batch, settings, catalogue).mine_or_refuse(with_rules)
