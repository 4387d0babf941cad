"""What some settings add to each event: its part in an order's life, its segment, and display names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stream_miner.data.baskets import Baskets, Flags, Int64s, UInt64s

ARRAYS = {"versions": np.int64, "cancelled": np.bool_, "lines": np.uint64, "reopens": np.bool_}


@dataclass(frozen=True)
class Details:
    """Columns beside the events. The settings alone decide which are there, and the others are None."""

    # With `version_field`: of the events with one id, the greatest wins. Otherwise their times decide.
    versions: Int64s | None = None
    # With `cancel_if`: such an event can win, and is then no basket.
    cancelled: Flags | None = None
    # With `line_field`: a hash of the line's id. Each line has a winner, and these form the basket.
    lines: UInt64s | None = None
    # With `segment_field`: a row's one item is its segment. A row with none counts only among all baskets.
    segments: Baskets | None = None
    # With `name_field`: display names by item.
    names: Mapping[str, str] = field(default_factory=dict)
    # The cancelled rows that in fact take back earlier cancellations. Only a batch that has one has this.
    reopens: Flags | None = None

    @classmethod
    def concatenate(cls, parts: Sequence[Details]) -> Details:
        if any(part.reopens is not None for part in parts):
            parts = [replace(part, reopens=part.reopening_rows()) for part in parts]
        columns: dict[str, Any] = {
            "names": {item: name for part in parts for item, name in part.names.items()}
        }
        for name in (*ARRAYS, "segments"):
            if present := [column for part in parts if (column := getattr(part, name)) is not None]:
                columns[name] = (np.concatenate if name in ARRAYS else Baskets.concatenate)(present)
        return cls(**columns)

    def reopening_rows(self) -> Flags | None:
        if self.reopens is None and self.cancelled is not None:
            return np.zeros_like(self.cancelled)
        return self.reopens

    def arrays(self) -> dict[str, Any]:
        return {name: column for name in ARRAYS if (column := getattr(self, name)) is not None}

    def take(self, rows: Int64s) -> Details:
        segments = None if self.segments is None else self.segments.take(rows)
        arrays = {name: column[rows] for name, column in self.arrays().items()}
        return Details(**arrays, segments=segments, names=self.names)
