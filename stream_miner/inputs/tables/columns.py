"""What the layouts need from a CSV file or a data frame: named columns, each as codes and distinct values."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.mining.baskets import Baskets, Flags, Int64s, item_name, starts_of

_YES = {"1", "1.0", "1,0", "1.00", "1,00", "true", "t", "yes", "y", "x", "wahr", "vrai"}
_NO = {"0", "0.0", "0,0", "0.00", "0,00", "false", "f", "no", "n", "", "?", "falsch", "faux"}
MARKS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
ITEM_WORDS = "item|product|article|artikel|sku"
_ITEM_HEADING = re.compile(rf"(({ITEM_WORDS})(s|\(s\))?|(col|column|v|x|unnamed:)(?=.*\d))?[ _.#-]*\d*", re.I)


@dataclass(frozen=True)
class Column:
    """Row `r` holds `values[codes[r]]`. The values are distinct, and Python visits them, never the rows.

    Integers stay in an array, so that a million ids become text only if someone asks.
    """

    codes: NDArray[Any]
    values: Sequence[object] | NDArray[np.integer]
    # Whether the values are known to be their own texts.
    is_trimmed: bool = False

    @cached_property
    def texts(self) -> list[str]:
        if self.is_trimmed:
            return cast(list[str], self.values)
        if isinstance(self.values, np.ndarray):
            return [f"{number}" for number in self.values.tolist()]
        return [value.strip() if type(value) is str else _text(value) for value in self.values]

    def filled(self) -> Flags:
        if isinstance(self.values, np.ndarray) or all(self.texts):
            return np.ones(len(self.codes), np.bool_)
        return self.spread(list(map(bool, self.texts)))

    def is_blank(self) -> bool:
        return not isinstance(self.values, np.ndarray) and not any(map(_text, self.values))

    def texts_of(self, codes: NDArray[Any]) -> list[str]:
        in_order = np.array_equal(codes, np.arange(len(self.values)))
        return self.texts if in_order else np.array(self.texts, object)[codes].tolist()

    def spread(self, flag_of_value: Sequence[bool]) -> Flags:
        flags: Flags = np.array(flag_of_value, np.bool_)[self.codes]
        return flags

    def trimmed(self) -> Column:
        """With one code for values that read the same, such as 7, "7" and " 7"."""
        if isinstance(self.values, np.ndarray) or self.is_trimmed or self.texts == self.values:
            return self
        return self.respelled(self.texts)

    def respelled(self, texts: Sequence[str]) -> Column:
        """With these texts for the values, and one code for those that are equal."""
        code_of: dict[str, int] = {}
        merged = np.array([code_of.setdefault(text, len(code_of)) for text in texts], np.int32)
        return Column(merged[self.codes], list(code_of), is_trimmed=True)

    def take(self, rows: NDArray[Any]) -> Column:
        return replace(self, codes=self.codes[rows]).compact()

    def compact(self) -> Column:
        """With only the values that some row holds."""
        used = np.zeros(len(self.values), np.bool_)
        used[self.codes] = True
        values = self.values
        values = values[used] if isinstance(values, np.ndarray) else list(compress(values, used.tolist()))
        return Column((np.cumsum(used, dtype=np.int32) - 1).take(self.codes), values, self.is_trimmed)

    def first_row(self, text: str) -> int:
        return int(np.argmax(self.codes == self.texts.index(text)))

    def as_baskets(self, starts: Int64s | None = None) -> Baskets:
        """These rows as items, in baskets that begin at `starts`, or else one to a basket."""
        starts = np.arange(len(self.codes) + 1) if starts is None else starts
        return Baskets.from_codes(starts, self.codes, self.values)


def _text(value: object) -> str:
    try:
        return item_name(value)
    except InputError:
        return str(value).lower() if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Entries:
    """A column in which row `r` holds the values from `starts[r]` to `starts[r + 1]`: one, or a list."""

    column: Column
    starts: Int64s
    # False for a null in place of a list.
    filled: Flags

    def keep(self, entries: Flags) -> Entries:
        return Entries(self.column.take(entries), starts_of(entries)[self.starts], self.filled)

    def as_baskets(self) -> Baskets:
        return self.column.as_baskets(self.starts)

    def beside(self, table: Table, index: int) -> Column:
        """Another column of the table, which has a value for each of these."""
        other = table.entries(index)
        if (differs := other.starts != self.starts).any():
            place = table.place(int(differs.argmax()) - 1)
            raise InputError(f"{place}: {table.names[index]!r} must have a value for each item")
        return other.column


def combine_codes(columns: Sequence[Column]) -> tuple[Int64s, Int64s]:
    """Each row's code among the combinations of values that occur, and the first row of each."""
    codes = first_rows = np.zeros(len(columns[0].codes), np.int64)
    for column in columns:
        pairs = codes * len(column.values) + column.codes
        _, first_rows, codes = np.unique(pairs, return_index=True, return_inverse=True)
    return codes, first_rows


