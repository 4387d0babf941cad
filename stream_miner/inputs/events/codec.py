"""Events' bytes to baskets, or to the reason why one is none. Knows nothing of Kafka."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from stream_miner.data.baskets import Int64s
from stream_miner.inputs.arrays import Events
from stream_miner.inputs.events.default_shape import EMPTY, FEED, DefaultShapeReader, FedEvent, encoder
from stream_miner.inputs.events.encodings import decoder
from stream_miner.inputs.events.mapping import ColumnBuilder, EventAssembly, EventMapping
from stream_miner.inputs.events.shapes import MISSING
from stream_miner.inputs.limits import past_limits, reason_for
from stream_miner.inputs.scalars import LAST_VERSION
from stream_miner.settings import Settings
from stream_miner.settings.presets import traits
from stream_miner.times import NO_TIME, SECOND_US

# Few enough that the decoded events are still in the processor's cache when their fields are read.
_EVENTS_AT_A_TIME = 128


class Sifted(NamedTuple):
    """What became of some values. Each position is that of an event, or is in one of the dictionaries."""

    events: Events
    positions: Int64s
    refused: dict[int, str]
    # Tombstones, and what the filter dropped.
    skipped: dict[int, str]


class EventCodec:
    """Reads events with the fields and the encoding that the settings name."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._default_shape = settings, DefaultShapeReader(settings)
        self._mapping = EventMapping(settings)
        self._decode = decoder(settings, self._mapping.type)
        can_delete = settings.cancel_if and settings.id_field == ("id",) and settings.input_format != "avro"
        self._deletes_by_id = can_delete and traits(settings.preset).get("deletes_by_id")
        self._decode_whole = decoder(settings, Any) if self._deletes_by_id else self._decode

    def values_of(self, records: Sequence[Any]) -> list[bytes | None]:
        """The records' values. Where Confluent has moved the schema's id to a header, it is put back."""
        if self._settings.input_format != "avro":
            return [record.value for record in records]
        frames = (dict(record.headers).get("__value_schema_id") or b"" for record in records)
        return [record.value and frame + record.value for frame, record in zip(frames, records, strict=True)]

    def decode(self, values: Iterable[bytes | None]) -> tuple[Events, dict[int, str]]:
        """The events that count, and by position the reason for each that is refused."""
        sifted = self.sift(values)
        return sifted.events, sifted.refused

    def sift(self, values: Iterable[bytes | None], written_us: Int64s | None = None) -> Sifted:
        """`written_us` are the records' times. Raises UnavailableError while the schema registry is down."""
        refused, skipped = dict[int, str](), dict[int, str]()
        if self._settings.names_fields:
            events, positions, fed = self._assemble(enumerate(values), refused, skipped)
            if fed:
                events += self._default_shape.read(fed.items(), refused)
                positions = np.array([*positions, *(at for at in fed if at not in refused)], np.int64)
                events, positions = events.take(np.argsort(positions)), np.sort(positions)
            if traits(self._settings.preset).get("restores_deleted_orders"):
                _date_deletions(events, None if written_us is None else written_us[positions])
        else:
            events = self._default_shape.read(enumerate(values), refused)
            positions = np.delete(np.arange(len(events) + len(refused)), list(refused))
        if too_large := past_limits(events):
            refused |= {int(positions[row]): reason for row, reason in too_large.items()}
            rows = np.delete(np.arange(len(events)), list(too_large))
            events, positions = events.take(rows), positions[rows]
        return Sifted(events, positions, dict(sorted(refused.items())), dict(sorted(skipped.items())))

    def _assemble(
        self, values: Iterable[tuple[int, bytes | None]], refused: dict[int, str], skipped: dict[int, str]
    ) -> tuple[Events, Int64s, dict[int, bytes]]:
        """The events and their positions. Those that `feed` made are only set aside, by position."""
        mapping, decode, fed_prefix, fed = self._mapping, self._decode, self._default_shape.fed_prefix, {}
        columns, nulls, size = [ColumnBuilder(role, path) for role, path in mapping.paths], list[int](), 0
        for part in batched(values, _EVENTS_AT_A_TIME, strict=False):
            envelopes: list[Any] = [None] * len(part)
            for position, value in part:
                try:
                    if value and value.startswith(fed_prefix, 1):
                        fed[position] = value
                    elif value and self._deletes_by_id and (deletion := self._as_deletion(value)):
                        fed[position] = deletion
                    elif value:
                        envelopes[position - size] = decode(value)
                    elif value is not None:
                        refused[position] = EMPTY
                except (ValueError, RecursionError) as error:
                    refused[position] = reason_for(error)
            decoded = mapping.unwrap(envelopes)
            for position, event in enumerate(() if all(decoded) else decoded, size):
                if event is MISSING:
                    refused[position] = f"the event lacks its envelope ({self._settings.envelope})"
                elif event is None and position not in refused and position not in fed:
                    nulls.append(position)
            for column in columns:
                column.add(*mapping.find(column.role, column.path, decoded, envelopes))
            size += len(part)
        if self._settings.line_field or self._settings.cancel_if:
            skipped |= dict.fromkeys(nulls, "it is a tombstone")
        else:
            refused |= dict.fromkeys(nulls, EMPTY)
        assembly = EventAssembly(size, self._settings, refused)
        for column in columns:
            assembly.fields[column.role].append(column.build())
        assembly.counted[[*refused, *skipped, *fed]] = False
        events, positions, _ = assembly.assemble()
        reopens = assembly.cancelled_by.get(traits(self._settings.preset).get("reopens_if", ""))
        if reopens is not None and reopens.any():
            events = replace(events, details=replace(events.details, reopens=reopens[positions]))
        for text, dropped in assembly.dropped_by.items():
            skipped |= dict.fromkeys(np.flatnonzero(dropped).tolist(), f"keep_if {text} does not hold")
        return events, positions, fed

    def _as_deletion(self, value: bytes) -> bytes | None:
        """A cancellation as `feed` writes one, if the event holds an id and nothing else."""
        match None if b"line_items" in value else self._decode_whole(value):
            case {"payload": dict(event)} | {"data": dict(event)} | dict(event) if event.keys() == {"id"}:
                return encoder(self._settings)(FedEvent(FEED, str(event["id"]), version=LAST_VERSION))
        return None


def _date_deletions(events: Events, written_us: Int64s | None) -> None:
    """Give a version to each deletion that has none, so that the order counts again once it is restored.

    On a topic that is its record's time, in whole seconds as the shop's are. In a file, the deletion follows
    the versions above it.
    """
    if (versions := events.details.versions) is None or LAST_VERSION not in versions:
        return
    if written_us is not None:
        undated = (versions == LAST_VERSION) & (written_us != NO_TIME)
        versions[undated] = written_us[undated] // SECOND_US * SECOND_US
        return
    latest: dict[str, int] = {}
    for row, (order, version) in enumerate(zip(events.ids, versions.tolist(), strict=True)):
        if version == LAST_VERSION:
            version = versions[row] = latest.get(order, 0) + 1
        latest[order] = max(version, latest.get(order, version))
