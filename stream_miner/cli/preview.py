"""What the settings make of events: `preview`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import FILES, KAFKA, output_option, with_settings
from stream_miner.cli.printing import Columns, print_rows, spell
from stream_miner.settings import Settings, servers

if TYPE_CHECKING:
    from stream_miner.client.previewing import Outcome, Preview

log = logging.getLogger(__name__)

_MOST_LISTED = 10


def _contents(outcome: Outcome) -> str:
    if outcome.kind != "basket":
        return f"({outcome.kind}: {outcome.reason})" if outcome.reason else f"({outcome.kind})"
    return spell(outcome.items, outcome.names)


_COLUMNS: Columns = {
    "place": lambda outcome: outcome.place,
    "id": lambda outcome: spell([outcome.id or ""]),
    "time": lambda outcome: outcome.timestamp or "",
    "segment": lambda outcome: spell([outcome.segment or ""]),
    "items": _contents,
}


@click.command(cls=SectionedCommand)
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--limit", type=click.IntRange(0), default=20, show_default=True, help="Most events; 0 is all.")
@output_option
@with_settings(*KAFKA, "input_topic", "input_format", *servers.SCHEMA_REGISTRY, *FILES)
def preview(settings: Settings, file: Path | None, limit: int, output: str) -> None:
    """Show the baskets that the settings find. Without a file, reads the end of the input topic."""
    from stream_miner.client.previewing import Outcome, preview_file, preview_topic

    found = preview_file(file, settings) if file else preview_topic(settings, limit)
    print_rows(found.outcomes(limit), Outcome, _COLUMNS, output, limit=0)
    _sum_up(found)


def _sum_up(found: Preview) -> None:
    kinds = found.kinds()
    log.info(f"read {len(found.places):,}" + "".join(f"; {kind} {count:,}" for kind, count in kinds.items()))
    for line in found.reasons()[:_MOST_LISTED]:
        log.info(line)
    if "basket" not in kinds and (fields := found.fields_seen()):
        log.info("No event is a basket. Choose --preset, or --items-field and the others, from these fields:")
        for path, kinds_held in fields.items():
            log.info(f"  {spell([path])}  ({kinds_held})")
