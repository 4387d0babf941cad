"""What goes with a cart: `recommend`."""

import logging
from typing import TYPE_CHECKING

import click

from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import REDIS, output_option, with_settings
from stream_miner.cli.printing import RULE_COLUMNS, print_csv, print_json, print_table, spell
from stream_miner.settings import Settings

if TYPE_CHECKING:
    from stream_miner.recommend.recommender import Recommendation

log = logging.getLogger(__name__)

_RULE_FIELDS = ("antecedent", "consequent", "baskets", "count", "antecedent_count", "confidence", "lift")


@click.command(cls=SectionedCommand)
@click.argument("items", nargs=-1)
@click.option("--limit", type=click.IntRange(1), default=5, show_default=True, help="Most items to give.")
@click.option("--segment", help="Use this segment's rules.")
@click.option("--popular/--no-popular", default=True, help="Let popular items fill the remaining places.")
@output_option
@with_settings(*REDIS, "exclude", "catalogue")
def recommend(
    settings: Settings, items: tuple[str, ...], limit: int, segment: str | None, popular: bool, output: str
) -> None:
    """Print what goes with a cart, best first, by the current rules. Never an item of --exclude."""
    from stream_miner.client.current_rules import read_recommender

    recommender = read_recommender(settings)
    if segment and recommender.segment_for(segment) is None:
        log.info("segment %r has no rules; using those of all baskets", segment)
    found = recommender.recommend(items, limit, segment=segment, exclude=settings.exclude, popular=popular)
    log.info("version %d: %d item(s)", recommender.version, len(found))
    if items and not any(each.rule for each in found):
        log.info("no rule adds to this cart; items are matched exactly, and never by display name")
    if output == "json":
        print_json(found)
    elif output == "csv":
        print_csv([("item", "name", "score", *_RULE_FIELDS), *map(_as_fields, found)])
    elif found:
        print_table(["item", "score", "antecedent", "count", "confidence", "lift"], map(_as_cells, found))


def _as_fields(found: Recommendation) -> list[object]:
    return [found.item, found.name, found.score, *(getattr(found.rule, name, None) for name in _RULE_FIELDS)]


def _as_cells(found: Recommendation) -> list[str]:
    item = spell([found.item], {found.item: found.name} if found.name else None)
    shown = ("antecedent", "count", "confidence", "lift")
    why = [RULE_COLUMNS[name](found.rule) for name in shown] if found.rule else ["(popular)"]
    return [item, f"{found.score:.3f}", *why]
