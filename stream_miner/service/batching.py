"""A stretch of input records to a batch, and the reason for each record that is refused."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stream_miner.inputs.events import EventCodec, Sifted
from stream_miner.mining.baskets import Int64s
from stream_miner.times import HOUR_US, LATEST_US, MILLISECOND_US, NO_TIME
from stream_miner.topics.input import Stretch
from stream_miner.windows.batch import Batch, hash_ids


def to_batch(stretch: Stretch, codec: EventCodec) -> tuple[Batch, dict[int, str]]:
    """The events that count, and by position among the records the reason for each that is refused."""
    records = stretch.records
    events, positions, refused, _ = sift_records(records, codec)
    batch = Batch(
        stretch.partition,
        stretch.first_offset,
        stretch.next_offset,
        events.baskets,
        events.times_us,
        hash_ids(events.ids),
        np.array([record.offset for record in records], np.int64)[positions],
        arrived_us=int(_written_us([records[positions[-1]]])[0]) if len(positions) else NO_TIME,
        lost_until_us=_lost_until_us(events.times_us) if stretch.lost else NO_TIME,
        details=events.details,
    )
    return batch, refused


def sift_records(records: Sequence[Any], codec: EventCodec) -> Sifted:
    """Every event that comes out has a time: its own, or else its record's."""
    events, positions, refused, skipped = codec.sift([record.value for record in records])
    written_us = _written_us(records)[positions]
    times_us = np.where(events.times_us == NO_TIME, written_us, events.times_us)
    events = replace(events, times_us=times_us)
    # Against the record's time, not the clock's, so that a rebuild decides the same way.
    is_future, is_undated = (written_us != NO_TIME) & (times_us > written_us + HOUR_US), times_us == NO_TIME
    if (is_future | is_undated).any():
        refused |= dict.fromkeys(
            positions[is_future].tolist(), "the event is over an hour ahead of its Kafka record"
        )
        refused |= dict.fromkeys(
            positions[is_undated].tolist(), "neither the event nor its record has a usable time"
        )
        kept = np.flatnonzero(~(is_future | is_undated))
        events, positions = events.take(kept), positions[kept]
    return Sifted(events, positions, refused, skipped)


def _written_us(records: Sequence[Any]) -> Int64s:
    written_ms = np.array([record.timestamp for record in records], np.int64)
    is_dated = (written_ms >= 0) & (written_ms < LATEST_US // MILLISECOND_US)
    return np.where(is_dated, written_ms * MILLISECOND_US, NO_TIME)


def _lost_until_us(surviving_us: Int64s) -> int:
    """Lost events came before those that are left or, if none is, before now."""
    return int(np.median(surviving_us[:5])) if len(surviving_us) else time.time_ns() // 1000
