"""The three ways in which a table holds baskets: a basket a row, an item a row, and one-hot."""

import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs.cells import split_cells
from stream_miner.inputs.columns import Column, Table, combine, gather, run_starts
from stream_miner.inputs.dates import read_times
from stream_miner.inputs.events import Events, compound_id
from stream_miner.inputs.fields import Fields, check_long, choose_layout, find_fields
from stream_miner.mining.baskets import Baskets, Flags, Int64s
from stream_miner.settings import Settings
from stream_miner.times import END_OF_TIME, NO_TIME


def read_layout(table: Table, settings: Settings, *, with_ids: bool = True) -> Events:
    if not len(table):
        return without_fields(Baskets.from_lists([]))
    fields = find_fields(table, settings)
    layout = choose_layout(table, fields, settings)
    _check_no_overflow(table, fields, layout)
    ids = _ids(table, fields) if fields.ids else None
    times_us = _times(table, fields, settings) if fields.times else None
    if layout == "long":
        assert ids is not None
        baskets, rows, times_us = _long(table, fields, ids, times_us)
        if not settings.layout:
            check_long(table, fields, len(baskets))
    else:
        baskets, rows = _onehot(table, fields) if layout == "onehot" else _lines(table, fields, ids)
        times_us = None if times_us is None else times_us[rows]
    return Events(
        baskets,
        np.array(ids.texts, object)[ids.codes[rows]].tolist() if ids and with_ids else [""] * len(rows),
        np.full(len(rows), NO_TIME) if times_us is None else times_us,
    )


def without_fields(baskets: Baskets) -> Events:
    return Events(baskets, [""] * len(baskets), np.full(len(baskets), NO_TIME))


def _ids(table: Table, fields: Fields) -> Column:
    parts = [table.column(index).trimmed() for index in fields.ids]
    if len(parts) == 1:
        return parts[0]
    codes, combinations = combine(parts)
    return Column(codes, [compound_id(texts) if all(texts) else "" for texts in combinations])


def _times(table: Table, fields: Fields, settings: Settings) -> Int64s:
    column = table.column(fields.times[0])
    if len(fields.times) > 1:
        codes, combinations = combine([table.column(index) for index in fields.times])
        column = Column(codes, [" ".join(texts) for texts in combinations])
    return read_times(column, settings.time_format, table.place)


def _unnamed_after(table: Table, index: int) -> list[int]:
    """The columns past the header's end, if this is the last one that it names."""
    is_last = table.names[index] and not any(table.names[index + 1 :])
    return list(range(index + 1, len(table.names))) if is_last else []


def _check_no_overflow(table: Table, fields: Fields, layout: str) -> None:
    """A row that is longer than the header has an unquoted separator, which shifts its cells."""
    last_named = max((index for index, name in enumerate(table.names) if name), default=None)
    if last_named is None or (layout == "lines" and fields.items in (None, last_named)):
        return
    if (beyond := _unnamed_after(table, last_named)) and (extra := np.diff(table.cells(beyond).starts)).any():
        raise InputError(
            f"{table.place(int(np.flatnonzero(extra)[0]))} has more cells than the header; put quotes around "
            "a cell that holds the separator, or set --layout lines if the items run on to the row's end"
        )


def _lines(table: Table, fields: Fields, ids: Column | None) -> tuple[Baskets, Int64s]:
    """The baskets, and the row of each. A row with neither items nor an id is blank."""
    if fields.items is None:
        baskets, filled = _cells(table, fields.others)
    elif table.holds_lists(fields.items):
        baskets, filled = table.lists(fields.items)
    else:
        baskets, filled = _cells(table, [fields.items, *_unnamed_after(table, fields.items)])
    rows = np.flatnonzero(filled | ids.filled() if ids else filled)
    return baskets if len(rows) == len(table) else baskets.take(rows), rows


def _cells(table: Table, indices: list[int]) -> tuple[Baskets, Flags]:
    """An item from each cell, unless one column holds them all, so that its cells are whole baskets."""
    if not indices:
        raise InputError("no column is left for the items; name one with --items-field")
    if len(indices) > 1 and len(table.cells(indices[1:]).items):
        baskets = table.cells(indices)
        return baskets, np.diff(baskets.starts) > 0
    column = table.column(indices[0])
    return split_cells(column), column.filled()


def _onehot(table: Table, fields: Fields) -> tuple[Baskets, Int64s]:
    marked = {index: table.marked_rows(index) for index in fields.others}
    for index, rows in marked.items():
        if len(rows) and not table.names[index]:
            raise InputError(f"column {index + 1} has marks but no heading; name its item")
    codes = [np.full(len(rows), code) for code, rows in enumerate(marked.values()) if len(rows)]
    names = [table.names[index] if len(rows) else "" for index, rows in marked.items()]
    return gather([rows for rows in marked.values() if len(rows)], codes, len(table), names), np.arange(
        len(table)
    )


def _long(
    table: Table, fields: Fields, ids: Column, times_us: Int64s | None
) -> tuple[Baskets, Int64s, Int64s | None]:
    """The baskets in order of first appearance, the first row of each, and its earliest time."""
    assert fields.items is not None
    is_lists = table.holds_lists(fields.items)
    by_row = table.lists(fields.items)[0] if is_lists else table.column(fields.items).as_baskets()
    if not len(by_row.items):
        raise InputError(
            f"the column {table.names[fields.items]!r} is empty; name another with --items-field"
        )
    has_id = ids.filled()
    if not has_id.all() and (stray := ~has_id & (np.diff(by_row.starts) > 0)).any():
        raise InputError(
            f"{table.place(int(stray.argmax()))} has an item but no id; fill it in or delete the row"
        )
    heads = rows = run_starts(ids.codes)
    # Most exports keep a basket's rows together, and need no sorting.
    if len(heads) > len(ids.values) or not has_id.all():
        order = _grouped(ids, np.flatnonzero(has_id))
        heads = run_starts(ids.codes[order])
        by_row, rows = by_row.take(order), order[heads]
        times_us = None if times_us is None else times_us[order]
    if times_us is not None:
        earliest = np.minimum.reduceat(np.where(times_us == NO_TIME, END_OF_TIME, times_us), heads)
        times_us = np.where(earliest == END_OF_TIME, NO_TIME, earliest)
    return Baskets(by_row.starts[np.append(heads, len(by_row))], by_row.items, by_row.names), rows, times_us


def _grouped(ids: Column, rows: Int64s) -> Int64s:
    """These rows, each moved up to follow the earlier ones of its id."""
    codes = ids.codes[rows]
    first_row = np.full(len(ids.values), len(ids.codes))
    np.minimum.at(first_row, codes, rows)
    # Sorting the two numbers as one is several times quicker than a stable argsort.
    keys: Int64s = first_row[codes] << 32 | rows
    return np.sort(keys) & 0xFFFF_FFFF
