"""The `stream-miner` command: exit 2 for wrong settings or input and 1 otherwise, with one line."""

import io
import sys

import click

from stream_miner.cli import daemon, demo, local_stack, mine, preview, recommend, replay, state, streams, tune
from stream_miner.cli.logs import set_up_logs
from stream_miner.errors import InputError, StreamMinerError


@click.group(
    commands=[
        *(daemon.run, streams.feed, streams.watch, preview.preview),
        *(state.rules, state.count, recommend.recommend, state.status, state.reset),
        *(mine.mine, tune.tune, replay.replay, local_stack.stack, demo.demo),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="stream-miner")
def commands() -> None:
    """Exact association rules over a live Kafka stream.

    Each setting is a flag (--min-support), a variable (STREAM_MINER_MIN_SUPPORT) or a key in the file
    named by --config (min_support), in that order of precedence. A command refuses a flag that it would
    ignore, while a file or a variable may hold any setting.
    """


def main() -> None:
    set_up_logs(timed=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        sys.exit(commands(prog_name="stream-miner", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        cause, status = error.format_message(), error.exit_code
    except click.Abort:
        cause, status = "stopped", 1
    except (StreamMinerError, OSError, MemoryError) as error:
        cause, status = str(error) or "out of memory", 2 if isinstance(error, InputError) else 1
    click.echo(f"stream-miner: {' '.join(cause.splitlines())}", err=True)
    sys.exit(status)
