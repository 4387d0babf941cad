"""A catalogue from a file with a row for each item: its name, its categories and its numbers."""

import re
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from stream_miner.data.catalogue import Catalogue
from stream_miner.errors import InputError
from stream_miner.inputs.cells import Cells, combine
from stream_miner.inputs.files.headers import Expected
from stream_miner.inputs.files.reading import open_table
from stream_miner.inputs.files.sources import opened
from stream_miner.inputs.lookalikes import warn_of_lookalikes
from stream_miner.inputs.numbers import as_number, decimal_marks
from stream_miner.inputs.tables.layouts import is_row_numbers
from stream_miner.inputs.tables.table import Table, list_names, position_of
from stream_miner.settings import Settings

# The best first. Each may follow "product" or "item".
_NAME_HEADINGS = ("name", "title", "description")
_ITEM_HEADING = re.compile(r"sku|stockcode|id|(product|item)(id|code)?")
# "Reorder level" is no category, so a level stands alone or is numbered.
_LEVEL_HEADING = re.compile(r"^(product|item)?level\d*$|level\d+$|categor(y|ies)|department|brand")


def read_catalogue(settings: Settings) -> Catalogue:
    if settings.catalogue is None:
        return Catalogue()
    summed = list(dict.fromkeys(bound.name for bound in (*settings.antecedent_sum, *settings.consequent_sum)))
    fields = (settings.catalogue_item, settings.catalogue_name, *settings.level, *summed)
    expected = Expected([field for field in fields if field], has_header=True)
    with opened(Path(settings.catalogue), settings.encoding) as source:
        table = open_table(source, expected, None, "name its columns, or save the catalogue's sheet alone")
        if not len(table):
            raise InputError("the catalogue is empty; it needs a header, and a row for each item")
        return _read(table, settings, summed)


def _read(table: Table, settings: Settings, summed: list[str]) -> Catalogue:
    numbered = {name: position_of(table.names, name) for name in summed}
    headings = {index: re.sub(r"[\W_]", "", name.lower()) for index, name in enumerate(table.names)}
    if settings.catalogue_item:
        key = position_of(table.names, settings.catalogue_item)
    elif (key := int(is_row_numbers(table, 0))) in numbered.values() or _LEVEL_HEADING.search(headings[key]):
        key = next((index for index, heading in headings.items() if _ITEM_HEADING.fullmatch(heading)), key)
    if key in numbered.values():
        raise InputError(f"{table.names[key]!r} cannot hold the items too; name theirs with --catalogue-item")
    del headings[key]
    heading = settings.catalogue_name
    named = position_of(table.names, heading) if heading else _names(headings)
    levels = {name: position_of(table.names, name) for name in settings.level}
    if named is None and not levels and not numbered:
        raise InputError(
            f"none of the columns {list_names(table.names)} plainly holds names; "
            "set --catalogue-name, or name a column of categories with --level"
        )
    items = table.column(key).trimmed()
    categories = [_categories(name, _by_item(table, items, index)) for name, index in levels.items()]
    warn_of_lookalikes(category for column in categories for category in column.texts)
    return Catalogue(
        {} if named is None else _as_dict(items, _by_item(table, items, named)),
        _ancestors(items.texts, categories),
        tuple(levels),
        {name: _as_dict(items, _numbers(table, items, index)) for name, index in numbered.items()},
    )


def _names(headings: dict[int, str]) -> int | None:
    plain = {re.sub("^(product|item|display)", "", name): index for index, name in reversed(headings.items())}
    return next((plain[name] for name in _NAME_HEADINGS if name in plain), None)


def _by_item(table: Table, items: Cells, index: int, column: Cells | None = None) -> Cells:
    """A row for each of `items.values`, with None for a blank. An item's rows may differ only by blanks."""
    column = column or table.column(index).trimmed()
    values: list[Any] = [*(text or None for text in column.texts), None]
    rows = np.flatnonzero(items.filled() & column.filled())
    owners, cells = items.codes[rows], column.codes[rows]
    codes = np.full(len(items.values), len(values) - 1)
    codes[owners] = cells
    if len(clashes := rows[codes[owners] != cells]):
        row, item = int(clashes[0]), items.codes[clashes[0]]
        other = int(rows[(owners == item) & (cells == codes[item])][0])
        raise InputError(
            f"{table.place(row)} and {table.place(other)} give the item {items.texts[item]!r} two values "
            f"under {table.names[index]!r}; correct one, or name the column of items with --catalogue-item"
        )
    return Cells(codes, values)


def _numbers(table: Table, items: Cells, index: int) -> Cells:
    column = table.column(index)
    marks, texts = decimal_marks(column.texts), []
    for code, text in enumerate(column.texts):
        try:
            # One spelling for each number, so that 2.5 and 2.50 do not clash.
            texts.append(text and str(Fraction(as_number(marks, table.has_decimal_points, text) or 0)))
        except ValueError as error:
            place = table.place(int(np.argmax(column.codes == code)))
            raise InputError(f"{place}: {text[:40]!r} under {table.names[index]!r} {error}") from None
    found = _by_item(table, items, index, column.respelled(texts))
    return Cells(found.codes, [Fraction(text) if text else None for text in found.texts])


def _as_dict(items: Cells, column: Cells) -> dict[str, Any]:
    values = map(column.values.__getitem__, column.codes.tolist())
    return {item: value for item, value in zip(items.texts, values, strict=True) if value is not None}


def _categories(level: str, column: Cells) -> Cells:
    return Cells(column.codes, [text and f"{level}={text}" for text in column.texts], is_text=True)


def _ancestors(items: Sequence[str], levels: Sequence[Cells]) -> dict[str, tuple[str, ...]]:
    if not levels:
        return {}
    codes, combinations = combine(levels)
    paths = [tuple(filter(None, combination)) for combination in combinations]
    # A category lies within those that are on every path through it.
    within: dict[str, tuple[str, ...]] = {}
    for path in paths:
        for category in path:
            within[category] = tuple(
                other for other in within.get(category, path) if other in path and other != category
            )
    found = dict(zip(items, map(paths.__getitem__, codes.tolist()), strict=True)) | within
    return {item: path for item, path in found.items() if path}
