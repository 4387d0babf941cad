"""The Counter that counts every pass with a hash tree, and carries its counts from window to window.

When the window slides, only the baskets that leave and enter go through the trees. Suppose that {a, b, c}
had count 7, and that two leaving baskets and one entering basket hold it: its count becomes 6, and no other
basket is read. Only a candidate that the last window did not have is counted in the whole window.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from stream_miner.counting.basket_log import BasketLog, PackedBaskets
from stream_miner.counting.carry import carry
from stream_miner.counting.checkpoint import Checkpoint
from stream_miner.counting.counter import Counts, Shortcuts, TreeShape
from stream_miner.counting.growing_array import GrowingArray
from stream_miner.counting.hash_tree import HashTree
from stream_miner.counting.levels import UNCOUNTED, Candidates, OverBudgetError
from stream_miner.counting.pairs import count_pairs
from stream_miner.counting.tid_lists import TidLists, scan
from stream_miner.data.baskets import Flags, Int32s, Int64s
from stream_miner.jit import begin

# Roughly how many nanoseconds a basket takes in a tree or in the inverted index.
STEPS_A_BASKET = 500
_PAIRS_IN_A_PIECE = 2**22
_revisions = count()


class Move(NamedTuple):
    """The baskets that leave a window, and those that enter it."""

    leaving: Int64s
    entering: Int64s

    @property
    def size(self) -> int:
        return len(self.leaving) + len(self.entering)


@dataclass
class _Carried:
    """The candidates of one length, with counts that follow the window."""

    candidates: Candidates
    # Whether Apriori has asked for them since the last slide. If not, the next slide drops them.
    used: bool = True
    tree: HashTree | None = None
    # Waits for the slide that another thread is counting.
    sliding: Callable[[], None] | None = None

    def slide(self, baskets: PackedBaskets, item_limit: int, leaving: int) -> None:
        if self.tree is None:
            # The counts were given out as an answer, so the tree must change a copy.
            self.candidates = self.candidates._replace(counts=self.candidates.counts.copy())
            self.tree = HashTree(self.candidates)
        self.tree.add(baskets, item_limit, leaving)

    def finish(self) -> None:
        # The job refers to this object, so keeping it would leave both to the garbage collector.
        wait, self.sliding = self.sliding, None
        if wait:
            wait()


class TreeCounter:
    """A Counter of those rows of a log that are `inside`. `CountedLog` moves it."""

    # Counts are dropped once the baskets that leave and enter exceed this share of the window.
    recount_share = 1.0

    def __init__(self, log: BasketLog, span: TreeCounter | None = None) -> None:
        self._log, self.span = log, span
        self.baskets, self.revision = 0, next(_revisions)
        # The count at which pairs were last asked for. The budget may have raised it above the settings'.
        self.last_min_count = 0
        self._inside, self._item_counts = log.table.column(np.bool_), GrowingArray(np.int64)
        # The items that carried counts may involve. A slide ignores all others.
        self._tracked = GrowingArray(np.bool_)
        self.forget()

    @property
    def names(self) -> list[str]:
        return self._log.names

    @property
    def inside(self) -> Flags:
        return self._inside.values

    @property
    def item_counts(self) -> Int64s:
        return self._item_counts.values

    def move_items(self, rows: Move) -> None:
        """Begin a move with pass 1. `carry_counts`, `renumber` or `forget` must follow."""
        self.release()
        self.revision = next(_revisions)
        for carried in self._carried.values():
            carried.finish()
        if new_items := len(self.names) - len(self.item_counts):
            self._item_counts.extend(new_items, 0)
            self._tracked.extend(new_items, False)
        for moving, sign in ((rows.leaving, -1), (rows.entering, 1)):
            self._log.count_items(moving, sign, self.item_counts)
            self.inside[moving] = sign > 0
            self.baskets += sign * len(moving)

    def carry_counts(self, rows: Move) -> None:
        """Bring the carried counts up to date, or drop them if counting afresh will be less work."""
        if rows.size > self.recount_share * self.baskets:
            self.forget()
        else:
            self._slide(rows)

    def tracks_too_many(self, min_count: int) -> bool:
        """Whether most of the tracked items have fallen below a quarter of this count."""
        tracked = self._tracked.values
        faded = np.count_nonzero(tracked & (self.item_counts < (min_count + 3) // 4))
        return bool(2 * faded > np.count_nonzero(tracked) + 100)

    def renumber(self, former: Int64s) -> None:
        """Follow the log, whose item i had the number `former[i]` until now."""
        counts = self.item_counts[former]
        for by_item in (self._item_counts, self._tracked):
            by_item.resize(len(former))
        self.item_counts[:] = counts
        self.forget()

    def restore(self, checkpoint: Checkpoint) -> None:
        """Take over the counts that were saved for this window, unless its items or their numbers differ."""
        names, item_counts = checkpoint.names, checkpoint.item_counts
        if self.names[: len(names)] == names and np.array_equal(self.item_counts[: len(names)], item_counts):
            # The saved pairs are only the frequent ones, which is too few to carry.
            for candidates in checkpoint.passes[1:]:
                self._tracked.values |= self._flag(candidates.prefixes, candidates.last)
                self._carried[candidates.length] = _Carried(candidates)

    def release(self) -> None:
        self._scanned: tuple[Flags, TidLists] | None = None

    def baskets_by_size(self) -> Int64s:
        return np.bincount(np.diff(self._log.starts)[self.inside])

    def pairs_at_least(self, items: Int32s, min_count: int, limit: int) -> Counts:
        """The tree counts every pair that some basket holds or, if those are too many, the frequent ones."""
        self.last_min_count = min_count
        try:
            pairs, _ = self._pairs_afresh(items, 1, limit)
        except OverBudgetError:
            pairs, _ = self._pairs_afresh(items, min_count, limit)
        return self.count(pairs)

    def count_pairs(self, items: Int32s, others: Int32s) -> Int64s:
        keys = np.maximum(items, others).astype(np.int64) << 32 | np.minimum(items, others)
        order, counts = np.argsort(keys), np.zeros(len(keys), np.int64)
        keys = keys[order]
        for seen in self._seen_pairs(self._flag(items, others)):
            seen_keys = seen.prefix_of_each()[:, 0].astype(np.int64) << 32 | seen.last
            places = np.searchsorted(keys, seen_keys).clip(max=len(keys) - 1)
            asked = keys[places] == seen_keys
            counts[order[places[asked]]] = seen.counts[asked]
        return counts

    def count(self, candidates: Candidates, shortcuts: Shortcuts | None = None) -> Counts:
        candidates = Candidates.uncounted(candidates.prefixes, candidates.starts, candidates.last)
        uncounted, carried = candidates.size, self._carried.get(candidates.length)
        if carried:
            carried.finish()
            uncounted = carry(carried.candidates, candidates)
            # A slightly larger set stays, with its tree, because the extra candidates may well return.
            carried.used |= not uncounted and carried.candidates.size <= 2 * candidates.size
        tree = self._count_new(candidates, shortcuts) if uncounted else None
        if uncounted or not (carried and carried.used):
            self._carried[candidates.length] = _Carried(candidates)
        return Counts(candidates, uncounted, tree)

    def _count_new(self, candidates: Candidates, shortcuts: Shortcuts | None) -> TreeShape | None:
        """Fill in the missing counts from the whole window, through a tree of those candidates alone."""
        places = np.flatnonzero(candidates.counts == UNCOUNTED)
        new = candidates.only(places)
        new.counts[:] = 0
        tree, wanted = HashTree(new), self._flag(new.prefixes, new.last)
        tree.add(self._log.select(np.flatnonzero(self.inside), wanted), len(wanted))
        candidates.counts[places] = new.counts
        self._tracked.values |= wanted
        return tree.shape

    def forget(self) -> None:
        """Drop all carried counts, so that the next passes count the window afresh."""
        self._tracked.values[:] = False
        self._carried: dict[int, _Carried] = {}
        self.release()

    def _slide(self, rows: Move) -> None:
        """Start the trees, on other threads if that pays. Nothing needs a tree's counts before its pass."""
        self._carried = {length: carried for length, carried in self._carried.items() if carried.used}
        # Leaving baskets come first, so that no count on the way exceeds those of both windows.
        baskets = self._log.select(np.concatenate(rows), self._tracked.values)
        for carried in self._carried.values():
            job = partial(carried.slide, baskets, len(self._tracked), len(rows.leaving))
            carried.used, carried.sliding = False, begin(job, STEPS_A_BASKET * rows.size)

    def _flag(self, *items: Int32s) -> Flags:
        flags = np.zeros(len(self.item_counts), np.bool_)
        for some in items:
            flags[some] = True
        return flags

    def _pairs_afresh(self, items: Int32s, min_count: int, limit: int) -> tuple[Candidates, int]:
        """The tid-lists are kept until `release`, for the later passes and the budget's other attempts."""
        wanted = self._flag(items)
        if self._scanned is None or (wanted > self._scanned[0]).any():
            self._scanned = None
            self._scanned = wanted, scan(self._log.packed, self.inside, self.item_counts, wanted)
        return count_pairs(self._log, self._scanned[1], items, items, min_count, limit)

    def _seen_pairs(self, wanted: Flags) -> Iterator[Candidates]:
        """Every pair of these items that some basket holds, counted afresh in pieces of bounded size."""
        items = np.flatnonzero(wanted).astype(np.int32)
        tid_lists = scan(self._log.packed, self.inside, self.item_counts, wanted)
        step = max(1, _PAIRS_IN_A_PIECE // max(1, len(items)))
        for first in range(0, len(items), step):
            yield count_pairs(self._log, tid_lists, items[first : first + step], items, 1, step * len(items))[
                0
            ]
