"""The three ways in which a table holds baskets: a basket a row, an item a row, and one-hot."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs.events.arrays import Events, without_placeholders
from stream_miner.inputs.events.leaves import compound_id
from stream_miner.inputs.tables import purchases, rows
from stream_miner.inputs.tables.cells import split_cells
from stream_miner.inputs.tables.columns import (
    Column,
    Table,
    combine,
    combine_codes,
    counted,
    gather,
    required_column,
)
from stream_miner.inputs.tables.fields import Fields, check_long, choose_layout, find_fields, find_quantity
from stream_miner.inputs.tables.groups import Groups
from stream_miner.mining.baskets import Baskets, Flags, Int64s, starts_of
from stream_miner.settings import Settings
from stream_miner.times import NO_TIME

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Items:
    by_row: Baskets
    # A row that has only an empty list is filled too.
    filled: Flags
    names: dict[str, str] = field(default_factory=dict)
    # With quantities: how many of each row's items were left out.
    returns: Int64s | None = None


def read_layout(table: Table, settings: Settings) -> Events:
    if not len(table):
        return without_fields(Baskets.from_lists([]))
    fields = find_fields(table, settings)
    layout = choose_layout(table, fields, settings)
    _check_no_overflow(table, fields, layout)
    ids = _ids(table, fields, settings) if fields.ids else None
    if layout == "long" and ids and not settings.layout:
        check_long(table, fields, len(ids.values))
    if settings.keep_if:
        table, ids = purchases.kept(table, ids, settings)
    quantity = find_quantity(table, fields, layout, settings)
    items = _items(table, fields, layout, quantity, settings)
    if layout == "long" and ids:
        groups = _long(table, ids, items, settings)
    else:
        groups = Groups.one_each(items.filled | ids.filled() if ids else items.filled)
    baskets = groups.merge(items.by_row)
    counts = np.ones(len(table), np.bool_)
    if items.returns is not None:
        counts = (items.returns == 0) | (np.diff(items.by_row.starts) > 0)
    events = Events(
        rows.with_dimensions(baskets, table, groups, counts, settings),
        ids.texts_of(groups.first(ids.codes)) if ids else [""] * len(groups),
        rows.earliest_times(table, fields.times, groups, settings),
        rows.read_details(table, groups, items.names, settings),
    )
    if quantity is None or items.returns is None or not items.returns.any():
        return events
    emptied = (np.diff(baskets.starts) == 0) & groups.reduce(np.logical_or, items.returns > 0)
    log.info(
        f"left out {counted(int(items.returns.sum()), 'row' if layout == 'long' else 'item')} whose "
        f"{table.names[quantity] or 'quantity'} is zero or less, and with them "
        f"{counted(int(emptied.sum()), 'basket')}; quantity_field none keeps them"
    )
    return purchases.without_emptied(events, emptied)


def without_fields(baskets: Baskets) -> Events:
    return Events(baskets, [""] * len(baskets), np.full(len(baskets), NO_TIME))


def _ids(table: Table, fields: Fields, settings: Settings) -> Column:
    parts = [table.column(index).trimmed() for index in fields.ids]
    for part in parts:
        table.check_digits(part.values)
    if blanks := settings.placeholder:
        parts = [part.respelled(["" if text in blanks else text for text in part.texts]) for part in parts]
    if len(parts) == 1:
        return parts[0]
    codes, combinations = combine(parts)
    return Column(
        codes, [compound_id(texts) if all(texts) else "" for texts in combinations], is_trimmed=True
    )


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


def _items(table: Table, fields: Fields, layout: str, quantity: int | None, settings: Settings) -> _Items:
    if fields.items is not None and (layout == "long" or table.holds_lists(fields.items)):
        items = _entries(table, fields.items, quantity, settings.name_field)
    elif quantity is not None or settings.name_field:
        raise InputError(
            "--quantity-field and --name-field need an item a row; set --id-field and --items-field too"
        )
    elif layout == "onehot":
        items = _Items(_onehot(table, fields), np.ones(len(table), np.bool_))
    else:
        indices = (
            fields.others if fields.items is None else [fields.items, *_unnamed_after(table, fields.items)]
        )
        items = _cells(table, indices)
    table.check_digits(items.by_row.names)
    return replace(items, by_row=without_placeholders(items.by_row, settings.placeholder))


def _entries(table: Table, index: int, quantity: int | None, name_field: str | None) -> _Items:
    """From a column with an item or a list in each row."""
    entries, names = table.entries(index), {}
    if not table.holds_lists(index) and entries.column.is_blank():
        raise InputError(f"the column {table.names[index]!r} is empty; name another with --items-field")
    if name_field:
        names = rows.display_names(entries.column, entries.beside(table, required_column(table, name_field)))
    if quantity is None:
        return _Items(entries.as_baskets(), entries.filled, names)
    bought = purchases.bought(table, quantity, entries)
    return _Items(
        entries.keep(bought).as_baskets(), entries.filled, names, np.diff(starts_of(~bought)[entries.starts])
    )


def _cells(table: Table, indices: list[int]) -> _Items:
    """An item from each cell, unless one column holds them all, so that its cells are whole baskets."""
    if not indices:
        raise InputError("no column is left for the items; name one with --items-field")
    if len(indices) > 1 and len(table.cells(indices[1:]).items):
        baskets = table.cells(indices)
        return _Items(baskets, np.diff(baskets.starts) > 0)
    column = table.column(indices[0])
    return _Items(split_cells(column), column.filled())


def _onehot(table: Table, fields: Fields) -> Baskets:
    marked = {index: found for index in fields.others if len(found := table.marked_rows(index))}
    for index in marked:
        if not table.names[index]:
            raise InputError(f"column {index + 1} has marks but no heading; name its item")
    codes = [np.full(len(found), code) for code, found in enumerate(marked.values())]
    return gather(list(marked.values()), codes, len(table), [table.names[index] for index in marked])


def _long(table: Table, ids: Column, items: _Items, settings: Settings) -> Groups:
    """An event for each id, or for each of its versions and lines, where it first appears."""
    has_id = ids.filled()
    if not has_id.all() and (stray := ~has_id & (np.diff(items.by_row.starts) > 0)).any():
        raise InputError(
            f"{table.place(int(stray.argmax()))} has an item but no id; fill it in or delete the row"
        )
    if len(items.by_row.items) < len(table):
        _check_no_remark(table, ids, np.diff(items.by_row.starts) > 0)
    parts = [
        rows.filled_column(table, name) for name in (settings.version_field, settings.line_field) if name
    ]
    if not parts:
        return Groups.by_key(ids.codes, len(ids.values), has_id)
    keys, first_rows = combine_codes([ids, *parts])
    return Groups.by_key(keys, len(first_rows), has_id)


def _check_no_remark(table: Table, ids: Column, has_items: Flags) -> None:
    """Words in the column of ids, where real ids have no space, would count as an empty basket."""
    has_space = ids.spread([" " in text for text in ids.texts])
    if has_space.any() and not (has_space & has_items).any():
        row = int(has_space.argmax())
        raise InputError(
            f"{table.place(row)}: {ids.texts[ids.codes[row]][:40]!r} looks like a remark; "
            "delete it, or begin it with '# '"
        )
