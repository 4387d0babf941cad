"""Results on standard output: a table for people, JSON lines or CSV for programs."""

import csv
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import click
import msgspec

_TABLE_ROWS = 30
_encode = msgspec.json.Encoder().encode
_encode_lines = msgspec.json.Encoder().encode_lines

Columns = Mapping[str, Callable[[Any], str]]


def spell(items: Sequence[str]) -> str:
    """Items for a terminal. One that could be taken for two, or for a control sequence, is quoted."""
    return ", ".join(item if item.isprintable() and "," not in item else repr(item) for item in items)


RULE_COLUMNS: Columns = {
    "antecedent": lambda rule: spell(rule.antecedent),
    "consequent": lambda rule: spell(rule.consequent),
    "count": lambda rule: f"{rule.count:,}",
    "support": lambda rule: f"{rule.support:.2%}",
    "confidence": lambda rule: f"{rule.confidence:.1%}",
    "lift": lambda rule: f"{rule.lift:.2f}",
}
ITEMSET_COLUMNS: Columns = {
    "items": lambda itemset: spell(itemset.items),
    "count": RULE_COLUMNS["count"],
    "support": RULE_COLUMNS["support"],
}


def print_rows(
    rows: Any, kind: type[msgspec.Struct], columns: Columns, output: str, limit: int | None = None
) -> None:
    """`rows` has a length, and yields structs of `kind`."""
    limit = (_TABLE_ROWS if limit is None and output == "table" else limit) or len(rows)
    shown = islice(rows, limit)
    if output == "json":
        print_json(shown)
    elif output == "csv":
        print_csv([kind.__struct_fields__])
        print_csv(map(msgspec.structs.astuple, shown))
    elif len(rows):
        print_table(list(columns), ([cell(row) for cell in columns.values()] for row in shown))
        if limit < len(rows):
            click.echo(
                f"… and {len(rows) - limit:,} more; --limit 0, or --output json or csv, prints them all"
            )


def print_json(objects: Iterable[object]) -> None:
    objects = iter(objects)
    while part := list(islice(objects, 10_000)):
        sys.stdout.buffer.write(_encode_lines(part))
    sys.stdout.buffer.flush()


def print_csv(rows: Iterable[Iterable[object]]) -> None:
    """Items go as a JSON list in one cell, which keeps them apart and is no formula to a spreadsheet."""
    nested = (tuple, list, dict)
    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [_encode(cell).decode() if isinstance(cell, nested) else cell for cell in row] for row in rows
    )
    sys.stdout.flush()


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

    console = Console(file=file, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 10_000
    table = Table(box=None, pad_edge=False)
    for name in header:
        is_text = name in ("antecedent", "consequent", "items", "hash tree")
        table.add_column(name, justify="left" if is_text else "right", overflow="fold", no_wrap=not is_text)
    for row in rows:
        table.add_row(*row)
    console.print(table)
