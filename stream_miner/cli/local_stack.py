"""A Kafka and a Redis on this machine: `stack`."""

from pathlib import Path

import click

from stream_miner.cli.options import output_option
from stream_miner.cli.printing import print_record
from stream_miner.cli.refusals import StrictCommand


@click.command(cls=StrictCommand)
@click.option("--data", type=click.Path(path_type=Path), help="Keep topics and state in this folder.")
@click.option("--free-ports", is_flag=True, help="Take any free ports, not 9092 and 6379.")
@output_option
def stack(data: Path | None, free_ports: bool, output: str) -> None:
    """Run a local Kafka and Redis on loopback until interrupted."""
    from stream_miner.daemon.processes import stop_on_signals
    from stream_miner.local.stack import Stack

    with Stack(data, free_ports) as servers:
        stop = stop_on_signals()
        print_record({"kafka": servers.kafka, "redis": servers.redis}, output)
        while not stop.wait(0.2):
            servers.check_alive()
