"""Events as arrays: what every reader of events, files and tables gives."""

from dataclasses import dataclass, field

import numpy as np

from stream_miner.data.baskets import Baskets, Int64s
from stream_miner.data.batch import Batch, hash_ids
from stream_miner.data.details import Details
from stream_miner.times import NO_TIME


@dataclass(frozen=True)
class Events:
    """Baskets, each with its id (blank for none) and its time (NO_TIME for none)."""

    baskets: Baskets
    ids: list[str]
    times_us: Int64s
    details: Details = field(default_factory=Details)

    @classmethod
    def of_baskets(cls, baskets: Baskets) -> Events:
        return cls(baskets, [""] * len(baskets), np.full(len(baskets), NO_TIME))

    def __len__(self) -> int:
        return len(self.baskets)

    def __add__(self, other: Events) -> Events:
        baskets = Baskets.concatenate([self.baskets, other.baskets])
        details = Details.concatenate([self.details, other.details])
        return Events(baskets, self.ids + other.ids, np.append(self.times_us, other.times_us), details)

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
    """The rows in order of time. An event that has no time stays behind the one that it followed."""
    last_timed = np.maximum.accumulate(np.where(times_us != NO_TIME, np.arange(len(times_us)), 0))
    return np.argsort(times_us[last_timed], kind="stable")
