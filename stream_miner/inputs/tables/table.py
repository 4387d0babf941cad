"""What a CSV file, a workbook and a data frame have in common: rows under column names."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from stream_miner.data.baskets import Baskets
from stream_miner.errors import InputError
from stream_miner.inputs.cells import Cells

ITEM_WORDS = "item|product|article|artikel|sku"
_ITEM_HEADING = re.compile(rf"(({ITEM_WORDS})(s|\(s\))?|(col|column|v|x|unnamed:)(?=.*\d))?[ _.#-]*\d*", re.I)


class Table(ABC):
    # A column with no heading has a blank name.
    names: list[str]
    # False where 1.234 might be over a thousand, as in a file with semicolons.
    has_decimal_points = True

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def column(self, index: int) -> Cells: ...

    @abstractmethod
    def row_baskets(self, indices: Sequence[int]) -> Baskets:
        """A basket for each row, with an item from each of these columns."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user finds this row."""

    def holds_lists(self, index: int) -> bool:
        return False

    def true_rows(self, index: int) -> NDArray[Any] | None:
        """A shortcut for a column that is stored as booleans."""
        return None

    def check_digits(self, texts: Any) -> None:  # noqa: B027
        """Refuse ids or items that a spreadsheet has shortened, if the table may have come through one."""


def find_column(names: Sequence[str], field: str) -> int | None:
    """The column of this name, or failing that the one that differs only in case, spaces or punctuation."""
    found = [index for index, name in enumerate(names) if name == field]
    if not found and (key := _loose(field)):
        found = [index for index, name in enumerate(names) if _loose(name) == key]
    if len(found) > 1:
        raise InputError(f"columns {found[0] + 1} and {found[1] + 1} are both called {field!r}; rename one")
    return found[0] if found else None


def position_of(names: Sequence[str], field: str, noun: str = "column") -> int:
    """The position of the column or sheet that has this name or number."""
    if (index := find_column(names, field)) is not None:
        return index
    if field.isdecimal() and 1 <= int(field[:9]) <= len(names):
        return int(field) - 1
    found = f"the {noun}s are {list_names(names)}" if any(names) else f"there are {len(names)}"
    raise InputError(f"no {noun} is called {field!r}; {found}")


def is_item_heading(name: str) -> bool:
    """Whether this could head one of several columns of items: `Item 3`, `V3`, `3` or nothing."""
    return bool(_ITEM_HEADING.fullmatch(name))


def _loose(name: str) -> str:
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def list_names(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:25]) + (", ..." if len(names) > 25 else "")
