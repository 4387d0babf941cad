"""Frequent itemsets as columns. Objects and strings are made only when someone looks. Loads no kernel."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_miner.data.baskets import Int32s, Int64s, starts_of

if TYPE_CHECKING:
    import pandas

Items = tuple[str, ...]


class Itemset(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    items: Items
    count: int
    support: float
    segment: str | None = None
    names: dict[str, str] | None = None


class Counted(NamedTuple):
    """Itemsets of one length, a row of item numbers each, and their counts."""

    rows: Int32s
    counts: Int32s


@dataclass(frozen=True)
class Itemsets:
    """Itemsets of any length. Each has a number: with 3 items and 2 pairs, the pairs are numbers 3 and 4."""

    baskets: int
    names: Sequence[str]
    by_length: Sequence[Counted]
    segment: str | None = None
    display_names: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(len(group.counts) for group in self.by_length)

    def __repr__(self) -> str:
        return f"<{len(self):,} itemsets of {self.baskets:,} baskets>"

    def __iter__(self) -> Iterator[Itemset]:
        """The most frequent first."""
        items, counts = self.spell(np.arange(len(self))), self.counts.tolist()
        for number in np.lexsort((ranks(items), -self.counts)).tolist():
            shown = names_of(items[number], self.display_names) if self.display_names else None
            count = counts[number]
            yield Itemset(items[number], count, count / self.baskets, self.segment, shown or None)

    @cached_property
    def counts(self) -> Int64s:
        return np.concatenate([np.empty(0, np.int64), *(group.counts for group in self.by_length)])

    @cached_property
    def starts(self) -> Int64s:
        """The number of the first itemset of each length."""
        return starts_of(np.array([len(group.counts) for group in self.by_length], np.int64))

    def lengths_of(self, numbers: Int64s) -> Int64s:
        return np.searchsorted(self.starts, numbers, "right")

    def spell(self, numbers: Int64s) -> list[Items]:
        """The names, sorted by code point, of the itemsets with these ascending numbers."""
        starts = self.starts
        parts = np.split(numbers, np.searchsorted(numbers, starts[1:-1]))
        groups = [
            group.rows[part - start]
            for group, part, start in zip(self.by_length, parts, starts, strict=False)
        ]
        used = np.zeros(len(self.names), np.bool_)
        for rows in groups:
            used[rows] = True
        by_name = sorted(np.flatnonzero(used).tolist(), key=self.names.__getitem__)
        place = np.empty(len(self.names), np.int32)
        place[by_name] = np.arange(len(by_name))
        names = np.array([self.names[item] for item in by_name], object)
        spelled: list[Items] = []
        for rows in groups:
            spelled += zip(*names[np.sort(place[rows]).T].tolist(), strict=True)
        return spelled

    def to_pandas(self) -> pandas.DataFrame:
        """With mlxtend's column names, and the count."""
        import pandas

        itemsets = frozensets(self.spell(np.arange(len(self))))
        support = self.counts / max(1, self.baskets)
        return pandas.DataFrame({"support": support, "itemsets": itemsets, "count": self.counts})


def ranks(itemsets: Sequence[Items]) -> Int64s:
    ranks = np.empty(len(itemsets), np.int64)
    ranks[sorted(range(len(itemsets)), key=itemsets.__getitem__)] = np.arange(len(itemsets))
    return ranks


def frozensets(itemsets: Sequence[Items]) -> NDArray[np.object_]:
    return np.fromiter(map(frozenset, itemsets), object, len(itemsets))


def names_of(items: Iterable[str], display_names: Mapping[str, str]) -> dict[str, str]:
    return {item: display_names[item] for item in items if item in display_names}
