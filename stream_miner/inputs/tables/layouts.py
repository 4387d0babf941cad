"""Which columns of a table hold the items, and in which layout. Refuses where it would have to guess."""

import re
from dataclasses import dataclass

import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs.assembly import fields_by_role
from stream_miner.inputs.tables.onehot import looks_onehot
from stream_miner.inputs.tables.separators import share_of_lists
from stream_miner.inputs.tables.table import (
    Table,
    find_column,
    is_item_heading,
    list_names,
    position_of,
)
from stream_miner.settings import Settings

LAYOUT_ADVICE = (
    "if a row holds one item, set --id-field and --items-field; if each column is an item, --layout onehot; "
    "if each is an attribute, name it with --dimension-field; if each cell is an item, --layout lines"
)
_ID_LIKE = re.compile(r"[A-Za-z]{0,5}[-_# ]?\d[\d.:/ TZ-]*")
_COUNT_HEADING = re.compile(r".*(items|item\(s\)|count|size)", re.IGNORECASE)
_EITHER = (
    "set --layout lines if a cell holds a whole basket, or --layout long with --id-field if it holds one item"
)


@dataclass(frozen=True)
class ColumnRoles:
    """Positions of columns. `others` have no role, and hold the items where `items` is None."""

    ids: list[int]
    items: int | None
    others: list[int]


def named_columns(settings: Settings) -> list[str]:
    return [field for fields in fields_by_role(settings).values() for field in fields]


def columns_of(table: Table, role: str, field: str) -> list[int]:
    """The field's column. An optional one may be missing, and a time may span two, as in `Date+Time`."""
    if find_column(table.names, field) is not None:
        return [position_of(table.names, field)]
    name = field.removesuffix("?")
    parts = name.split("+") if role == "time" and find_column(table.names, name) is None else [name]
    if name != field and find_column(table.names, parts[0]) is None:
        return []
    return [position_of(table.names, part) for part in parts]


def find_roles(table: Table, fields: dict[str, list[str]], settings: Settings) -> ColumnRoles:
    if settings.layout == "onehot" and settings.items_field:
        raise InputError("a one-hot table has its items in the header; leave out --items-field")
    found = {
        role: [at for field in named for at in columns_of(table, role, field)]
        for role, named in fields.items()
    }
    items = found.pop("items")
    taken = set().union(*found.values())
    others = [index for index in range(len(table.names)) if index not in taken]
    if not settings.items_field:
        # Beside "Item 1" and "Item 2", a column called "Items" is their count.
        numbered = [index for index in others if table.names[index][-1:].isdigit()]
        if settings.layout == "onehot" or _all_item_headings(table, numbered, least=2):
            items = []
        if len(lists := list(filter(table.holds_lists, others))) == 1:
            items = lists
    if others and is_row_numbers(table, others[0]):
        del others[0]
    others = [index for index in others if index not in items and not _counts_items(table, index, others)]
    return ColumnRoles(found["id"], items[0] if items else None, others)


def unnamed_after(table: Table, index: int) -> list[int]:
    """The columns past the header's end, if this is the last one that it names."""
    is_last = table.names[index] and not any(table.names[index + 1 :])
    return list(range(index + 1, len(table.names))) if is_last else []


def check_no_overflow(table: Table, roles: ColumnRoles, layout: str) -> None:
    """A row that is longer than the header has an unquoted separator, which shifts its cells."""
    last = max((index for index, name in enumerate(table.names) if name), default=None)
    if last is None or (layout == "lines" and roles.items in (None, last)):
        return
    if (beyond := unnamed_after(table, last)) and (extra := np.diff(table.row_baskets(beyond).starts)).any():
        raise InputError(
            f"{table.place(int(np.flatnonzero(extra)[0]))} has more cells than the header; put quotes around "
            "a cell that holds the separator, or set --layout lines if the items run on to the row's end"
        )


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
    return np.array_equal(counts[column.codes], np.diff(table.row_baskets(rest).starts))


