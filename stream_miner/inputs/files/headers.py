"""Tells a header from a basket, by the first rows of a file that says nothing about itself."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from stream_miner.errors import InputError
from stream_miner.inputs.tables.layouts import LAYOUT_ADVICE
from stream_miner.inputs.tables.onehot import MARKS
from stream_miner.inputs.tables.table import ITEM_WORDS, find_column, is_item_heading, list_names

Rows = Sequence[Sequence[str]]

_MOST_TITLE_ROWS = 20
_HEADING_WORD = re.compile(
    rf"({ITEM_WORDS}|id|tid|order|invoice|transaction|basket|cart|receipt|session|customer|member|user|store)s?"
    r"|date|time|timestamp|at|no|nr|number|name|code|stock|description|quantity|qty|price|count|unnamed|s|\d+"
)
# "#10 envelope" is an item, and "#" and "# of items" are headings.
_REMARK = re.compile(
    r"#+\s+(?!of\b)|//|(notes?|remarks?|comments?|source|exported|generated): "
    r"|(exported|generated|downloaded) (on|at|by|from)\b|page \d+ of \d+$|\(\d+ rows?( affected)?\)$",
    re.IGNORECASE,
)
_NUMBER_OR_DATE = re.compile(r"\d[\d.,:/ TZ+-]*")


@dataclass(frozen=True)
class Expected:
    """What the settings say about a file's first rows."""

    # Names or numbers of columns.
    fields: Sequence[str] = ()
    has_header: bool = False
    # With a layout given, a row that may be either a header or a basket is a basket.
    has_layout: bool = False

    @property
    def names(self) -> list[str]:
        spellings = ({field, field.removesuffix("?"), *field.split("+")} for field in self.fields)
        return [name for names in spellings for name in names if not _is_position(name)]


def _is_position(field: str) -> bool:
    return all(map(str.isdecimal, field.split("+")))


def find_header(rows: Rows, expected: Expected, rows_above_gap: int) -> int | None:
    if expected.names:
        if (position := header_with(rows, expected.names)) is None:
            missing = next(field for field in expected.fields if not _is_position(field))
            found = list_names(rows[widest(rows)])
            raise InputError(f"no header has the column {missing!r}; name one of {found}, or give its number")
        return position
    position = widest(rows) if expected.has_header else certain_header(rows)
    if position is None and not expected.has_layout:
        check_no_header(rows, rows_above_gap)
    return position


def are_remarks(first_cells: Sequence[str]) -> list[bool]:
    return [(" " in cell or "//" in cell) and bool(_REMARK.match(cell)) for cell in first_cells]


def header_with(rows: Rows, fields: Sequence[str]) -> int | None:
    """The row that names the most of these columns, if any does."""
    top = rows[:_MOST_TITLE_ROWS]
    # A title may name a column too, as in "Date,2026-03-04", but the header is wider.
    scores = [(sum(find_column(row, field) is not None for field in fields), _width(row)) for row in top]
    return scores.index(max(scores)) if scores and max(scores)[0] else None


def widest(rows: Rows) -> int:
    widths = [_width(row) for row in rows[:_MOST_TITLE_ROWS]]
    return widths.index(max(widths))


def certain_header(rows: Rows) -> int | None:
    """The row that stands above row numbers or one-hot marks, or is made of words that name columns."""
    wide = widest(rows)
    # R and pandas leave the heading of their row numbers blank.
    numbered = [position for position, row in enumerate(rows) if _NUMBER_OR_DATE.match(row[0])]
    if len(numbered) > 1 and 0 < (first := numbered[0]) <= _MOST_TITLE_ROWS and not rows[first - 1][0]:
        distinct = {rows[position][0] for position in numbered}
        if len(distinct) > 0.7 * (len(rows) - first):
            return first - 1
    if _heads_marks(rows[wide], rows[wide + 1 :]):
        return wide
    for position in sorted({0, wide}):
        row, below = rows[position], [other for other in rows[position + 1 :] if other != rows[position]]
        # Items may be called item1 and item2, or 0 and 1, but then other rows look the same.
        looks_alone = _is_headings(row) and not any(_is_headings(other) for other in below[:3])
        recurs = {cell for cell in row if cell} & {cell for other in below for cell in other[not row[0] :]}
        if looks_alone and not recurs and (below or len(rows) == 1) and not _all_numbered([row, *below]):
            return position
    return None


