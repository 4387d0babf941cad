"""Many small records to a topic's only partition, at a fraction of the cost of the client's `send`.

Most of that cost is checks that only the first record needs, and a future for each. Here only the first
record of a batch and the last of all have one, and their offsets show that all between have arrived.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from kafka import TopicPartition

from stream_miner.errors import UnavailableError
from stream_miner.topics.clients import confirm

Record = tuple[bytes, bytes | None]

_SURELY_FITS_BYTES = 1_000


@dataclass(slots=True)
class _StandIn:
    """What the client needs of a record's future when it splits a batch that was too large."""

    batch_future: Any

    def rebind(self, batch_future: Any, _index: int) -> None:
        # A flush may be waiting for the batch that is gone.
        self.batch_future._latch.set()
        self.batch_future = batch_future


def write_all(client: Any, topic: str, records: Sequence[Record]) -> int:
    """Gives the offset of the last one, once the broker has all. Nobody else may write to the topic."""
    partition, now_ms, sent = TopicPartition(topic, 0), time.time_ns() // 10**6, []

    def send(key: bytes, value: bytes | None) -> None:
        sent.append(client.send(topic, value, key, partition=0, timestamp_ms=now_ms))

    all_but_last = iter(records[:-1])
    record = next(all_but_last, None)
    while record:
        send(*record)
        record = _fill_batch(client._accumulator, partition, now_ms, all_but_last)
    send(*records[-1])
    confirm(client, sent)
    first, last = (int(future.value.offset) for future in (sent[0], sent[-1]))
    if last - first + 1 != len(records):
        raise UnavailableError(f"topic {topic} grew by {last - first + 1} records, not by {len(records)}")
    return last


def _fill_batch(accumulator: Any, partition: Any, now_ms: int, records: Iterator[Record]) -> Record | None:
    """Adds records to the open batch, and gives the first that needs the client's own `send`."""
    with accumulator._tp_lock(partition):
        if not (waiting := accumulator._batches[partition]):
            return next(records, None)
        batch = waiting[-1]
        for key, value in records:
            is_small = len(key) + len(value or b"") < _SURELY_FITS_BYTES
            if not (is_small and batch.records.append(now_ms, key, value, ())):
                return key, value
            batch._record_futures.append(_StandIn(batch.produce_future))
    return None
