"""The daemon's command, `run`: where the loops and the HTTP server meet."""

import logging
import socket
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from threading import Event
from typing import TYPE_CHECKING

import click

from stream_miner.cli import logs
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import FIELDS, KAFKA, MINING, REDIS, WINDOWS, with_settings
from stream_miner.errors import InputError, StreamMinerError
from stream_miner.settings import DAEMON_DEFAULTS, Settings, servers

if TYPE_CHECKING:
    from stream_miner.monitoring.loop_metrics import LoopMetrics

log = logging.getLogger(__name__)

_SERVERS = (*KAFKA, *REDIS, *servers.SCHEMA_REGISTRY, *servers.HTTP)
_TOPICS = ("input_topic", "output_topic", "replication_factor")
_FORMATS = ("input_format", "output_format", "log_format")


@click.command(cls=SectionedCommand)
@click.option(
    "--role",
    type=click.Choice(["all", "ingest", "mine", "serve"]),
    default="all",
    help="The jobs of this worker.",
)
@click.option("--until-idle", is_flag=True, help="Read to the input's end, publish everything, and exit.")
@with_settings(
    *_SERVERS, *_TOPICS, *_FORMATS, *WINDOWS, *MINING, *FIELDS, "encoding", defaults=DAEMON_DEFAULTS
)
def run(settings: Settings, role: str, until_idle: bool) -> None:
    """The daemon: basket events in, rule updates out."""
    from stream_miner.daemon.processes import exit_at_once, stop_on_signals

    stop = stop_on_signals()
    set_up_logs = partial(logs.set_up_logs, log_format=settings.log_format)
    set_up_logs()
    try:
        run_worker(settings, stop, set_up_logs, role=role, until_idle=until_idle)
    except StreamMinerError as error:
        if settings.log_format == "text":
            raise
        log.error("%s", error)
        raise click.exceptions.Exit(2 if isinstance(error, InputError) else 1) from None
    exit_at_once(0)


def run_worker(
    settings: Settings,
    stop: Event,
    set_up_logs: Callable[[], None],
    on_listening: Callable[[str], object] = lambda url: None,
    role: str = "all",
    until_idle: bool = False,
) -> None:
    """Returns once `stop` is set, on any thread. Child processes call `set_up_logs`, so it must pickle."""
    from stream_miner.daemon import loops
    from stream_miner.daemon.processes import child_process
    from stream_miner.monitoring.loop_metrics import LoopMetrics
    from stream_miner.web.address import listen, url_of

    if role == "serve" and (until_idle or settings.http == "off"):
        raise InputError("--role serve only answers requests: it needs an http address, and no --until-idle")
    if until_idle:
        loops.check_servers(settings)
    loop_metrics = LoopMetrics(role)
    with ExitStack() as cleanup:
        if listener := listen(settings):
            cleanup.enter_context(listener)
            on_listening(url_of(listener))
            serve = partial(_serve, settings, listener, loop_metrics, role in ("all", "serve"))
            if role == "serve":
                return serve(stop)
            # In a process of its own, so that mining delays no answer.
            cleanup.enter_context(child_process("HTTP", serve, stop, set_up_logs))
        return loops.run(settings, role, until_idle, stop, set_up_logs, loop_metrics)


def _serve(
    settings: Settings, listener: socket.socket, loop_metrics: LoopMetrics, api: bool, stop: Event
) -> None:
    from stream_miner.monitoring.monitor import Monitor
    from stream_miner.web.serving import serve

    serve(settings, listener, stop, Monitor(settings, loop_metrics, stop), api)
