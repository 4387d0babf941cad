"""Baskets as arrays, and what counts as an item. Loads no kernel, so ingest starts quickly."""

import numbers
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
UInt64s = NDArray[np.uint64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Baskets:
    """Basket `b` holds `items[starts[b]:starts[b + 1]]`, as positions in `names`.

    Names are distinct and never blank. An item may repeat within a basket, and counts once.
    """

    starts: Int64s
    items: Int32s
    names: list[str]

    @classmethod
    def from_lists(cls, baskets: Iterable[Iterable[Hashable]]) -> Baskets:
        """Takes each basket as it comes, so that one from a generator is freed while it is still in cache."""
        code_of: defaultdict[Hashable, int] = defaultdict(count().__next__)
        look_up, codes, starts = code_of.__getitem__, list[int](), [0]
        for basket in baskets:
            codes += map(look_up, basket)
            starts.append(len(codes))
        packed = np.frombuffer(array("i", codes), np.int32)
        return cls.from_codes(np.frombuffer(array("q", starts), np.int64), packed, code_of)

    @classmethod
    def from_codes(cls, starts: NDArray[Any], codes: NDArray[Any], values: Iterable[object]) -> Baskets:
        """Baskets whose items are positions in `values`, which may still hold numbers, blanks and nulls."""
        names = name_items(values)
        if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and np.diff(np.sort(values)).all():
            return cls._of_arrays(starts, codes, names)
        distinct = dict.fromkeys(names)
        distinct.pop("", None)
        if len(distinct) == len(names):
            return cls._of_arrays(starts, codes, names)
        position = dict(zip(distinct, count()))
        positions = np.array([position.get(name, -1) for name in names], np.int32)
        return cls.without_blanks(starts, positions[codes], list(distinct))

    @classmethod
    def without_blanks(cls, starts: NDArray[Any], items: NDArray[Any], names: list[str]) -> Baskets:
        """Baskets in which -1 stands for no item."""
        named = items >= 0
        return cls._of_arrays(starts_of(named)[starts], items[named], names)

    @classmethod
    def _of_arrays(cls, starts: NDArray[Any], items: NDArray[Any], names: list[str]) -> Baskets:
        # A kernel would be compiled anew for an array that is read-only or strided.
        return cls(np.require(starts, np.int64, ["C", "W"]), np.require(items, np.int32, ["C", "W"]), names)

    @classmethod
    def concatenate(cls, parts: Sequence[Baskets]) -> Baskets:
        shifts = starts_of(np.array([len(part.names) for part in parts]))
        return cls.from_codes(
            starts_of(np.concatenate([np.diff(part.starts) for part in parts])),
            np.concatenate([part.items + shift for part, shift in zip(parts, shifts, strict=False)]),
            chain.from_iterable(part.names for part in parts),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def take(self, rows: NDArray[Any]) -> Baskets:
        """These baskets in this order, with only the names that they use."""
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = starts_of(lengths)
        items = self.items[np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)]
        used = np.zeros(len(self.names), np.bool_)
        used[items] = True
        names = [self.names[item] for item in np.flatnonzero(used).tolist()]
        return Baskets(starts, starts_of(used).astype(np.int32)[items], names)

    def beside(self, other: Baskets) -> Baskets:
        """Each basket together with the other's of the same row."""
        rows = np.arange(2 * len(self)).reshape(2, -1).T.ravel()
        return Baskets.concatenate([self, other]).take(rows).joined(np.arange(0, 2 * len(self) + 1, 2))

    def joined(self, starts: NDArray[Any]) -> Baskets:
        """One basket from each run of rows, where the runs begin at `starts`."""
        return Baskets(self.starts[starts], self.items, self.names)

    def to_lists(self) -> list[list[str]]:
        named = np.array(self.names, object)[self.items].tolist()
        return [named[start:end] for start, end in pairwise(self.starts.tolist())]


def starts_of(lengths: NDArray[Any]) -> Int64s:
    """Where each run begins when runs of these lengths lie end to end, and then where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def name_items(values: Iterable[Any]) -> list[str]:
    """`item_name` of each in one spelling, quickly for the usual kinds."""
    values = values.tolist() if isinstance(values, np.ndarray) else list(values)
    kinds = set(map(type, values))
    if kinds == {int}:
        return [f"{number}" for number in values]
    return composed(list(map(str.strip if kinds == {str} else item_name, values)))


def composed(texts: list[str]) -> list[str]:
    """The texts in Unicode's NFC, so that é has one spelling."""
    return texts if "".join(texts).isascii() else [unicodedata.normalize("NFC", text) for text in texts]


def item_name(value: object) -> str:
    """An item as trimmed text; blank for a null."""
    if type(value) is int:
        return str(value)
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    # A data frame turns a column of integers into floats as soon as one is missing.
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and value % 1 == 0:
        return str(int(value))  # type: ignore[call-overload]
    raise InputError(f"an item must be text or an integer, not {value!r}")
