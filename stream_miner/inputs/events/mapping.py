"""Reads events of any shape, by the paths and conditions in the settings."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from xxhash import xxh3_64_intdigest

from stream_miner.errors import InputError
from stream_miner.inputs.conditions import Condition
from stream_miner.inputs.dimensions import Dimension, dimensions
from stream_miner.inputs.events.default_shape import Row, fed_reader, read_time
from stream_miner.inputs.events.encodings import decoder
from stream_miner.inputs.events.leaves import (
    LAST_VERSION,
    as_condition_text,
    as_id,
    as_text,
    as_version,
    compound_id,
)
from stream_miner.inputs.events.limits import MAX_ITEM_LENGTH, always_within_item_limits, check_items
from stream_miner.inputs.events.order_lines import OrderLines
from stream_miner.inputs.events.paths import MISSING, Path
from stream_miner.inputs.events.shapes import Field, Shape
from stream_miner.settings import Settings
from stream_miner.times import NO_TIME


class Mapping:
    def __init__(self, settings: Settings) -> None:
        if (items := settings.items_field or "items") in (*settings.id_field, settings.time_field):
            raise InputError(f"field {items} cannot hold both the items and an id or a time")
        self._shape = Shape()
        numbers = [int(text) for text in settings.placeholder if re.fullmatch(r"0|-?[1-9][0-9]{0,30}", text)]
        self._placeholders: set[object] = {*settings.placeholder, *numbers}
        self._expects_tombstones = bool(settings.line_field or settings.cancel_if)
        self._within_limits = always_within_item_limits(settings.input_format)

        self._keep_if = [(f"keep_if {text} does not hold", self._test(text)) for text in settings.keep_if]
        self._cancel_if = list(map(self._test, settings.cancel_if))
        self._ids = [self._single("id", path, self._placeholders) for path in settings.id_field or ["id?"]]
        self._time = self._single("time", settings.time_field or "timestamp?")
        self._time_zone = settings.zone_of(settings.time_field)
        self._version = self._single("version", settings.version_field) if settings.version_field else None
        self._version_zone = settings.zone_of(settings.version_field)
        self._line = self._single("line's id", settings.line_field) if settings.line_field else None
        self._segment = self._single("segment", settings.segment_field) if settings.segment_field else None
        self._dimensions = list(map(self._dimension, dimensions(settings)))
        self._read_lines = OrderLines(settings, self._shape, self._placeholders).read

        self._envelope = self._shape.envelope(Path.parse(settings.envelope)) if settings.envelope else None
        self._decode = decoder(settings, self._shape.type)
        self._fed_mark, self._read_fed = fed_reader(settings)

    def _single(self, role: str, text: str, blanks: Iterable[object] = ()) -> Field:
        if (path := Path.parse(text)).is_list:
            raise InputError(f"an event has one {role}, so {text} cannot go through a list; [0] is the first")
        return self._shape.field(role, path, blanks)

    def _dimension(self, dimension: Dimension) -> tuple[Field, Dimension]:
        field = self._shape.field("dimension", Path.parse(dimension.field))
        return field, replace(dimension, field=field.name)

    def _test(self, text: str) -> Callable[[Any], bool]:
        condition = Condition.parse(text)
        field = self._shape.field("condition", replace(Path.parse(condition.field), optional=True))
        get, values, negated = field.get, condition.values, condition.negated

        def holds(event: Any) -> bool:
            found = get(event)
            return ((found.strip() if type(found) is str else as_condition_text(found)) in values) != negated

        def holds_in_list(event: Any) -> bool:
            return values.isdisjoint(map(as_condition_text, field.values(event) or [""])) == negated

        return holds_in_list if field.is_list else holds

    def read(self, value: bytes | None) -> Row | str:
        """A row, or why the event leaves none. Raises ValueError to refuse it."""
        if value and value.startswith(self._fed_mark, 1):
            return self._read_fed(value)
        event = self._decode(value) if value else None
        if self._envelope:
            if (inside := self._envelope.get(event)) is not MISSING:
                event = inside
            elif self._envelope.needed:
                raise self._envelope.lacking()
        if event is None or not value:
            if self._expects_tombstones and value != b"":
                return "it is a tombstone"
            raise ValueError("the event is empty")
        # A cancellation comes before the filter, which names the states that are sales.
        for cancels in self._cancel_if:
            if cancels(event):
                return self._cancellation(event)
        for reason, holds in self._keep_if:
            if not holds(event):
                return reason
        return self._order(event, len(value) > self._within_limits)

    def _order(self, event: Any, is_long: bool) -> Row:
        items, names, is_void = self._read_lines(event)
        event_id, time_us = self._id(event, self._line is not None), self._time_us(event)
        if time_us == NO_TIME and self._time.needed:
            raise self._time.lacking()
        version = self._version_of(event, self._version, False) if self._version else 0
        line = _hash_of_line(event, self._line) if self._line else 0
        segment = as_text(self._segment.values(event)[0], self._segment.name) if self._segment else ""
        for field, dimension in self._dimensions:
            items = [*items, *(dimension.item(as_text(found, field.name)) for found in field.values(event))]
        if is_long:
            check_items([*items, segment] if len(segment) > MAX_ITEM_LENGTH else items)
        return [] if is_void else items, event_id, time_us, (version, is_void, line, segment, names)

    def _cancellation(self, event: Any) -> Row:
        """It needs only its id. With no version it is the last word, and with no time it has its record's."""
        event_id = self._id(event, True)
        version = self._version_of(event, self._version, True) if self._version else 0
        line = _hash_of_line(event, self._line) if self._line else 0
        return [], event_id, self._time_us(event), (version, True, line, "", ())

    def _id(self, event: Any, needed: bool) -> str:
        parts = []
        for field in self._ids:
            found = field.get(event)
            part = found.strip() if type(found) is str else as_id(found, field.name)
            if not part or part in self._placeholders:
                if field.needed or (needed and len(self._ids) == 1):
                    raise field.lacking()
                part = ""
            parts.append(part)
        return parts[0] if len(parts) == 1 else compound_id(parts) if any(parts) else ""

    def _time_us(self, event: Any) -> int:
        found = self._time.get(event)
        return NO_TIME if found is MISSING else read_time(found, self._time.name, self._time_zone)

    def _version_of(self, event: Any, field: Field, cancels: bool) -> int:
        found = field.get(event)
        if found or found == 0:
            return as_version(found, field.name, self._version_zone)
        if field.needed and not cancels:
            raise field.lacking()
        return LAST_VERSION if cancels else -LAST_VERSION


def _hash_of_line(event: Any, field: Field) -> int:
    if not (line := as_id(field.get(event), field.name)):
        raise field.lacking()
    return xxh3_64_intdigest(line.encode())
