"""Rows of text from a CSV file or a workbook, as a table: its header, and the rows that hold data."""

import logging
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_miner.data.baskets import Baskets, Flags, Int32s, Int64s, starts_of
from stream_miner.errors import InputError
from stream_miner.inputs.cells import Cells
from stream_miner.inputs.files import headers
from stream_miner.inputs.tables.table import Table, counted

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 1_000
_BLANK = 0
_SHORTENED = re.compile(r"\d([.,]\d+)?E\+[1-3]\d")


@dataclass(frozen=True)
class Sheet(Table):
    """Row `r` holds the `lengths[r]` cells from `starts[r]`, as positions in `values`."""

    names: list[str]
    starts: Int64s
    lengths: Int32s
    line_numbers: Int32s
    codes: Int32s
    values: list[str]
    row_word: str = "line"
    has_decimal_points: bool = True

    def __len__(self) -> int:
        return len(self.starts)

    def column(self, index: int) -> Cells:
        return Cells(self._codes_in(index), self.values, is_text=True).compact()

    def _codes_in(self, index: int) -> Int32s:
        if index < self.lengths.min(initial=index + 1):
            return self.codes[index:].take(self.starts)
        return np.where(index < self.lengths, self.codes.take(self.starts + index, mode="clip"), _BLANK)

    def row_baskets(self, indices: Sequence[int]) -> Baskets:
        # This goes cell by cell. By columns, one long basket would cost its length for every row.
        starts = starts_of(self.lengths)
        columns = np.arange(starts[-1]) - np.repeat(starts[:-1], self.lengths)
        codes = self.codes[columns + np.repeat(self.starts, self.lengths)]
        codes[~np.isin(columns, indices)] = _BLANK
        return Cells(codes, self.values, starts).compact().as_baskets()

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.line_numbers[row]}"

    def check_digits(self, texts: Any) -> None:
        if found := next((text for text in texts if "E+" in text and _SHORTENED.fullmatch(text)), None):
            raise InputError(
                f"{found!r} is a number whose last digits a spreadsheet has dropped; "
                "export the data again, with that column as text"
            )

    def row(self, row: int) -> list[str]:
        codes = self.codes[self.starts[row] : self.starts[row] + self.lengths[row]]
        return [self.values[code] for code in codes.tolist()]

    def top(self) -> list[list[str]]:
        return [self.row(row) for row in range(min(len(self), _SAMPLE_ROWS))]

    def keep(self, rows: Flags | Int64s | slice) -> Sheet:
        if isinstance(rows, np.ndarray) and rows.dtype == np.bool_ and rows.all():
            return self
        starts, lengths, line_numbers = self.starts[rows], self.lengths[rows], self.line_numbers[rows]
        return replace(self, starts=starts, lengths=lengths, line_numbers=line_numbers)

    def as_table(self, expected: headers.Expected) -> Sheet:
        """The rows under the header, or all of them if there is none."""
        sheet = self._without_remarks()
        if not len(sheet):
            return sheet
        gaps = np.flatnonzero(np.diff(sheet.line_numbers[:_SAMPLE_ROWS]) > 1)
        position = headers.find_header(sheet.top(), expected, int(gaps[0]) + 1 if len(gaps) else 0)
        return sheet if position is None else sheet._under_header(position)

    def _without_remarks(self) -> Sheet:
        first = self.column(0)
        is_remark = first.spread(headers.are_remarks(first.texts))
        if is_remark.any():
            row = int(is_remark.argmax())
            remarks = counted(int(is_remark.sum()), "remark")
            log.info(f"left out {remarks}, from {self.place(row)}: {self.row(row)[0][:40]!r}")
        return self.keep(~is_remark)

    def _under_header(self, position: int) -> Sheet:
        header = self.row(position)
        body = self.keep(slice(position + 1, None))._without_repeats_of(header)
        if len(body) > 1 and headers.is_totals(body.row(-1), body.row(-2)):
            raise InputError(f"{body.place(-1)} looks like a row of totals; delete it")
        return replace(body, names=[*header, *self.names[len(header) :]])

    def _without_repeats_of(self, header: list[str]) -> Sheet:
        """Exports that were joined end to end repeat their header, and not always in the same way."""
        names = [name.lower() for name in header]
        is_name = np.fromiter(map(set(names).__contains__, map(str.lower, self.values)), np.bool_)
        rows = np.flatnonzero(is_name[self._codes_in(0)])
        for index in range(1, len(names)):
            rows = rows[is_name[self.keep(rows)._codes_in(index)]]
        is_kept = np.ones(len(self), np.bool_)
        for row in rows.tolist():
            cells = [cell.lower() for cell in [*self.row(row), *[""] * len(names)][: len(names)]]
            is_kept[row] = cells != names
            if cells != names and sorted(cells) == sorted(names) and not headers.are_marks(names):
                raise InputError(f"{self.place(row)} is the header in another order; give all rows one order")
        return self.keep(is_kept)


class SheetBuilder:
    """Keeps each distinct text once."""

    def __init__(self) -> None:
        self._code_of: defaultdict[str, int] = defaultdict(count(1).__next__, {"": _BLANK})
        self._codes, self._lengths, self._last_lines = array("i"), array("i"), array("i", [0])

    @property
    def lines(self) -> int:
        return self._last_lines[-1]

    def add_rows(self, rows: Iterable[tuple[Iterable[str], int]]) -> bool:
        """Rows, each with the number of its last line. False if there were none."""
        codes, look_up, before = self._codes, self._code_of.__getitem__, len(self._lengths)
        for row, last_line in rows:
            start = len(codes)
            codes.extend(map(look_up, row))
            self._lengths.append(len(codes) - start)
            self._last_lines.append(last_line)
        return len(self._lengths) > before

    def add_columns(self, columns: Sequence[tuple[NDArray[Any], list[str]]]) -> None:
        """Rows of one line and one length. Each column comes as positions in a list of texts."""
        look_up, rows = self._code_of.__getitem__, len(columns[0][0])
        codes = [np.fromiter(map(look_up, texts), np.int32, len(texts))[cells] for cells, texts in columns]
        self._codes.frombytes(np.column_stack(codes).tobytes())
        self._lengths.frombytes(np.full(rows, len(columns), np.int32).tobytes())
        self._last_lines.frombytes((np.arange(1, rows + 1, dtype=np.int32) + self.lines).tobytes())

    def build(self) -> Sheet:
        """Every row that is not blank, with no header yet."""
        cells = Cells(np.frombuffer(self._codes, np.int32), list(self._code_of)).trimmed()
        lengths = np.frombuffer(self._lengths, np.int32)
        line_numbers = np.frombuffer(self._last_lines, np.int32)[:-1] + 1
        names = [""] * int(lengths.max(initial=0))
        sheet = Sheet(names, starts_of(lengths)[:-1], lengths, line_numbers, cells.codes, cells.texts)
        sheet = sheet.keep(lengths > 0)
        return sheet.keep(np.maximum.reduceat(cells.codes, sheet.starts) > _BLANK) if len(sheet) else sheet
