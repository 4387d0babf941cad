"""A file's rules or itemsets: `mine`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from stream_miner.cli.findings import (
    RULE_KINDS,
    check_segment,
    find_option,
    found_in,
    only_option,
    print_findings,
    segment_option,
)
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import FILES, MINING, file_argument, limit_option, output_option, with_settings
from stream_miner.cli.printing import print_table
from stream_miner.settings import Settings

if TYPE_CHECKING:
    from stream_miner.engine.result import Result

log = logging.getLogger(__name__)


@click.command(cls=SectionedCommand)
@file_argument
@find_option
@click.option(
    "--explain", is_flag=True, help="Count with the hash tree, and show each pass on standard error."
)
@click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write a page to this file."
)
@segment_option
@only_option
@output_option
@limit_option
@with_settings(*MINING, *FILES)
def mine(
    settings: Settings,
    file: Path,
    find: str,
    explain: bool,
    report: Path | None,
    segment: str | None,
    only: tuple[str, ...],
    output: str,
    limit: int | None,
) -> None:
    """Mine one file. Needs no servers."""
    from stream_miner.inputs.catalogue import read_catalogue
    from stream_miner.inputs.files import read_file

    catalogue, batch = read_catalogue(settings), read_file(file, settings).as_batch()

    from stream_miner.engine.miner import mine_batch

    if explain:
        settings = replace(settings, counter="hash-tree")
    if find == "substitutes":
        settings = replace(settings, substitutes=True, trend=None)
    whole = mine_batch(batch, settings, find in RULE_KINDS, catalogue)
    check_segment(segment, whole.segments)
    results = [whole, *whole.segments.values()] if segment is None else [whole.segments[segment]]
    if explain:
        _explain(results[0])
    groups = [found_in(result, find) for result in results]
    _tell(results[0], groups, find)
    if report:
        from stream_miner.web.report import write_report

        write_report(report, whole.snapshot(), catalogue)
    print_findings(groups, find, only, output, limit)


def _tell(result: Result, groups: list[Any], find: str) -> None:
    what = f"{find} itemsets" if find in ("closed", "maximal") else find
    found, *in_segments = map(len, groups)
    log.info(
        f"{found:,} {what} at count {result.min_count:,} in {result.baskets:,} baskets "
        f"of {result.passes[0].joined:,} items"
        + (f", and {sum(in_segments):,} in {len(in_segments):,} segments" if in_segments else "")
    )
    if not found:
        log.info(result.hint)


def _explain(result: Result) -> None:
    rows = []
    for length, done in enumerate(result.passes, 1):
        candidates = done.joined if done.candidates is None else done.candidates.size
        counts = (length, done.joined, done.joined - candidates, candidates, done.level.size)
        tree = (
            done.tree and f"depth {done.tree.depth}, nodes {done.tree.nodes:,}, leaves {done.tree.leaves:,}"
        )
        rows.append([*(f"{count:,}" for count in counts), tree or "-"])
    print_table(["pass", "joined", "pruned", "candidates", "frequent", "hash tree"], rows, sys.stderr)
