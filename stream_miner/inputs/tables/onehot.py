"""A table with a column for each item, whose cells say whether the row's basket holds it."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.data.baskets import Flags
from stream_miner.errors import InputError
from stream_miner.inputs.cells import Cells
from stream_miner.inputs.numbers import is_purchase
from stream_miner.inputs.tables.table import Table

_YES = {"1", "1.0", "1,0", "1.00", "1,00", "true", "t", "yes", "y", "x", "wahr", "vrai"}
_NO = {"0", "0.0", "0,0", "0.00", "0,00", "false", "f", "no", "n", "", "?", "falsch", "faux"}
MARKS = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_SAMPLE_COLUMNS = 20


def looks_onehot(table: Table, indices: list[int], if_blank: bool) -> bool:
    """Whether most of these columns hold marks. `if_blank` is the answer where none says yes."""
    marked = refused = 0
    for index in indices[:_SAMPLE_COLUMNS]:
        try:
            marked += len(_marked_rows(table, index, np.ones(len(table), np.bool_), False)) > 0
        except InputError:
            refused += 1
    return marked > refused or (not refused and if_blank)


def read_onehot(table: Table, indices: list[int], counted: Flags, takes_quantities: bool) -> Cells:
    marked = {at: rows for at in indices if len(rows := _marked_rows(table, at, counted, takes_quantities))}
    for index in marked:
        if not table.names[index]:
            raise InputError(f"column {index + 1} has marks but no heading; name its item")
    rows = np.concatenate([np.zeros(0, np.int64), *marked.values()])
    order = np.argsort(rows, kind="stable")
    codes = np.arange(len(marked)).repeat(list(map(len, marked.values())) or 0)[order]
    starts = np.searchsorted(rows[order], np.arange(len(table) + 1))
    return Cells(codes, [table.names[index] for index in marked], starts)


def _marked_rows(table: Table, index: int, counted: Flags, takes_quantities: bool) -> NDArray[Any]:
    if (rows := table.true_rows(index)) is not None:
        return rows
    column = table.column(index).only(counted)
    marks = [MARKS.get(text.lower()) for text in column.texts]
    if None not in marks:
        return np.flatnonzero(column.spread(marks))
    is_other, is_distinct = column.spread([mark is None for mark in marks]), len(marks) == len(table)
    # Rows that share an id replace each other, so a column that repeats is never advised as the id.
    flags = "--id-field or --time-field" if is_distinct else "--dimension-field"
    advice = f"correct it, or if the column is no item, name it with {flags}"
    with suppress(ValueError):
        pairs = zip(column.texts, marks, strict=True)
        bought = column.spread([is_purchase(text) if mark is None else mark for text, mark in pairs])
        # Numbers that count the rows, never repeat or are never zero are ids or totals, not quantities.
        counts_rows = is_distinct and column.texts_of(column.codes[:3]) in (["0", "1", "2"], ["1", "2", "3"])
        if not counts_rows and (len(table) < 10 or not (is_distinct or bought.all())):
            if takes_quantities:
                return np.flatnonzero(bought)
            advice = "set --layout onehot if the numbers are quantities"
    row = int(is_other.argmax())
    found = f"{column.texts[column.codes[row]][:40]!r} under {table.names[index]!r}"
    raise InputError(f"{table.place(row)}: {found} is not 1, 0, true or false; {advice}")
