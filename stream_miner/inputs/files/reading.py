"""Baskets, or a table, from any kind of file."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

import msgspec

from stream_miner.errors import InputError
from stream_miner.inputs.events import EventCodec, Events
from stream_miner.inputs.files.delimited import read_delimited
from stream_miner.inputs.files.headers import Expected
from stream_miner.inputs.files.progress import report, reported
from stream_miner.inputs.files.sources import Source, opened
from stream_miner.inputs.tables.columns import Table, counted
from stream_miner.inputs.tables.fields import named_columns
from stream_miner.inputs.tables.layouts import read_layout, without_fields
from stream_miner.mining.baskets import Baskets
from stream_miner.settings import Settings

log = logging.getLogger(__name__)


def read_file(path: Path, settings: Settings) -> Events:
    """The file's baskets in its order; `-` is standard input. An InputError names the cause and the fix."""
    with opened(path) as source:
        if settings.sheet is not None and source.kind != "workbook":
            raise InputError("only a workbook has sheets; leave out --sheet")
        if source.kind == "jsonl":
            events = _read_jsonl(source.data, settings)
        elif source.kind == "dat" or (source.kind == "text" and _is_split_by_spaces(source.data, settings)):
            events = _read_dat(source.data, settings)
        else:
            expected = Expected(named_columns(settings), settings.layout == "onehot", bool(settings.layout))
            table = open_table(source, expected, settings.sheet)
            report("making baskets")
            events = read_layout(table, settings)
    warn_of_lookalikes(events.baskets.names)
    return events


def read_lines(path: Path) -> dict[int, bytes] | None:
    """A JSON Lines file's events by line number. None for any other kind of file."""
    with opened(path) as source:
        return numbered_lines(source.data) if source.kind == "jsonl" else None


def numbered_lines(data: bytes) -> dict[int, bytes]:
    """A file that is one JSON document holds one event, or a list of them, numbered by their places."""
    with suppress(ValueError, RecursionError):
        if re.match(rb"\s*\[\s*[{\[]", data):
            return dict(enumerate(map(bytes, msgspec.json.decode(data, type=list[msgspec.Raw])), 1))
        return {1: bytes(msgspec.json.decode(data, type=msgspec.Raw))}
    lines = enumerate(data.splitlines(), 1)
    return {number: line for number, line in lines if line.strip() and not line.startswith((b"#", b"//"))}


def open_table(
    source: Source, expected: Expected, sheet: str | None, how_to_choose: str = "name one with --sheet"
) -> Table:
    if source.kind == "parquet":
        from stream_miner.inputs.frames import open_parquet

        return open_parquet(source.data, expected.fields)
    if source.kind == "workbook":
        from stream_miner.inputs.files.workbooks import read_workbook

        return read_workbook(source.data, sheet, expected, how_to_choose).as_table(expected)
    return read_delimited(source.data, "\t" if source.kind == "tsv" else None).as_table(expected)


def _read_jsonl(data: bytes, settings: Settings) -> Events:
    if settings.layout not in (None, "lines"):
        raise InputError(f"JSON Lines holds a basket a line; leave out --layout {settings.layout}")
    lines = numbered_lines(data)
    codec = EventCodec(msgspec.structs.replace(settings, input_format="json"))
    events, _, reasons, skipped = codec.sift(reported("reading", lines.values(), len(lines)))
    if reasons:
        position = min(reasons)
        more = f" ({len(reasons):,} lines are refused)" if len(reasons) > 1 else ""
        raise InputError(
            f"line {list(lines)[position]}: {reasons[position]}; each line must be one event{more}"
        )
    if skipped:
        log.info(f"left out {counted(len(skipped), 'event')}, the first because {skipped[min(skipped)]}")
    return events


def _is_split_by_spaces(data: bytes, settings: Settings) -> bool:
    """Whether text that has no extension to say so is a .dat file."""
    if named_columns(settings) or re.search(rb"[,;|\t]", data) or not re.search(rb"\S +\S", data):
        return False
    if not re.search(rb"(?m)^[\d ]*[^\d\s#]", data):
        return True
    if not settings.layout:
        raise InputError(
            "cannot tell whether spaces part the items; if they do, read it from a file called .dat; "
            "if each line is one item, set --layout lines"
        )
    return False


def _read_dat(data: bytes, settings: Settings) -> Events:
    if named_columns(settings) or settings.layout not in (None, "lines"):
        raise InputError(
            "a .dat file holds a basket a line and has no columns; leave out fields and --layout"
        )
    lines = data.splitlines()
    rows = (line.decode().split() for line in reported("reading", lines, len(lines)))
    return without_fields(
        Baskets.from_lists(items for items in rows if items and items[0] not in ("#", "//"))
    )


def warn_of_lookalikes(items: Iterable[str]) -> None:
    """Items are compared exactly, as in the daemon, so é and e with a combining accent are two."""
    first_of: dict[str, str] = {}
    pairs = []
    for item in filterfalse(str.isdecimal, items):
        look = " ".join(unicodedata.normalize("NFKC", item).casefold().rstrip(".").split())
        if (first := first_of.setdefault(look, item)) != item:
            pairs.append((first, item))
    if pairs:
        more = f", as do {counted(len(pairs) - 1, 'more pair')}" if len(pairs) > 1 else ""
        log.warning(f"{pairs[0][0]!a} and {pairs[0][1]!a} look alike but count as two items{more}")
