"""Finds the fields that the settings name in a table, as the columns that `Assembly` works on."""

import logging
from collections import Counter
from functools import cached_property, partial
from typing import Any

import numpy as np

from stream_miner.data.baskets import Baskets, Flags, Int64s
from stream_miner.errors import InputError
from stream_miner.inputs.arrays import Events
from stream_miner.inputs.assembly import ORDER_ROLES, Assembly, FieldValues, fields_by_role
from stream_miner.inputs.cells import Cells, combine
from stream_miner.inputs.grouping import Grouping
from stream_miner.inputs.numbers import as_number, decimal_marks
from stream_miner.inputs.scalars import VERSION_NUMBER
from stream_miner.inputs.tables import layouts
from stream_miner.inputs.tables.dates import read_times
from stream_miner.inputs.tables.onehot import read_onehot
from stream_miner.inputs.tables.separators import split_cells
from stream_miner.inputs.tables.table import Table, counted, find_column, list_names
from stream_miner.settings import Settings

log = logging.getLogger(__name__)

_DEFAULTS = {"id": "id", "time": "timestamp", "items": "items"}


def read_layout(table: Table, settings: Settings) -> Events:
    return _TableAssembly(table, settings).read() if len(table) else Events.of_baskets(Baskets.from_lists([]))


