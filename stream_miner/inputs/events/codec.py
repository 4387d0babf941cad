"""Events' bytes to baskets, or to the reason why one is none. Knows nothing of Kafka."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from stream_miner.inputs.events.arrays import Events, without_placeholders
from stream_miner.inputs.events.default_shape import Extras, Items, Row, default_reader
from stream_miner.inputs.events.limits import MAX_ITEM_LENGTH, TOO_DEEP
from stream_miner.inputs.events.mapping import Mapping
from stream_miner.mining.baskets import Baskets, Int64s, item_name
from stream_miner.settings import Settings
from stream_miner.windows.details import Details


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
        self._settings = settings
        self._read: Callable[[bytes | None], Row | str]
        self._read = Mapping(settings).read if settings.names_fields else default_reader(settings)

    def decode(self, values: Iterable[bytes | None]) -> tuple[Events, dict[int, str]]:
        """The events that count, and by position the reason for each that is refused."""
        sifted = self.sift(values)
        return sifted.events, sifted.refused

    def sift(self, values: Iterable[bytes | None]) -> Sifted:
        """Raises UnavailableError while the schema registry cannot say what a value is."""
        ids: list[str] = []
        times_us: list[int] = []
        extras: list[Extras] = []
        refused: dict[int, str] = {}
        skipped: dict[int, str] = {}

        def accepted() -> Iterator[Items]:
            read = self._read
            for position, value in enumerate(values):
                try:
                    row = read(value)
                except ValueError as error:
                    refused[position] = str(error)
                except RecursionError:
                    refused[position] = TOO_DEEP
                else:
                    if isinstance(row, str):
                        skipped[position] = row
                        continue
                    items, event_id, time_us, extra = row
                    ids.append(event_id)
                    times_us.append(time_us)
                    if extra:
                        extras.append(extra)
                    yield items

        baskets = without_placeholders(Baskets.from_lists(accepted()), self._settings.placeholder)
        events = Events(baskets, ids, np.array(times_us, np.int64), self._details(extras))
        positions = np.delete(np.arange(len(ids) + len(refused) + len(skipped)), [*refused, *skipped])
        return Sifted(events, positions, refused, skipped)

    def _details(self, extras: Sequence[Extras]) -> Details:
        settings = self._settings
        versions, cancelled, lines, segments, names = zip(*extras, strict=True) if extras else [()] * 5
        return Details(
            np.array(versions, np.int64) if settings.version_field else None,
            np.array(cancelled, np.bool_) if settings.can_cancel else None,
            np.array(lines, np.uint64) if settings.line_field else None,
            Baskets.from_lists(zip(segments)) if settings.segment_field else None,
            _display_names(chain.from_iterable(names)) if settings.name_field else {},
        )


def _display_names(pairs: Iterable[tuple[Any, Any]]) -> dict[str, str]:
    """Each item's last name that is text."""
    last = {item: name for item, name in pairs if name and type(name) is str}
    named = ((item_name(item), name.strip()[:MAX_ITEM_LENGTH]) for item, name in last.items())
    return {item: name for item, name in named if item and name}
