"""The ingest loop: input records to stored batches, and refused ones to the rejected topic."""

import logging
import time
from threading import Event

import numpy as np

from stream_miner.errors import UnavailableError
from stream_miner.inputs.events import EventCodec
from stream_miner.mining.baskets import Int64s
from stream_miner.settings import Settings
from stream_miner.store.store import Store
from stream_miner.times import HOUR_US, LATEST_US, MILLISECOND_US, NO_TIME
from stream_miner.topics.admin import Admin
from stream_miner.topics.input import InputReader, Stretch
from stream_miner.topics.writers import RejectedWriter
from stream_miner.windows.batch import Batch, hash_ids

log = logging.getLogger(__name__)

# A partition waits while Redis holds this many of its events that the miner has not read.
MOST_UNREAD_EVENTS = 500_000
# On a live stream, a poll for each event would store a batch for each event.
_SHORTEST_POLL_S = 0.02
_CHECK_EVERY_S = 0.5


def ingest(settings: Settings, stop: Event, until_idle: bool) -> None:
    with Admin(settings) as admin, Store(settings) as store:
        topic = admin.ensure_input()
        admin.ensure_outputs()
        store.claim(topic.id)
        with InputReader(settings) as reader, RejectedWriter(settings) as rejected:
            worker = _Worker(settings, store, reader, rejected)
            checked_at = 0.0
            while not stop.is_set():
                began = time.monotonic()
                worker.store_next()
                if began > checked_at + _CHECK_EVERY_S:
                    checked_at = began
                    now = admin.input_topic()
                    if now is None or now.id != topic.id or not store.is_claimed():
                        raise UnavailableError("the input topic or the state in Redis is gone")
                    # With no miner to wait for, holding back would never end.
                    worker.check_offsets(hold_back=not until_idle)
                    ends = admin.input_ends(now.partitions) if until_idle else {}
                    if ends and all(store.batches(p).head().next_offset >= end for p, end in ends.items()):
                        break
                stop.wait(began + _SHORTEST_POLL_S - time.monotonic())
            reader.commit(wait=True)


class _Worker:
    def __init__(
        self, settings: Settings, store: Store, reader: InputReader, rejected: RejectedWriter
    ) -> None:
        self._store, self._reader, self._rejected = store, reader, rejected
        self._codec = EventCodec(settings)
        self._rejected_topic = settings.rejected_topic
        self._unreported, self._last_reason = 0, ""

    def store_next(self) -> None:
        for partition in self._reader.unplaced():
            self._reader.place(partition, self._store.batches(partition).head().next_offset)
        for stretch in self._reader.poll():
            batch, reasons = to_batch(stretch, self._codec)
            # 1. Rejections first: a crash may repeat one, and never loses one.
            if reasons:
                self._rejected.write([(stretch.records[place], reasons[place]) for place in sorted(reasons)])
                self._unreported, self._last_reason = self._unreported + len(reasons), reasons[max(reasons)]
            # 2. The batch and its offset in one step. If Redis expected another offset, Redis is right.
            stored_offset = self._store.batches(stretch.partition).append(batch, len(reasons))
            if stored_offset != batch.next_offset:
                self._reader.place(stretch.partition, stored_offset)

    def check_offsets(self, hold_back: bool) -> None:
        """Follow a Redis that went back in time even when no event comes, and keep near the miner."""
        for partition, offset in self._reader.offsets.items():
            head = self._store.batches(partition).head()
            if head.next_offset != offset:
                log.warning(
                    "Redis has partition %d up to offset %d, not %d", partition, head.next_offset, offset
                )
                self._reader.place(partition, head.next_offset)
            if head.next_offset < offset:
                self._store.batches(partition).note_rollback()
            self._reader.hold(
                partition, hold_back and head.next_offset - head.miner_cursor > MOST_UNREAD_EVENTS
            )
        self._reader.commit()
        if self._unreported:
            log.warning(
                "sent %d event(s) to %s; the last: %s",
                self._unreported,
                self._rejected_topic,
                self._last_reason,
            )
            self._unreported = 0


def to_batch(stretch: Stretch, codec: EventCodec) -> tuple[Batch, dict[int, str]]:
    """The accepted events, and by position among the records the reason for each other one."""
    records = stretch.records
    events, reasons = codec.decode([record.value for record in records])
    places = np.delete(np.arange(len(records)), list(reasons))
    written_ms = np.array([record.timestamp for record in records], np.int64)[places]
    is_dated = (written_ms >= 0) & (written_ms < LATEST_US // MILLISECOND_US)
    written_us = np.where(is_dated, written_ms * MILLISECOND_US, NO_TIME)
    times_us = np.where(events.times_us == NO_TIME, written_us, events.times_us)
    # Against the record's time, not the clock's, so that a rebuild decides the same way.
    is_future, is_undated = is_dated & (times_us > written_us + HOUR_US), times_us == NO_TIME
    if (is_future | is_undated).any():
        reasons |= dict.fromkeys(
            places[is_future].tolist(), "the event is over an hour ahead of its Kafka record"
        )
        reasons |= dict.fromkeys(
            places[is_undated].tolist(), "neither the event nor its record has a usable time"
        )
        kept = np.flatnonzero(~(is_future | is_undated))
        events, places = events.take(kept), places[kept]
        written_us, times_us = written_us[kept], times_us[kept]
    batch = Batch(
        stretch.partition,
        stretch.first_offset,
        stretch.next_offset,
        events.baskets,
        times_us,
        hash_ids(events.ids),
        np.array([record.offset for record in records], np.int64)[places],
        arrived_us=int(written_us[-1]) if len(places) else NO_TIME,
        lost_until_us=_lost_until_us(times_us) if stretch.lost else NO_TIME,
    )
    return batch, reasons


def _lost_until_us(surviving_us: Int64s) -> int:
    """Lost events came before those that are left or, if none is, before now."""
    return int(np.median(surviving_us[:5])) if len(surviving_us) else time.time_ns() // 1000
