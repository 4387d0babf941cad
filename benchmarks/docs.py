"""Writes the measured part of docs/performance.md, and its chart."""

from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.results import SuiteResult
from benchmarks.tables import as_markdown

_PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
_OPENING, _CLOSING = "<!-- measured -->", "<!-- /measured -->"


def write(results: Sequence[SuiteResult], page: Path = _PAGE) -> None:
    from benchmarks.chart import draw

    before, opening, rest = page.read_text("utf-8").partition(_OPENING)
    _, closing, after = rest.partition(_CLOSING)
    if not closing:
        raise click.ClickException(f"{page} needs {_OPENING} and then {_CLOSING}")
    if not results:
        raise click.ClickException("no suite has run at full size yet")
    parts = [f"Measured on {machine}\n" for machine in dict.fromkeys(result.machine for result in results)]
    if headlines := [row for result in results for row in result.table.rows if row.headline]:
        chart = page.with_suffix(".svg")
        draw(headlines, chart)
        parts.append(f"![Times faster than the best peer, with each target]({chart.name})\n")
    parts += [as_markdown(result.table) for result in results]
    page.write_text("\n".join([before + opening, "", *parts, closing + after]), "utf-8")
