"""The counts of one window, kept exact as it moves: only what enters and leaves is counted."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from stream_miner.counting import tid_lists as holders
from stream_miner.counting.basket_log import BasketLog
from stream_miner.counting.carry import carry
from stream_miner.counting.growing_array import GrowingArray
from stream_miner.counting.hash_tree import HashTree
from stream_miner.counting.levels import Candidates, Level, first_level
from stream_miner.counting.pair_table import PairTable, TableFullError
from stream_miner.counting.pairs import count_pairs
from stream_miner.counting.tid_lists import HolderIndex, Holders
from stream_miner.jit import begin
from stream_miner.mining.baskets import Flags, Int32s, Int64s

# When this share of the window enters or leaves, counting afresh is less work than carrying counts.
RECOUNT_SHARE = 0.25
MOST_CARRIED_PAIRS = 10_000_000
_PAIRS_IN_A_PIECE = 2**22


@dataclass
class _Carried:
    candidates: Candidates
    used: bool = True
    sliding: Callable[[], None] | None = None
    tree: HashTree | None = None

    def slide(self, baskets: tuple[Int64s, Int32s], item_limit: int, leaving: int) -> None:
        self.tree = self.tree or HashTree(self.candidates)
        self.tree.add(*baskets, item_limit, leaving)

    def finish(self) -> None:
        # The job refers to this object, so keeping it would leave both to the garbage collector.
        wait, self.sliding = self.sliding, None
        if wait:
            wait()


class WindowCounts:
    """Counts over the rows of a log that are inside the window."""

    def __init__(self, log: BasketLog, max_candidates: int) -> None:
        self.log = log
        self.baskets = self.moves = 0
        self._most_pairs = min(max_candidates, MOST_CARRIED_PAIRS)
        self._inside = GrowingArray(np.bool_)
        self._item_counts = GrowingArray(np.int64)
        # The items that have been frequent since counts were last forgotten; no candidate has any other.
        self._tracked = GrowingArray(np.bool_)
        self._names_when_numbered = 0
        self._forget()

    def _forget(self) -> None:
        self._tracked.values[:] = False
        self._carried: dict[int, _Carried] = {}
        self._pairs: PairTable | None = None
        self._scanned: tuple[Flags, Holders] | None = None
        self._index = HolderIndex(self.log)
        self._sliding = False
        self._pairs_seen = 0

    @property
    def inside(self) -> Flags:
        return self._inside.values

    @property
    def item_counts(self) -> Int64s:
        return self._item_counts.values

    def move_to(self, inside: Flags, min_count: int) -> None:
        """Make these rows the window. `min_count` is about where it will be mined."""
        self.finish_trees()
        log = self.log
        self.moves += 1
        self._inside.extend(len(log) - len(self._inside), False)
        for column in (self._item_counts, self._tracked):
            column.extend(len(log.names) - len(column), 0)
        # Leaving comes first, so that no count on the way exceeds both windows'.
        leaving, entering = np.flatnonzero(inside < self.inside), np.flatnonzero(inside > self.inside)
        for rows, sign in ((leaving, -1), (entering, 1)):
            log.count_items(rows, sign, self.item_counts)
            self.baskets += sign * len(rows)
        self.inside[:] = inside
        self.release_scan()
        if self._needs_renumbering(min_count):
            self._renumber()
        elif len(leaving) + len(entering) > RECOUNT_SHARE * self.baskets or self._tracks_too_many(min_count):
            self._forget()
        else:
            self._slide(leaving, entering)

    def _slide(self, leaving: Int64s, entering: Int64s) -> None:
        self._sliding = True
        self._carried = {length: carried for length, carried in self._carried.items() if carried.used}
        if self._pairs and not (self._pairs.is_worth_sliding and PairTable.can_hold(self.item_counts)):
            self._pairs = None
        steps = 500 * (len(leaving) + len(entering))
        # New candidates will need the index. It reads the log, and so must be done before this returns.
        finish_index = begin(self._index.index_new_rows, steps)
        try:
            self._begin_trees(leaving, entering, steps)
            with self._unless_pairs_overflow():
                if self._pairs:
                    self._pairs.add(leaving, -1)
                    self._pairs.add(entering, 1)
        finally:
            finish_index()

    def _begin_trees(self, leaving: Int64s, entering: Int64s, steps: int) -> None:
        """Nothing needs a tree's counts before its own pass."""
        tracked = self._tracked.values
        baskets = self.log.select(np.concatenate([leaving, entering]), tracked)
        for carried in self._carried.values():
            carried.used = False
            carried.sliding = begin(partial(carried.slide, baskets, len(tracked), len(leaving)), steps)

    def finish_trees(self) -> None:
        for carried in self._carried.values():
            carried.finish()

    @contextmanager
    def _unless_pairs_overflow(self) -> Iterator[None]:
        try:
            yield
        except TableFullError:
            self._pairs, self._pairs_seen = None, self._most_pairs

    def _tracks_too_many(self, min_count: int) -> bool:
        faded = self._tracked.values & (self.item_counts < (min_count + 3) // 4)
        return bool(2 * np.count_nonzero(faded) > np.count_nonzero(self._tracked.values) + 100)

    def _needs_renumbering(self, min_count: int) -> bool:
        """Whether the catalogue has doubled, or the items have drifted far from the order of their counts."""
        self._names_when_numbered = self._names_when_numbered or len(self.log.names)
        if len(self.log.names) > 2 * self._names_when_numbered + 1000:
            return True
        counts = self.item_counts[self.item_counts >= min_count]
        places = np.arange(32, 32 + len(counts))
        return bool(counts @ places > 1.5 * (np.sort(counts)[::-1] @ places))

    def _renumber(self) -> None:
        counts = self.item_counts[self.log.renumber(self.item_counts)]
        for column in (self._item_counts, self._tracked):
            column.resize(len(counts))
        self.item_counts[:] = counts
        self._names_when_numbered = len(counts)
        self._forget()

    def keep(self, rows: Flags) -> None:
        """Follow the log in dropping rows, none of which is inside."""
        self.moves += 1
        self._inside.keep(rows[: len(self._inside)])
        self._index.keep(rows)
        self.release_scan()

    def track(self, frequent: Flags, min_count: int) -> None:
        """Carry counts for these items from now on."""
        tracked = self._tracked.values
        # Counts that were saved under other constraints may have items that these leave out.
        if ((tracked > frequent) & (self.item_counts >= min_count)).any():
            self._forget()
        new = frequent & ~tracked
        tracked |= new
        if self._pairs and new.any():
            items = np.flatnonzero(new)
            rows = np.sort(self._index.find(items, self.inside, self.item_counts).rows).astype(np.int64)
            rows = rows[np.append(True, rows[1:] != rows[:-1])]
            with self._unless_pairs_overflow():
                self._pairs.seat(items, rows)

    def carried_pairs(self) -> PairTable | None:
        """The table of all pairs of tracked items, if the window is sliding and they fit."""
        fits = 2 * self._pairs_seen < self._most_pairs and PairTable.can_hold(self.item_counts)
        if self._pairs is None and self._sliding and fits:
            rows = np.flatnonzero(self.inside)
            self._pairs = PairTable(self.log, rows, self._most_pairs)
            with self._unless_pairs_overflow():
                self._pairs.seat(np.flatnonzero(self._tracked.values), rows)
        return self._pairs

    def count_pairs(self, items: Level, frequent: Flags, min_count: int, limit: int) -> Candidates:
        """The pairs that reach `min_count`, from scratch. Raises OverBudgetError if they exceed `limit`."""
        if self._scanned is None or (frequent > self._scanned[0]).any():
            self.release_scan()
            self._scanned = frequent, holders.scan(self.log, self.inside, self.item_counts, frequent)
        pairs, self._pairs_seen = count_pairs(self.log, self._scanned[1], items, items.last, min_count, limit)
        return pairs

    def seen_pairs(self, wanted: Flags) -> Iterator[Candidates]:
        """Every pair of these items that some basket holds, counted afresh in pieces of bounded size."""
        items = np.flatnonzero(wanted)
        found = holders.scan(self.log, self.inside, self.item_counts, wanted)
        step = max(1, _PAIRS_IN_A_PIECE // max(1, len(items)))
        for first in range(0, len(items), step):
            piece = items[first : first + step]
            level = first_level(piece, self.item_counts[piece])
            yield count_pairs(self.log, found, level, items.astype(np.int32), 1, step * len(items))[0]

    def of_pairs(self, items: Int32s, others: Int32s) -> Int64s:
        """The counts of these distinct pairs of tracked items, be they frequent or not."""
        if self._pairs:
            return self._pairs.counts_of(items, others)
        keys = np.maximum(items, others).astype(np.int64) << 32 | np.minimum(items, others)
        order, counts = np.argsort(keys), np.zeros(len(keys), np.int64)
        keys = keys[order]
        wanted = np.zeros(len(self.item_counts), np.bool_)
        wanted[items] = wanted[others] = True
        for seen in self.seen_pairs(wanted):
            seen_keys = seen.prefix_of_each()[:, 0].astype(np.int64) << 32 | seen.last
            places = np.searchsorted(keys, seen_keys).clip(max=len(keys) - 1)
            asked = keys[places] == seen_keys
            counts[order[places[asked]]] = seen.counts[asked]
        return counts

    def baskets_by_size(self) -> Int64s:
        """How many baskets have no item, one item, two and so on."""
        return np.bincount(np.diff(self.log.starts)[: len(self.inside)][self.inside])

    def release_scan(self) -> None:
        """It takes about half as much memory as the baskets, and serves only the passes of one window."""
        self._scanned = None

    def holders(self, items: Int64s) -> Holders:
        if self._scanned and self._scanned[0][items].all():
            return self._scanned[1]
        return self._index.find(items, self.inside, self.item_counts)

    def carries(self, length: int) -> bool:
        return length in self._carried

    def recall(self, candidates: Candidates) -> int:
        """Fill in the counts that were carried. Gives how many candidates are left uncounted."""
        carried = self._carried.get(candidates.length)
        if carried is None:
            return candidates.size
        carried.finish()
        uncounted = carry(carried.candidates, candidates)
        # A slightly larger set stays, with its tree: the extra ones may well return.
        carried.used |= not uncounted and carried.candidates.size <= 2 * candidates.size
        return uncounted

    def remember(self, candidates: Candidates, any_new: bool) -> None:
        carried = self._carried.get(candidates.length)
        if any_new or carried is None or not carried.used:
            self._carried[candidates.length] = _Carried(candidates)

    def restore(self, names: list[str], item_counts: Int64s, passes: Iterable[Candidates]) -> None:
        """Take over counts that were saved for this window, unless its items or their numbers differ."""
        size = len(names)
        if self.log.names[:size] != names or not np.array_equal(self.item_counts[:size], item_counts):
            return
        for candidates in passes:
            self._tracked.values[candidates.prefixes] = self._tracked.values[candidates.last] = True
            self.remember(candidates, any_new=True)
