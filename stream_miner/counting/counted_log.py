"""A basket log with the Counter of its window. Callers name baskets by their ids, and never by their rows."""

from collections.abc import Sequence

import numpy as np

from stream_miner.counting.auto_counter import AutoCounter
from stream_miner.counting.basket_log import BasketLog
from stream_miner.counting.tree_counter import Move, TreeCounter
from stream_miner.data.baskets import Baskets, Int64s
from stream_miner.settings.core import CountingSettings

NO_MOVE = Move(np.empty(0, np.int64), np.empty(0, np.int64))


class CountedLog:
    def __init__(self, settings: CountingSettings, item_names: Sequence[str] = ()) -> None:
        """`item_names` are those of a checkpoint, whose counts are of use only under the same numbers."""
        self._settings, self.log = settings, BasketLog(item_names)
        span = TreeCounter(self.log) if settings.trend else None
        self.counter = (
            TreeCounter(self.log, span)
            if settings.counter == "hash-tree"
            else AutoCounter(self.log, span, settings.max_candidates)
        )
        self._awaits_checkpoint, self._items_when_numbered = bool(item_names), 0
        self._moved_since_review = 0

    @classmethod
    def of_all(cls, baskets: Baskets, settings: CountingSettings) -> CountedLog:
        counted = cls(settings)
        counted.move(NO_MOVE._replace(entering=counted.log.append(baskets)))
        return counted

    def move(self, window: Move, span: Move = NO_MOVE) -> None:
        """Move the window, and the trend's span within it, by the baskets with these ids."""
        rows_of, counter = self.log.rows_of, self.counter
        moves = [
            (each, Move(rows_of(ids.leaving), rows_of(ids.entering)))
            for each, ids in ((counter, window), (counter.span, span))
            if each
        ]
        for each, rows in moves:
            each.move_items(rows)
        if not self._review_items(window.size):
            for each, rows in moves:
                each.carry_counts(rows)
        self._awaits_checkpoint, counter.last_min_count = False, 0

    def discard(self, ids: Int64s) -> None:
        """These baskets are not in the window, and never will be."""
        kept = self.log.discard(ids)
        if kept is not None and isinstance(self.counter, AutoCounter):
            self.counter.index.keep(kept)

    def _review_items(self, moved: int) -> bool:
        """Number the items afresh, or else stop carrying counts, if the items call for it. Says if it did.

        Items change slowly, so they are looked at only once for each twentieth of the window that moves.
        """
        counter, span = self.counter, self.counter.span
        self._moved_since_review += moved
        if 20 * self._moved_since_review < counter.baskets or self._awaits_checkpoint:
            return False
        self._moved_since_review = 0
        min_count = max(counter.last_min_count, self._settings.count_for(counter.baskets))
        if self._needs_renumbering(min_count):
            former = self.log.renumber(counter.item_counts)
            self._items_when_numbered = len(former)
            for each in filter(None, (counter, span)):
                each.renumber(former)
        elif counter.tracks_too_many(min_count):
            for each in filter(None, (counter, span)):
                each.forget()
        else:
            return False
        return True

    def _needs_renumbering(self, min_count: int) -> bool:
        """Whether the items have doubled, or the frequent ones have drifted far from the order of counts."""
        self._items_when_numbered = self._items_when_numbered or len(self.log.names)
        if len(self.log.names) > 2 * self._items_when_numbered + 1000:
            return True
        counts = self.counter.item_counts[self.counter.item_counts >= min_count]
        # An item's pairs cost about its count times its place. Compare that cost with the best order's.
        places = np.arange(32, 32 + len(counts))
        return bool(counts @ places > 1.5 * (np.sort(counts)[::-1] @ places))
