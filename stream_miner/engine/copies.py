"""Baskets that are made from other rows, such as a segment's or an order's, and leave when those do."""

from typing import Protocol

import numpy as np

from stream_miner.mining.baskets import Flags, Int64s, starts_of

# Dropping rows costs a pass over all of them, so it waits until this share is no longer needed.
_SHARE_WORTH_DROPPING = 0.25
_GONE = -1


def worth_dropping(needed: Flags) -> bool:
    return bool(np.count_nonzero(needed) < (1 - _SHARE_WORTH_DROPPING) * len(needed))


class _Movable(Protocol):
    def move_to(self, rows: Flags, recent: Flags | None) -> None: ...

    def keep(self, rows: Flags) -> None: ...


class Copies[Holder: _Movable]:
    """Each row of `holder` stands for one source row. One that leaves and comes back is copied again."""

    def __init__(self, holder: Holder) -> None:
        self.holder = holder
        self._sources: Int64s = np.empty(0, np.int64)

    def move(self, stays: Flags, entering: Int64s, recent: Flags | None) -> None:
        """The holder has just been given a basket for each entering source row."""
        sources = np.append(self._sources, entering)
        sources[: len(self._sources)][~stays[self._sources]] = _GONE
        inside = sources != _GONE
        self.holder.move_to(inside, None if recent is None else inside & recent[sources])
        if worth_dropping(inside):
            self.holder.keep(inside)
            sources = sources[inside]
        self._sources = sources

    def renumber(self, new_rows: Int64s) -> None:
        """Follow the source in dropping rows, none of which has a copy in the window."""
        self._sources = new_rows[self._sources]


def new_rows_after_keeping(rows: Flags) -> Int64s:
    new_rows = starts_of(rows)
    new_rows[_GONE] = _GONE
    return new_rows
