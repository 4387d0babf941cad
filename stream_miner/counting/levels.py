"""The candidates of one pass, and its frequent itemsets, as arrays. Loads no kernel.

An itemset is a row of item numbers in falling order, so its rarest item comes first. The rows are sorted.
Itemsets that differ only in their last item share a prefix. These are the triples 520, 521 and 630:

    prefixes   5 2   5 3   6 3
    starts     0     2     2     3
    last       0 1         0
"""

from typing import NamedTuple

import numpy as np

from stream_miner.data.baskets import Int32s, Int64s, UInt64s

UNCOUNTED = -1
# Item numbers run from the most frequent up, so one word of flags covers the items that matter most.
POPULAR = 64


class Candidates(NamedTuple):
    """Row p of `prefixes` followed by each item of `last[starts[p]:starts[p + 1]]`, which ascend."""

    prefixes: Int32s
    starts: Int64s
    last: Int32s
    counts: Int32s

    @classmethod
    def uncounted(cls, prefixes: Int32s, starts: Int64s, last: Int32s) -> Candidates:
        return cls(prefixes, starts, last, np.full(len(last), UNCOUNTED, np.int32))

    @property
    def size(self) -> int:
        return len(self.last)

    @property
    def length(self) -> int:
        return int(self.prefixes.shape[1]) + 1

    def only(self, chosen: Int64s) -> Candidates:
        """The candidates at these ascending places, with no prefix that they do not need."""
        starts = np.searchsorted(chosen, self.starts)
        used = np.flatnonzero(np.diff(starts))
        starts = np.append(starts[used], len(chosen))
        return Candidates(self.prefixes[used], starts, self.last[chosen], self.counts[chosen])

    def prefix_of_each(self) -> Int32s:
        return self.prefixes.repeat(np.diff(self.starts), axis=0)

    def count_of(self, items: list[int]) -> int | None:
        """The count of the candidate with these items, if there is one."""
        *prefix, last = sorted(items, reverse=True)
        for row in np.flatnonzero((self.prefixes == prefix).all(axis=1)):
            extensions = slice(self.starts[row], self.starts[row + 1])
            for count in self.counts[extensions][self.last[extensions] == last]:
                return int(count)
        return None


class Level(NamedTuple):
    """The frequent itemsets of one length. Each links to its subsets, so nothing has to be searched for."""

    rows: Int32s
    counts: Int32s
    # `subsets[i, j]` is the row, one level below, of itemset i without its j-th item.
    subsets: Int32s
    # Itemset p of the level below is the prefix of rows `starts[p]:starts[p + 1]`, which end in `last`.
    # `popular[p]` has a bit for each of those last items whose number is under 64.
    starts: Int64s
    popular: UInt64s
    last: Int32s

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def length(self) -> int:
        return int(self.rows.shape[1])


def most_first(counts: Int64s) -> Int64s:
    """The positions in order of falling count, and equal counts in order of position."""
    # Sorting count and position as one integer is faster than a stable argsort.
    packed: Int64s = np.sort((-counts << 32) + np.arange(len(counts)))
    return packed & 0xFFFFFFFF


class OverBudgetError(Exception):
    """Try a higher count. The argument is the name of the setting that this one would exceed."""