def combine(columns: Sequence[Column]) -> tuple[Int64s, list[tuple[str, ...]]]:
    """Each row's code, and the combinations as text."""
    codes, first_rows = combine_codes(columns)
    parts = [column.texts_of(column.codes[first_rows]) for column in columns]
    return codes, list(zip(*parts, strict=True))


def run_starts(codes: NDArray[Any]) -> Int64s:
    """Where each run of equal codes begins."""
    is_start = np.ones(len(codes), np.bool_)
    is_start[1:] = codes[1:] != codes[:-1]
    return np.flatnonzero(is_start)


def gather(rows: Sequence[NDArray[Any]], codes: Sequence[NDArray[Any]], size: int, values: Any) -> Baskets:
    """Baskets from items that come column by column, each with the row that holds it."""
    all_rows, all_codes = (np.concatenate([np.zeros(0, np.int64), *parts]) for parts in (rows, codes))
    order = np.argsort(all_rows, kind="stable")
    return Baskets.from_codes(np.searchsorted(all_rows[order], np.arange(size + 1)), all_codes[order], values)


def side_by_side(parts: Sequence[Baskets]) -> Baskets:
    """Each basket with its items from all the parts."""
    shifts = starts_of(np.array([len(part.names) for part in parts]))
    rows = [np.arange(len(part)).repeat(np.diff(part.starts)) for part in parts]
    codes = [part.items + shift for part, shift in zip(parts, shifts, strict=False)]
    return gather(rows, codes, len(parts[0]), [name for part in parts for name in part.names])


class Table(ABC):
    """Rows under column names. A column with no heading has a blank name."""

    names: list[str]
    # False where 1.234 might be a thousand and more, as in a file with semicolons.
    has_decimal_points = True

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def column(self, index: int) -> Column: ...

    @abstractmethod
    def cells(self, indices: Sequence[int]) -> Baskets:
        """A basket a row, with an item from each of these columns."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user finds this row."""

    def holds_lists(self, index: int) -> bool:
        return False

    def entries(self, index: int) -> Entries:
        return Entries(self.column(index), np.arange(len(self) + 1), np.ones(len(self), np.bool_))

    def check_digits(self, texts: Any) -> None:  # noqa: B027
        """Refuse ids or items that a spreadsheet has shortened, if one can have."""

    def marked_rows(self, index: int) -> NDArray[Any]:
        """The rows that say yes in a one-hot column."""
        column = self.column(index)
        marks = [MARKS.get(text.lower()) for text in column.texts]
        if None in marks:
            row = int(column.spread([mark is None for mark in marks]).argmax())
            raise InputError(
                f"{self.place(row)}: {column.texts[column.codes[row]]!r} under {self.names[index]!r} is not "
                "1, 0, true or false; correct it, or name a column that is no item with "
                "--id-field or --time-field"
            )
        return np.flatnonzero(column.spread([bool(mark) for mark in marks]))


def find_column(names: Sequence[str], field: str) -> int | None:
    """The column of this name, or failing that the one that differs only in case, spaces or punctuation."""
    found = [index for index, name in enumerate(names) if name == field]
    if not found and (key := _loose(field)):
        found = [index for index, name in enumerate(names) if _loose(name) == key]
    if len(found) > 1:
        raise InputError(f"columns {found[0] + 1} and {found[1] + 1} are both called {field!r}; rename one")
    return found[0] if found else None


def required_column(table: Table, field: str) -> int:
    """The column of this name or number."""
    index = find_column(table.names, field)
    if index is not None:
        return index
    if field.isdecimal() and 1 <= int(field[:9]) <= len(table.names):
        return int(field) - 1
    found = (
        f"the columns are {list_names(table.names)}" if any(table.names) else f"there are {len(table.names)}"
    )
    raise InputError(f"no column is called {field!r}; {found}")


def is_item_heading(name: str) -> bool:
    """Whether this could head one of several columns of items: `Item 3`, `V3`, `3` or nothing."""
    return bool(_ITEM_HEADING.fullmatch(name))


def _loose(name: str) -> str:
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def list_names(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:25]) + (", ..." if len(names) > 25 else "")
