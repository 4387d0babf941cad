"""What the settings make of a file's events, or of the input topic's latest. Changes nothing anywhere."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs.events import EventCodec, Events, Sifted
from stream_miner.inputs.events.encodings import decoder
from stream_miner.inputs.events.paths import escape
from stream_miner.settings import Settings
from stream_miner.times import NO_TIME, format_time

_RECORDS = 1_000
_EVENTS_SEARCHED = 200
_MOST_FIELDS = 300
_KIND_NAMES = {
    str: "text",
    bool: "true or false",
    int: "integer",
    float: "number",
    list: "list",
    dict: "object",
}


class Outcome(msgspec.Struct):
    """`kind` is basket, cancellation, skipped or refused."""

    place: str
    kind: str
    id: str | None = None
    timestamp: str | None = None
    items: list[str] = []
    names: dict[str, str] = {}
    segment: str | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Preview:
    settings: Settings
    places: Sequence[str]
    sifted: Sifted
    # A table has none.
    values: Sequence[bytes | None] = ()

    def outcomes(self, limit: int) -> list[Outcome]:
        """The first `limit`, or all for 0. Skipped events take only the room that others leave."""
        events, positions, refused, skipped = self.sifted
        ranked = [*sorted([*positions.tolist(), *refused]), *skipped]
        shown = sorted(ranked[: limit or None])
        rows = np.flatnonzero(np.isin(positions, shown))
        events = events.take(rows)
        details, found = events.details, {}
        segments = details.segments.to_lists() if details.segments else [[]] * len(events)
        for row, (position, items) in enumerate(zip(positions[rows], events.baskets.to_lists(), strict=True)):
            found[position] = Outcome(
                self.places[position],
                "cancellation" if details.cancelled is not None and details.cancelled[row] else "basket",
                events.ids[row] or None,
                None if (time_us := int(events.times_us[row])) == NO_TIME else format_time(time_us),
                list(dict.fromkeys(items)),
                {item: details.names[item] for item in items if item in details.names},
                "".join(segments[row]) or None,
            )
        for kind, reasons in (("refused", refused), ("skipped", skipped)):
            for position in reasons.keys() & shown:
                found[position] = Outcome(self.places[position], kind, reason=reasons[position])
        return [found[position] for position in shown]

    def kinds(self) -> dict[str, int]:
        events, _, refused, skipped = self.sifted
        cancelled = 0 if events.details.cancelled is None else int(events.details.cancelled.sum())
        counts = {"basket": len(events) - cancelled, "cancellation": cancelled}
        counts |= {"skipped": len(skipped), "refused": len(refused)}
        return {kind: count for kind, count in counts.items() if count}

    def reasons(self) -> list[str]:
        """A line for each, with refusals and the commonest first."""
        lines = []
        for kind, reasons in (("refused", self.sifted.refused), ("skipped", self.sifted.skipped)):
            first = {reason: position for position, reason in sorted(reasons.items(), reverse=True)}
            for reason, count in Counter(reasons.values()).most_common():
                lines.append(f"{count:,} {kind}, such as {self.places[first[reason]]}: {reason}")
        return lines

    def fields_seen(self) -> dict[str, str]:
        """The paths in the first events, and what kinds of value each holds."""
        decode, kinds = decoder(self.settings, Any), defaultdict[str, set[str]](set)
        for value in islice(filter(None, self.values), _EVENTS_SEARCHED):
            with suppress(ValueError, RecursionError):
                for path, leaf in _leaves(decode(value), ""):
                    if path in kinds or len(kinds) < _MOST_FIELDS:
                        kinds[path].add("null" if leaf is None else _KIND_NAMES.get(type(leaf), "text"))
        return {path: " or ".join(sorted(held)) for path, held in kinds.items() if path}


def preview_file(path: Path, settings: Settings) -> Preview:
    from stream_miner.inputs.files import read_file_or_lines

    if isinstance(lines := read_file_or_lines(path, settings), Events):
        events = lines
        places = [f"basket {number}" for number in range(1, len(events) + 1)]
        return Preview(settings, places, Sifted(events, np.arange(len(events)), {}, {}))
    settings, values = msgspec.structs.replace(settings, input_format="json"), list(lines.values())
    return Preview(
        settings, [f"line {number}" for number in lines], EventCodec(settings).sift(values), values
    )


def preview_topic(settings: Settings, at_least: int) -> Preview:
    from stream_miner.topics.admin import Admin
    from stream_miner.topics.batching import sift_records
    from stream_miner.topics.input_records import latest_records

    codec = EventCodec(settings)
    with Admin(settings) as admin:
        topic = admin.input_topic()
    if topic is None:
        raise InputError(f"there is no topic {settings.input_topic}: set input_topic, or name a file")
    records = latest_records(settings, topic.partitions, max(at_least, _RECORDS))
    places = [f"partition {record.partition} offset {record.offset}" for record in records]
    return Preview(settings, places, sift_records(records, codec), codec.values_of(records))


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if value and type(value) is dict:
        for key, part in value.items():
            yield from _leaves(part, f"{path}.{escape(str(key))}" if path else escape(str(key)))
    elif value and type(value) is list:
        for part in value:
            yield from _leaves(part, f"{path}[]")
    else:
        yield path, value
