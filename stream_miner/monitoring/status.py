"""How far a miner has come, from Kafka and Redis alone."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from stream_miner.monitoring.staleness import look_at_input, newest_order_us, unpublished, why_stale
from stream_miner.settings import Settings
from stream_miner.store.batches import Head
from stream_miner.store.store import Store
from stream_miner.topics.admin import Admin
from stream_miner.topics.input_ends import InputEnds

_FROM_SUMMARY = (
    "version",
    "final",
    "complete",
    "window_start",
    "window_end",
    "baskets",
    "min_count",
    "min_pair_count",
    "rules",
)
# What the loops are working on right now is done within this time.
_IN_FLIGHT_S = 3


class Lag(NamedTuple):
    """Input offsets that each loop has yet to read, of those that have reached it."""

    ingest: int
    miner: int


def lag_of(ends: Mapping[int, int], heads: Mapping[int, Head]) -> Lag:
    return Lag(
        sum(max(0, end - heads[partition].next_offset) for partition, end in ends.items()),
        sum(max(0, head.next_offset - head.miner_cursor) for head in heads.values()),
    )


def read_status(settings: Settings) -> dict[str, object]:
    with Store(settings) as store, Admin(settings) as admin:
        seen = look_at_input(admin, InputEnds(admin))
        stored = {partition: store.batches(partition) for partition in seen.ends.written}
        newest_us = newest_order_us(batches.head() for batches in stored.values())
        for wait_s in (0, _IN_FLIGHT_S):
            time.sleep(wait_s)
            heads = {partition: batches.head() for partition, batches in stored.items()}
            summary = store.current.summary()
            if not (stale := why_stale(seen, newest_us, summary, heads)):
                break
        return {
            "name": settings.name,
            **{field: getattr(summary, field, None) for field in _FROM_SUMMARY},
            "stale": stale,
            "partitions": len(stored),
            "lag": lag_of(seen.ends.written, heads).ingest,
            "unpublished": unpublished(seen.ends, summary),
            "rejected": sum(head.refused for head in heads.values()),
            "batches": sum(len(batches.first_offsets()) for batches in stored.values()),
            "batch_bytes": sum(batches.memory_bytes() for batches in stored.values()),
        }
