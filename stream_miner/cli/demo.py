"""Servers, the daemon, baskets and a subscriber in one command: `demo`."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Event, Timer
from typing import TYPE_CHECKING

import click

from stream_miner.cli.daemon import run_worker
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.logs import set_up_logs
from stream_miner.cli.options import FILES, MINING, WINDOWS, output_option, with_settings
from stream_miner.cli.streams import print_updates, rate_option
from stream_miner.settings import STREAM_DEFAULTS, Settings, load
from stream_miner.settings.servers import KAFKA, REDIS, SCHEMA_REGISTRY

if TYPE_CHECKING:
    from stream_miner.inputs.events import Events
    from stream_miner.local.stack import Stack

log = logging.getLogger(__name__)

# The demo starts its own servers and feeds them itself, so what describes any others must not reach them.
_OF_OTHER_SERVERS = (*KAFKA, *REDIS, *SCHEMA_REGISTRY, "input_format", "http")


@click.command(cls=SectionedCommand)
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--seconds", type=click.FloatRange(0), help="Stop this long after the servers are up.")
@rate_option
@output_option
@with_settings(
    *WINDOWS, *MINING, *FILES, defaults=STREAM_DEFAULTS, ignored=(*_OF_OTHER_SERVERS, "replication_factor")
)
@click.pass_obj
def demo(
    given: dict[str, object],
    settings: Settings,
    file: Path | None,
    seconds: float | None,
    rate: float | None,
    output: str,
) -> None:
    """Watch live rules from a simulated shop, or a file. Starts its own servers and daemon."""
    from stream_miner.client.feeding import paced
    from stream_miner.daemon.processes import stop_on_signals
    from stream_miner.engine.playback import warm_up
    from stream_miner.inputs.files import read_file
    from stream_miner.local.ports import ANY_PORT, LOOPBACK
    from stream_miner.local.shop import live_checkouts, shop_defaults
    from stream_miner.local.stack import Stack

    events = read_file(file, settings) if file else None
    defaults = shop_defaults(given) if events is None else _file_defaults(given, settings, events)
    with ThreadPoolExecutor(1) as thread:
        compiled = thread.submit(warm_up)
        with Stack(free_ports=True) as servers:
            places = {"kafka": servers.kafka, "redis": servers.redis, "http": f"{LOOPBACK}:{ANY_PORT}"}
            settings = load(given | places, {**STREAM_DEFAULTS, **defaults})
            compiled.result()
            stop = stop_on_signals()
            parts = live_checkouts(stop) if events is None else paced(events, rate, stop)
            _show(settings, servers, parts, stop, seconds, output)


def _file_defaults(given: dict[str, object], settings: Settings, events: Events) -> dict[str, object]:
    from stream_miner.local.pace import slide_for

    if "slide" in given or (slide := slide_for(events.times_us, settings)) == settings.slide:
        return {}
    log.info("Windows slide by %s, since the file covers a long time; --slide sets another step", slide)
    return {"slide": slide}


def _show(
    settings: Settings,
    servers: Stack,
    parts: Iterator[Events],
    stop: Event,
    seconds: float | None,
    output: str,
) -> None:
    """Prints updates while the daemon and the feed run, until the time is up or anything fails."""
    from stream_miner.client.feeding import feed

    name = "" if settings.name == Settings().name else f" --name {settings.name}"
    log.info("Try: stream-miner rules --redis %s%s    (Ctrl-C stops the demo)", servers.redis, name)
    quiet_logs = partial(set_up_logs, timed=False, level=logging.WARNING)
    quiet_logs()
    for speaker in (__name__, "stream_miner.local"):
        logging.getLogger(speaker).setLevel(logging.INFO)
    timer = Timer(seconds or 0, stop.set)
    with ThreadPoolExecutor(2) as threads:
        jobs = (
            threads.submit(run_worker, settings, stop, quiet_logs, partial(log.info, "Live page: %s")),
            threads.submit(feed, settings, parts),
        )

        def stopped() -> bool:
            servers.check_alive()
            return stop.is_set() or any(job.done() and job.exception() for job in jobs)

        try:
            if seconds is not None:
                timer.start()
            print_updates(settings, output, stopped)
        finally:
            stop.set()
            timer.cancel()
            for job in jobs:
                job.result()
