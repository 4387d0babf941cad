"""The daemon's command: `run`."""

import click

from stream_miner.cli.logs import set_up_logs
from stream_miner.cli.options import (
    FIELDS,
    KAFKA,
    MINING,
    REDIS,
    WINDOWS,
    with_settings,
)
from stream_miner.settings import STREAM_DEFAULTS, Settings


@click.command()
@click.option(
    "--role", type=click.Choice(["all", "ingest", "mine"]), default="all", help="The jobs of this worker."
)
@click.option("--until-idle", is_flag=True, help="Read to the input's end, publish everything, and exit.")
@with_settings(
    *KAFKA, *REDIS, "input_format", "output_format", *WINDOWS, *MINING, *FIELDS, defaults=STREAM_DEFAULTS
)
def run(settings: Settings, role: str, until_idle: bool) -> None:
    """The daemon: basket events in, rule updates out."""
    from stream_miner.service import daemon

    stop = daemon.stop_on_signals()
    set_up_logs()
    if until_idle:
        daemon.check_servers(settings)
    daemon.run(settings, role, until_idle, stop, set_up_logs)
