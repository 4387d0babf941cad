"""One named miner on the run's servers, driven by the command line and an outside Kafka client."""

import json
import time
import uuid
from collections.abc import Sequence
from itertools import cycle
from typing import Any, Self

import redis
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks.commands import TIMEOUT_S, stream_miner
from benchmarks.events import Stream
from benchmarks.run import BenchmarkError, Run

_EVENTS_AT_A_TIME = 200_000


class Deployment:
    def __init__(self, run: Run, partitions: int = 3, compression: str = "none") -> None:
        self.kafka, self._redis_url, self.partitions = run.stack.kafka, run.stack.redis, partitions
        self.name = f"bench-{uuid.uuid4().hex[:8]}"
        self.input, self.output = f"{self.name}-baskets", f"{self.name}-rules"
        self.redis = redis.Redis.from_url(self._redis_url, socket_timeout=TIMEOUT_S)
        self._client = {"bootstrap.servers": self.kafka, "log_level": 0}
        self._admin = AdminClient(self._client)
        sending = {"enable.idempotence": True, "compression.type": compression, "linger.ms": 20}
        self._producer = Producer(self._client | sending | {"queue.buffering.max.messages": 10**6})

    def __enter__(self) -> Self:
        self.create(self.input, self.partitions)
        return self

    def __exit__(self, *_: object) -> None:
        """The servers are the run's own, and the next suite should find them empty."""
        self.redis.flushall()
        ours = [name for name in self._admin.list_topics(timeout=TIMEOUT_S).topics if self.name in name]
        for deleted in self._admin.delete_topics(ours).values():
            deleted.result(TIMEOUT_S)

    def create(self, topic: str, partitions: int = 1) -> None:
        wanted = NewTopic(topic, partitions, config={"retention.ms": "-1"})
        self._admin.create_topics([wanted])[topic].result(TIMEOUT_S)
        deadline = time.monotonic() + TIMEOUT_S
        while not self._admin.list_topics(topic, timeout=TIMEOUT_S).topics[topic].partitions:
            if time.monotonic() > deadline:
                raise BenchmarkError(f"topic {topic} did not appear")
            time.sleep(0.02)

    def daemon(self, **settings: object) -> list[str]:
        topics = {"input_topic": self.input, "output_topic": self.output}
        places = {"kafka": self.kafka, "redis": self._redis_url, "name": self.name}
        return stream_miner("run", **places, **topics, **{"http": "127.0.0.1:0"} | settings)

    def load(self, stream: Stream, key: bytes | None = None) -> None:
        for first in range(0, len(stream.baskets), _EVENTS_AT_A_TIME):
            self.send(stream.part(first, first + _EVENTS_AT_A_TIME).as_json(), key)

    def send(self, events: Sequence[bytes], key: bytes | None = None) -> None:
        produce = self._producer.produce
        for event, partition in zip(events, cycle(range(self.partitions))):
            produce(self.input, event, key, partition)
        if self._producer.flush(TIMEOUT_S):
            raise BenchmarkError("Kafka did not take every event")

    def summaries(self, output: str | None = None) -> list[dict[str, Any]]:
        return [json.loads(value) for _, value in self.read(f"{output or self.output}.windows")]

    def read(self, topic: str) -> list[tuple[bytes, bytes | None]]:
        """The committed keys and values of a topic with one partition."""
        reading = {"group.id": f"{self.name}-reader", "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        consumer = Consumer(self._client | reading | {"enable.partition.eof": True})
        try:
            consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
            records = []
            while (record := consumer.poll(TIMEOUT_S)) is not None and not record.error():
                records.append((record.key(), record.value()))
            if record is None or record.error().code() != KafkaError._PARTITION_EOF:
                raise BenchmarkError(f"could not read {topic} to its end")
            return records
        finally:
            consumer.close()
