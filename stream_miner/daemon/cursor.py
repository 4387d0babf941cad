"""The miner's position in one partition's stored batches. It also trims and merges those that it has read.

With batches of offsets 0 to 39 and 40 to 99, `next()` gives the first, and `offset` becomes 40. Then
`next(limit=70)` gives 40 to 69, and keeps the rest for the next call. `tidy` deletes a batch from Redis once
the window has passed its newest event, and merges small neighbours sixteen at a time.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high

from stream_miner.data.baskets import Baskets
from stream_miner.data.batch import Batch
from stream_miner.errors import UnavailableError
from stream_miner.settings import Span
from stream_miner.store.batches import BatchField, Stored, StoredBatches
from stream_miner.times import END_OF_TIME, NO_TIME

log = logging.getLogger(__name__)

_MERGE_AT_ONCE = 16
_MOST_MERGED_ITEMS = 400_000


@dataclass(frozen=True)
class _ReadBatch:
    field: BatchField
    next_offset: int
    # Baskets and items, as a measure of size.
    size: int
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
        # The batches from before this miner began have gaps, where earlier miners trimmed. Later ones don't.
        self._inherited: Iterator[Stored] | None = batches.since(0)
        self._inherited_offset = head.next_offset
        self._held_back: Batch | None = None
        self._read: list[_ReadBatch] = []
        self._unmerged: list[_ReadBatch] = []
        self._reported = (0, NO_TIME)
        # A merged batch stays until the window has passed all of it, so it must not span much time.
        self._longest_merge_us = window.size // 8 if window.timed else END_OF_TIME

    def has_more(self) -> bool:
        if self.offset >= self._stored_offset:
            head = self._batches.head()
            if head.next_offset < self.offset or self._epoch not in (None, head.epoch):
                raise self._changed()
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

    def _changed(self) -> UnavailableError:
        return UnavailableError(f"the batches of partition {self._partition} have changed in Redis")

    def _fetch(self) -> Batch | None:
        if self._inherited is not None:
            if stored := next(self._inherited, None):
                if stored.batch.first_offset > self.offset:
                    self._check_gap_was_trimmed()
                return self._remember(stored).between(self.offset, stored.batch.next_offset)
            self._inherited = None
            if self.offset < (end := self._inherited_offset):
                self._check_gap_was_trimmed()
                nothing = Batch.numbered(Baskets.from_lists([]), first=end)
                return replace(nothing, partition=self._partition)
        if not self.has_more():
            return None
        if (stored := self._batches.at(self.offset)) is None:
            raise self._changed()
        return self._remember(stored)

    def _check_gap_was_trimmed(self) -> None:
        """Raise if the gap is new: Redis has lost a batch, or a fenced miner is still trimming."""
        damaged, head = self._batches.drop_if_damaged(), self._batches.head()
        went_back = head.epoch != self._epoch or head.next_offset < self._inherited_offset
        if damaged or went_back or head.floor_us > max(self.floor_us, self._reported[1]):
            raise self._changed()

    def _remember(self, stored: Stored) -> Batch:
        batch = stored.batch
        size = len(batch) + len(batch.baskets.items)
        # A batch with no events stays as long as the one before it, so that it leaves no gap to stop a merge.
        before = (self._unmerged or self._read)[-1:]
        newest_us = (
            batch.newest_us if len(batch) else max(batch.newest_us, *(r.newest_us for r in before), NO_TIME)
        )
        self._unmerged.append(_ReadBatch(stored.field, batch.next_offset, size, newest_us))
        return batch

    def tidy(self, floor_us: int) -> None:
        """Drop the batches that end before `floor_us`, and merge small ones."""
        if self._epoch is None or self._reported == (self.offset, floor_us):
            return
        self._reported = self.offset, floor_us
        passed = [read.field for read in self._read + self._unmerged if read.newest_us < floor_us]
        if not self._batches.trim(self._epoch, self.offset, floor_us, passed):
            raise self._changed()
        self._read = [read for read in self._read if read.newest_us >= floor_us]
        unmerged, self._unmerged = self._unmerged, []
        for read in unmerged:
            if read.newest_us >= floor_us:
                self._read.append(read)
                self._merge_last(self._epoch)

    def _merge_last(self, epoch: bytes) -> None:
        """Merge batches that have been merged equally often, so that each event is rewritten few times."""
        while len(run := self._read[-_MERGE_AT_ONCE:]) == _MERGE_AT_ONCE and run[0].merges == run[-1].merges:
            size = sum(read.size for read in run)
            # Measured from the middle, so that a few old orders among live ones stop no merge.
            newest_us = max(read.newest_us for read in run)
            span_us = 2 * (newest_us - median_high(read.newest_us for read in run))
            # A merge across a gap would make outliers that were far apart look consecutive to the clock.
            if any(before.next_offset != after.field.first_offset for before, after in pairwise(run)):
                return
            if size > _MOST_MERGED_ITEMS or span_us > self._longest_merge_us:
                return
            if (field := self._batches.merge(epoch, [read.field for read in run])) is None:
                raise self._changed()
            merged = _ReadBatch(field, run[-1].next_offset, size, newest_us, run[0].merges + 1)
            self._read[-_MERGE_AT_ONCE:] = [merged]
