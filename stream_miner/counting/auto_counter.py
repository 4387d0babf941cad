"""The default Counter, which gives each job to the fastest method for it. See docs/counting.md.

Like `TreeCounter`, it carries the counts of longer itemsets through hash trees. It differs in two ways: pairs
are counted row by row, or in a table that slides, and new candidates are counted with bitmaps.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from stream_miner.counting.basket_log import BasketLog
from stream_miner.counting.bitmaps import PairBitmaps
from stream_miner.counting.counter import Counts, Shortcuts, TreeShape
from stream_miner.counting.levels import Candidates
from stream_miner.counting.pair_table import PairTable, TableFullError
from stream_miner.counting.tid_lists import InvertedIndex, TidLists
from stream_miner.counting.tree_counter import STEPS_A_BASKET, Move, TreeCounter
from stream_miner.data.baskets import Flags, Int32s, Int64s
from stream_miner.jit import begin

MOST_CARRIED_PAIRS = 10_000_000


class AutoCounter(TreeCounter):
    # Bitmaps count afresh so quickly that carrying pays only for slides of up to an eighth of the window.
    recount_share = 0.25
    _table: PairTable | None

    def __init__(self, log: BasketLog, span: TreeCounter | None, max_candidates: int) -> None:
        self._most_pairs = min(max_candidates, MOST_CARRIED_PAIRS)
        super().__init__(log, span)

    def release(self) -> None:
        super().release()
        self._bitmaps: PairBitmaps | None = None

    def pairs_at_least(self, items: Int32s, min_count: int, limit: int) -> Counts:
        self.last_min_count = min_count
        wanted = self._flag(items)
        self._track(wanted)
        if table := self._pair_table():
            return Counts(table.frequent(items, wanted, min_count))
        pairs, self._pairs_seen = self._pairs_afresh(items, min_count, limit)
        return Counts(pairs)

    def count_pairs(self, items: Int32s, others: Int32s) -> Int64s:
        if self._table and self._tracked.values[items].all() and self._tracked.values[others].all():
            return self._table.counts_of(items, others)
        return super().count_pairs(items, others)

    def _count_new(self, candidates: Candidates, shortcuts: Shortcuts | None) -> TreeShape | None:
        if shortcuts is None:
            # The tree will track items that the table knows nothing of.
            self._table = None
            return super()._count_new(candidates, shortcuts)
        if shortcuts.infer and candidates.length not in self._carried:
            shortcuts.infer(candidates)
        if self._bitmaps is None or self._bitmaps.pairs is not shortcuts.pairs:
            self._bitmaps = PairBitmaps(self._log, shortcuts.pairs, self.item_counts, self._tid_lists)
        self._bitmaps.count(candidates)
        return None

    def forget(self) -> None:
        super().forget()
        self.index = InvertedIndex(self._log)
        self._table = None
        # A table is dear to fill, so it waits until the window has slid and the pairs are known to fit.
        self._has_slid, self._pairs_seen = False, 0

    def _slide(self, rows: Move) -> None:
        self._has_slid = True
        if self._table and not (self._table.is_worth_sliding and PairTable.can_hold(self.item_counts)):
            self._table = None
        # New candidates will need the index. It reads the log, and so must be done before this returns.
        finish_index = begin(self.index.update, STEPS_A_BASKET * rows.size)
        try:
            super()._slide(rows)
            with self._unless_table_overflows():
                if self._table:
                    self._table.add(rows.leaving, -1)
                    self._table.add(rows.entering, 1)
        finally:
            finish_index()

    def _track(self, frequent: Flags) -> None:
        """Carry counts for these items from now on."""
        tracked = self._tracked.values
        new = frequent > tracked
        tracked |= new
        if self._table and new.any():
            items = np.flatnonzero(new)
            rows = np.sort(self.index.find(items, self.inside, self.item_counts).rows).astype(np.int64)
            is_first = np.ones(len(rows), np.bool_)
            is_first[1:] = rows[1:] != rows[:-1]
            with self._unless_table_overflows():
                self._table.track(items, rows[is_first])

    def _pair_table(self) -> PairTable | None:
        """The table of all pairs of tracked items, if the window is sliding and they fit."""
        is_due = self._table is None and self._has_slid and 2 * self._pairs_seen < self._most_pairs
        if is_due and PairTable.can_hold(self.item_counts):
            rows = np.flatnonzero(self.inside)
            self._table = PairTable(self._log, rows, self._most_pairs)
            with self._unless_table_overflows():
                self._table.track(np.flatnonzero(self._tracked.values), rows)
        return self._table

    @contextmanager
    def _unless_table_overflows(self) -> Iterator[None]:
        try:
            yield
        except TableFullError:
            self._table, self._pairs_seen = None, self._most_pairs

    def _tid_lists(self, items: Int64s) -> TidLists:
        if self._scanned and self._scanned[0][items].all():
            return self._scanned[1]
        return self.index.find(items, self.inside, self.item_counts)
