"""Which columns hold the ids, times and items, and in which layout. Refuses where it would have to guess."""

import re
from dataclasses import dataclass

import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs.conditions import Condition
from stream_miner.inputs.dimensions import dimensions
from stream_miner.inputs.tables.cells import share_of_lists
from stream_miner.inputs.tables.columns import (
    Table,
    find_column,
    is_item_heading,
    list_names,
    required_column,
)
from stream_miner.settings import Settings

_SAMPLE_COLUMNS = 20
_ID_LIKE = re.compile(r"[A-Za-z]{0,5}[-_# ]?\d[\d.:/ TZ-]*")
_COUNT_HEADING = re.compile(r".*(items|item\(s\)|count|size)", re.IGNORECASE)
_EITHER = (
    "set --layout lines if a cell holds a whole basket, or --layout long with --id-field if it holds one item"
)


@dataclass(frozen=True)
class Fields:
    """Positions of columns. `others` have no role yet, and are the items where `items` is None."""

    ids: list[int]
    times: list[int]
    items: int | None
    others: list[int]


def named_columns(settings: Settings) -> list[str]:
    fields = (*settings.id_field, settings.items_field, settings.time_field)
    return [*filter(None, fields), *_detail_columns(settings)]


def _detail_columns(settings: Settings) -> list[str]:
    """The columns that say something about a row, and so hold no items of their own."""
    fields = [settings.name_field, settings.version_field, settings.line_field, settings.segment_field]
    fields += [None if _ignores_quantity(settings) else settings.quantity_field]
    fields += [dimension.field for dimension in dimensions(settings)]
    fields += [Condition.parse(text).field for text in (*settings.keep_if, *settings.cancel_if)]
    return list(filter(None, fields))


def _ignores_quantity(settings: Settings) -> bool:
    return settings.quantity_field in ("", "none")


def find_quantity(table: Table, fields: Fields, layout: str, settings: Settings) -> int | None:
    if _ignores_quantity(settings):
        return None
    if settings.quantity_field:
        return required_column(table, settings.quantity_field)
    if layout != "long" or (fields.items is not None and table.holds_lists(fields.items)):
        return None
    plain = (find_column(table.names, name) for name in ("quantity", "qty"))
    return next((index for index in plain if index not in (None, fields.items, *fields.ids)), None)


def find_fields(table: Table, settings: Settings) -> Fields:
    def named_or_default(fields: list[str], default: str) -> list[int]:
        if fields:
            return [required_column(table, field) for field in fields]
        return [] if (index := find_column(table.names, default)) is None else [index]

    time_field = settings.time_field or ""
    is_joined = "+" in time_field and find_column(table.names, time_field) is None
    times = named_or_default(
        time_field.split("+") if is_joined else [time_field] * bool(time_field), "timestamp"
    )
    ids = named_or_default(list(settings.id_field), "id")
    items = named_or_default([settings.items_field] if settings.items_field else [], "items")
    if settings.layout == "onehot" and settings.items_field:
        raise InputError("a one-hot table has its items in the header; leave out --items-field")
    taken = {*ids, *times, *(required_column(table, field) for field in _detail_columns(settings))}
    others = [index for index in range(len(table.names)) if index not in taken]
    numbered = [index for index in others if re.search(r"\d$", table.names[index])]
    # Beside "Item 1" and "Item 2", a column called "Items" is their count.
    if not settings.items_field and (
        settings.layout == "onehot" or _all_item_headings(table, numbered, least=2)
    ):
        items = []
    if (
        not settings.items_field
        and len(lists := [index for index in others if table.holds_lists(index)]) == 1
    ):
        items = lists
    if others and is_row_numbers(table, others[0]):
        del others[0]
    others = [index for index in others if index not in items and not _counts_items(table, index, others)]
    return Fields(ids, times, items[0] if items else None, others)


def _label(table: Table, index: int) -> str:
    return repr(table.names[index] or index + 1)


def is_row_numbers(table: Table, index: int) -> bool:
    """Whether this is the unnamed first column that pandas and R write."""
    return index == 0 and table.names[0] in ("", "Unnamed: 0") and any(table.names[1:])


def _counts_items(table: Table, index: int, others: list[int]) -> bool:
    """Whether this column, such as "Item(s)", says how many items the row's other cells hold."""
    if not _COUNT_HEADING.fullmatch(table.names[index]) or any(map(table.holds_lists, others)):
        return False
    rest = [other for other in others if other != index]
    if not _all_item_headings(table, rest):
        return False
    column = table.column(index)
    counts = np.array([int(text) if re.fullmatch(r"\d{1,6}", text) else -1 for text in column.texts])
    return np.array_equal(counts[column.codes], np.diff(table.cells(rest).starts))


