"""Figures, their targets, and both as Markdown."""

import operator
from collections.abc import Sequence
from statistics import geometric_mean
from typing import Any, Literal

import msgspec

Unit = Literal["s", "/s", "x", "%", "bytes"]
_COMPARISONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class Figure(msgspec.Struct, frozen=True):
    value: float
    unit: Unit
    label: str = ""

    def __str__(self) -> str:
        return _spell(self.value, self.unit) + (f" ({self.label})" if self.label else "")


class Target(msgspec.Struct, frozen=True):
    comparison: Literal["at least", "at most", "under"]
    bound: float


class Row(msgspec.Struct, frozen=True):
    """The target applies to the ratio, or to what was measured if there is no ratio."""

    work: str
    measured: Figure | None = None
    against: Figure | None = None
    ratio: Figure | None = None
    target: Target | None = None
    # Names the row in the chart, which shows only rows that have a name.
    headline: str = ""
    raw: dict[str, Any] = {}


class Table(msgspec.Struct, frozen=True):
    title: str
    note: str
    rows: list[Row]


def speedup(work: str, ours: Figure, theirs: Figure, target: Target | None = None, **more: Any) -> Row:
    """From two times."""
    return Row(work, ours, theirs, Figure(theirs.value / ours.value, "x"), target, **more)


def with_mean(rows: Sequence[Row], wanted: int, least: float, headline: str) -> list[Row]:
    """The rows, with the geometric mean of those that have a target right after them."""
    judged, others = [row for row in rows if row.target], [row for row in rows if not row.target]
    if not judged:
        return others
    mean = Figure(geometric_mean(row.ratio.value for row in judged if row.ratio), "x")
    if len(judged) < wanted:
        summary = Row(f"**geometric mean of only {len(judged)} of the {wanted} rows**", ratio=mean)
    else:
        summary = Row("**geometric mean**", ratio=mean, target=Target("at least", least), headline=headline)
    return [*judged, summary, *others]


def as_markdown(table: Table) -> str:
    header = ["work", "measured", "against", "ratio", "target", "result"]
    columns = zip(header, ["---", "--:", "--:", "--:", "---", "---"], *map(_cells, table.rows), strict=True)
    filled = [column for column in columns if any(column[2:])]
    lines = [f"| {' | '.join(cells)} |" for cells in zip(*filled, strict=True)]
    return "\n".join([f"### {table.title}", "", table.note, "", *lines, ""])


def _cells(row: Row) -> list[str]:
    figures = [str(figure or "") for figure in (row.measured, row.against, row.ratio)]
    judged, target = row.ratio or row.measured, row.target
    if not (judged and target):
        return [row.work, *figures, "", ""]
    met = _COMPARISONS[target.comparison](judged.value, target.bound)
    wanted = f"{target.comparison} {_spell(target.bound, judged.unit)}"
    return [row.work, *figures, wanted, "met" if met else "**missed**"]


def _spell(value: float, unit: Unit) -> str:
    match unit:
        case "s":
            return f"{_rounded(value)} s" if value >= 1 else f"{_rounded(value * 1000)} ms"
        case "%":
            return f"{_rounded(value * 100)}%"
        case "bytes":
            return f"{_rounded(value / 1e6)} MB" if value >= 1e6 else f"{_rounded(value)} bytes"
        case _:
            return f"{_rounded(value)}{unit}"


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
