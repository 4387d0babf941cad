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
)
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import (
    FILES,
    MINING,
    file_argument,
    limit_option,
    output_option,
    segments_option,
    with_settings,
)
from stream_miner.cli.printing import print_table
from stream_miner.settings import STREAM_DEFAULTS, Settings, load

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
@segments_option
@only_option
@output_option
@limit_option
@with_settings(*MINING, *FILES)
@click.pass_obj
def mine(
    given: dict[str, object],
    settings: Settings,
    file: Path,
    find: str,
    explain: bool,
    report: Path | None,
    segment: tuple[str, ...],
    only: tuple[str, ...],
    output: str,
    limit: int | None,
) -> None:
    """Mine one file. Needs no servers."""
    from stream_miner.inputs.catalogue_file import read_catalogue
    from stream_miner.inputs.files import read_file

    catalogue, batch = read_catalogue(settings), read_file(file, settings).as_batch()

    from stream_miner.engine.segment_miner import Request
    from stream_miner.engine.window_miner import mine_batch

    if explain:
        settings = replace(settings, counter="hash-tree")
    if find == "substitutes":
        settings = replace(settings, substitutes=True, trend=None)
    request = Request(
        with_rules=find in RULE_KINDS or report is not None,
        refuse=bool(given.keys() & {"min_support", "min_count"}),
        # The largest result that fits has millions of rules, so aim at as many as the daemon would publish.
        raised_max_rules=load(given, {"max_rules": STREAM_DEFAULTS["max_rules"]}).max_rules,
        advised_segment=next(iter(segment), None),
    )
    whole = mine_batch(batch, settings, request, catalogue)
    for name in segment:
        check_segment(name, whole.segments, whole.segments_left_out)
    results = [whole.segments[name] for name in dict.fromkeys(segment)] or [whole, *whole.segments.values()]
    if explain:
        _explain(results[0])
    groups = [found_in(result, find) for result in results]
    _tell(results[0], groups, find)
    if report:
        from stream_miner.web.report import write_report

        write_report(report, whole.snapshot(), catalogue)
    print_findings(groups, find, only, output, limit)


def _tell(result: Result, groups: list[Any], find: str) -> None:
    from stream_miner.rules.records import spell_counts

    what = f"{find} itemsets" if find in ("closed", "maximal") else find
    found, *in_segments = map(len, groups)
    counts = spell_counts(result.min_count, result.min_pair_count if find in RULE_KINDS else result.min_count)
    notes = {
        f", and {sum(in_segments):,} in {len(in_segments):,} segments": in_segments,
        f"; max_basket left out {result.too_large:,} more basket(s)": result.too_large,
        "; the count was chosen because the default gives too many, and --min-count sets another": any(
            each.min_count_raised for each in (result, *result.segments.values())
        ),
    }
    log.info(
        f"{found:,} {what} at {counts} in {result.baskets:,} baskets of {result.passes[0].joined:,} items"
        + "".join(note for note, applies in notes.items() if applies)
    )
    if (not found or result.min_count_raised) and result.hint:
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
