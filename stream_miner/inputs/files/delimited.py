"""CSV text as rows of cells. Arrow reads a large file's regular stretches, and `csv` everything else."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from stream_miner.errors import InputError
from stream_miner.inputs.files.progress import report
from stream_miner.inputs.files.sheets import Sheet, SheetBuilder
from stream_miner.inputs.tables.separators import choose_separator

# Below this, loading Arrow takes longer than it saves.
_LEAST_ARROW_BYTES = 4_000_000
_PIECE_BYTES = 4_000_000
# Titles above the header and remarks at the end are ragged, so the ends are small pieces of their own.
_END_BYTES = 20_000
_ROWS_PER_REPORT = 50_000


def read_delimited(utf8: bytes, separator: str | None = None) -> Sheet:
    """Every row that is not blank, with no header yet."""
    # Excel takes a first line such as sep=; to name the separator.
    if declared := re.match(rb'"?sep=([\t -/:-@|])"?(?=[\r\n])', utf8, re.IGNORECASE):
        utf8, separator = utf8[declared.end() :], declared[1].decode()
    separator = separator or choose_separator(_lines(utf8))
    # Exports write ="007" so that Excel keeps the zeros.
    if b'="' in utf8:
        ends = re.escape(separator).encode() + rb"\r\n"
        utf8 = re.sub(rb'=(?<![^%s]=)(?="[^"\r\n]+"(?![^%s]))' % (ends, ends), b"", utf8)
    builder, done = SheetBuilder(), 0
    if len(utf8) >= _LEAST_ARROW_BYTES and separator != " ":
        for piece in _pieces(utf8):
            if not _has_plain_quotes(piece, separator):
                break
            if not _add_with_arrow(builder, piece, separator):
                _add_with_csv(builder, piece, separator)
            done += len(piece)
            report("reading", done, len(utf8))
    _add_with_csv(builder, utf8, separator, start=done, reports=True)
    return replace(builder.build(), has_decimal_points=separator == ",")


def _lines(utf8: bytes, start: int = 0) -> io.TextIOWrapper[io.BytesIO]:
    stream = io.BytesIO(utf8)
    stream.seek(start)
    return io.TextIOWrapper(stream, "utf-8", newline="")


def _pieces(utf8: bytes) -> Iterator[bytes]:
    """Runs of whole lines."""
    start = 0
    for cut in (*range(_END_BYTES, len(utf8) - _END_BYTES, _PIECE_BYTES), len(utf8) - _END_BYTES):
        if (end := utf8.find(b"\n", max(start, cut)) + 1) > start:
            yield utf8[start:end]
            start = end


def _add_with_csv(
    builder: SheetBuilder, utf8: bytes, separator: str, start: int = 0, reports: bool = False
) -> None:
    lines, lines_before = _lines(utf8, start), builder.lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = ((row, lines_before + reader.line_num) for row in reader)
    try:
        while builder.add_rows(islice(rows, _ROWS_PER_REPORT)):
            if reports:
                report("reading", lines.buffer.tell(), len(utf8))
    except csv.Error as error:
        raise InputError(
            f'line {builder.lines + 1} has a stray or unclosed quote ({error}); in a cell, write it as ""'
        ) from None


def _has_plain_quotes(piece: bytes, separator: str) -> bool:
    """Whether each quoted cell closes on its line. Arrow would pass over an unclosed quote in silence."""
    if b'"' not in piece:
        return True
    import pyarrow as pa
    import pyarrow.compute as pc

    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'"([^"\r\n]|"")*"| *([^ "{ends}][^{ends}]*)?'
    bounds = pa.py_buffer(np.array([0, len(piece)], np.int32))
    text = pa.Array.from_buffers(pa.binary(), 1, [None, bounds, pa.py_buffer(piece)])
    return bool(pc.match_substring_regex(text, rf"^(({cell})[{ends}])*$")[0].as_py())


def _add_with_arrow(builder: SheetBuilder, piece: bytes, separator: str) -> bool:
    """False, with nothing added, if the rows differ in length."""
    first_rows = islice(csv.reader(_lines(piece), delimiter=separator), 20)
    if len(widths := set(map(len, first_rows)) - {0}) != 1:
        return False
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    names = list(map(str, range(widths.pop())))
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(piece),
            arrow_csv.ReadOptions(column_names=names, block_size=len(piece) + 1, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))
            ),
        )
    except pa.ArrowInvalid:
        return False
    columns = [column.combine_chunks() for column in table.columns]
    builder.add_columns(
        [(np.from_dlpack(column.indices), column.dictionary.to_pylist()) for column in columns]
    )
    return True
