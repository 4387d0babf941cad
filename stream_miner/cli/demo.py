"""Commands that start servers on this machine: `stack` and `demo`."""

import logging
from functools import partial
from pathlib import Path
from threading import Timer

import click

from stream_miner.cli.daemon import run_worker
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.logs import set_up_logs
from stream_miner.cli.options import FILES, MINING, WINDOWS, output_option, with_settings
from stream_miner.cli.printing import print_record
from stream_miner.cli.streams import print_updates, rate_option
from stream_miner.settings import STREAM_DEFAULTS, Settings, load
from stream_miner.settings.servers import KAFKA, REDIS, SCHEMA_REGISTRY

log = logging.getLogger(__name__)

# The demo starts its own servers and feeds them itself, so what describes any others must not reach them.
_OF_OTHER_SERVERS = (*KAFKA, *REDIS, *SCHEMA_REGISTRY, "input_format", "http")


@click.command(cls=SectionedCommand)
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


@click.command(cls=SectionedCommand)
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--seconds", type=click.FloatRange(0), help="Stop this long after the servers are up.")
@rate_option
@output_option
@with_settings(*WINDOWS, *MINING, *FILES, defaults=STREAM_DEFAULTS, ignored=_OF_OTHER_SERVERS)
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
    from concurrent.futures import ThreadPoolExecutor

    from stream_miner.engine.replay import warm_up
    from stream_miner.inputs.files import read_file
    from stream_miner.local.ports import ANY_PORT, LOOPBACK
    from stream_miner.local.shop import live_checkouts, shop_defaults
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
            for name in (__name__, live_checkouts.__module__):
                logging.getLogger(name).setLevel(logging.INFO)
            stop = stop_on_signals()
            parts = live_checkouts(stop) if events is None else paced(events, rate, stop)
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
