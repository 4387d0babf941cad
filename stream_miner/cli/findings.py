"""What `mine` and `rules` can show, and the options that pick it."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import click

from stream_miner.cli.printing import ITEMSET_COLUMNS, print_groups, rule_columns
from stream_miner.errors import InputError

RULE_KINDS = ("rules", "substitutes")

find_option = click.option(
    "--find",
    type=click.Choice([*RULE_KINDS, "itemsets", "closed", "maximal"]),
    default="rules",
    show_default=True,
    help="closed: no larger itemset has the same count. maximal: no larger one is frequent.",
)
only_option = click.option(
    "--only",
    type=click.Choice(["rising", "falling", "steady"]),
    multiple=True,
    help="Show only rules with this trend; may be repeated.",
)
segment_option = click.option("--segment", help="Only this segment.")


def check_segment(segment: str | None, known: Iterable[str | None], left_out: int = 0) -> None:
    """`left_out` is how many further segments `max_segments` gave no rules."""
    names = [name for name in known if name]
    if segment is None or segment in names:
        return
    if left_out:
        raise InputError(
            f"segment {segment!r} has no basket, or is among the {left_out:,} that max_segments leaves out"
        )
    if not names:
        raise InputError(
            f"there is no basket of segment {segment!r}: --segment-field names the field of segments"
        )
    (closest,) = difflib.get_close_matches(segment, names, n=1, cutoff=0)
    raise InputError(f"there is no basket of segment {segment!r}; the closest is {closest!r}")


def found_in(result: Any, find: str) -> Any:
    return result.rules.named() if find in RULE_KINDS else getattr(result, find)


def print_findings(
    groups: Sequence[Any], find: str, only: Collection[str], output: str, limit: int | None
) -> None:
    """`groups` holds the rules or the itemsets of each segment."""
    from stream_miner.rules.itemsets import Itemset
    from stream_miner.rules.rule_sets import Rule

    if find not in RULE_KINDS:
        print_groups(groups, Itemset, ITEMSET_COLUMNS, output, limit)
        return
    if only and any(len(rules) and rules.trends is None for rules in groups):
        raise click.UsageError("--only needs rules that were mined with --trend, as in --trend 1h")
    groups = [rules.going(only) if only else rules for rules in groups]
    print_groups(groups, Rule, rule_columns(groups[0].order.by if groups else "lift"), output, limit)
