"""An array that grows at its end."""

from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Scalar = TypeVar("Scalar", bound=np.generic)
# Always left after the last value, for kernels that load a whole vector.
_SPARE = 16


class Column(Generic[Scalar]):
    def __init__(self, dtype: type[Scalar]) -> None:
        self._room: NDArray[Scalar] = np.empty(0, dtype)
        self.values = self._room

    def __len__(self) -> int:
        return len(self.values)

    def resize(self, size: int) -> None:
        """Values past the old size are undefined."""
        if not len(self._room) // 8 - _SPARE <= size <= len(self._room) - _SPARE:
            # Room that is never written takes no memory.
            self._room = np.empty(2 * size + _SPARE, self._room.dtype)
            kept = min(size, len(self))
            self._room[:kept] = self.values[:kept]
        self.values = self._room[:size]

    def extend(self, size: int, values: Any) -> None:
        """Add `size` values, given as an array or as one value for all."""
        first = len(self)
        self.resize(first + size)
        self.values[first:] = values

    def keep(self, rows: NDArray[np.bool_]) -> None:
        kept = self.values[rows]
        self.values[: len(kept)] = kept
        self.resize(len(kept))
