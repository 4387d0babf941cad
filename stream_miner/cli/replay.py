"""A timed file through windows: `replay`."""

import logging
from itertools import chain
from pathlib import Path

import click

from stream_miner.cli.findings import only_option
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import FILES, MINING, WINDOWS, file_argument, output_option, with_settings
from stream_miner.errors import InputError
from stream_miner.real_time import real_time_us
from stream_miner.settings import STREAM_DEFAULTS, Settings
from stream_miner.times import HOUR_US, NO_TIME

log = logging.getLogger(__name__)


@click.command(cls=SectionedCommand)
@file_argument
@only_option
@output_option
@with_settings(*WINDOWS, *MINING, *FILES, defaults=STREAM_DEFAULTS)
def replay(settings: Settings, file: Path, only: tuple[str, ...], output: str) -> None:
    """Run a timed file through windows, and print what `watch` would. Needs no servers."""
    import numpy as np

    from stream_miner.cli.updates import UpdatePrinter
    from stream_miner.engine import playback as replaying
    from stream_miner.inputs.catalogue_file import read_catalogue
    from stream_miner.inputs.files import read_file
    from stream_miner.rules.records import rule_records

    if only and not settings.trend:
        raise InputError("--only picks rules by their trend: also give --trend, as in --trend 1h")
    catalogue = read_catalogue(settings)
    events, now_us = read_file(file, settings).in_time_order(), real_time_us()
    if settings.window.timed and len(events) and (events.times_us == NO_TIME).all():
        raise InputError(f"{file} has no times: set --time-field, or make --window a number of baskets")
    if future := np.count_nonzero(events.times_us > now_us + HOUR_US):
        log.warning("left out %d basket(s) stamped over an hour from now, as the daemon would", future)
        events = events.take(np.flatnonzero(events.times_us <= now_us + HOUR_US))
    printer = UpdatePrinter(output, only)
    for update in replaying.replay(events.as_batch(now_us), settings, catalogue):
        summary, summaries = update.summary, [part.summary for part in update.parts]
        changes = [part.changes for part in sorted(update.parts, key=lambda part: part.summary.segment or "")]
        added = (
            rule_records(each.added.take(each.added.strongest_first()), "added", summary) for each in changes
        )
        updated = (rule_records(each.updated, "updated", summary) for each in changes)
        removed = [key for each in changes for key in each.removed]
        count = sum(each.added for each in summaries)
        printer.print(summaries, chain.from_iterable(added), chain.from_iterable(updated), removed, count)
