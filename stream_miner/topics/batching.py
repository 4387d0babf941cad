"""A stretch of input records to a batch, and the reason for each record that is refused."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.data.batch import Batch, hash_ids
from stream_miner.inputs.events import EventCodec, Sifted
from stream_miner.real_time import real_time_us
from stream_miner.times import HOUR_US, LATEST_US, MILLISECOND_US, NO_TIME
from stream_miner.topics.input import Stretch
from stream_miner.windows.clock import LIVE_WITHIN_US
from stream_miner.windows.watermark import RUN, vouched_us

_AHEAD = "the event is over an hour ahead of its Kafka record; if its time has no zone, set time_zone"


def to_batch(stretch: Stretch, codec: EventCodec) -> tuple[Batch, dict[int, str]]:
    """The events that count, and by position among the records the reason for each that is refused."""
    records = stretch.records
    written_us = _written_us(records)
    events, positions, refused, _ = _dated(codec.sift(codec.values_of(records), written_us), written_us)
    written_us = written_us[positions]
    batch = Batch(
        stretch.partition,
        stretch.first_offset,
        stretch.next_offset,
        events.baskets,
        events.times_us,
        hash_ids(events.ids),
        np.array([record.offset for record in records], np.int64)[positions],
        written_us=_last(written_us),
        lost_until_us=_lost_until_us(events.times_us, written_us) if stretch.lost else NO_TIME,
        details=events.details,
        history_written_us=_last(written_us[events.times_us < written_us - LIVE_WITHIN_US]),
    )
    return batch, refused


def sift_records(records: Sequence[Any], codec: EventCodec) -> Sifted:
    """Every event that comes out has a time: its own, or else its record's."""
    written_us = _written_us(records)
    return _dated(codec.sift(codec.values_of(records), written_us), written_us)


def _dated(sifted: Sifted, written_us: Int64s) -> Sifted:
    events, positions, refused, skipped = sifted
    written_us = written_us[positions]
    times_us = np.where(events.times_us == NO_TIME, written_us, events.times_us)
    events = replace(events, times_us=times_us)
    # Against the record's time, not the clock's, so that a rebuild decides the same way.
    is_future, is_undated = (written_us != NO_TIME) & (times_us > written_us + HOUR_US), times_us == NO_TIME
    if (is_future | is_undated).any():
        refused |= dict.fromkeys(positions[is_future].tolist(), _AHEAD)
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


def _last(times_us: Int64s) -> int:
    return int(times_us[-1]) if len(times_us) else NO_TIME


def newest_and_live_us(batch: Batch) -> tuple[int, int]:
    """For monitoring: the time that three of the last orders have reached, and the last one's, if live."""
    now_us = real_time_us()
    times_us = np.minimum(batch.times_us[batch.times_us < now_us + LIVE_WITHIN_US], now_us)
    is_live = _last(times_us) > batch.written_us - LIVE_WITHIN_US
    return vouched_us(times_us) if len(times_us) > RUN // 2 else NO_TIME, _last(
        times_us
    ) if is_live else NO_TIME


def _lost_until_us(times_us: Int64s, written_us: Int64s) -> int:
    """Lost events came before those that are left or, if none is, before now."""
    if not len(times_us):
        return real_time_us()
    # In live trade they came before the first record that is left, whatever times the next few events have.
    is_live = np.count_nonzero(np.abs(times_us - written_us) < LIVE_WITHIN_US) > RUN // 2
    return min(
        real_time_us(), max(int(np.median(times_us[:RUN])), int(written_us[0]) if is_live else NO_TIME)
    )
