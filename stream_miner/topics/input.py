"""The input topic, read in a consumer group from offsets that the caller keeps."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError

from stream_miner.errors import UnavailableError
from stream_miner.settings import Settings
from stream_miner.topics.clients import close_consumer, consumer, kafka_errors

log = logging.getLogger(__name__)


class Stretch(NamedTuple):
    """All that one partition holds between two offsets. Transactions and compaction leave gaps."""

    partition: int
    first_offset: int
    next_offset: int
    records: list[Any]
    # Retention deleted part of this stretch before it was read.
    lost: bool


class InputReader(ConsumerRebalanceListener):  # type: ignore[misc]
    """A rebalance takes every partition away and then deals them anew, on the client's own thread.

    A new partition stays paused until the caller places it.
    """

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.input_topic
        self._client = consumer(settings, group_id=settings.name, max_partition_fetch_bytes=2 * 2**20)
        # Keeps a rebalance out. Nothing may wait for the client's thread while it holds this.
        self._lock = threading.Lock()
        self._assigned: set[int] = set()
        self._offsets: dict[int, int] = {}
        # For a partition with a gap: where its log begins, or 0 if nothing is left to read there.
        self._lost_before: dict[int, int] = {}
        self._client.subscribe([self._topic], listener=self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_consumer(self._client)

    def on_partitions_revoked(self, revoked: Any) -> None:
        with self._lock:
            self._assigned, self._offsets = set(), {}

    def on_partitions_assigned(self, assigned: Any) -> None:
        with self._lock:
            self._assigned, self._offsets = {found.partition for found in assigned}, {}
            for found in assigned:
                self._client.pause(found)
                self._client.seek(found, 0)

    @property
    def offsets(self) -> dict[int, int]:
        """Where the next stretch of each placed partition begins."""
        with self._lock:
            return dict(self._offsets)

    def unplaced(self) -> set[int]:
        with self._lock:
            return self._assigned - self._offsets.keys()

    def place(self, partition: int, offset: int) -> None:
        found = TopicPartition(self._topic, partition)
        with self._lock:
            if partition in self._assigned:
                self._client.seek(found, offset)
                self._client.resume(found)
                self._offsets[partition] = offset
                self._lost_before.pop(partition, None)

    def hold(self, partition: int, held: bool) -> None:
        with self._lock:
            if partition in self._offsets:
                (self._client.pause if held else self._client.resume)(TopicPartition(self._topic, partition))

    @kafka_errors()
    def poll(self) -> list[Stretch]:
        try:
            polled = self._client.poll(timeout_ms=50)
        except OffsetOutOfRangeError as error:
            self._skip_what_is_gone(error.args[0])
            return []
        stretches = []
        with self._lock:
            for partition, first_offset in self._offsets.items():
                found = TopicPartition(self._topic, partition)
                position = self._client.known_position(found)
                if position > max(first_offset, self._lost_before.get(partition, 0)):
                    lost = self._lost_before.pop(partition, None) is not None
                    stretches.append(Stretch(partition, first_offset, position, polled.get(found, []), lost))
                    self._offsets[partition] = position
        return stretches

    def _skip_what_is_gone(self, wanted: Mapping[Any, int]) -> None:
        firsts, ends = self._client.beginning_offsets(list(wanted)), self._client.end_offsets(list(wanted))
        for found, offset in wanted.items():
            first = firsts[found]
            if offset > ends[found]:
                # The topic was made again, or Kafka has lost data. Starting over tells which.
                raise UnavailableError(f"{self._topic}/{found.partition} no longer reaches offset {offset}")
            with self._lock:
                if offset < first and found.partition in self._offsets:
                    log.warning("%s/%d: offsets %d to %d were deleted unread", *found, offset, first - 1)
                    self._client.seek(found, first)
                    # The first event that is left says how recent the lost ones can be, so wait for it.
                    self._lost_before[found.partition] = first if first < ends[found] else 0

    def commit(self, wait: bool = False) -> None:
        """For tools that show lag. Nothing of ours reads these offsets, so a failure does no harm."""
        offsets = {
            TopicPartition(self._topic, p): OffsetAndMetadata(o, "", -1) for p, o in self.offsets.items()
        }
        with suppress(KafkaError):
            if offsets and wait:
                self._client.commit(offsets, timeout_ms=1_000)
            elif offsets:
                self._client.commit_async(offsets)
