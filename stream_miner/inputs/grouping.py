"""Which rows form each event."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.data.baskets import Baskets, Flags, Int64s


@dataclass(frozen=True)
class Grouping:
    """Event `e` has the rows `order[heads[e]:heads[e + 1]]`. No `order` means every row, as it stands.

    Rows with the ids 7, 8, 7 have the order [0, 2, 1] and the heads [0, 2].
    """

    heads: Int64s
    order: Int64s | None = None

    @classmethod
    def one_each(cls, counted: Flags) -> Grouping:
        rows = np.flatnonzero(counted)
        return cls(rows) if len(rows) == len(counted) else cls(np.arange(len(rows)), rows)

    @classmethod
    def by_key(cls, keys: NDArray[Any], distinct: int, counted: Flags) -> Grouping:
        """An event for each key, in the order in which they first appear. Keys are below `distinct`."""
        heads = run_starts(keys)
        # Most exports keep a basket's rows together, and need no sorting.
        if len(heads) <= distinct and counted.all():
            return cls(heads)
        rows = np.flatnonzero(counted)
        first_row = np.full(distinct, len(keys))
        np.minimum.at(first_row, keys[rows], rows)
        # Sorting the two numbers as one is several times quicker than a stable argsort.
        order = np.sort(first_row[keys[rows]] << 32 | rows) & 0xFFFF_FFFF
        return cls(run_starts(keys[order]), order)

    def __len__(self) -> int:
        return len(self.heads)

    @property
    def first_rows(self) -> Int64s:
        return self.heads if self.order is None else self.order[self.heads]

    def ordered(self, of_rows: NDArray[Any]) -> NDArray[Any]:
        return of_rows if self.order is None else of_rows[self.order]

    def reduce(self, operation: np.ufunc, of_rows: NDArray[Any]) -> NDArray[Any]:
        ordered = self.ordered(of_rows)
        return ordered if len(ordered) == len(self) else operation.reduceat(ordered, self.heads)

    def merge(self, of_rows: Baskets) -> Baskets:
        of_rows = of_rows if self.order is None else of_rows.take(self.order)
        return of_rows if len(of_rows) == len(self) else of_rows.joined(np.append(self.heads, len(of_rows)))


def run_starts(codes: NDArray[Any]) -> Int64s:
    """Where each run of equal codes begins."""
    is_start = np.ones(len(codes), np.bool_)
    is_start[1:] = codes[1:] != codes[:-1]
    return np.flatnonzero(is_start)


def without_repeats(baskets: Baskets) -> Baskets:
    size = max(len(baskets.names), 1)
    pairs = np.sort(np.arange(len(baskets)).repeat(np.diff(baskets.starts)) * size + baskets.items)
    rows, items = np.divmod(pairs[run_starts(pairs)], size)
    return Baskets(np.searchsorted(rows, np.arange(len(baskets) + 1)), items.astype(np.int32), baskets.names)
