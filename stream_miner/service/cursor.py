"""The miner's place in one partition's stored batches, and the upkeep of those behind it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from stream_miner.errors import UnavailableError
from stream_miner.mining.baskets import Baskets
from stream_miner.settings import Span
from stream_miner.store.batches import StoredBatches
from stream_miner.times import END_OF_TIME, NO_TIME
from stream_miner.windows.batch import Batch

log = logging.getLogger(__name__)

_MERGE_AT_ONCE = 16
_MOST_MERGED_ITEMS = 400_000


@dataclass(frozen=True)
class _Read:
    first_offset: int
    # Baskets and items, as a measure of size.
    size: int
    oldest_us: int
    newest_us: int
    merges: int = 0


class Cursor:
    def __init__(self, partition: int, batches: StoredBatches, window: Span) -> None:
        self._partition, self._batches = partition, batches
        self.offset = 0
        if batches.drop_if_damaged():
            log.warning("Redis lacks a batch of partition %d, which is read again from Kafka", partition)
        head = batches.head()
        self._epoch, self._stored_offset, self.floor_us = head.epoch, head.next_offset, head.floor_us
        # Earlier miners left gaps among these. Each later batch begins where the last one ended.
        self._inherited: Iterator[Batch] | None = batches.since(0)
        self._inherited_offset = head.next_offset
        self._held_back: Batch | None = None
        self._read: list[_Read] = []
        self._unmerged: list[_Read] = []
        self._reported = (0, NO_TIME)
        # A merged batch stays until the window has passed all of it.
        self._longest_merge_us = window.size // 8 if window.timed else END_OF_TIME

    def has_more(self) -> bool:
        if self.offset >= self._stored_offset:
            head = self._batches.head()
            if head.next_offset < self.offset or self._epoch not in (None, head.epoch):
                raise UnavailableError(f"Redis has lost batches of partition {self._partition}")
            self._epoch, self._stored_offset = head.epoch, head.next_offset
        return self.offset < self._stored_offset

    def next(self, limit: int | None = None) -> Batch | None:
        """The next batch, or as much of it as is below the offset `limit`."""
        batch = self._fetch() if self._held_back is None else self._held_back
        if batch is None:
            return None
        self._held_back = None
        if limit is not None and batch.next_offset > limit:
            self._held_back, batch = batch.between(limit, batch.next_offset), batch.between(0, limit)
        self.offset = batch.next_offset
        return batch

    def _fetch(self) -> Batch | None:
        if self._inherited is not None:
            if (batch := next(self._inherited, None)) is not None:
                return self._note(batch).between(self.offset, batch.next_offset)
            self._inherited = None
            if self.offset < self._inherited_offset:
                return self._nothing_until(self._inherited_offset)
        if not self.has_more():
            return None
        if (batch := self._batches.at(self.offset)) is None:
            raise UnavailableError(f"Redis lacks the batch at {self.offset} of partition {self._partition}")
        return self._note(batch)

    def _nothing_until(self, next_offset: int) -> Batch:
        nothing = Batch.numbered(Baskets.from_lists([]))
        return replace(nothing, partition=self._partition, first_offset=self.offset, next_offset=next_offset)

    def _note(self, batch: Batch) -> Batch:
        size = len(batch) + len(batch.baskets.items)
        oldest_us = int(np.min(batch.times_us, initial=END_OF_TIME))
        self._unmerged.append(_Read(batch.first_offset, size, oldest_us, batch.newest_us))
        return batch

    def tidy(self, floor_us: int) -> None:
        """Drop the batches that end before `floor_us`, and merge small ones."""
        if self._epoch is None or self._reported == (self.offset, floor_us):
            return
        self._reported = self.offset, floor_us
        passed = [read.first_offset for read in self._read + self._unmerged if read.newest_us < floor_us]
        self._batches.trim(self._epoch, self.offset, floor_us, passed)
        self._read = [read for read in self._read if read.newest_us >= floor_us]
        unmerged, self._unmerged = self._unmerged, []
        for read in unmerged:
            if read.newest_us >= floor_us:
                self._read.append(read)
                self._merge_last(self._epoch)

    def _merge_last(self, epoch: bytes) -> None:
        """Merge batches that have been merged equally often, so that each event is rewritten few times."""
        while len(run := self._read[-_MERGE_AT_ONCE:]) == _MERGE_AT_ONCE and run[0].merges == run[-1].merges:
            merged = _Read(
                run[0].first_offset,
                sum(read.size for read in run),
                min(read.oldest_us for read in run),
                max(read.newest_us for read in run),
                run[0].merges + 1,
            )
            fits = (
                merged.size <= _MOST_MERGED_ITEMS
                and merged.newest_us - merged.oldest_us <= self._longest_merge_us
            )
            if not (fits and self._batches.merge(epoch, [read.first_offset for read in run])):
                return
            self._read[-_MERGE_AT_ONCE:] = [merged]