def _all_item_headings(table: Table, indices: list[int], least: int = 1) -> bool:
    """Whether these are one column of items, or a numbered series of them."""
    names = [name for index in indices if (name := table.names[index])]
    is_series = len(names) < 2 or all(name[-1].isdigit() for name in names)
    return len(indices) >= least and is_series and all(map(is_item_heading, names))


def choose_layout(table: Table, roles: ColumnRoles, settings: Settings) -> str:
    if settings.layout == "long" and (not roles.ids or roles.items is None):
        raise InputError(
            f"the long layout needs --id-field and --items-field, among {list_names(table.names)}"
        )
    if settings.layout:
        return settings.layout
    if roles.items is not None:
        return _layout_of_items_column(table, roles, roles.items, settings)
    named = [index for index in roles.others if table.names[index]]
    if looks_onehot(table, named, if_blank=not _all_item_headings(table, named, least=0)):
        return "onehot"
    if not named and (settings.dimension_field or settings.range_field):
        return "lines"
    # R writes one heading above all the items, whatever it is called.
    is_from_r = named == [1] and is_row_numbers(table, 0)
    if not is_from_r and not _all_item_headings(table, roles.others):
        raise InputError(
            f"cannot tell how the columns {list_names(table.names)} hold baskets; {LAYOUT_ADVICE}"
        )
    if roles.ids and len(roles.others) == 1 and len(table.column(roles.ids[0]).values) < len(table):
        raise InputError(
            f"ids repeat; set --items-field {_label(table, roles.others[0])} if a row holds one item, "
            "or --layout lines if it holds a basket that replaces the earlier one"
        )
    if not roles.ids and len(roles.others) > 1 and _starts_with_ids(table, roles.others):
        first, second = (_label(table, index) for index in roles.others[:2])
        raise InputError(
            f"the first column looks like ids; set --id-field {first}, with --items-field {second} if a row "
            "holds one item; if it holds items too, set --layout lines"
        )
    return "lines"


def _layout_of_items_column(table: Table, roles: ColumnRoles, items: int, settings: Settings) -> str:
    if table.holds_lists(items):
        return "lines"
    if settings.id_field and settings.items_field:
        return "long"
    only_column = not roles.ids and not any(table.names[index] for index in roles.others)
    if only_column or share_of_lists(table.column(items)) >= 0.5:
        return "lines"
    if roles.ids:
        return "long"
    raise InputError(f"cannot tell how the column {_label(table, items)} holds baskets; {_EITHER}")


def check_long(table: Table, roles: ColumnRoles, baskets: int) -> None:
    """Refuse a table that was assumed to be long, if nearly every row has an id of its own."""
    assert roles.items is not None
    if len(table) < 2 or len(table) > baskets * 1.1:
        return
    if share_of_lists(table.column(roles.items)):
        raise InputError(f"ids seldom repeat and the items hold separators; {_EITHER}")
    if len(table) == baskets and any(table.names[index] for index in roles.others):
        raise InputError(
            "no id repeats, so each basket would hold one item; set --id-field to the basket's id, "
            "or --layout long if that is right"
        )


def _starts_with_ids(table: Table, indices: list[int]) -> bool:
    """Whether the first column holds codes and the second words, or two columns run as a long table's do."""
    first, second = table.column(indices[0]), table.column(indices[1])
    if len(first.values) < 2:
        return False
    if all(map(_ID_LIKE.fullmatch, first.texts)):
        is_code = second.spread([bool(_ID_LIKE.fullmatch(text)) for text in second.texts])
        if is_code.sum() < second.filled().sum() / 2:
            return len(table) > 2
    # Ids may be customers' names, but none of those is also an item.
    elif len(first.values) < 3 or not set(first.texts).isdisjoint(second.texts):
        return False
    same_id, same_item = np.diff(first.codes) == 0, np.diff(second.codes) == 0
    in_runs = (
        len(first.values) == len(table) - same_id.sum() and (same_id & ~same_item).sum() >= len(table) / 3
    )
    return len(indices) == 2 and len(table) > 5 and bool(second.filled().all() and in_runs)
