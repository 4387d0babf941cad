"""Commands that read or forget what is in Redis: `rules`, `count`, `status` and `reset`."""

import logging
from collections.abc import Collection
from typing import TYPE_CHECKING

import click
import msgspec

from stream_miner.cli.findings import (
    check_segment,
    find_option,
    found_in,
    only_option,
    print_findings,
)
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import KAFKA, REDIS, limit_option, output_option, segments_option, with_settings
from stream_miner.cli.printing import ITEMSET_COLUMNS, Columns, print_record, print_rows, spell
from stream_miner.cli.selection import SELECTING, Selection
from stream_miner.errors import InputError
from stream_miner.settings import Settings

if TYPE_CHECKING:
    from stream_miner.rules.rule_sets import NamedRules

log = logging.getLogger(__name__)


class _Count(msgspec.Struct):
    items: list[str]
    count: int
    support: float
    baskets: int
    version: int
    segment: str | None


_COUNT_COLUMNS: Columns = {**ITEMSET_COLUMNS, "items": lambda row: spell(row.items)}


@click.command(cls=SectionedCommand)
@find_option
@segments_option
@only_option
@output_option
@limit_option
@with_settings(*REDIS, *SELECTING, "catalogue")
@click.pass_obj
def rules(
    given: dict[str, object],
    settings: Settings,
    find: str,
    segment: tuple[str | None, ...],
    only: tuple[str, ...],
    output: str,
    limit: int | None,
) -> None:
    """Print the current rules, strongest first. --find mines the current window for something else."""
    from stream_miner.client.queries import mine_window

    segments, selection = dict.fromkeys(segment), Selection.of(settings, given)
    if find == "rules":
        published = _current_rules(settings, segments)
        groups = list(map(selection.apply, published))
        if selection.narrows:
            kept, total = sum(map(len, groups)), sum(map(len, published))
            log.info(f"the flags keep {kept:,} of the {total:,} rules that the daemon has published")
    else:
        groups, changes = [], {"substitutes": find == "substitutes", **selection.flags}
        for name in segments or [None]:
            summary, result = mine_window(settings, name, changes | {"by": settings.by})
            groups.append(found_in(result, find))
        log.info("%s", summary)
    print_findings(groups, find, only, output, limit)


def _current_rules(settings: Settings, segments: Collection[str | None]) -> list[NamedRules]:
    from stream_miner.client.queries import no_window
    from stream_miner.store.store import Store

    with Store(settings) as store:
        snapshot = store.current.snapshot()
    if snapshot is None:
        log.info(no_window(settings))
        return []
    for name in segments:
        check_segment(name, snapshot.segments, snapshot.summary.segments_left_out)
    for name in segments or [None]:
        summary = snapshot.segments[name].summary
        log.info("%s%s", summary, f"; {summary.hint}" if summary.hint else "")
    return [snapshot.segments[name].rules for name in segments or snapshot.segments]


@click.command(cls=SectionedCommand)
@click.argument("items", nargs=-1, required=True)
@segments_option
@output_option
@with_settings(*REDIS, "catalogue")
def count(settings: Settings, items: tuple[str, ...], segment: tuple[str, ...], output: str) -> None:
    """Count the current window's baskets that hold all these items."""
    from stream_miner.client.queries import count_itemset
    from stream_miner.data.baskets import name_items

    names = set(name_items(items)) - {""}
    if not names:
        raise InputError("name at least one item that is not blank")
    rows = []
    for name in dict.fromkeys(segment or [None]):
        summary, baskets, held_by = count_itemset(settings, names, name)
        rows.append(_Count(sorted(names), held_by, held_by / max(1, baskets), baskets, summary.version, name))
    log.info("%s", summary)
    print_rows(rows, _Count, _COUNT_COLUMNS, output)


@click.command(cls=SectionedCommand)
@output_option
@with_settings(*KAFKA, "input_topic", *REDIS)
def status(settings: Settings, output: str) -> None:
    """Show the lag, the current window and the sizes."""
    from stream_miner.monitoring.status import read_status

    print_record(read_status(settings), output)


@click.command(cls=SectionedCommand)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--republish", is_flag=True, help="Publish every window again, from the input's first basket.")
@with_settings(*REDIS)
def reset(settings: Settings, yes: bool, republish: bool) -> None:
    """Forget this miner's state in Redis. The daemon rebuilds it from Kafka."""
    from stream_miner.store.store import Republish, Store

    if not yes:
        click.confirm(f"Forget all that Redis holds for {settings.name}?", abort=True, err=True)
    with Store(settings) as store:
        log.info("forgot %d key(s) of %s", store.reset(Republish.ALL if republish else None), settings.name)
