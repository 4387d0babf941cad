"""A workbook's sheet as rows of text, as if it had been saved as CSV."""

import io
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, time
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from stream_miner.errors import InputError
from stream_miner.inputs.files.headers import Expected, header_with
from stream_miner.inputs.files.progress import report, reported
from stream_miner.inputs.files.sheets import Sheet, SheetBuilder
from stream_miner.inputs.tables.table import list_names, position_of

log = logging.getLogger(__name__)


def read_workbook(data: bytes, name: str | None, expected: Expected, how_to_choose: str) -> Sheet:
    """The named sheet, or else the only visible one that holds anything, or the expected columns."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if name is not None:
            names = workbook.sheet_names
            return _read(workbook, names[position_of(names, name, "sheet")])
        sheets = {
            about.name: sheet
            for about in workbook.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet
            and about.visible == SheetVisibleEnum.Visible
            and len(sheet := _read(workbook, about.name))
        }
    except CalamineError as error:
        raise InputError(f"cannot be read as a workbook ({error})") from None
    if len(sheets) < 2:
        return next(iter(sheets.values()), SheetBuilder().build())
    found = {
        name: sum(header_with(sheet.top(), [column]) is not None for column in expected.names)
        for name, sheet in sheets.items()
    }
    best = [name for name in sheets if found[name] == max(found.values())]
    if len(best) > 1:
        raise InputError(f"the sheets {list_names(best)} all hold data; {how_to_choose}")
    log.info(f"read the sheet {best[0]!r}, which has the named columns")
    return sheets[best[0]]


def _read(workbook: CalamineWorkbook, name: str) -> Sheet:
    report(f"opening {name}")
    sheet, builder = workbook.get_sheet_by_name(name, load_merged_cells=True), SheetBuilder()
    if sheet.end:
        builder.add_rows(_rows(sheet, reported(f"reading {name}", sheet.iter_rows(), sheet.end[0] + 1)))
    return replace(builder.build(), row_word="row")


def _rows(sheet: Any, rows: Iterable[list[Any]]) -> Iterator[tuple[Iterator[str], int]]:
    """A cell that is merged downwards, as an order's id often is, belongs to each of its rows."""
    merges = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        merges[top].append((left - sheet.start[1], bottom))
    carried: list[tuple[int, int, Any]] = []
    for number, row in enumerate(rows):
        carried = [merge for merge in carried if merge[1] >= number]
        for index, _, cell in carried:
            row[index] = cell
        carried += [
            (index, end, row[index]) for index, end in merges.get(number, ()) if 0 <= index < len(row)
        ]
        yield map(_text, row), number + 1


def _text(cell: Any) -> str:
    if type(cell) is str:
        return cell
    if type(cell) is float:
        # A spreadsheet keeps 15 digits, and shows a longer number as 1.2E+15.
        return f"{cell:.15G}"
    return cell.isoformat() if isinstance(cell, date | time) else str(cell).lower()
