"""Events that are baskets already, and so have no fields for `assembly` to interpret.

They are `{"id": …, "timestamp": …, "items": […]}` where no field is set, and what `feed` made of a table.
This is the daemon's busiest code, so each event is dropped as soon as it is read, while it is in cache.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from typing import Annotated, Any

import msgspec
import numpy as np

from stream_miner.data.baskets import Baskets
from stream_miner.data.details import Details
from stream_miner.inputs.arrays import Events
from stream_miner.inputs.events.encodings import Decode, decoder
from stream_miner.inputs.limits import MAX_ITEM_LENGTH, reason_for
from stream_miner.inputs.scalars import as_time, normalised, with_normalised_items
from stream_miner.settings import Settings
from stream_miner.times import NO_TIME

FEED = "stream-miner feed"
EMPTY = "the event is empty"
Items = list[str | int | None]


class _PlainEvent(msgspec.Struct, gc=False):
    items: Items
    id: str | int | None = None
    timestamp: Any = None


class FedEvent(msgspec.Struct, omit_defaults=True, gc=False):
    """`source` tells a daemon with field settings that `feed` has applied them."""

    source: str | None = None
    id: str = ""
    timestamp: str | None = None
    # A cancellation has no items, so that a daemon that expects no cancellations refuses it.
    items: Items | None = None
    names: dict[str, str] = {}
    segment: str = ""
    version: Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    line: Annotated[int, msgspec.Meta(ge=0)] = 0


def encoder(settings: Settings) -> Callable[[object], bytes]:
    return msgspec.msgpack.encode if settings.input_format == "msgpack" else msgspec.json.encode


class DefaultShapeReader:
    def __init__(self, settings: Settings) -> None:
        self._is_fed = settings.names_fields
        if self._is_fed and settings.input_format == "avro":
            settings = msgspec.structs.replace(settings, input_format="json")
        self._settings = settings
        self._decode = decoder(settings, FedEvent if self._is_fed else _PlainEvent | Items)
        # Each of feed's events has these bytes from its second on. In msgpack, the first counts its fields.
        self.fed_prefix = encoder(settings)(FedEvent(FEED))[1:].removesuffix(b"}")

    def read(self, values: Iterable[tuple[int, bytes | None]], refused: dict[int, str]) -> Events:
        """Takes each value with its position, and by that adds the reasons to `refused`."""
        settings, ids, times_us, fed = self._settings, list[str](), list[int](), list[FedEvent]()

        def accepted(decode: Decode, zone: tzinfo, is_fed: bool) -> Iterator[Items]:
            for position, value in values:
                event: Any = None
                try:
                    if not value:
                        raise ValueError(EMPTY)
                    if type(event := decode(value)) is list:
                        event = _PlainEvent(event)
                    time_us = NO_TIME if event.timestamp is None else as_time(zone, event.timestamp)
                except (ValueError, RecursionError) as error:
                    refused[position] = reason_for(error) if event is None else f"timestamp {error}"
                    continue
                if is_fed:
                    if event.line >> 64 or (event.items is None and not settings.can_cancel):
                        refused[position] = "the event lacks its items, or its line is over 64 bits"
                        continue
                    fed.append(event)
                found = event.id
                ids.append(found.strip() if type(found) is str else "" if found is None else str(found))
                times_us.append(time_us)
                yield event.items or []

        baskets = Baskets.from_lists(accepted(self._decode, settings.zone, self._is_fed))
        baskets = with_normalised_items(baskets, settings.placeholder)
        details = _details(fed, times_us, settings) if self._is_fed else Details()
        return Events(baskets, normalised(ids), np.array(times_us, np.int64), details)


def _details(fed: list[FedEvent], times_us: list[int], settings: Settings) -> Details:
    versions = [at if each.version is None else each.version for each, at in zip(fed, times_us, strict=True)]
    names = [pair for event in fed for pair in event.names.items()] if settings.name_field else []
    return Details(
        np.array(versions, np.int64) if settings.version_field else None,
        np.array([event.items is None for event in fed], np.bool_) if settings.can_cancel else None,
        np.array([event.line for event in fed], np.uint64) if settings.line_field else None,
        Baskets.from_lists([event.segment] for event in fed) if settings.segment_field else None,
        {item: name[:MAX_ITEM_LENGTH] for item, name in names if name},
    )
