"""An array that grows at its end."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Always left after the last value, for kernels that load a whole vector.
_SPARE = 16


class GrowingArray[Scalar: np.generic]:
    def __init__(self, dtype: type[Scalar]) -> None:
        self._room: NDArray[Scalar] = np.empty(0, dtype)
        self.values = self._room

    def __len__(self) -> int:
        return len(self.values)

    def resize(self, size: int) -> None:
        """Values past the old size are undefined."""
        if not len(self._room) * 3 // 4 - _SPARE <= size <= len(self._room) - _SPARE:
            self._reallocate(size + size // 8 + _SPARE, kept=min(size, len(self)))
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
        first = len(self)
        self.resize(first + size)
        self.values[first:] = values

    def keep(self, rows: NDArray[np.bool_]) -> None:
        kept = self.values[rows]
        self.values[: len(kept)] = kept
        self.resize(len(kept))
