"""A stretch of input records to a batch, and the reason for each record that is refused."""

import time

import numpy as np

from stream_miner.inputs.events import EventCodec
from stream_miner.mining.baskets import Int64s
from stream_miner.times import HOUR_US, LATEST_US, MILLISECOND_US, NO_TIME
from stream_miner.topics.input import Stretch
from stream_miner.windows.batch import Batch, hash_ids


def to_batch(stretch: Stretch, codec: EventCodec) -> tuple[Batch, dict[int, str]]:
    """The accepted events, and by position among the records the reason for each other one."""
    records = stretch.records
    events, reasons = codec.decode([record.value for record in records])
    places = np.delete(np.arange(len(records)), list(reasons))
    written_ms = np.array([record.timestamp for record in records], np.int64)[places]
    is_dated = (written_ms >= 0) & (written_ms < LATEST_US // MILLISECOND_US)
    written_us = np.where(is_dated, written_ms * MILLISECOND_US, NO_TIME)
    times_us = np.where(events.times_us == NO_TIME, written_us, events.times_us)
    # Against the record's time, not the clock's, so that a rebuild decides the same way.
    is_future, is_undated = is_dated & (times_us > written_us + HOUR_US), times_us == NO_TIME
    if (is_future | is_undated).any():
        reasons |= dict.fromkeys(
            places[is_future].tolist(), "the event is over an hour ahead of its Kafka record"
        )
        reasons |= dict.fromkeys(
            places[is_undated].tolist(), "neither the event nor its record has a usable time"
        )
        kept = np.flatnonzero(~(is_future | is_undated))
        events, places = events.take(kept), places[kept]
        written_us, times_us = written_us[kept], times_us[kept]
    batch = Batch(
        stretch.partition,
        stretch.first_offset,
        stretch.next_offset,
        events.baskets,
        times_us,
        hash_ids(events.ids),
        np.array([record.offset for record in records], np.int64)[places],
        arrived_us=int(written_us[-1]) if len(places) else NO_TIME,
        lost_until_us=_lost_until_us(times_us) if stretch.lost else NO_TIME,
        details=events.details,
    )
    return batch, reasons


def _lost_until_us(surviving_us: Int64s) -> int:
    """Lost events came before those that are left or, if none is, before now."""
    return int(np.median(surviving_us[:5])) if len(surviving_us) else time.time_ns() // 1000
