"""Baskets, or a table, from any kind of file."""

from dataclasses import replace
from pathlib import Path

from stream_miner.errors import InputError
from stream_miner.inputs.arrays import Events
from stream_miner.inputs.files import json_lines, research_formats
from stream_miner.inputs.files.delimited import read_delimited
from stream_miner.inputs.files.headers import Expected
from stream_miner.inputs.files.progress import report
from stream_miner.inputs.files.sources import Source, opened
from stream_miner.inputs.grouping import without_repeats
from stream_miner.inputs.limits import past_limits
from stream_miner.inputs.lookalikes import warn_of_lookalikes
from stream_miner.inputs.tables.layouts import named_columns
from stream_miner.inputs.tables.reader import read_layout
from stream_miner.inputs.tables.table import Table
from stream_miner.settings import Settings
from stream_miner.settings.presets import for_export


def read_file(path: Path, settings: Settings) -> Events:
    """The file's baskets in its order; `-` is standard input. An InputError names the cause and the fix."""
    with opened(path, settings.encoding) as source:
        found = _read(source, settings)
        return found if isinstance(found, Events) else json_lines.read_events(found, settings).events


def read_file_or_lines(path: Path, settings: Settings) -> Events | json_lines.Lines:
    """A table's baskets, or a file's events as they stand: JSON by line number."""
    with opened(path, settings.encoding) as source:
        return _read(source, settings)


def _read(source: Source, settings: Settings) -> Events | json_lines.Lines:
    if settings.sheet is not None and source.kind != "workbook":
        raise InputError("only a workbook has sheets; leave out --sheet")
    if source.kind == "parquet" and (settings.preset or settings.envelope):
        from stream_miner.inputs.frames import parquet_as_json

        return dict(enumerate(parquet_as_json(source.data), 1))
    lines = json_lines.numbered_lines(source.utf8) if source.kind == "jsonl" else None
    if lines is not None and not json_lines.is_table(lines, settings):
        return lines
    settings = for_export(settings)
    if (events := research_formats.read(source, settings)) is None:
        expected = Expected(named_columns(settings), settings.layout == "onehot", bool(settings.layout))
        table = open_table(source, expected, settings.sheet)
        report("making baskets")
        events = read_layout(table, settings)
    if past_limits(events):
        # A customer's basket may have many rows and yet few items.
        events = replace(events, baskets=without_repeats(events.baskets))
        for row, reason in past_limits(events).items():
            raise InputError(f"basket {row + 1} (id {events.ids[row][:40] or 'none'}) is refused: {reason}")
    warn_of_lookalikes(events.baskets.names)
    return events


def open_table(
    source: Source, expected: Expected, sheet: str | None, how_to_choose: str = "name one with --sheet"
) -> Table:
    if source.kind == "parquet":
        from stream_miner.inputs.frames import ArrowTable, read_parquet

        return ArrowTable(read_parquet(source.data), expected.fields)
    if source.kind == "workbook":
        from stream_miner.inputs.files.workbooks import read_workbook

        return read_workbook(source.data, sheet, expected, how_to_choose).as_table(expected)
    if source.kind == "jsonl":
        return json_lines.read_objects(json_lines.numbered_lines(source.utf8))
    return read_delimited(source.utf8, "\t" if source.kind == "tsv" else None).as_table(expected)
