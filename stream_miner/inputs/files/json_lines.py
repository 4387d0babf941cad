"""JSON Lines. Each line is an event, which the daemon's own codec reads, or else a row of a table."""

import logging
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from stream_miner.errors import InputError
from stream_miner.inputs.events import EventCodec, Sifted
from stream_miner.inputs.files.progress import reported
from stream_miner.inputs.files.sheets import Sheet, SheetBuilder
from stream_miner.inputs.lookalikes import warn_of_lookalikes
from stream_miner.inputs.tables.table import counted
from stream_miner.settings import Settings

log = logging.getLogger(__name__)

# By line number.
Lines = dict[int, bytes]

_decode_flat = msgspec.json.Decoder(dict[str, str | int | float | bool | None]).decode
# Numbers keep their digits, but pandas writes 7 as 7.0 in a column that has a gap.
_decode_object = msgspec.json.Decoder(dict[str, Any], float_hook=lambda text: text.removesuffix(".0")).decode


def numbered_lines(data: bytes) -> Lines:
    """A file that is one JSON document holds one event, or a list of them, numbered by their places."""
    with suppress(ValueError, RecursionError):
        if re.match(rb"\s*\[\s*[{\[]", data):
            return dict(enumerate(map(bytes, msgspec.json.decode(data, type=list[msgspec.Raw])), 1))
        return {1: bytes(msgspec.json.decode(data, type=msgspec.Raw))}
    lines = enumerate(data.splitlines(), 1)
    return {number: line for number, line in lines if line.strip() and not line.startswith((b"#", b"//"))}


def is_table(lines: Lines, settings: Settings) -> bool:
    """Objects that hold no list or object are rows, unless the settings expect such events."""
    if settings.layout in ("long", "onehot"):
        return True
    if not lines or settings.preset or settings.line_field:
        return False
    try:
        return all(_decode_flat(line) is not None for line in lines.values())
    except ValueError:
        return False


def read_events(lines: Lines, settings: Settings) -> Sifted:
    """One line that the daemon would reject refuses the file."""
    codec = EventCodec(msgspec.structs.replace(settings, input_format="json"))
    _, _, refused, skipped = sifted = codec.sift(reported("reading", lines.values(), len(lines)))
    for position, reason in refused.items():
        more = f" ({len(refused):,} lines are refused)" if len(refused) > 1 else ""
        raise InputError(f"line {list(lines)[position]}: {reason}; each line must be one event{more}")
    if skipped:
        log.info(f"left out {counted(len(skipped), 'event')}, the first because {skipped[min(skipped)]}")
    warn_of_lookalikes(sifted.events.baskets.names)
    return sifted


def read_objects(lines: Lines) -> Sheet:
    """A table with a column for each key."""
    keys: dict[str, None] = {}
    builder = SheetBuilder()
    for number, line in reported("reading", lines.items(), len(lines)):
        try:
            found = _decode_object(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {number}: {error}; each line must be one object") from None
        keys |= dict.fromkeys(found)
        # The builder numbers a row by the end of the one before it, so a blank row stands for skipped lines.
        builder.add_rows([((), number - 1), (map(_text, map(found.get, keys)), number)])
    return replace(builder.build(), names=[key.strip() for key in keys])


def _text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()
