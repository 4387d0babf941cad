"""The input topic, read in a consumer group from offsets that the caller keeps."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError

from stream_miner.errors import InputError
from stream_miner.settings import Settings
from stream_miner.topics.clients import TIMEOUT_S, close_consumer, consumer, kafka_errors

log = logging.getLogger(__name__)


class Stretch(NamedTuple):
    """All that one partition holds between two offsets. Transactions and compaction leave gaps."""

    partition: int
    first_offset: int
    next_offset: int
    records: list[Any]
    # Retention deleted part of this stretch before it was read.
    lost: bool


class _Assignments(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's own thread, so it only holds new partitions until the caller places them."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.offsets: dict[int, int] = {}

    def on_partitions_revoked(self, revoked: Any) -> None:
        for partition in revoked:
            self.offsets.pop(partition.partition, None)

    def on_partitions_assigned(self, assigned: Any) -> None:
        for partition in assigned:
            self.offsets.pop(partition.partition, None)
            self._client.seek(partition, 0)
            self._client.pause(partition)


class InputReader:
    def __init__(self, settings: Settings) -> None:
        self._topic = settings.input_topic
        self._client = consumer(settings, group_id=settings.name, max_partition_fetch_bytes=2 * 2**20)
        self._assignments = _Assignments(self._client)
        # For a partition with a gap: where its log begins, or 0 if nothing is left to read there.
        self._lost_before: dict[int, int] = {}
        self._client.subscribe([self._topic], listener=self._assignments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_consumer(self._client)

    @property
    def offsets(self) -> dict[int, int]:
        """Where the next stretch of each placed partition begins."""
        return dict(self._assignments.offsets)

    def unplaced(self) -> set[int]:
        return {found.partition for found in self._client.assignment()} - self.offsets.keys()

    def place(self, partition: int, offset: int) -> None:
        found = TopicPartition(self._topic, partition)
        if found in self._client.assignment():
            self._client.seek(found, offset)
            self._client.resume(found)
            self._assignments.offsets[partition] = offset
            self._lost_before.pop(partition, None)

    def hold(self, partition: int, held: bool) -> None:
        found = TopicPartition(self._topic, partition)
        if found in self._client.assignment():
            (self._client.pause if held else self._client.resume)(found)

    @kafka_errors()
    def poll(self) -> list[Stretch]:
        try:
            polled = self._client.poll(timeout_ms=50)
        except OffsetOutOfRangeError as error:
            self._skip_what_is_gone(error.args[0])
            return []
        stretches = []
        for partition, first_offset in self.offsets.items():
            found = TopicPartition(self._topic, partition)
            position = self._client.position(found, timeout_ms=TIMEOUT_S * 1000)
            if position is not None and position > max(first_offset, self._lost_before.get(partition, 0)):
                lost = self._lost_before.pop(partition, None) is not None
                stretches.append(Stretch(partition, first_offset, position, polled.get(found, []), lost))
                self._assignments.offsets[partition] = position
        return stretches

    def _skip_what_is_gone(self, wanted: Mapping[Any, int]) -> None:
        firsts, ends = self._client.beginning_offsets(list(wanted)), self._client.end_offsets(list(wanted))
        for found, offset in wanted.items():
            first = firsts[found]
            if offset > ends[found]:
                raise InputError(
                    f"{self._topic}/{found.partition} ends at {ends[found]}, but was read up to {offset}: "
                    "Kafka has lost data; run `stream-miner reset --republish` to go on from what it has"
                )
            if offset < first:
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
