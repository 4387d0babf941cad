"""Commands that talk to Kafka: `feed` and `watch`."""

import logging
from collections.abc import Callable
from pathlib import Path
from threading import Event

import click

from stream_miner.cli.findings import only_option
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import FILES, KAFKA, file_argument, output_option, with_settings
from stream_miner.settings import Settings

log = logging.getLogger(__name__)

rate_option = click.option("--rate", type=click.FloatRange(0, min_open=True), help="Baskets a second.")


@click.command(cls=SectionedCommand)
@file_argument
@rate_option
@with_settings(*KAFKA, "input_topic", "input_format", "window", *FILES)
def feed(settings: Settings, file: Path, rate: float | None) -> None:
    """Send a file's baskets to the input topic, in time order. JSON Lines are sent as they are."""
    from stream_miner.service.feed import feed_file

    sent = feed_file(settings, file, rate, Event())
    log.info(f"sent {sent} to {settings.input_topic}")


@click.command(cls=SectionedCommand)
@click.option("--once", is_flag=True, help="Print the current rules, and exit.")
@only_option
@output_option
@with_settings(*KAFKA, "output_topic")
def watch(settings: Settings, once: bool, only: tuple[str, ...], output: str) -> None:
    """Print the current rules, then each update."""
    from stream_miner.service.processes import stop_on_signals

    print_updates(settings, output, stop_on_signals().is_set, once, only)


def print_updates(
    settings: Settings,
    output: str,
    stopped: Callable[[], bool],
    once: bool = False,
    only: tuple[str, ...] = (),
) -> None:
    from stream_miner.cli.updates import UpdatePrinter
    from stream_miner.topics.subscriber import follow

    printer = UpdatePrinter(output, only)
    for update in follow(settings, stopped):
        added = sorted(
            update.added,
            key=lambda rule: (rule.segment or "", -rule.lift, -rule.count, rule.antecedent, rule.consequent),
        )
        printer.print([*update.segments, update.summary], added, update.updated, update.removed, len(added))
        if once:
            return
