"""Many small records to a topic's only partition, at a fraction of the cost of the client's `send`.

Most of that cost is checks that only the first record needs, and a future for each. Here only the first
record of a batch and the last of all have one, and their offsets show that all between have arrived.
"""

import time
from collections.abc import Sequence

from kafka import TopicPartition

from stream_miner.errors import UnavailableError
from stream_miner.topics.clients import confirm
from stream_miner.topics.internals import Producer, Record


def write_all(client: Producer, topic: str, records: Sequence[Record]) -> int:
    """Write the records, and give the last one's offset. Nobody else may write to the topic meanwhile."""
    partition, now_ms, sent = TopicPartition(topic, 0), time.time_ns() // 10**6, []

    def send(key: bytes, value: bytes | None) -> None:
        sent.append(client.send(topic, value, key, partition=0, timestamp_ms=now_ms))

    all_but_last = iter(records[:-1])
    record = next(all_but_last, None)
    while record:
        send(*record)
        record = client.fill_batch(partition, now_ms, all_but_last)
    send(*records[-1])
    confirm(client, sent)
    first, last = (int(future.value.offset) for future in (sent[0], sent[-1]))
    if last - first + 1 != len(records):
        raise UnavailableError(f"topic {topic} grew by {last - first + 1} records, not by {len(records)}")
    return last