def _all_item_headings(table: Table, indices: list[int], least: int = 1) -> bool:
    """Whether these are one column of items, or a numbered series of them."""
    names = [name for index in indices if (name := table.names[index])]
    is_series = len(names) < 2 or all(name[-1].isdigit() for name in names)
    return len(indices) >= least and is_series and all(map(is_item_heading, names))


def choose_layout(table: Table, fields: Fields, settings: Settings) -> str:
    if settings.layout == "long" and (not fields.ids or fields.items is None):
        raise InputError(
            f"the long layout needs --id-field and --items-field, among {list_names(table.names)}"
        )
    if settings.layout:
        return settings.layout
    if fields.items is not None:
        return _layout_of_items_column(table, fields, fields.items, settings)
    if _is_onehot(table, fields):
        return "onehot"
    if not _all_item_headings(table, fields.others):
        raise InputError(
            f"cannot tell how the columns {list_names(table.names)} hold baskets; for an item a row, set "
            "--id-field and --items-field; otherwise set --layout lines or --layout onehot"
        )
    if fields.ids and len(fields.others) == 1 and not _ids_are_distinct(table, fields):
        raise InputError("ids repeat, as if each row held one item; set --items-field too, or --layout lines")
    if not fields.ids and len(fields.others) > 1 and _starts_with_ids(table, fields.others):
        first, second = (_label(table, index) for index in fields.others[:2])
        raise InputError(
            f"the first column looks like ids; set --id-field {first}, with --items-field {second} if a row "
            "holds one item; if it holds items too, set --layout lines"
        )
    return "lines"


def _layout_of_items_column(table: Table, fields: Fields, items: int, settings: Settings) -> str:
    if table.holds_lists(items):
        return "lines"
    if settings.id_field and settings.items_field:
        return "long"
    only_column = not fields.ids and not any(table.names[index] for index in fields.others)
    if only_column or share_of_lists(table.column(items)) >= 0.5:
        return "lines"
    if fields.ids:
        return "long"
    raise InputError(f"cannot tell how the column {_label(table, items)} holds baskets; {_EITHER}")


def check_long(table: Table, fields: Fields, baskets: int) -> None:
    """Refuse a table that was taken for long, if its ids group next to nothing."""
    assert fields.items is not None
    if len(table) < 2 or len(table) > baskets * 1.1:
        return
    if share_of_lists(table.column(fields.items)):
        raise InputError(f"ids seldom repeat and the items hold separators; {_EITHER}")
    if len(table) == baskets and any(table.names[index] for index in fields.others):
        raise InputError(
            "no id repeats, so each basket would hold one item; set --id-field to the basket's id, "
            "or --layout long if that is right"
        )


def _ids_are_distinct(table: Table, fields: Fields) -> bool:
    return len(table.column(fields.ids[0]).values) == len(table)


def _is_onehot(table: Table, fields: Fields) -> bool:
    """Whether most columns hold marks. Reading then names any value that is none."""
    named = [index for index in fields.others if table.names[index]][:_SAMPLE_COLUMNS]
    marked = refused = 0
    for index in named:
        try:
            marked += len(table.marked_rows(index)) > 0
        except InputError:
            refused += 1
    return marked > refused or (not refused and not _all_item_headings(table, named, least=0))


def _starts_with_ids(table: Table, indices: list[int]) -> bool:
    """Whether the first column holds codes and the second words, or two columns run as a long table's do."""
    first, second = table.column(indices[0]), table.column(indices[1])
    if len(first.values) < 2:
        return False
    if all(map(_ID_LIKE.fullmatch, first.texts)):
        is_code = second.spread([bool(_ID_LIKE.fullmatch(text)) for text in second.texts])
        if is_code.sum() < second.filled().sum() / 2:
            return len(table) > 2
    # Ids may be names, but are then never items too.
    elif len(first.values) < 3 or not set(first.texts).isdisjoint(second.texts):
        return False
    same_id, same_item = np.diff(first.codes) == 0, np.diff(second.codes) == 0
    in_runs = (
        len(first.values) == len(table) - same_id.sum() and (same_id & ~same_item).sum() >= len(table) / 3
    )
    return len(indices) == 2 and len(table) > 5 and bool(second.filled().all() and in_runs)
