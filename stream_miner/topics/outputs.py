"""Reads the rules and summaries topics, for subscribers and for a miner that takes over."""

from collections.abc import Iterator
from typing import Any, Self

from kafka import TopicPartition

from stream_miner.errors import UnavailableError
from stream_miner.settings import Settings
from stream_miner.topics.clients import TIMEOUT_S, close_consumer, consumer, kafka_errors


class OutputReader:
    def __init__(self, settings: Settings, committed: bool = True) -> None:
        self.rules = TopicPartition(settings.output_topic, 0)
        self.summaries = TopicPartition(settings.summaries_topic, 0)
        self._client = consumer(
            settings,
            isolation_level="read_committed" if committed else "read_uncommitted",
            auto_offset_reset="earliest",
            max_partition_fetch_bytes=4 * 2**20,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_consumer(self._client)

    @kafka_errors()
    def end(self, topic: Any) -> int:
        return int(self._client.end_offsets([topic])[topic])

    @kafka_errors()
    def position(self, topic: Any) -> int:
        position = self._client.position(topic, timeout_ms=TIMEOUT_S * 1000)
        if position is None:
            raise UnavailableError(f"Kafka did not say where topic {topic.topic} begins")
        return int(position)

    def follow(self, offsets: dict[Any, int]) -> None:
        self._client.assign(list(offsets))
        for topic, offset in offsets.items():
            self._client.seek(topic, offset)

    @kafka_errors()
    def poll(self) -> dict[Any, list[Any]]:
        polled: dict[Any, list[Any]] = self._client.poll(timeout_ms=100)
        return polled

    def read(self, topic: Any, first: int, end: int) -> Iterator[Any]:
        """The records from one offset up to another, or a little past it."""
        self.follow({topic: first})
        while self.position(topic) < end:
            records = self.poll().get(topic, [])
            if not records:
                # A poll only comes back empty when the broker is down, while this call raises.
                self.end(topic)
            yield from records