class _TableAssembly(Assembly):
    """One wrong row refuses the whole table, with a message that shows the row and the value."""

    def __init__(self, table: Table, settings: Settings) -> None:
        named = fields_by_role(settings)
        for role, default in _DEFAULTS.items():
            if not named[role] and find_column(table.names, default) is not None:
                named[role] = [default]
        self._table, self._roles = table, (roles := layouts.find_roles(table, named, settings))
        self._layout = layouts.choose_layout(table, roles, settings)
        layouts.check_no_overflow(table, roles, self._layout)
        self.merges_rows = self._layout == "long"
        if self.merges_rows and settings.quantity_field is None and not table.holds_lists(roles.items or 0):
            usual = {find_column(table.names, name) for name in ("quantity", "qty")} & set(roles.others)
            named["quantities"] = [table.names[index] for index in usual if index is not None][:1]
        super().__init__(len(table), settings)
        self.fields["id"] = [self._field("id", field) for field in named.pop("id")]
        for part in self.fields["id"]:
            table.check_digits(part.cells.values)
        if self.merges_rows and self.ids and not settings.layout:
            layouts.check_long(table, roles, len(self.ids.values))
        for role in named.keys() - {"items"}:
            self.fields[role] = [self._field(role, field) for field in named[role]]

    def read(self) -> Events:
        events, _, is_void = self.assemble()
        self._table.check_digits(events.baskets.names)
        if dropped := sum(int(rows.sum()) for rows in self.dropped_by.values()):
            if not len(events):
                name, seen = (field := self.fields["keep_if"][0]).name, list_names(field.cells.texts)
                raise InputError(f"no row passes --keep-if; the values under {name!r} are {seen}")
            lost = counted(len(self.ids.values) - len(set(events.ids)) if self.ids else dropped, "basket")
            log.info(f"left out {counted(dropped, 'row')} by keep_if, and with them {lost}")
        if not self.returned_items:
            return events
        log.info(
            f"left out {counted(self.returned_items, 'row' if self.merges_rows else 'item')} whose "
            f"{self.fields['quantities'][0].name} is zero or less, and with them "
            f"{counted(int(is_void.sum()), 'basket')}; quantity_field none keeps them"
        )
        if self.settings.version_field or self.settings.line_field:
            return events
        # A basket with no purchase is kept as a cancellation only if there is another with its id to cancel.
        uses = Counter(() if self.merges_rows else filter(None, events.ids))
        is_void[is_void] = [uses[events.ids[row]] < 2 for row in np.flatnonzero(is_void).tolist()]
        return events.take(np.flatnonzero(~is_void))

    def _field(self, role: str, field: str) -> FieldValues:
        table, indices = self._table, layouts.columns_of(self._table, role, field)
        name = field if indices and table.names[indices[0]] == field else field.removesuffix("?")
        parts = [table.column(index) for index in indices] or [Cells(np.zeros(len(table), np.int32), [""])]
        if role in ORDER_ROLES and parts[0].starts is not None:
            raise InputError(f"a basket has one {role}, and {name!r} holds lists; name a plainer column")
        if self.merges_rows and indices and role not in ("id", "line's id", "names", "quantities"):
            parts = [self._for_all_rows_of_order(part, name) for part in parts]
        if len(parts) > 1:
            codes, combinations = combine(parts)
            parts = [Cells(codes, [" ".join(texts) for texts in combinations])]
        return FieldValues(role, name, parts[0], required=name == field and role != "time")

    @cached_property
    def _orders(self) -> Grouping:
        assert self.ids
        return Grouping.by_key(self.ids.codes, len(self.ids.values), np.ones(len(self._table), np.bool_))

    def _for_all_rows_of_order(self, column: Cells, name: str) -> Cells:
        """Fill the blanks if the column is given once for each order, as shops export a status."""
        if column.starts is not None or (filled := column.filled()).all():
            return column
        rows, heads = self._orders.ordered(np.arange(len(filled))), self._orders.heads
        filled, codes, sizes = filled[rows], column.codes[rows], np.diff(heads, append=len(rows))
        uneven = heads[np.minimum.reduceat(codes, heads) < np.maximum.reduceat(codes, heads)]
        # It is on the first row or, after sorting, on any one row. Exports that overlap make exceptions.
        on_first = (filled[uneven] & ~filled[uneven + 1]).sum() > 0.9 * len(uneven)
        is_once = np.add.reduceat(filled, heads, dtype=np.int64)[sizes > 1] == 1
        if not on_first and is_once.sum() <= 0.9 * len(is_once):
            return column
        log.info(f"{name!r} is filled on one row of each order, and holds for its other rows too")
        places = np.arange(len(rows))
        above = np.maximum.accumulate(np.where(filled, places, -1))
        first = np.minimum.reduceat(np.where(filled, places, len(rows)), heads).repeat(sizes)
        codes[rows] = codes[np.where(first < len(rows), np.maximum(above, first), places)]
        return Cells(codes, column.values)

    def find_items(self) -> FieldValues:
        """Rows that hold nothing, not even an id or an attribute, stop counting here."""
        table, roles = self._table, self._roles
        at = roles.items
        indices = roles.others if at is None else [at, *layouts.unnamed_after(table, at)]
        if at is not None and (self.merges_rows or table.holds_lists(at)):
            cells = table.column(at)
            filled = cells.filled() if cells.has_list is None else cells.has_list
            if cells.starts is None and not filled.any():
                raise InputError(f"the column {table.names[at]!r} is empty; name another with --items-field")
        elif self.fields["quantities"] or self.fields["names"]:
            raise InputError("quantities and names need an item a row; set --id-field and --items-field")
        elif self._layout == "onehot" or (not indices and self.fields["dimension"]):
            filled = self.counted
            cells = read_onehot(table, indices, filled, takes_quantities=bool(self.settings.layout))
        elif not indices:
            raise InputError("no column is left for the items; name one with --items-field")
        elif len(indices) > 1 and len(table.row_baskets(indices[1:]).items):
            cells = Cells.of_baskets(table.row_baskets(indices))
            filled = np.diff(cells.bounds) > 0
        else:
            column = table.column(indices[0]).only(self.counted)
            cells, filled = Cells.of_baskets(split_cells(column)), column.filled()
        if self.merges_rows and self.ids and not filled.all():
            self._check_no_remark(self.ids, filled)
        self.counted &= filled | self.ids.filled() if self.ids else filled
        return FieldValues("items", table.names[indices[0]] if indices else "", cells, required=False)

    def _check_no_remark(self, ids: Cells, has_item: Flags) -> None:
        """Where no real id has a space, words in the column of ids would count as an empty basket."""
        has_space = ids.spread([" " in text for text in ids.texts])
        if not (has_space & has_item).any():
            self.refuse_rows(has_space, "its id looks like a remark; delete it, or begin it with '# '")

    def read_times(self, field: FieldValues) -> Int64s:
        cells, zone = field.cells, self.settings.zone_of(field.name)
        if field.role == "version" and all(map(VERSION_NUMBER.fullmatch, filter(None, cells.texts))):
            return super().read_times(field)
        return read_times(cells, self.settings.time_format, zone, self._table.place)

    def read_numbers(self, field: FieldValues) -> list[Any]:
        marks = decimal_marks(field.cells.texts)
        return self.convert(field, partial(as_number, marks, self._table.has_decimal_points))

    def refuse(self, row: int, reason: str) -> None:
        raise InputError(f"{self._table.place(row)}: {reason}")

    def describe(self, field: FieldValues, code: int | None, problem: str = "") -> str:
        if code is None:
            return f"the {field.role} under {field.name!r} is blank; fill it in or delete the row"
        advice = "; correct it, or set --quantity-field none" if field.role == "quantities" else ""
        return f"{field.cells.texts[code][:40]!r} under {field.name!r} {problem}{advice}"
