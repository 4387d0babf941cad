"""Baskets, or a table, from any kind of file."""

import re
from pathlib import Path

from stream_miner.errors import InputError
from stream_miner.inputs.events import Events
from stream_miner.inputs.files import json_lines
from stream_miner.inputs.files.delimited import read_delimited
from stream_miner.inputs.files.headers import Expected
from stream_miner.inputs.files.progress import report, reported
from stream_miner.inputs.files.sources import Source, opened
from stream_miner.inputs.lookalikes import warn_of_lookalikes
from stream_miner.inputs.tables.columns import Table
from stream_miner.inputs.tables.fields import named_columns
from stream_miner.inputs.tables.layouts import read_layout, without_fields
from stream_miner.mining.baskets import Baskets
from stream_miner.settings import Settings


def read_file(path: Path, settings: Settings) -> Events:
    """The file's baskets in its order; `-` is standard input. An InputError names the cause and the fix."""
    with opened(path, settings.encoding) as source:
        if settings.sheet is not None and source.kind != "workbook":
            raise InputError("only a workbook has sheets; leave out --sheet")
        if (lines := _event_lines(source, settings)) is not None:
            events = json_lines.read_events(lines, settings)
        elif settings.preset:
            raise InputError("a preset reads events, in JSON Lines or Parquet; for a table, name its columns")
        elif _is_split_by_spaces(source, settings):
            events = _read_dat(source.utf8, settings)
        else:
            expected = Expected(named_columns(settings), settings.layout == "onehot", bool(settings.layout))
            table = open_table(source, expected, settings.sheet)
            report("making baskets")
            events = read_layout(table, settings)
    warn_of_lookalikes(events.baskets.names)
    return events


def read_lines(path: Path, settings: Settings) -> json_lines.Lines | None:
    """A file's events as JSON, by line number. None for a table."""
    with opened(path, settings.encoding) as source:
        return _event_lines(source, settings)


def _event_lines(source: Source, settings: Settings) -> json_lines.Lines | None:
    if source.kind == "parquet" and (settings.preset or settings.envelope):
        from stream_miner.inputs.frames import parquet_as_json

        return dict(enumerate(parquet_as_json(source.data), 1))
    if source.kind != "jsonl":
        return None
    lines = json_lines.numbered_lines(source.utf8)
    return None if json_lines.is_table(lines, settings) else lines


def open_table(
    source: Source, expected: Expected, sheet: str | None, how_to_choose: str = "name one with --sheet"
) -> Table:
    if source.kind == "parquet":
        from stream_miner.inputs.frames import open_parquet

        return open_parquet(source.data, expected.fields)
    if source.kind == "workbook":
        from stream_miner.inputs.files.workbooks import read_workbook

        return read_workbook(source.data, sheet, expected, how_to_choose).as_table(expected)
    if source.kind == "jsonl":
        return json_lines.read_objects(json_lines.numbered_lines(source.utf8))
    return read_delimited(source.utf8, "\t" if source.kind == "tsv" else None).as_table(expected)


def _is_split_by_spaces(source: Source, settings: Settings) -> bool:
    """Whether this is a .dat file, whatever it is called."""
    if source.kind not in ("text", "csv"):
        return source.kind == "dat"
    data = source.utf8
    if named_columns(settings) or re.search(rb"[,;|\t]", data) or not re.search(rb"\S +\S", data):
        return False
    if not re.search(rb"(?m)^[\d ]*[^\d\s#]", data):
        return True
    if source.kind == "text" and not settings.layout:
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
