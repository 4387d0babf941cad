"""Results on standard output: a table for people, JSON lines or CSV for programs."""

import csv
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

import click
import msgspec

_TABLE_ROWS = 30
_TEXT_COLUMNS = ("segment", "antecedent", "consequent", "item", "items", "hash tree")
# Folded into less than this, names break in the middle of words.
_NARROWEST_TEXT = 24
_encode = msgspec.json.Encoder().encode
_encode_lines = msgspec.json.Encoder().encode_lines
_TREND_FIELDS = ("baskets", "count", "ratio", "direction")
_ARROWS = {"rising": "↑", "falling": "↓", "steady": " "}

# A cell that is blank in every row takes its column with it.
Columns = Mapping[str, Callable[[Any], str]]


def spell(items: Sequence[str], names: Mapping[str, str] | None = None) -> str:
    """Items for a terminal. One that could be taken for two, or for a control sequence, is quoted."""
    shown = (f"{names[item]} ({item})" if names and item in names else item for item in items)
    return ", ".join(item if item.isprintable() and "," not in item else repr(item) for item in shown)


def spell_trend(trend: Any) -> str:
    ratio = f"{trend.ratio:.2f}x" if trend.ratio is not None else "new" if trend.count else "-"
    return f"{ratio} {_ARROWS[trend.direction]}"


RULE_COLUMNS: Columns = {
    "segment": lambda rule: spell([rule.segment]) if rule.segment else "",
    "antecedent": lambda rule: spell(rule.antecedent, rule.names),
    "consequent": lambda rule: spell(rule.consequent, rule.names),
    "count": lambda rule: f"{rule.count:,}",
    "support": lambda rule: f"{rule.support:.2%}",
    "confidence": lambda rule: f"{rule.confidence:.1%}",
    "lift": lambda rule: f"{rule.lift:.2f}",
    "trend": lambda rule: spell_trend(rule.trend) if rule.trend else "",
    "since": lambda rule: rule.since or "",
}
ITEMSET_COLUMNS: Columns = {
    "segment": RULE_COLUMNS["segment"],
    "items": lambda itemset: spell(itemset.items, itemset.names),
    "count": RULE_COLUMNS["count"],
    "support": RULE_COLUMNS["support"],
}


def rule_columns(by: str) -> Columns:
    """With the measure that orders the rules."""
    return {**RULE_COLUMNS, by: RULE_COLUMNS.get(by, lambda rule: _decimal(getattr(rule, by)))}


def _decimal(value: float | None) -> str:
    return "inf" if value is None else f"{value:.4g}"


def print_rows(
    rows: Any, kind: type[msgspec.Struct], columns: Columns, output: str, limit: int | None = None
) -> None:
    """`rows` has a length, and yields structs of `kind`."""
    print_groups([rows], kind, columns, output, limit)


def print_groups(
    groups: Sequence[Any], kind: type[msgspec.Struct], columns: Columns, output: str, limit: int | None
) -> None:
    """The limit holds for each group. A table shows only the best few of each of several."""
    if limit is None and output == "table":
        limit = max(3, _TABLE_ROWS // max(1, sum(map(bool, map(len, groups)))))
    shown = chain.from_iterable(islice(rows, limit or None) for rows in groups if len(rows))
    if output == "json":
        print_json(shown)
    elif output == "csv":
        fields = csv_fields(kind.__struct_fields__)
        print_csv([fields])
        print_csv(csv_row(msgspec.structs.asdict(row), fields) for row in shown)
    elif cells := [[cell(row) for cell in columns.values()] for row in shown]:
        used = [
            (name, column)
            for name, column in zip(columns, zip(*cells, strict=True), strict=True)
            if any(column)
        ]
        print_table([name for name, _ in used], zip(*(column for _, column in used), strict=True))
        if more := sum(map(len, groups)) - len(cells):
            click.echo(f"… and {more:,} more; --limit 0, or --output json or csv, prints them all")


def print_json(objects: Iterable[object]) -> None:
    objects = iter(objects)
    while part := list(islice(objects, 10_000)):
        sys.stdout.buffer.write(_encode_lines(part))
    sys.stdout.buffer.flush()


def csv_fields(fields: Iterable[str]) -> list[str]:
    """A trend takes a column for each of its parts."""
    parts = ([f"trend_{part}" for part in _TREND_FIELDS] if name == "trend" else [name] for name in fields)
    return list(dict.fromkeys(chain.from_iterable(parts)))


def csv_row(record: dict[str, Any], fields: Sequence[str]) -> Iterable[object]:
    if trend := record.get("trend"):
        record |= {f"trend_{part}": getattr(trend, part) for part in _TREND_FIELDS}
    return map(record.get, fields)


def print_csv(rows: Iterable[Iterable[object]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
    sys.stdout.flush()


def _csv_cell(cell: object) -> object:
    """Items go as a JSON list, which keeps them apart. Nothing begins as a spreadsheet's formula does."""
    if isinstance(cell, str):
        return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
    return _encode(cell).decode() if isinstance(cell, tuple | list | dict | msgspec.Struct) else cell


def print_record(record: Mapping[str, object], output: str) -> None:
    if output == "json":
        print_json([record])
    elif output == "csv":
        print_csv([record.keys(), record.values()])
    else:
        for name, value in record.items():
            click.echo(f"{name.replace('_', ' '):<16}{'-' if value is None else value}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], file: Any = None) -> None:
    from rich.console import Console
    from rich.table import Table

    console, rows = Console(file=file, markup=False, emoji=False, highlight=False), list(rows)
    if not console.is_terminal:
        console.width = 10_000
    if _least_width(header, rows) > console.width:
        click.echo("\n\n".join(_as_block(header, row) for row in rows), file)
        return
    table = Table(box=None, pad_edge=False)
    for name in header:
        is_text = name in _TEXT_COLUMNS
        table.add_column(name, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text)
    for row in rows:
        table.add_row(*row)
    console.print(table)


def _least_width(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    widths = (max(map(len, column)) for column in zip_longest(header, *rows, fillvalue=""))
    return sum(
        2 + (min(width, _NARROWEST_TEXT) if name in _TEXT_COLUMNS else width)
        for name, width in zip(header, widths, strict=True)
    )


def _as_block(header: Sequence[str], row: Sequence[str]) -> str:
    """For a terminal too narrow for columns: a line for each text, and one for all the figures."""
    cells = [(name, cell) for name, cell in zip(header, row, strict=False) if cell]
    texts = (f"{name:<12}{cell}" for name, cell in cells if name in _TEXT_COLUMNS)
    figures = ", ".join(f"{name} {cell}".strip() for name, cell in cells if name not in _TEXT_COLUMNS)
    return "\n".join([*texts, figures])
