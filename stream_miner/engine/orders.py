"""Makes baskets of orders that arrive line by line, with `line_field`."""

import numpy as np

from stream_miner.counting.basket_log import NO_BASKET, BasketLog
from stream_miner.data.baskets import Baskets, Flags, Int64s
from stream_miner.windows.held import HeldEvents


class OrderLines:
    def __init__(self, events: HeldEvents) -> None:
        self._events, self.log = events, BasketLog()
        # By event: the id of the line's items in the log, and whether the event is in the window.
        self._ids, self.in_window = events.table.column(np.int64, NO_BASKET), events.table.column(np.bool_)

    def add(self, rows: slice, items: Baskets) -> None:
        self._ids.values[rows] = self.log.append(items)

    def move_to(self, rows: Flags) -> tuple[Flags, Int64s, Baskets]:
        """Find the orders whose lines in the window have changed.

        Gives all of their lines, then the earliest line of each that is still in the window, and its basket.
        """
        assert self._events.orders
        orders, ids = self._events.orders.firsts, self._ids.values
        changed = np.zeros(len(rows), np.bool_)
        changed[orders[rows != self.in_window.values]] = True
        changed = changed[orders] & (ids != NO_BASKET)
        self.in_window.values[:] = rows
        lines = self._events.oldest_first(np.flatnonzero(rows & changed))
        lines = lines[np.argsort(orders[lines], kind="stable")]
        firsts = np.flatnonzero(np.diff(orders[lines], prepend=-1))
        return changed, lines[firsts], self.log.take(ids[lines]).joined(np.append(firsts, len(lines)))

    def discard(self, rows: Flags) -> None:
        self.log.discard(self._ids.values[rows])
        # Numbering the items afresh forgets those that no line holds.
        self.log.renumber(np.zeros(len(self.log.names), np.int64))
