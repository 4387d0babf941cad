"""The default shape of an event, `{"id": …, "timestamp": …, "items": […]}`, which `feed` also sends."""

from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import Any

import msgspec

from stream_miner.inputs.events.encodings import decoder
from stream_miner.inputs.events.limits import always_within_item_limits, check_items
from stream_miner.settings import Settings
from stream_miner.times import NO_TIME, parse_time

Items = list[str | int | None]
# An event's version, whether it cancels, its line's hash, its segment, and (item, display name) pairs.
Extras = tuple[int, bool, int, str, Iterable[tuple[Any, Any]]]
# An event's items, id and time, and its extras where the settings name any fields.
Row = tuple[Items, str, int, Extras | None]

FEED = "stream-miner feed"


class _Event(msgspec.Struct, gc=False):
    items: Items
    id: str | int | None = None
    timestamp: Any = None


class FedEvent(msgspec.Struct, omit_defaults=True, gc=False):
    """What `feed` made of a table's rows. `source` tells a daemon not to apply its field settings again."""

    source: str | None = None
    id: str = ""
    timestamp: str | None = None
    # A cancellation has none, so that a daemon that expects no cancellations refuses it.
    items: Items | None = None
    names: dict[str, str] = {}
    segment: str = ""
    version: int | None = None
    line: int = 0


def default_reader(settings: Settings) -> Callable[[bytes | None], Row]:
    decode, zone = decoder(settings, _Event | Items), settings.zone
    within_limits = always_within_item_limits(settings.input_format)

    def read(value: bytes | None) -> Row:
        if not value:
            raise ValueError("the event is empty")
        event = decode(value)
        if type(event) is list:
            event = _Event(event)
        if len(value) > within_limits:
            check_items(event.items)
        found = event.id
        event_id = found.strip() if type(found) is str else "" if found is None else str(found)
        return event.items, event_id, read_time(event.timestamp, "timestamp", zone), None

    return read


def fed_reader(settings: Settings) -> tuple[bytes, Callable[[bytes], Row]]:
    """The bytes that such an event has after its first, and its reader."""
    if settings.input_format == "avro":
        settings = msgspec.structs.replace(settings, input_format="json")
    decode = decoder(settings, FedEvent)

    def read(value: bytes) -> Row:
        event = decode(value)
        if event.items is None and not settings.can_cancel:
            raise ValueError("the event lacks its items")
        items, time_us = event.items or [], read_time(event.timestamp, "timestamp", None)
        check_items(items)
        check_items([event.segment])
        version = time_us if event.version is None else event.version
        if not (-(2**63) <= version < 2**63 and 0 <= event.line < 2**64):
            raise ValueError("the event's version or line is over 64 bits")
        extras = version, event.items is None, event.line, event.segment, event.names.items()
        return items, event.id.strip(), time_us, extras

    return encoder(settings)(FedEvent(FEED))[1:].removesuffix(b"}"), read


def encoder(settings: Settings) -> Callable[[object], bytes]:
    return msgspec.msgpack.encode if settings.input_format == "msgpack" else msgspec.json.encode


def read_time(found: object, field: str, zone: tzinfo | None) -> int:
    if found is None or found == "":
        return NO_TIME
    try:
        return parse_time(found, zone)
    except ValueError as error:
        raise ValueError(f"{field} {error}") from None
