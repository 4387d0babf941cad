"""One event's bytes to a basket, or to the reason why it is none. Knows nothing of Kafka."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from stream_miner.errors import InputError
from stream_miner.mining.baskets import Baskets, Int64s
from stream_miner.settings import Settings
from stream_miner.times import NO_TIME, format_time, parse_time
from stream_miner.windows.batch import Batch, hash_ids
from stream_miner.windows.details import Details

# Limits on one event, well above real use: the largest public baskets hold 1,110 items.
MAX_EVENT_BYTES = 1_000_000
MAX_BASKET_ITEMS = 10_000
MAX_ITEM_LENGTH = 1_000

_ENCODINGS: dict[str, Any] = {"json": msgspec.json, "msgpack": msgspec.msgpack}
_Items = list[str | int | None]


@dataclass(frozen=True)
class Events:
    """Baskets, each with its id (blank for none) and its time (NO_TIME for none)."""

    baskets: Baskets
    ids: list[str]
    times_us: Int64s
    details: Details = field(default_factory=Details)

    def __len__(self) -> int:
        return len(self.baskets)

    def take(self, rows: Int64s) -> "Events":
        ids = [self.ids[row] for row in rows.tolist()]
        return Events(self.baskets.take(rows), ids, self.times_us[rows], self.details.take(rows))

    def in_time_order(self) -> "Events":
        """An event that has no time stays behind the one that it followed."""
        last_timed = np.maximum.accumulate(np.where(self.times_us != NO_TIME, np.arange(len(self)), 0))
        return self.take(np.argsort(self.times_us[last_timed], kind="stable"))

    def as_batch(self, default_time_us: int = NO_TIME) -> Batch:
        times_us = np.where(self.times_us == NO_TIME, default_time_us, self.times_us)
        ids = hash_ids(self.ids) if self.ids.count("") < len(self) else None
        return Batch.numbered(self.baskets, times_us, ids, details=self.details)


class EventCodec:
    """Reads events with the fields and the encoding that the settings name."""

    def __init__(self, settings: Settings) -> None:
        self._id_fields = settings.id_field or ("id",)
        self._time_field = settings.time_field or "timestamp"
        self._items_field = settings.items_field or "items"
        # A field that the user named must be there; the default ones may be left out.
        self._needs_id, self._needs_time = bool(settings.id_field), bool(settings.time_field)
        if self._items_field in (*settings.id_field, self._time_field):
            raise InputError(f"field {self._items_field} cannot hold both the items and an id or a time")
        self._id_fields = tuple(name for name in self._id_fields if name != self._items_field)
        # An id may include the time, as when a basket is a customer's purchases of one day.
        attributes = {name: f"id{part}" for part, name in enumerate(self._id_fields)} | {
            self._time_field: "time"
        }
        parts = [attributes[name] for name in self._id_fields]
        self._id_parts: Callable[[Any], Any] = attrgetter(*parts) if parts else lambda event: None
        optional = [(name, Any if name == "time" else str | int | None, None) for name in attributes.values()]
        renamed = {name: key for key, name in attributes.items()} | {"items": self._items_field}
        shape: Any = msgspec.defstruct("Event", [("items", _Items), *optional], rename=renamed, gc=False)
        self._decode = _ENCODINGS[settings.input_format].Decoder(shape | _Items).decode

    def decode(self, values: Iterable[bytes | None]) -> tuple[Events, dict[int, str]]:
        """The events that are baskets, and by position the reason for each that is not."""
        ids: list[str] = []
        times_us: list[int] = []
        reasons: dict[int, str] = {}

        def accepted() -> Iterator[_Items]:
            for position, value in enumerate(values):
                try:
                    items, event_id, time_us = self._read(value)
                except ValueError as error:
                    reasons[position] = str(error)
                except RecursionError:
                    reasons[position] = "the event is nested too deeply"
                else:
                    ids.append(event_id)
                    times_us.append(time_us)
                    yield items

        return Events(Baskets.from_lists(accepted()), ids, np.array(times_us, np.int64)), reasons

    def _read(self, value: bytes | None) -> tuple[_Items, str, int]:
        if not value:
            raise ValueError("the event is empty")
        if len(value) > MAX_EVENT_BYTES:
            raise ValueError(f"the event is over {MAX_EVENT_BYTES:,} bytes")
        event = self._decode(value.removeprefix(BOM_UTF8))
        if type(event) is list:
            items, event_id, time = event, "", None
        else:
            items, time, event_id = event.items, event.time, self._id_parts(event)
            event_id = event_id.strip() if type(event_id) is str else _id_text(event_id)
        if len(value) > MAX_ITEM_LENGTH:
            _check_size(items)
        if self._needs_id and not event_id:
            raise ValueError(f"the event lacks its id ({', '.join(self._id_fields)})")
        if time is None or time == "":
            if self._needs_time:
                raise ValueError(f"the event lacks its time ({self._time_field})")
            return items, event_id, NO_TIME
        try:
            return items, event_id, parse_time(time)
        except ValueError as error:
            raise ValueError(f"{self._time_field} {error}") from None


def encode_events(events: Events, input_format: str) -> list[bytes]:
    """The events in the default shape, which `feed` sends whatever a file's columns are called."""
    encode, encoded = _ENCODINGS[input_format].Encoder().encode, []
    for items, event_id, time_us in zip(
        events.baskets.to_lists(), events.ids, events.times_us.tolist(), strict=True
    ):
        event: dict[str, object] = {"id": event_id} if event_id else {}
        if time_us != NO_TIME:
            event["timestamp"] = format_time(time_us)
        event["items"] = items
        encoded.append(encode(event))
    return encoded


def _id_text(found: object) -> str:
    if isinstance(found, tuple):
        parts = list(map(_id_text, found))
        return compound_id(parts) if all(parts) else ""
    return "" if found is None else str(found).strip()


def compound_id(parts: Iterable[str]) -> str:
    """One id from several, such that ("a,b", "c") and ("a", "b,c") differ."""
    return msgspec.json.encode(list(parts)).decode()


def _check_size(items: _Items) -> None:
    if len(items) > MAX_BASKET_ITEMS:
        raise ValueError(f"the basket has over {MAX_BASKET_ITEMS:,} items")
    if any(type(item) is str and len(item) > MAX_ITEM_LENGTH for item in items):
        raise ValueError(f"an item is over {MAX_ITEM_LENGTH:,} characters")
