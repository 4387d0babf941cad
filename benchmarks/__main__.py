"""The command line: runs suites, prints their tables, and keeps their figures."""

import time
from importlib import import_module
from pathlib import Path

import click

from benchmarks import docs, results
from benchmarks.run import BenchmarkError, Run
from benchmarks.tables import as_markdown

# Those that need servers come last, so that no broker runs beside the others.
SUITES = [
    *("slide", "scratch", "lists", "frames", "startup", "scaling", "features", "recommending", "mapping"),
    *("interfaces", "backlog", "publishing", "latency", "serving", "chain"),
]


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(SUITES))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Folder to search for the data files that docs/performance.md names.",
)
@click.option("--quick", is_flag=True, help="Shrink every size. Shows that the suites work, and no more.")
@click.option("--saved", is_flag=True, help="Run nothing, and use the figures of earlier runs.")
@click.option("--write-docs", is_flag=True, help="Put every suite's latest figures in docs/performance.md.")
def main(suites: tuple[str, ...], data: Path | None, quick: bool, saved: bool, write_docs: bool) -> None:
    """Run these suites, or all. A wrong result fails the run; a missed target does not."""
    if quick and write_docs:
        raise click.UsageError("the figures of --quick are not fit for the docs")
    chosen = [name for name in SUITES if name in suites or not suites]
    if saved:
        for result in results.load(chosen, quick):
            click.echo(as_markdown(result.table))
    else:
        with Run(data, quick) as run:
            for name in chosen:
                _run_suite(name, run)
    if write_docs:
        docs.write(results.load(SUITES, quick=False))


def _run_suite(name: str, run: Run) -> None:
    click.echo(f"running {name}", err=True)
    began = time.monotonic()
    try:
        table = import_module(f"benchmarks.suites.{name}").measure(run)
    except BenchmarkError as error:
        raise click.ClickException(f"{name}: {error}") from None
    results.save(name, table, run.quick)
    click.echo(as_markdown(table))
    click.echo(f"{name} took {time.monotonic() - began:.0f} s", err=True)


if __name__ == "__main__":
    main()
