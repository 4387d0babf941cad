"""The ingest loop: input records to stored batches, and refused ones to the rejected topic."""

import logging
import time
from collections.abc import Iterable, Mapping
from functools import cache
from threading import Event

from stream_miner.daemon.connections import open_servers
from stream_miner.daemon.time_zones import ZoneCheck
from stream_miner.errors import UnavailableError
from stream_miner.inputs.events import EventCodec
from stream_miner.monitoring import metrics
from stream_miner.monitoring.health import State
from stream_miner.monitoring.loop_metrics import LoopMetrics
from stream_miner.settings import Settings
from stream_miner.store.store import Store
from stream_miner.topics.batching import newest_and_live_us, to_batch
from stream_miner.topics.input import InputReader, Stretch
from stream_miner.topics.rejected import RejectedWriter

log = logging.getLogger(__name__)

# A partition waits while Redis holds this many of its events that the miner has not read.
MOST_UNREAD_EVENTS = 200_000
# On a live stream, a poll for each event would store a batch for each event.
_SHORTEST_POLL_S = 0.02
_CHECK_EVERY_S = 0.5


def ingest(settings: Settings, loop_metrics: LoopMetrics, stop: Event, until_idle: bool) -> None:
    with (
        open_servers(settings) as servers,
        InputReader(settings) as reader,
        RejectedWriter(settings) as rejected,
    ):
        worker = _Worker(settings, servers.store, reader, rejected, loop_metrics)
        servers.check_input_reaches(worker.stored_offsets(servers.topic.partitions))
        checked_at = 0.0
        while not stop.is_set():
            began = time.monotonic()
            worker.store_next()
            if began > checked_at + _CHECK_EVERY_S:
                checked_at = began
                partitions = servers.input_partitions()
                if not servers.store.is_claimed():
                    raise UnavailableError("the state in Redis is gone")
                # With `--until-idle` there may be no miner, so a paused partition would never resume.
                worker.check_offsets(hold_back=not until_idle)
                loop_metrics.pulses["ingest"].beat(State.WORKING)
                if until_idle and worker.has_stored(servers.admin.input_ends(partitions)):
                    break
            stop.wait(began + _SHORTEST_POLL_S - time.monotonic())
        reader.commit(wait=True)


class _Worker:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        reader: InputReader,
        rejected: RejectedWriter,
        loop_metrics: LoopMetrics,
    ) -> None:
        self._batches = cache(store.batches)
        self._reader, self._rejected, self._loop_metrics = reader, rejected, loop_metrics
        self._codec = EventCodec(settings)
        self._zones = ZoneCheck(settings, self._codec)
        self._rejected_topic = settings.rejected_topic
        self._unreported, self._last_reason = 0, ""

    def store_next(self) -> None:
        for partition, offset in self.stored_offsets(self._reader.unplaced()).items():
            self._reader.place(partition, offset)
        for stretch in self._reader.poll():
            self._store(stretch)

    def _store(self, stretch: Stretch) -> None:
        loop_metrics, records = self._loop_metrics, stretch.records
        with loop_metrics.timing("decode"):
            batch, reasons = to_batch(stretch, self._codec)
        self._zones.check(records)
        # 1. Rejections first: a crash may repeat one, and never loses one.
        if reasons:
            self._rejected.write([(records[place], reasons[place]) for place in sorted(reasons)])
            self._unreported, self._last_reason = self._unreported + len(reasons), reasons[max(reasons)]
        # 2. The batch and its offset in one step. If Redis expected another offset, Redis is right.
        with loop_metrics.timing("store"):
            stored_offset = self._batches(stretch.partition).append(
                batch, len(reasons), *newest_and_live_us(batch)
            )
        if stored_offset != batch.next_offset:
            self._reader.place(stretch.partition, stored_offset)
            return
        loop_metrics.add(metrics.ACCEPTED, len(batch))
        loop_metrics.add(metrics.REJECTED, len(reasons))
        loop_metrics.add(metrics.FILTERED, len(records) - len(batch) - len(reasons))
        if stretch.lost:
            loop_metrics.add(
                metrics.LOST, (records[0].offset if records else batch.next_offset) - batch.first_offset
            )

    def stored_offsets(self, partitions: Iterable[int]) -> dict[int, int]:
        return {partition: self._batches(partition).head().next_offset for partition in partitions}

    def has_stored(self, ends: Mapping[int, int]) -> bool:
        return all(offset >= ends[partition] for partition, offset in self.stored_offsets(ends).items())

    def check_offsets(self, hold_back: bool) -> None:
        """Seek to the offsets in Redis, which may have rolled back. Pause what is far ahead of the miner."""
        for partition, offset in self._reader.offsets.items():
            head = self._batches(partition).head()
            if head.next_offset != offset:
                log.warning(
                    "Redis has partition %d up to offset %d, not %d", partition, head.next_offset, offset
                )
                self._reader.place(partition, head.next_offset)
            if head.next_offset < offset:
                self._batches(partition).note_rollback()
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
