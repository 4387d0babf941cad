"""How far a miner has come, from Kafka and Redis alone."""

from collections.abc import Mapping
from typing import NamedTuple

from stream_miner.settings import Settings
from stream_miner.store.batches import Head
from stream_miner.store.store import Store
from stream_miner.topics.admin import Admin

_FROM_SUMMARY = (
    "version",
    "final",
    "complete",
    "window_start",
    "window_end",
    "baskets",
    "min_count",
    "rules",
)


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
        summary, topic = store.current.summary(), admin.input_topic()
        ends = admin.input_ends(topic.partitions) if topic else {}
        stored = {partition: store.batches(partition) for partition in ends}
        heads = {partition: batches.head() for partition, batches in stored.items()}
        published = summary.partition_offsets if summary else {}
        return {
            "name": settings.name,
            **{field: getattr(summary, field, None) for field in _FROM_SUMMARY},
            "partitions": len(ends),
            "lag": lag_of(ends, heads).ingest,
            "unpublished": sum(max(0, end - published.get(partition, 0)) for partition, end in ends.items()),
            "rejected": sum(head.refused for head in heads.values()),
            "batches": sum(len(batches.first_offsets()) for batches in stored.values()),
            "batch_bytes": sum(batches.memory_bytes() for batches in stored.values()),
        }
