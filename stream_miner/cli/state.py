"""Commands that read or forget what is in Redis: `rules`, `count`, `status` and `reset`."""

import logging

import click
import msgspec

from stream_miner.cli.options import KAFKA, REDIS, limit_option, output_option, with_settings
from stream_miner.cli.printing import ITEMSET_COLUMNS, RULE_COLUMNS, print_record, print_rows
from stream_miner.errors import InputError, StreamMinerError
from stream_miner.settings import Settings

log = logging.getLogger(__name__)


class _Count(msgspec.Struct):
    items: list[str]
    count: int
    support: float
    baskets: int
    version: int


def _no_window(settings: Settings) -> str:
    return f"Redis holds no window of {settings.name} yet; `stream-miner status` shows how far the daemon is"


@click.command()
@output_option
@limit_option
@with_settings(*REDIS)
def rules(settings: Settings, output: str, limit: int | None) -> None:
    """Print the current rules, strongest first."""
    from stream_miner.mining.results import Rule
    from stream_miner.store.store import Store

    with Store(settings) as store:
        summary, current = store.current.rules() or (None, [])
    log.info("%s", summary or _no_window(settings))
    print_rows(current, Rule, RULE_COLUMNS, output, limit)


@click.command()
@click.argument("items", nargs=-1, required=True)
@output_option
@with_settings(*REDIS)
def count(settings: Settings, items: tuple[str, ...], output: str) -> None:
    """Count the current window's baskets that hold all these items."""
    from stream_miner.store.lookup import count_itemset
    from stream_miner.store.store import Store

    names = {item.strip() for item in items} - {""}
    if not names:
        raise InputError("name at least one item that is not blank")
    with Store(settings) as store:
        found = count_itemset(store, names)
    if found is None:
        raise StreamMinerError(_no_window(settings))
    summary, held_by = found
    log.info("%s", summary)
    row = _Count(sorted(names), held_by, held_by / max(1, summary.baskets), summary.baskets, summary.version)
    print_rows([row], _Count, ITEMSET_COLUMNS, output)


@click.command()
@output_option
@with_settings(*KAFKA[:2], *REDIS)
def status(settings: Settings, output: str) -> None:
    """Show the lag, the current window and the sizes."""
    from stream_miner.service.status import read_status

    print_record(read_status(settings), output)


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--republish", is_flag=True, help="Publish every window again, from the input's first basket.")
@with_settings(*REDIS)
def reset(settings: Settings, yes: bool, republish: bool) -> None:
    """Forget this miner's state in Redis. The daemon rebuilds it from Kafka."""
    from stream_miner.store.store import Store

    if not yes:
        click.confirm(f"Forget all that Redis holds for {settings.name}?", abort=True, err=True)
    with Store(settings) as store:
        log.info("forgot %d key(s) of %s", store.reset(republish), settings.name)
