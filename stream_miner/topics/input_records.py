"""The input topic for commands: `feed` writes to it, and `preview` looks at its end."""

import time
from collections.abc import Iterable
from itertools import count
from typing import Any

from kafka import TopicPartition
from xxhash import xxh3_64_intdigest

from stream_miner.errors import InputError, UnavailableError
from stream_miner.settings import Settings
from stream_miner.topics.clients import (
    TIMEOUT_S,
    TOO_LARGE,
    close_consumer,
    confirm,
    consumer,
    kafka_errors,
    producer,
)


@kafka_errors()
def write_events(settings: Settings, parts: Iterable[Iterable[tuple[str, bytes]]]) -> int:
    """Sends (id, event) pairs, and gives the number that the broker has confirmed.

    One id's events go to one partition, so that of two with the same version the later wins. The others
    take turns. Records carry the current time, since retention deletes old ones at once.
    """
    client, topic, turns, written = producer(settings), settings.input_topic, count(), 0
    try:
        for part in parts:
            partitions, sent = len(client.partitions_for(topic)), []
            for event_id, event in part:
                turn = xxh3_64_intdigest(event_id.encode()) if event_id else next(turns)
                sent.append(client.send(topic, event, partition=turn % partitions))
            confirm(client, sent)
            written += len(sent)
    except TOO_LARGE:
        raise InputError(
            f"a basket is larger than topic {topic} or the client's max_request_size allows"
        ) from None
    finally:
        client.abandon()
    return written


@kafka_errors()
def latest_records(settings: Settings, partitions: list[int], most: int) -> list[Any]:
    """About `most` records from the partitions' ends, newest first. Joins no group and commits nothing."""
    client, records = consumer(settings), []
    try:
        wanted = [TopicPartition(settings.input_topic, partition) for partition in partitions]
        client.assign(wanted)
        firsts, ends = client.beginning_offsets(wanted), client.end_offsets(wanted)
        filled = [found for found in wanted if firsts[found] < ends[found]]
        for found in wanted:
            client.seek(found, max(firsts[found], ends[found] - most // (len(filled) or 1) - 1))
        deadline = time.monotonic() + TIMEOUT_S
        while any(client.position(found) < ends[found] for found in filled):
            if time.monotonic() > deadline:
                raise UnavailableError(f"Kafka did not send {settings.input_topic} within {TIMEOUT_S} s")
            for found, polled in client.poll(timeout_ms=100).items():
                records += [record for record in polled if record.offset < ends[found]]
    finally:
        close_consumer(client)
    return sorted(records, key=lambda record: (record.timestamp, record.offset), reverse=True)
