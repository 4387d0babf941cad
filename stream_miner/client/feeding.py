"""Sends events to the input topic in time order, at a pace if asked."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event

import msgspec
import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.errors import InputError
from stream_miner.inputs.events import Events, time_order
from stream_miner.inputs.events.default_shape import FEED, FedEvent, encoder
from stream_miner.settings import Settings
from stream_miner.times import NO_TIME, format_time
from stream_miner.topics.admin import Admin
from stream_miner.topics.input_records import write_events

_EVENTS_AT_A_TIME = 4_000


def feed(settings: Settings, parts: Iterator[Events]) -> int:
    """Sends baskets in the default shape, and gives the number that the broker has confirmed."""
    encode = encoder(settings)
    return _send(
        settings,
        (zip(events.ids, map(encode, _in_default_shape(events, settings)), strict=True) for events in parts),
    )


def feed_file(settings: Settings, path: Path, rate: float | None, stop: Event) -> str:
    """Says what was sent. JSON Lines go as they are, even those that the filter drops."""
    from stream_miner.inputs.files import json_lines, read_file_or_lines

    if isinstance(found := read_file_or_lines(path, settings), Events):
        return f"{feed(settings, paced(found, rate, stop)):,} baskets"
    lines = list(found.values())
    events, positions, _, _ = json_lines.read_events(found, settings)
    times_us, ids = np.full(len(lines), NO_TIME), np.full(len(lines), "", object)
    times_us[positions], ids[positions] = events.times_us, events.ids
    if settings.input_format == "msgpack":
        lines = list(map(_as_msgpack, lines))
    parts = _paced_rows(time_order(times_us), rate, stop)
    sent = _send(settings, ([(ids[row], lines[row]) for row in rows.tolist()] for rows in parts))
    return f"{sent:,} {'events' if settings.names_fields else 'baskets'}"


def paced(events: Events, rate: float | None, stop: Event) -> Iterator[Events]:
    """The events in time order, in parts that come no faster than `rate` a second."""
    return map(events.take, _paced_rows(time_order(events.times_us), rate, stop))


def _paced_rows(rows: Int64s, rate: float | None, stop: Event) -> Iterator[Int64s]:
    size = min(_EVENTS_AT_A_TIME, max(1, int(rate / 20))) if rate else _EVENTS_AT_A_TIME
    began = time.monotonic()
    for first in range(0, len(rows), size):
        if stop.wait(began + first / rate - time.monotonic() if rate else 0):
            return
        yield rows[first : first + size]


def _send(settings: Settings, parts: Iterable[Iterable[tuple[str, bytes]]]) -> int:
    if settings.input_format == "avro":
        raise InputError("feed writes JSON or msgpack, not Avro: set another input_format, here and in run")
    with Admin(settings) as admin:
        admin.ensure_input()
    return write_events(settings, parts)


def _as_msgpack(line: bytes) -> bytes:
    try:
        return msgspec.msgpack.encode(msgspec.json.decode(line))
    except (ValueError, OverflowError) as error:
        raise InputError(f"an event cannot be written as msgpack: {error}") from None


def _in_default_shape(events: Events, settings: Settings) -> Iterator[FedEvent]:
    details, baskets = events.details, events.baskets.to_lists()
    segments = details.segments and details.segments.to_lists()
    source = FEED if settings.names_fields else None
    for row, time_us in enumerate(events.times_us.tolist()):
        event = FedEvent(source, events.ids[row], None if time_us == NO_TIME else format_time(time_us))
        if details.cancelled is None or not details.cancelled[row]:
            event.items = list(baskets[row])
        if details.names:
            event.names = {item: details.names[item] for item in baskets[row] if item in details.names}
        if segments:
            event.segment = "".join(segments[row])
        if details.versions is not None:
            event.version = int(details.versions[row])
        if details.lines is not None:
            event.line = int(details.lines[row])
        yield event
