"""What other columns add to a table's events: times, versions, segments, display names and further items."""

import re

import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs.dimensions import Dimension, dimensions
from stream_miner.inputs.events.leaves import as_version
from stream_miner.inputs.tables.columns import (
    Column,
    Table,
    combine,
    list_names,
    required_column,
    side_by_side,
)
from stream_miner.inputs.tables.dates import read_times
from stream_miner.inputs.tables.groups import Groups
from stream_miner.inputs.tables.numbers import read_numbers
from stream_miner.inputs.tables.purchases import cancelling_rows
from stream_miner.mining.baskets import Baskets, Flags, Int64s
from stream_miner.settings import Settings
from stream_miner.times import END_OF_TIME, NO_TIME
from stream_miner.windows.batch import hash_ids
from stream_miner.windows.details import Details


def earliest_times(table: Table, indices: list[int], groups: Groups, settings: Settings) -> Int64s:
    if not indices:
        return np.full(len(groups), NO_TIME)
    column = table.column(indices[0])
    if len(indices) > 1:
        codes, combinations = combine([table.column(index) for index in indices])
        column = Column(codes, [" ".join(texts) for texts in combinations])
    times_us = read_times(column, settings.time_format, settings.zone_of(settings.time_field), table.place)
    earliest = groups.reduce(np.minimum, np.where(times_us == NO_TIME, END_OF_TIME, times_us))
    return np.where(earliest == END_OF_TIME, NO_TIME, earliest)


def read_details(table: Table, groups: Groups, names: dict[str, str], settings: Settings) -> Details:
    versions = cancelled = lines = segments = None
    if settings.version_field:
        versions = groups.first(_versions(table, settings.version_field, settings))
    if settings.can_cancel:
        cancelled = groups.reduce(np.logical_or, cancelling_rows(table, settings))
    if settings.line_field:
        column = filled_column(table, settings.line_field)
        lines = hash_ids(column.texts)[groups.first(column.codes)]
    if settings.segment_field:
        segments = _segments(table, settings.segment_field, groups)
    return Details(versions, cancelled, lines, segments, names)


def filled_column(table: Table, field: str) -> Column:
    column = table.column(required_column(table, field)).trimmed()
    if not (filled := column.filled()).all():
        raise InputError(
            f"{table.place(int(filled.argmin()))} has no {field!r}; fill it in or delete the row"
        )
    return column


def _versions(table: Table, field: str, settings: Settings) -> Int64s:
    """Each row's version: a number or a time, on the scale that events have."""
    column = filled_column(table, field)
    if all(re.fullmatch(r"-?\d{1,12}(\.\d{1,9})?|[1-3]?\d{1,18}", text) for text in column.texts):
        numbers = [as_version(text, field, settings.zone) for text in column.texts]
        return np.array(numbers, np.int64).take(column.codes)
    return read_times(column, settings.time_format, settings.zone_of(field), table.place)


def _segments(table: Table, field: str, groups: Groups) -> Baskets:
    column = table.column(required_column(table, field)).trimmed()
    segments = groups.distinct(column, np.ones(len(table), np.bool_))
    if len(mixed := np.flatnonzero(np.diff(segments.starts) > 1)):
        place = table.place(int(groups.first(np.arange(len(table)))[mixed[0]]))
        raise InputError(
            f"the basket from {place} has the segments {list_names(segments.take(mixed[:1]).names)}; "
            f"if they share their ids, add --id-field {field!r}"
        )
    return segments


def display_names(items: Column, names: Column) -> dict[str, str]:
    """Each item's commonest name, since exports also hold notes such as "damaged" there."""
    items, names = items.trimmed(), names.trimmed()
    pairs = items.codes.astype(np.int64) * len(names.values) + names.codes
    pairs, counts = np.unique(pairs[items.filled() & names.filled()], return_counts=True)
    item_codes, name_codes = (codes.tolist() for codes in np.divmod(pairs, len(names.values)))
    found = zip(counts.tolist(), name_codes, item_codes, strict=True)
    named = sorted((count, names.texts[name], items.texts[item]) for count, name, item in found)
    return {item: name for _, name, item in named}


def with_dimensions(
    baskets: Baskets, table: Table, groups: Groups, counted: Flags, settings: Settings
) -> Baskets:
    """The baskets, with an item for each value that a dimension has in their `counted` rows."""
    parts = [groups.distinct(_items(table, dimension), counted) for dimension in dimensions(settings)]
    return side_by_side([baskets, *parts]) if parts else baskets


def _items(table: Table, dimension: Dimension) -> Column:
    index = required_column(table, dimension.field)
    column = table.column(index)
    texts = column.texts
    if dimension.cuts:
        texts = ["" if number is None else str(number) for number in read_numbers(table, index, column)]
    return column.respelled(list(map(dimension.item, texts)))
