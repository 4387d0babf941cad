"""One update on standard output, the same from `watch`, `replay` and `demo`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import click
import msgspec

from stream_miner.cli.printing import csv_fields, csv_row, print_csv, print_json, spell, spell_trend
from stream_miner.rules.records import RuleKey, RuleRecord, Summary

_LISTED = 40
_CSV_FIELDS = csv_fields(["kind", *RuleRecord.__struct_fields__, *Summary.__struct_fields__])
_MARKS = {"added": ("+", "green"), "rising": ("↑", "cyan"), "falling": ("↓", "yellow")}


class UpdatePrinter:
    def __init__(self, output: str, only: Collection[str] = ()) -> None:
        """`only` leaves out the rules whose trend has none of these directions."""
        self._output, self._only = output, only
        self._directions: dict[RuleKey, str] = {}
        if output == "csv":
            print_csv([_CSV_FIELDS])

    def print(
        self,
        summaries: Sequence[Summary],
        added: Iterable[RuleRecord],
        updated: Iterable[RuleRecord],
        removed: Sequence[RuleKey],
        added_count: int,
    ) -> None:
        """A table lists up to a screenful of what came, turned and went, and counts the rest."""
        if self._only:
            added, updated = self._wanted(added), self._wanted(updated)
            added_count = len(added)
        if self._output == "table":
            click.echo("\n".join(self._lines(summaries, iter(added), iter(updated), removed, added_count)))
            return
        kinds: dict[str, Iterable[Any]] = {
            "rule": chain(added, updated),
            "removed": removed,
            "window": summaries,
        }
        as_dict: Callable[[Any], Any] = (
            msgspec.to_builtins if self._output == "json" else msgspec.structs.asdict
        )
        objects = ({"kind": kind, **as_dict(each)} for kind, group in kinds.items() for each in group)
        if self._output == "json":
            print_json(objects)
        else:
            print_csv(csv_row(each, _CSV_FIELDS) for each in objects)

    def _wanted(self, rules: Iterable[RuleRecord]) -> list[RuleRecord]:
        return [rule for rule in rules if rule.trend and rule.trend.direction in self._only]

    def _lines(
        self,
        summaries: Sequence[Summary],
        added: Iterator[RuleRecord],
        updated: Iterator[RuleRecord],
        removed: Sequence[RuleKey],
        added_count: int,
    ) -> Iterator[str]:
        *segments, summary = summaries
        yield click.style(
            f"{summary}; {len(segments):,} segment(s) changed" if segments else str(summary), bold=True
        )
        # Beside rules, a hint says that bulk orders fill the budget. Without any, it says why there are none.
        if summary.hint and (summary.rules or not any(each.rules for each in segments)):
            yield f"  {summary.hint}"
        listed = list(islice(added, _LISTED))
        yield from _listing("+", (_line("added", rule) for rule in listed), added_count)
        self._turned(chain(listed, added))
        turned = self._turned(updated)
        yield from _listing("↕", (_line(direction, rule) for direction, rule in turned), len(turned))
        yield from _listing(
            "-", (click.style(f"  - {_arrow(key)}", fg="red") for key in removed), len(removed)
        )
        for key in removed if self._directions else ():
            self._directions.pop(key, None)

    def _turned(self, rules: Iterable[RuleRecord]) -> list[tuple[str, RuleRecord]]:
        """Those that have just begun to rise or fall."""
        turned: list[tuple[str, RuleRecord]] = []
        for rule in rules:
            if rule.trend is None:
                break
            if rule.trend.direction not in ("steady", self._directions.get(rule.key)):
                turned.append((rule.trend.direction, rule))
            self._directions[rule.key] = rule.trend.direction
        return turned


def _listing(mark: str, lines: Iterable[str], count: int) -> Iterator[str]:
    yield from islice(lines, _LISTED)
    if count > _LISTED:
        yield f"  {mark} … and {count - _LISTED:,} more"


def _line(why: str, rule: RuleRecord) -> str:
    mark, colour = _MARKS[why]
    measures = f"confidence {rule.confidence:4.0%}  lift {rule.lift:5.1f}  count {rule.count:,}"
    if rule.trend and rule.trend.direction != "steady":
        measures += f"  {spell_trend(rule.trend)} {rule.trend.direction}"
    return click.style(f"  {mark} {_arrow(rule, rule.names):<42}", fg=colour) + f"  {measures}"


def _arrow(rule: RuleRecord | RuleKey, names: dict[str, str] | None = None) -> str:
    segment = "" if rule.segment is None else f"[{spell([rule.segment])}] "
    return f"{segment}{spell(rule.antecedent, names)} → {spell(rule.consequent, names)}"
