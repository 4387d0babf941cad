"""Sends events to the input topic, at a pace if asked."""

import time
from collections.abc import Iterator
from threading import Event

import numpy as np

from stream_miner.inputs.events import Events, encode_events
from stream_miner.settings import Settings
from stream_miner.topics.admin import Admin
from stream_miner.topics.writers import EventWriter

_EVENTS_AT_A_TIME = 4_000


def feed(settings: Settings, parts: Iterator[Events]) -> int:
    """Gives the number of events that the broker has confirmed."""
    with Admin(settings) as admin:
        admin.ensure_input()
    sent = 0
    with EventWriter(settings) as writer:
        for events in parts:
            writer.write(encode_events(events, settings.input_format))
            sent += len(events)
    return sent


def paced(events: Events, rate: float | None, stop: Event) -> Iterator[Events]:
    """The events in time order, in parts that come no faster than `rate` a second."""
    events, began = events.in_time_order(), time.monotonic()
    size = min(_EVENTS_AT_A_TIME, max(1, int(rate / 20))) if rate else _EVENTS_AT_A_TIME
    for first in range(0, len(events), size):
        if stop.wait(began + first / rate - time.monotonic() if rate else 0):
            return
        yield events.take(np.arange(first, min(first + size, len(events))))
