"""A dictionary-encoded column, so that Python visits each distinct value once and never loops over rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.data.baskets import Baskets, Flags, Int64s, starts_of
from stream_miner.inputs.scalars import as_text, normalised


@dataclass(frozen=True)
class Cells:
    """Entry `e` is `values[codes[e]]`. Without `starts` each row is one entry, and with them it is a list.

    The rows ["tea", "jam"], [] and ["tea"] have the codes [0, 1, 0], the values ["tea", "jam"] and the
    starts [0, 2, 2, 3]. Integer values may stay in an array, so that ids become text only when needed.
    """

    codes: NDArray[Any]
    values: Any
    starts: Int64s | None = None
    # True where the values are known to equal their `texts`.
    is_text: bool = False
    # For a table's column of lists, the rows that are not null.
    has_list: Flags | None = None

    @classmethod
    def of_baskets(cls, baskets: Baskets) -> Cells:
        return cls(baskets.items, baskets.names, baskets.starts)

    @cached_property
    def kinds(self) -> set[type]:
        return {int} if isinstance(self.values, np.ndarray) else set(map(type, self.values))

    @cached_property
    def texts(self) -> list[str]:
        if self.is_text:
            return list(self.values)
        if isinstance(self.values, np.ndarray):
            return [f"{number}" for number in self.values.tolist()]
        return normalised(list(map(str.strip if self.kinds == {str} else as_text, self.values)))

    @cached_property
    def bounds(self) -> Int64s:
        return np.arange(len(self.codes) + 1) if self.starts is None else self.starts

    def spread(self, of_values: Any, dtype: type = np.bool_) -> NDArray[Any]:
        """An array with an element for each entry, from a list with one for each value."""
        return np.array(of_values, dtype).take(self.codes)

    def filled(self) -> Flags:
        if self.kinds == {int} or all(self.texts):
            return np.ones(len(self.codes), np.bool_)
        return self.spread(list(map(bool, self.texts)))

    def for_entries(self, of_rows: NDArray[Any]) -> NDArray[Any]:
        return of_rows if self.starts is None else of_rows.repeat(np.diff(self.starts))

    def rows_with(self, entries: Flags) -> Flags:
        return entries if self.starts is None else np.diff(starts_of(entries)[self.starts]) > 0

    def texts_of(self, codes: NDArray[Any]) -> list[str]:
        in_order = np.array_equal(codes, np.arange(len(self.values)))
        return self.texts if in_order else np.array(self.texts, object)[codes].tolist()

    def trimmed(self) -> Cells:
        """With one code for values that read the same, such as 7, "7" and " 7"."""
        if isinstance(self.values, np.ndarray) or self.is_text or self.texts == self.values:
            return self
        return self.respelled(self.texts)

    def respelled(self, texts: Sequence[str]) -> Cells:
        """With these texts for the values, and one code for those that are equal."""
        code_of: dict[str, int] = {}
        merged = np.array([code_of.setdefault(text, len(code_of)) for text in texts], np.int32)
        return Cells(merged[self.codes], list(code_of), self.starts, is_text=True)

    def compact(self) -> Cells:
        """With only the values that some entry holds."""
        used = np.zeros(len(self.values), np.bool_)
        used[self.codes] = True
        values = self.values
        values = values[used] if isinstance(values, np.ndarray) else list(compress(values, used.tolist()))
        return replace(self, codes=(np.cumsum(used, dtype=np.int32) - 1).take(self.codes), values=values)

    def keep(self, entries: Flags) -> Cells:
        """The same rows, as lists of only these entries."""
        if entries.all():
            return self
        return replace(self, codes=self.codes[entries], starts=starts_of(entries)[self.bounds]).compact()

    def only(self, rows: Flags) -> Cells:
        """The same rows, with nothing in any but these."""
        if rows.all():
            return self
        if self.starts is not None:
            return self.keep(self.for_entries(rows))
        values = self.values.tolist() if isinstance(self.values, np.ndarray) else self.values
        return Cells(np.where(rows, self.codes, np.int32(len(values))), [*values, ""]).compact()

    def as_baskets(self) -> Baskets:
        return Baskets.from_codes(self.bounds, self.codes, self.values)


def combine(columns: Sequence[Cells]) -> tuple[Int64s, list[tuple[str, ...]]]:
    """The combinations of texts that these columns' rows hold, and first each row's position among them."""
    codes = first_rows = np.zeros(len(columns[0].codes), np.int64)
    for column in columns:
        pairs = codes * len(column.values) + column.codes
        _, first_rows, codes = np.unique(pairs, return_index=True, return_inverse=True)
    return codes, list(zip(*(column.texts_of(column.codes[first_rows]) for column in columns), strict=True))


def side_by_side(parts: Sequence[Baskets]) -> Baskets:
    """Each basket with its items from all the parts."""
    rows = np.arange(len(parts) * len(parts[0])).reshape(len(parts), -1).T.ravel()
    return Baskets.concatenate(parts).take(rows).joined(np.arange(len(parts[0]) + 1) * len(parts))
