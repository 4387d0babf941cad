"""Commands that talk to Kafka: `feed` and `watch`."""

import logging
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import click

from stream_miner.cli.findings import only_option
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import FILES, KAFKA, file_argument, output_option, with_settings
from stream_miner.cli.selection import SELECTING, Selection
from stream_miner.settings import Settings

if TYPE_CHECKING:
    from stream_miner.rules.rule_sets import Rule

log = logging.getLogger(__name__)

rate_option = click.option("--rate", type=click.FloatRange(0, min_open=True), help="Baskets a second.")


@click.command(cls=SectionedCommand)
@file_argument
@rate_option
@with_settings(*KAFKA, "input_topic", "input_format", "replication_factor", "window", *FILES)
def feed(settings: Settings, file: Path, rate: float | None) -> None:
    """Send a file's baskets to the input topic, in time order. JSON Lines are sent as they are."""
    from stream_miner.client.feeding import feed_file

    sent = feed_file(settings, file, rate, Event())
    log.info(f"sent {sent} to {settings.input_topic}")


@click.command(cls=SectionedCommand)
@click.option("--once", is_flag=True, help="Print the current rules, and exit.")
@only_option
@output_option
@with_settings(*KAFKA, "output_topic", *SELECTING)
@click.pass_obj
def watch(
    given: dict[str, object], settings: Settings, once: bool, only: tuple[str, ...], output: str
) -> None:
    """Print the current rules, then each update."""
    from stream_miner.daemon.processes import stop_on_signals

    print_updates(settings, output, stop_on_signals().is_set, once, only, Selection.of(settings, given))


def print_updates(
    settings: Settings,
    output: str,
    stopped: Callable[[], bool],
    once: bool = False,
    only: tuple[str, ...] = (),
    selection: Selection | None = None,
) -> None:
    from stream_miner.cli.updates import UpdatePrinter
    from stream_miner.client.subscriber import follow

    printer, updates = UpdatePrinter(output, only), follow(settings, stopped)
    for update in selection.follow(updates) if selection and selection.narrows else updates:
        added = sorted(update.added, key=partial(_place, settings))
        printer.print([*update.segments, update.summary], added, update.updated, update.removed, len(added))
        if once:
            return


def _place(settings: Settings, rule: Rule) -> tuple[Any, ...]:
    """Sorts each segment's rules as `rules` and `replay` do. An infinite conviction is written as None."""
    strength = math.inf if (value := getattr(rule, settings.by)) is None else value
    weakness = strength if settings.substitutes else -strength
    return rule.segment or "", weakness, -rule.count, rule.antecedent, rule.consequent
