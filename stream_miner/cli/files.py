"""Commands that work on a file alone: `mine` and `replay`."""

import logging
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from stream_miner.cli.options import (
    FILES,
    MINING,
    WINDOWS,
    file_argument,
    limit_option,
    output_option,
    with_settings,
)
from stream_miner.cli.printing import ITEMSET_COLUMNS, RULE_COLUMNS, print_rows, print_table
from stream_miner.errors import InputError
from stream_miner.settings import STREAM_DEFAULTS, Settings
from stream_miner.times import HOUR_US, NO_TIME

if TYPE_CHECKING:
    from stream_miner.engine.result import Result

log = logging.getLogger(__name__)


@click.command()
@file_argument
@click.option("--find", type=click.Choice(["rules", "itemsets", "closed", "maximal"]), default="rules")
@click.option(
    "--explain", is_flag=True, help="Count with the hash tree, and show each pass on standard error."
)
@output_option
@limit_option
@with_settings(*MINING, *FILES)
def mine(settings: Settings, file: Path, find: str, explain: bool, output: str, limit: int | None) -> None:
    """Mine one file. Needs no servers."""
    from stream_miner.inputs.files import read_file

    batch = read_file(file, settings).as_batch()

    from stream_miner.engine.miner import mine_batch
    from stream_miner.mining.results import Itemset, Rule

    if explain:
        settings = msgspec.structs.replace(settings, counter="hash-tree")
    result = mine_batch(batch, settings, with_rules=find == "rules")
    if explain:
        _explain(result)
    found = getattr(result, find)
    what = find if find in ("rules", "itemsets") else f"{find} itemsets"
    baskets, items = result.baskets, result.passes[0].joined
    log.info(f"{len(found):,} {what} at count {result.min_count:,} in {baskets:,} baskets of {items:,} items")
    if not len(found):
        log.info(_why_nothing(result, settings))
    kind, columns = (Rule, RULE_COLUMNS) if find == "rules" else (Itemset, ITEMSET_COLUMNS)
    print_rows(found, kind, columns, output, limit)


def _why_nothing(result: "Result", settings: Settings) -> str:
    if not len(result.itemsets):
        return f"the best count of any item is {result.best_item_count:,}: lower min_support or min_count"
    if len(result.itemsets) == result.passes[0].level.size:
        return "no two items reach that count together: lower min_support or min_count"
    return f"no rule reaches confidence {settings.min_confidence}: lower min_confidence"


def _explain(result: "Result") -> None:
    rows = []
    for length, done in enumerate(result.passes, 1):
        candidates = done.joined if done.candidates is None else done.candidates.size
        counts = (length, done.joined, done.joined - candidates, candidates, done.level.size)
        tree = (
            done.tree and f"depth {done.tree.depth}, nodes {done.tree.nodes:,}, leaves {done.tree.leaves:,}"
        )
        rows.append([*(f"{count:,}" for count in counts), tree or "-"])
    print_table(["pass", "joined", "pruned", "candidates", "frequent", "hash tree"], rows, sys.stderr)


@click.command()
@file_argument
@output_option
@with_settings(*WINDOWS, *MINING, *FILES, defaults=STREAM_DEFAULTS)
def replay(settings: Settings, file: Path, output: str) -> None:
    """Run a timed file through windows, and print what `watch` would. Needs no servers."""
    import numpy as np

    from stream_miner.cli.updates import UpdatePrinter
    from stream_miner.engine import replay as replaying
    from stream_miner.engine.records import rule_records
    from stream_miner.inputs.files import read_file

    events, now_us = read_file(file, settings).in_time_order(), time.time_ns() // 1000
    if settings.window.timed and len(events) and (events.times_us == NO_TIME).all():
        raise InputError(f"{file} has no times: set --time-field, or make --window a number of baskets")
    if future := np.count_nonzero(events.times_us > now_us + HOUR_US):
        log.warning("left out %d basket(s) stamped over an hour from now, as the daemon would", future)
        events = events.take(np.flatnonzero(events.times_us <= now_us + HOUR_US))
    printer = UpdatePrinter(output)
    for update in replaying.replay(events.as_batch(now_us), settings):
        summary, changes = update.summary, update.changes
        added = rule_records(changes.added.take(changes.added.strongest_first()), "added", summary)
        updated = rule_records(changes.updated, "updated", summary)
        printer.print(summary, added, updated, changes.removed, summary.added)
