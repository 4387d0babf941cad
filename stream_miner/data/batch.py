"""A batch: the baskets of one stretch of one partition, as columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from xxhash import xxh3_64_intdigest

from stream_miner.data.baskets import Baskets, Int64s, UInt64s
from stream_miner.data.details import Details
from stream_miner.times import NO_TIME

NO_ID = 0


@dataclass(frozen=True)
class Batch:
    """The accepted events from `first_offset` up to `next_offset`, in offset order. There may be none."""

    partition: int
    first_offset: int
    next_offset: int
    baskets: Baskets
    times_us: Int64s
    ids: UInt64s
    offsets: Int64s
    # The Kafka time of the last basket's record: the only order that partitions share.
    written_us: int = NO_TIME
    # Retention deleted unread events of this stretch, and they may be as recent as this.
    lost_until_us: int = NO_TIME
    details: Details = field(default_factory=Details)
    # The Kafka time of the last record whose event was already old when it was written.
    history_written_us: int = NO_TIME

    @classmethod
    def numbered(
        cls,
        baskets: Baskets,
        times_us: Int64s | None = None,
        ids: UInt64s | None = None,
        first: int = 0,
        details: Details | None = None,
    ) -> Batch:
        """Baskets that come from no topic, as one partition with offsets from `first`."""
        size = len(baskets)
        times_us = np.full(size, NO_TIME) if times_us is None else times_us
        ids = np.full(size, NO_ID, np.uint64) if ids is None else ids
        offsets = np.arange(first, first + size)
        return cls(0, first, first + size, baskets, times_us, ids, offsets, details=details or Details())

    @classmethod
    def concatenate(cls, batches: Sequence[Batch]) -> Batch:
        return cls(
            batches[0].partition,
            batches[0].first_offset,
            batches[-1].next_offset,
            Baskets.concatenate([batch.baskets for batch in batches]),
            np.concatenate([batch.times_us for batch in batches]),
            np.concatenate([batch.ids for batch in batches]),
            np.concatenate([batch.offsets for batch in batches]),
            max(batch.written_us for batch in batches),
            max(batch.lost_until_us for batch in batches),
            Details.concatenate([batch.details for batch in batches if len(batch)]),
            max(batch.history_written_us for batch in batches),
        )

    def __len__(self) -> int:
        return len(self.baskets)

    @property
    def newest_us(self) -> int:
        """A window that starts after this time has no use for the batch."""
        return int(self.times_us.max(initial=self.lost_until_us))

    def between(self, first_offset: int, next_offset: int) -> Batch:
        first_offset, next_offset = max(first_offset, self.first_offset), min(next_offset, self.next_offset)
        if (first_offset, next_offset) == (self.first_offset, self.next_offset):
            return self
        rows = np.arange(*np.searchsorted(self.offsets, [first_offset, next_offset]))
        return replace(
            self,
            first_offset=first_offset,
            next_offset=next_offset,
            baskets=self.baskets.take(rows),
            times_us=self.times_us[rows],
            ids=self.ids[rows],
            offsets=self.offsets[rows],
            details=self.details.take(rows),
        )


def hash_ids(ids: Iterable[str]) -> UInt64s:
    """Ids reach Redis only as hashes. A blank id is no id."""
    return np.array([xxh3_64_intdigest(text.encode()) if text else NO_ID for text in ids], np.uint64)
