"""A CSV file as a table: its separator, its header, and the rows that hold baskets."""

import csv
import io
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs import headers
from stream_miner.inputs.cells import choose_separator
from stream_miner.inputs.columns import Column, Table, list_names
from stream_miner.mining.baskets import Baskets, Flags, Int32s, Int64s, starts_of
from stream_miner.settings import Settings

_SAMPLE_ROWS = 1_000
_BLANK = 0


@dataclass(frozen=True)
class Sheet(Table):
    """Row `r` holds the `lengths[r]` cells from `starts[r]`, as positions in `values`."""

    names: list[str]
    starts: Int64s
    lengths: Int64s
    line_numbers: Int64s
    codes: Int32s
    values: list[str]

    def __len__(self) -> int:
        return len(self.starts)

    def column(self, index: int) -> Column:
        used, codes = np.unique(self._codes_in(index), return_inverse=True)
        return Column(codes, [self.values[code] for code in used.tolist()])

    def _codes_in(self, index: int) -> Int32s:
        return np.where(index < self.lengths, self.codes.take(self.starts + index, mode="clip"), _BLANK)

    def cells(self, indices: Sequence[int]) -> Baskets:
        # Cell by cell, not column by column: one long basket must not cost a column of every row.
        starts = starts_of(self.lengths)
        columns = np.arange(starts[-1]) - np.repeat(starts[:-1], self.lengths)
        codes = self.codes[columns + np.repeat(self.starts, self.lengths)]
        codes[~np.isin(columns, indices)] = _BLANK
        return Baskets.from_codes(starts, codes, self.values).take(np.arange(len(self)))

    def place(self, row: int) -> str:
        return f"line {self.line_numbers[row]}"

    def row(self, row: int) -> list[str]:
        codes = self.codes[self.starts[row] : self.starts[row] + self.lengths[row]]
        return [self.values[code] for code in codes.tolist()]

    def keep(self, rows: Flags | slice) -> "Sheet":
        starts, lengths, line_numbers = self.starts[rows], self.lengths[rows], self.line_numbers[rows]
        return replace(self, starts=starts, lengths=lengths, line_numbers=line_numbers)

    def under_header(self, position: int) -> "Sheet":
        header = self.row(position)
        body = self.keep(slice(position + 1, None))
        # Exports that were joined end to end repeat their header.
        repeats = np.ones(len(body), np.bool_)
        for index in range(len(header)):
            repeats &= body._codes_in(index) == self.codes[self.starts[position] + index]
        body = body.keep(~repeats)
        if len(body) > 1 and headers.is_totals(body.row(-1)) and body.row(-1)[0] != body.row(-2)[0]:
            raise InputError(f"{body.place(-1)} looks like a row of totals; delete it")
        return replace(body, names=[*header, *self.names[len(header) :]])


def read_sheet(utf8: bytes, settings: Settings, separator: str | None = None) -> Sheet:
    sheet = _parse(utf8, separator)
    if not len(sheet):
        return sheet
    rows = [sheet.row(row) for row in range(min(len(sheet), _SAMPLE_ROWS))]
    fields = [field for field in (*settings.id_field, settings.items_field, settings.time_field) if field]
    named = [part for field in fields if not field.isdecimal() for part in {field, *field.split("+")}]
    if named:
        position = headers.header_with(rows, named)
        if position is None:
            found = list_names(rows[headers.widest(rows)])
            raise InputError(
                f"no header has the column {fields[0]!r}; name one of {found}, or give its number"
            )
    elif settings.layout == "onehot":
        position = headers.widest(rows)
    else:
        position = headers.certain_header(rows)
    if position is not None:
        return sheet.under_header(position)
    if not settings.layout:
        gaps = np.flatnonzero(np.diff(sheet.line_numbers) > 1)
        headers.check_no_header(rows, rows_above_gap=int(gaps[0]) + 1 if len(gaps) else 0)
    return sheet


def _lines(utf8: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")


def _parse(utf8: bytes, separator: str | None) -> Sheet:
    """Every row that is not blank, with no header yet."""
    # Excel takes a first line such as sep=; to name the separator.
    if declared := re.match(rb'"?sep=([\t -/:-@|])"?(?=[\r\n])', utf8, re.IGNORECASE):
        utf8, separator = utf8[declared.end() :], declared[1].decode()
    if utf8.startswith(b"```"):  # Copied from a README, with its fence.
        utf8 = re.sub(rb"(?m)^```\w*", b"", utf8)
    separator = separator or choose_separator(_lines(utf8))
    reader = csv.reader(_lines(utf8), delimiter=separator, skipinitialspace=True, strict=True)
    code_of: defaultdict[str, int] = defaultdict(count(1).__next__, {"": _BLANK})
    codes, lengths, last_lines = array("i"), array("q"), array("q", [0])
    try:
        for row in reader:
            codes.extend(map(code_of.__getitem__, row))
            lengths.append(len(row))
            last_lines.append(reader.line_num)
    except csv.Error as error:
        raise InputError(
            f'line {last_lines[-1] + 1} has a stray or unclosed quote ({error}); in a cell, write it as ""'
        ) from None
    cells = Column(np.array(codes), list(code_of)).trimmed()
    bounds = starts_of(np.array(lengths))
    names = [""] * max(lengths, default=0)
    sheet = Sheet(
        names, bounds[:-1], np.array(lengths), np.array(last_lines[:-1]) + 1, cells.codes, cells.texts
    )
    return sheet.keep(np.diff(starts_of(cells.codes != _BLANK)[bounds]) > 0)
