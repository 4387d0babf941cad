"""Commands that start servers on this machine: `stack` and `demo`."""

import logging
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from threading import Event, Timer
from typing import TYPE_CHECKING

import click

from stream_miner.cli.daemon import run_worker
from stream_miner.cli.logs import set_up_logs
from stream_miner.cli.options import FILES, MINING, WINDOWS, output_option, with_settings
from stream_miner.cli.printing import print_record
from stream_miner.cli.streams import print_updates, rate_option
from stream_miner.settings import STREAM_DEFAULTS, Settings, load

if TYPE_CHECKING:
    from stream_miner.inputs.events import Events

log = logging.getLogger(__name__)


@click.command()
@click.option("--data", type=click.Path(path_type=Path), help="Keep topics and state in this folder.")
@click.option("--free-ports", is_flag=True, help="Take any free ports, not 9092 and 6379.")
@output_option
def stack(data: Path | None, free_ports: bool, output: str) -> None:
    """Run a local Kafka and Redis on loopback until interrupted."""
    from stream_miner.local.stack import Stack
    from stream_miner.service.processes import stop_on_signals

    with Stack(data, free_ports) as servers:
        stop = stop_on_signals()
        print_record({"kafka": servers.kafka, "redis": servers.redis}, output)
        while not stop.wait(0.2):
            servers.check_alive()


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--seconds", type=click.FloatRange(0), help="Stop this long after the servers are up.")
@rate_option
@output_option
@with_settings(*WINDOWS, *MINING, *FILES, defaults=STREAM_DEFAULTS)
@click.pass_obj
def demo(
    given: dict[str, object],
    settings: Settings,
    file: Path | None,
    seconds: float | None,
    rate: float | None,
    output: str,
) -> None:
    """Local servers, the daemon and a simulated shop (or a file), with live updates on screen."""
    from concurrent.futures import ThreadPoolExecutor

    from stream_miner.engine.replay import warm_up
    from stream_miner.inputs.files import read_file
    from stream_miner.local.ports import ANY_PORT, LOOPBACK
    from stream_miner.local.shop import shop_defaults
    from stream_miner.local.stack import Stack
    from stream_miner.service.feed import feed, paced
    from stream_miner.service.processes import stop_on_signals

    events = read_file(file, settings) if file else None
    defaults = {**STREAM_DEFAULTS, **({} if file else shop_defaults(given))}
    quiet_logs = partial(set_up_logs, timed=False, level=logging.WARNING)
    with ThreadPoolExecutor(3) as threads:
        compiled = threads.submit(warm_up)
        with Stack(free_ports=True) as servers:
            places = {"kafka": servers.kafka, "redis": servers.redis, "http": f"{LOOPBACK}:{ANY_PORT}"}
            settings = load(given | places, defaults)
            compiled.result()
            log.info("Try: stream-miner rules --redis %s    (Ctrl-C stops the demo)", servers.redis)
            quiet_logs()
            log.setLevel(logging.INFO)
            stop = stop_on_signals()
            parts = _shop_checkouts(stop) if events is None else paced(events, rate, stop)
            jobs = (
                threads.submit(run_worker, settings, stop, quiet_logs, partial(log.info, "Live page: %s")),
                threads.submit(feed, settings, parts),
            )
            timer = Timer(seconds or 0, stop.set)
            if seconds is not None:
                timer.start()

            def stopped() -> bool:
                servers.check_alive()
                return stop.is_set() or any(job.done() and job.exception() for job in jobs)

            try:
                print_updates(settings, output, stopped)
            finally:
                stop.set()
                timer.cancel()
                for job in jobs:
                    job.result()


def _shop_checkouts(stop: Event) -> Iterator["Events"]:
    from stream_miner.local.shop import HISTORY_US, Shop

    now_us = time.time_ns() // 1000
    shop, sent_until_us, announced = Shop(now_us), now_us - HISTORY_US, None
    while not stop.wait(0.05):
        now_us = time.time_ns() // 1000
        yield shop.checkouts(sent_until_us, now_us)
        sent_until_us = now_us
        if (promotion := shop.promotion_at(now_us)) and promotion != announced:
            log.info("★ Now on promotion: %s", promotion.slogan)
            announced = promotion
