"""An array that grows at its end, and a table whose columns are such arrays."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Always left after the last value, for kernels that load a whole vector.
_SPARE = 16


def worth_dropping(unneeded: int, rows: int) -> bool:
    """Dropping rows costs a pass over all of them, so it waits until over a quarter can go."""
    return 4 * unneeded > rows


class GrowingArray[Scalar: np.generic]:
    """`values` is the part of a larger array that is in use. A resize replaces it, so keep no view of it."""

    def __init__(self, dtype: type[Scalar]) -> None:
        self._room: NDArray[Scalar] = np.empty(0, dtype)
        self.values = self._room

    def __len__(self) -> int:
        return len(self.values)

    def resize(self, size: int) -> None:
        """Values past the old size are undefined."""
        room = len(self._room)
        if not room * 3 // 4 - _SPARE <= size <= room - _SPARE:
            self._reallocate(size + size // 8 + _SPARE, kept=min(size, len(self.values)))
        self.values = self._room[:size]

    def _reallocate(self, room: int, kept: int) -> None:
        # numpy resizes an array in place only if nothing else refers to it. Since Python 3.14 it takes an
        # attribute for such a reference, so the array is moved to a local variable.
        array = self._room
        del self.values, self._room
        if kept:
            # In place, so that a large column is never held twice. numpy refuses while a view of it lives.
            with suppress(ValueError):
                array.resize(room)
        if len(array) != room:
            array, old = np.empty(room, array.dtype), array
            array[:kept] = old[:kept]
        self._room = array

    def extend(self, size: int, values: Any) -> None:
        """Add `size` values, given as an array or as one value for all."""
        first = len(self.values)
        self.resize(first + size)
        self.values[first:] = values

    def keep(self, rows: NDArray[np.bool_]) -> None:
        kept = self.values[rows]
        self.values[: len(kept)] = kept
        self.resize(len(kept))


class RowTable:
    """Columns that gain and lose their rows together. Whoever notes something for each row adds a column."""

    def __init__(self) -> None:
        self._rows = 0
        self._columns: list[tuple[GrowingArray[Any], object]] = []

    def column[Scalar: np.generic](self, dtype: type[Scalar], default: int = 0) -> GrowingArray[Scalar]:
        """A new column, which has `default` in the rows so far and in each row that is added."""
        column = GrowingArray(dtype)
        column.extend(self._rows, default)
        self._columns.append((column, default))
        return column

    def grow(self, rows: int) -> None:
        self._rows += rows
        for column, default in self._columns:
            column.extend(rows, default)

    def keep(self, rows: NDArray[np.bool_]) -> None:
        self._rows = int(np.count_nonzero(rows))
        for column, _ in self._columns:
            column.keep(rows)
