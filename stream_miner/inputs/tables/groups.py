"""Which rows of a table form each event."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.inputs.tables.columns import Column, run_starts
from stream_miner.mining.baskets import Baskets, Flags, Int64s


@dataclass(frozen=True)
class Groups:
    """Event `e` has the rows `order[heads[e]:heads[e + 1]]`. No `order` means every row, as it stands."""

    heads: Int64s
    order: Int64s | None = None

    @classmethod
    def one_each(cls, filled: Flags) -> Groups:
        rows = np.flatnonzero(filled)
        return cls(rows) if len(rows) == len(filled) else cls(np.arange(len(rows)), rows)

    @classmethod
    def by_key(cls, keys: NDArray[Any], distinct: int, filled: Flags) -> Groups:
        """In the order in which the keys, which are below `distinct`, first appear."""
        heads = run_starts(keys)
        # Most exports keep a basket's rows together, and need no sorting.
        if len(heads) <= distinct and filled.all():
            return cls(heads)
        rows = np.flatnonzero(filled)
        first_row = np.full(distinct, len(keys))
        np.minimum.at(first_row, keys[rows], rows)
        # Sorting the two numbers as one is several times quicker than a stable argsort.
        order = np.sort(first_row[keys[rows]] << 32 | rows) & 0xFFFF_FFFF
        return cls(run_starts(keys[order]), order)

    def __len__(self) -> int:
        return len(self.heads)

    def _ordered(self, by_row: NDArray[Any]) -> NDArray[Any]:
        return by_row if self.order is None else by_row[self.order]

    def first(self, by_row: NDArray[Any]) -> NDArray[Any]:
        return by_row[self.heads if self.order is None else self.order[self.heads]]

    def reduce(self, operation: np.ufunc, by_row: NDArray[Any]) -> NDArray[Any]:
        return operation.reduceat(self._ordered(by_row), self.heads)

    def merge(self, by_row: Baskets) -> Baskets:
        by_row = by_row if self.order is None else by_row.take(self.order)
        if len(by_row) == len(self):
            return by_row
        return Baskets(by_row.starts[np.append(self.heads, len(by_row))], by_row.items, by_row.names)

    def distinct(self, column: Column, counted: Flags) -> Baskets:
        """The different values that each event's `counted` rows hold, but for blanks."""
        codes, counted, size = self._ordered(column.codes), self._ordered(counted), len(column.values)
        events = np.repeat(np.arange(len(self)), np.diff(self.heads, append=len(codes)))
        pairs = np.sort((events * size + codes)[counted])
        events, codes = np.divmod(pairs[run_starts(pairs)], max(size, 1))
        starts = np.searchsorted(events, np.arange(len(self) + 1))
        return Column(codes, column.texts).compact().as_baskets(starts)
