"""Events as arrays: what every reader of events, files and tables gives."""

from dataclasses import dataclass, field

import numpy as np

from stream_miner.mining.baskets import Baskets, Int64s
from stream_miner.times import NO_TIME
from stream_miner.windows.batch import Batch, hash_ids
from stream_miner.windows.details import Details


@dataclass(frozen=True)
class Events:
    """Baskets, each with its id (blank for none) and its time (NO_TIME for none)."""

    baskets: Baskets
    ids: list[str]
    times_us: Int64s
    details: Details = field(default_factory=Details)

    def __len__(self) -> int:
        return len(self.baskets)

    def take(self, rows: Int64s) -> Events:
        ids = [self.ids[row] for row in rows.tolist()]
        return Events(self.baskets.take(rows), ids, self.times_us[rows], self.details.take(rows))

    def in_time_order(self) -> Events:
        return self.take(time_order(self.times_us))

    def as_batch(self, default_time_us: int = NO_TIME) -> Batch:
        times_us = np.where(self.times_us == NO_TIME, default_time_us, self.times_us)
        ids = hash_ids(self.ids) if self.ids.count("") < len(self) else None
        return Batch.numbered(self.baskets, times_us, ids, details=self.details)


def time_order(times_us: Int64s) -> Int64s:
    """An event that has no time stays behind the one that it followed."""
    last_timed = np.maximum.accumulate(np.where(times_us != NO_TIME, np.arange(len(times_us)), 0))
    return np.argsort(times_us[last_timed], kind="stable")


def without_placeholders(baskets: Baskets, placeholders: tuple[str, ...]) -> Baskets:
    if not placeholders:
        return baskets
    names = ["" if name in placeholders else name for name in baskets.names]
    return Baskets.from_codes(baskets.starts, baskets.items, names)
