"""Which rows of a table count: those that `keep_if` keeps, and whose quantity is above zero."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.errors import InputError
from stream_miner.inputs.conditions import Condition
from stream_miner.inputs.events import Events
from stream_miner.inputs.tables.columns import Column, Entries, Table, counted, list_names, required_column
from stream_miner.inputs.tables.numbers import is_positive
from stream_miner.mining.baskets import Baskets, Flags, Int64s
from stream_miner.settings import Settings

log = logging.getLogger(__name__)


@dataclass
class Selection(Table):
    """Some rows of a table, so that nothing in the others can stop the reading."""

    table: Table
    rows: Int64s

    def __post_init__(self) -> None:
        self.names, self.has_decimal_points = self.table.names, self.table.has_decimal_points

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, index: int) -> Column:
        return self.table.column(index).take(self.rows)

    def cells(self, indices: Sequence[int]) -> Baskets:
        return self.table.cells(indices).take(self.rows)

    def place(self, row: int) -> str:
        return self.table.place(int(self.rows[row]))

    def check_digits(self, texts: Any) -> None:
        self.table.check_digits(texts)

    def holds_lists(self, index: int) -> bool:
        return self.table.holds_lists(index)

    def entries(self, index: int) -> Entries:
        whole = self.table.entries(index)
        is_kept = np.zeros(len(self.table), np.bool_)
        is_kept[self.rows] = True
        kept = whole.keep(is_kept.repeat(np.diff(whole.starts)))
        return Entries(
            kept.column, kept.starts[np.append(self.rows, len(self.table))], whole.filled[self.rows]
        )


def kept(table: Table, ids: Column | None, settings: Settings) -> tuple[Table, Column | None]:
    """The rows that `keep_if` keeps, and their ids. A cancellation is kept too, or its order would stay."""
    passes = np.logical_and.reduce([_holds(table, text) for text in settings.keep_if])
    if not passes.any():
        field = Condition.parse(settings.keep_if[0]).field
        seen = list_names(table.column(required_column(table, field)).texts)
        raise InputError(f"no row passes --keep-if; the values under {field!r} are {seen}")
    rows = np.flatnonzero(passes | cancelling_rows(table, settings))
    kept_ids, dropped = ids and ids.take(rows), len(table) - len(rows)
    lost = len(ids.values) - len(kept_ids.values) if ids and kept_ids else dropped
    if dropped:
        log.info(f"left out {counted(dropped, 'row')} by keep_if, and with them {counted(lost, 'basket')}")
    return Selection(table, rows), kept_ids


def cancelling_rows(table: Table, settings: Settings) -> Flags:
    flags = [np.zeros(len(table), np.bool_), *(_holds(table, text) for text in settings.cancel_if)]
    return np.asarray(np.logical_or.reduce(flags))


def _holds(table: Table, text: str) -> NDArray[Any]:
    condition = Condition.parse(text)
    column = table.column(required_column(table, condition.field))
    return column.spread(list(map(condition.holds, column.texts)))


def bought(table: Table, index: int, items: Entries) -> Flags:
    """Which items have a quantity above zero. One that has none was bought, for all that is known."""
    column = items.beside(table, index)
    signs = [is_positive(text) if text else True for text in column.texts]
    if None in signs:
        text = column.texts[signs.index(None)]
        row = int(np.searchsorted(items.starts, column.first_row(text), "right")) - 1
        raise InputError(
            f"{table.place(row)}: {text[:40]!r} under {table.names[index]!r} is not a quantity; "
            "correct it, or set --quantity-field none"
        )
    return column.spread(list(map(bool, signs)))


def without_emptied(events: Events, emptied: Flags) -> Events:
    """An event with no purchase left is no basket. If its id may have other events, it cancels them."""
    details, uses = events.details, Counter(filter(None, events.ids))
    cancels = emptied.copy()
    if details.versions is None and details.lines is None:
        cancels[emptied] = [uses[events.ids[row]] > 1 for row in np.flatnonzero(emptied).tolist()]
    if details.cancelled is not None:
        cancels |= details.cancelled
    if cancels.any():
        events = replace(events, details=replace(details, cancelled=cancels))
    return events.take(np.flatnonzero(~emptied | cancels))
