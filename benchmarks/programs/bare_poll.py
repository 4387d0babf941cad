"""Polls so many records with kafka-python, and does nothing with them."""

import sys

from kafka import KafkaConsumer, TopicPartition


def poll(kafka: str, topic: str, partitions: int, records: int) -> None:
    consumer = KafkaConsumer(
        bootstrap_servers=kafka,
        auto_offset_reset="earliest",
        metrics_enabled=False,
        max_poll_records=20_000,
        max_partition_fetch_bytes=2 * 2**20,
        fetch_max_wait_ms=100,
    )
    consumer.assign([TopicPartition(topic, partition) for partition in range(partitions)])
    while records > 0:
        records -= sum(map(len, consumer.poll(timeout_ms=1000).values()))
    consumer.close()


if __name__ == "__main__":
    poll(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
