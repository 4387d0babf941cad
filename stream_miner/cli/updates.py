"""One update on standard output, the same from `watch`, `replay` and `demo`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import click
import msgspec

from stream_miner.cli.printing import print_csv, print_json, spell
from stream_miner.engine.records import RuleKey, RuleRecord, Summary

_LISTED = 40
_CSV_FIELDS = list(dict.fromkeys(["kind", *RuleRecord.__struct_fields__, *Summary.__struct_fields__]))


class UpdatePrinter:
    def __init__(self, output: str) -> None:
        self._output = output
        if output == "csv":
            print_csv([_CSV_FIELDS])

    def print(
        self,
        summary: Summary,
        added: Iterable[RuleRecord],
        updated: Iterable[RuleRecord],
        removed: Sequence[RuleKey],
        added_count: int,
    ) -> None:
        """A table lists up to a screenful of what came and went, and counts the rest."""
        if self._output == "table":
            click.echo("\n".join(_lines(summary, added, removed, added_count)))
            return
        kinds = {"rule": chain(added, updated), "removed": removed, "window": [summary]}
        objects = (
            {"kind": kind, **msgspec.structs.asdict(each)} for kind, group in kinds.items() for each in group
        )
        if self._output == "json":
            print_json(objects)
        else:
            print_csv(map(each.get, _CSV_FIELDS) for each in objects)


def _lines(
    summary: Summary, added: Iterable[RuleRecord], removed: Sequence[RuleKey], added_count: int
) -> Iterator[str]:
    yield click.style(str(summary), bold=True)
    for rule in islice(added, _LISTED):
        measures = f"confidence {rule.confidence:4.0%}  lift {rule.lift:5.1f}  count {rule.count:,}"
        yield click.style(f"  + {_arrow(rule):<42}", fg="green") + f"  {measures}"
    if added_count > _LISTED:
        yield f"  + … and {added_count - _LISTED:,} more"
    for key in removed[:_LISTED]:
        yield click.style(f"  - {_arrow(key)}", fg="red")
    if len(removed) > _LISTED:
        yield f"  - … and {len(removed) - _LISTED:,} more"


def _arrow(rule: RuleRecord | RuleKey) -> str:
    return f"{spell(rule.antecedent)} → {spell(rule.consequent)}"
