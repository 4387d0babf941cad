"""Finds the fields that the settings name in decoded events, as the columns that `Assembly` works on."""

import re
from array import array
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np

from stream_miner.data.baskets import starts_of
from stream_miner.errors import InputError
from stream_miner.inputs.assembly import ORDER_ROLES, Assembly, FieldValues, fields_by_role
from stream_miner.inputs.cells import Cells
from stream_miner.inputs.events.paths import TOP, FieldPath, Steps
from stream_miner.inputs.events.shapes import MISSING, NULL_LIST, Found, decoded_type, find
from stream_miner.inputs.scalars import NESTED, as_time
from stream_miner.settings import Settings
from stream_miner.settings.presets import traits
from stream_miner.times import to_datetime

_DEFAULTS = {"items": "items|[]", "id": "id?", "time": "timestamp?"}
_PLAIN_KINDS = frozenset((str, int, type(None), type(MISSING), type(NULL_LIST)))


class EventMapping:
    """The settings' paths with their roles, and the `type` to decode events as."""

    def __init__(self, settings: Settings) -> None:
        if (items := settings.items_field or "items") in (*settings.id_field, settings.time_field):
            raise InputError(f"field {items} cannot hold both the items and an id or a time")
        self._settings, self.paths = settings, []
        for role, named in fields_by_role(settings).items():
            for path in map(FieldPath.parse, named or filter(None, [_DEFAULTS.get(role)])):
                if role in ORDER_ROLES and path.is_list:
                    raise InputError(f"the {role} {path.name} cannot go through a list; [0] is the first")
                # Only an event that is one line may have a lone item. Elsewhere that would be a mistake.
                if role in ("items", "names", "quantities") and not settings.line_field:
                    path = path.as_list()
                self.paths.append((role, replace(path, name=path.name.removesuffix("|[]"))))
        self._envelope = FieldPath.parse(settings.envelope) if settings.envelope else None
        if self._envelope and self._envelope.is_list:
            raise InputError(f"the envelope {settings.envelope} cannot go through a list")
        choices = [steps for _, path in self.paths for steps in path.choices]
        outers = [(), *(self._envelope.choices if self._envelope else ())]
        whole = [steps[1:] if steps[0] == TOP else (*outer, *steps) for outer in outers for steps in choices]
        self.type = decoded_type(whole)
        numbers = [int(text) for text in settings.placeholder if re.fullmatch(r"0|-?[1-9][0-9]{0,30}", text)]
        self._placeholders = [*settings.placeholder, *numbers]
        self._rows_in_local_time = traits(settings.preset).get("local_times", ())

    def unwrap(self, events: list[Any]) -> list[Any]:
        """What each envelope holds, or MISSING where one is required and there is none."""
        if not self._envelope:
            return events
        inside = find(self._envelope, events, events)[0]
        if not self._envelope.optional:
            return inside
        return [whole if part is MISSING else part for whole, part in zip(events, inside, strict=True)]

    def find(self, role: str, path: FieldPath, events: list[Any], envelopes: list[Any]) -> Found:
        if role == "time":
            return find(path, events, envelopes, adjust=self._correct_local_times)
        return find(path, events, envelopes, self._placeholders if role in ("id", "items") else ())

    def _correct_local_times(self, steps: Steps, values: list[Any]) -> None:
        """Debezium writes a column's local time as if it were UTC, and a date as the days since 1970."""
        if steps[0] in self._rows_in_local_time and any(values):
            zone = self._settings.zone_of(str(steps[-1]))
            for at, value in enumerate(values):
                if type(value) is int and abs(value) < 100_000:
                    values[at] = datetime(1970, 1, 1, tzinfo=zone) + timedelta(days=value)
                elif type(value) in (int, datetime):
                    with suppress(ValueError):
                        values[at] = to_datetime(as_time(None, value)).replace(tzinfo=zone)


class ColumnBuilder:
    """Dictionary-encodes one field of the events, which come a few at a time."""

    def __init__(self, role: str, path: FieldPath) -> None:
        self.role, self.path, self._is_mixed = role, path, False
        self._code_of: defaultdict[Any, int] = defaultdict(count().__next__)
        self._codes, self._lengths = list[int](), list[int]()

    def add(self, values: list[Any], lengths: list[int] | None) -> None:
        if not _PLAIN_KINDS.issuperset(map(type, values)):
            values, self._is_mixed = list(map(_as_key, values)), True
        self._codes += map(self._code_of.__getitem__, values)
        self._lengths += lengths or ()

    def build(self) -> FieldValues:
        keys, role = self._code_of, self.role
        values = [key[1] if type(key) is tuple else key for key in keys] if self._is_mixed else list(keys)
        starts = starts_of(np.array(self._lengths, np.int64)) if self.path.is_list else None
        cells, absent = Cells(np.frombuffer(array("i", self._codes), np.int32), values, starts), None
        for marker in filter(keys.__contains__, (MISSING, NULL_LIST)):
            values[keys[marker]], is_marker = None, cells.codes == keys[marker]
            if marker is MISSING or role == "items":
                # An event lacks a field of its lines when none of them has it.
                lacks = cells.rows_with(is_marker) & ~cells.rows_with(~is_marker)
                absent = lacks if absent is None else absent | lacks
        return FieldValues(role, self.path.name, cells, not self.path.optional, absent)


def _as_key(value: Any) -> Any:
    """A dictionary takes 1, 1.0 and True for one key, and cannot hold a list."""
    if type(value) in _PLAIN_KINDS:
        return value
    if isinstance(value, float | bool | Decimal | date):
        return type(value), value
    return (tuple, NESTED) if value else None


class EventAssembly(Assembly):
    """A wrong event is refused alone. The reason names its field, never the value, which may be personal."""

    rows_are_events = True

    def __init__(self, size: int, settings: Settings, refused: dict[int, str]) -> None:
        super().__init__(size, settings)
        self._refused = refused

    def refuse(self, row: int, reason: str) -> None:
        if self.counted[row]:
            self.counted[row], self._refused[row] = False, reason

    def describe(self, field: FieldValues, code: int | None, problem: str = "") -> str:
        role = "list of items" if field.role == "items" and field.cells.starts is not None else field.role
        return f"the event lacks its {role} ({field.name})" if code is None else f"{field.name} {problem}"