def check_no_header(rows: Rows, rows_above_gap: int) -> None:
    """Refuse a file whose first row may be no basket."""
    first, below = rows[0], rows[1:]
    if len(first) > 2 and all(len(row) == len(first) and are_marks(row) for row in rows):
        raise InputError(
            "the rows look one-hot, but no header names the items; add one, or if the cells themselves "
            "are the items, set --layout lines"
        )
    rows_with = Counter(cell for row in rows for cell in set(row) if cell)
    is_new = [all(rows_with[cell] <= 1 for cell in row) for row in rows]
    if (
        0 < rows_above_gap < min(len(below), 6)
        and all(is_new[:rows_above_gap])
        and re.search("[ :]", first[0])
    ):
        raise InputError(
            f"{first[0]!r} looks like a title; delete it, or set --layout lines if it is a basket"
        )
    # Nearly every basket shares an item with another, and a header shares none.
    stands_out = (
        widest(rows) == 0 and _width(first) > 1 and len(rows) > 5 and sum(is_new[1:]) < len(rows) / 20
    )
    for row in sorted({0, widest(rows)}):
        if all(is_new[: row + 1]) and (stands_out or _heads_columns(rows[row], rows[row + 1 :])):
            advice = LAYOUT_ADVICE.replace("each cell is an item", "it is a basket")
            raise InputError(f"{list_names(rows[row])} looks like a header; {advice}")


def is_totals(row: Sequence[str], above: Sequence[str]) -> bool:
    label, *rest = filter(None, row)
    is_label = re.fullmatch(r"(grand )?totals?:?|sum(me)?:?", label, re.IGNORECASE)
    # An item may be called Total. Its row then holds only an id besides, and no id stands above it.
    is_no_item = row[0] != above[0] and (len(row) > 2 or (bool(row[0]) and above[0][-1:].isdigit()))
    return bool(is_label) and bool(rest) and is_no_item and all(map(_NUMBER_OR_DATE.fullmatch, rest))


def _width(row: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _is_heading(cell: str) -> bool:
    words = re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+", cell)
    # Alone, these short words are more likely items.
    is_short = cell.lower() in ("", "s", "at", "no")
    return not is_short and all(_HEADING_WORD.fullmatch(word.lower()) for word in words)


def _is_headings(row: Sequence[str]) -> bool:
    cells = [cell for cell in row if cell]
    if (
        len(cells) > 1
        and all(map(is_item_heading, cells))
        and len({cell.rstrip("0123456789") for cell in cells}) == 1
    ):
        numbers = [int(re.sub(r"\D", "", cell) or -1) for cell in cells]
        if not cells[0].isdecimal():
            return len(set(numbers)) == len(cells)
        return numbers in (list(range(len(cells))), list(range(1, len(cells) + 1)))
    return sum(_is_heading(cell) and any(map(str.isalpha, cell)) for cell in cells) > len(cells) / 2


def _all_numbered(rows: Rows) -> bool:
    """Whether later rows also have names like the first row's item1 and item2, which are then items."""
    stems = {cell.rstrip("0123456789") for cell in rows[0] if cell[-1:].isdigit()}
    items = [cell for row in rows[1:] for cell in row[not rows[0][0] :] if cell]
    return any(cell[-1].isdigit() and cell.rstrip("0123456789") in stems for cell in items)


def are_marks(cells: Sequence[str]) -> bool:
    return all(cell.lower() in MARKS for cell in cells)


def _heads_marks(header: Sequence[str], below: Rows) -> bool:
    width = _width(header)
    if not below or are_marks(header) or any(len(row) < width for row in below):
        return False
    columns = [
        cells for index in range(width) if (cells := [row[index].lower() for row in below if row[index]])
    ]
    # A stray value must not turn the table into baskets of ones and zeros.
    marked = [cells for cells in columns if sum(cell in MARKS for cell in cells) > len(cells) * 0.6]
    # A table may say yes with x or with y. One that has both holds items with those names.
    return len(marked) > len(columns) / 2 and not {"x", "y"} <= set().union(*marked)


def _heads_columns(header: Sequence[str], below: Rows) -> bool:
    """Whether rows of one length stand under a column's usual name, or numbers or marks under a word."""
    width = _width(header)
    if width < 2 or len(below) < 2 or any(len(row) < width for row in below):
        return False
    return any(
        any(map(str.isalpha, name))
        and (
            (_is_heading(name) and not name[-1].isdigit())
            or all(_NUMBER_OR_DATE.fullmatch(row[index]) for row in below)
            or all(row[index].lower() in ("yes", "no", "true", "false") for row in below)
        )
        for index, name in enumerate(header[:width])
    )
