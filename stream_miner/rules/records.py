"""What is published: rule records, summaries, and their bytes. Loads no kernel."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import msgspec

from stream_miner.rules.itemsets import Items
from stream_miner.rules.rule_sets import NamedRules, Rule
from stream_miner.times import END_OF_TIME, NO_TIME, to_microseconds


class RuleKey(msgspec.Struct, frozen=True, gc=False):
    segment: str | None
    antecedent: Items
    consequent: Items

    @classmethod
    def of(cls, rule: Rule) -> RuleKey:
        return cls(rule.segment, rule.antecedent, rule.consequent)


class RuleRecord(Rule, frozen=True, gc=False, kw_only=True):
    """A rule as it was last written."""

    change: Literal["added", "updated"]
    version: int
    window_start: str
    window_end: str

    @property
    def key(self) -> RuleKey:
        return RuleKey.of(self)


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    version: int
    segment: str | None = None
    final: bool
    window_start: str
    window_end: str
    window: str
    baskets: int
    min_count: int
    # Rules of two items go down to this count. Summaries from before 0.2 lack it, and get `min_count`.
    min_pair_count: int = 0
    min_count_raised: bool = False
    rules: int
    added: int
    updated: int
    removed: int
    too_late: int
    # The window's baskets that `max_basket` left out, which `baskets` does not count.
    too_large: int = 0
    # The window's segments that `max_segments` left without rules.
    segments_left_out: int = 0
    max_length: int | None
    complete: bool
    offsets: dict[str, dict[str, int]]
    last_offset: int | None = None
    # Why all baskets together give no rule, or that bulk orders fill the budget, and which setting helps.
    hint: str | None = None
    # Items that begin with one of these are categories or dimensions.
    derived: tuple[str, ...] = ()
    # Events up to this time may have been lost, so a window that starts later is complete.
    lost_until: str | None = None
    # With a window by time: the next one closes when the orders reach this time.
    next_close: str | None = None
    # With a window by count: events from this time on were dated in the future, and are left out.
    future_from: str | None = None
    # For a miner that takes over: how far windows by time have closed, from when one by count needs events,
    # who mined, and in which topic the offsets lie.
    closed_until: str | None = None
    held_from: str | None = None
    miner: str | None = None
    input_topic_id: str | None = None

    def __post_init__(self) -> None:
        if not self.min_pair_count:
            msgspec.structs.force_setattr(self, "min_pair_count", self.min_count)

    def __str__(self) -> str:
        notes = {
            "provisional": not self.final,
            "incomplete": not self.complete,
            "count raised to fit the budget": self.min_count_raised,
            f"{self.too_late:,} too late": self.too_late,
            f"{self.too_large:,} over max_basket": self.too_large,
            f"{self.segments_left_out:,} segments left out by max_segments": self.segments_left_out,
        }
        return (
            f"version {self.version}{'' if self.segment is None else f', segment {self.segment!r}'}: "
            f"{self.window_start} to {self.window_end}, {self.baskets:,} baskets, "
            f"{self.rules:,} rules at {spell_counts(self.min_count, self.min_pair_count)} "
            f"(+{self.added:,} ~{self.updated:,} -{self.removed:,})"
        ) + "".join(f", {note}" for note, applies in notes.items() if applies)

    @property
    def start_us(self) -> int:
        return _microseconds(self.window_start)

    @property
    def end_us(self) -> int:
        return _microseconds(self.window_end)

    @property
    def closed_until_us(self) -> int:
        return _microseconds(self.closed_until or self.window_end)

    @property
    def next_close_us(self) -> int:
        return _microseconds(self.next_close or self.window_end)

    @property
    def future_from_us(self) -> int:
        return _microseconds(self.future_from) if self.future_from else END_OF_TIME

    @property
    def held_from_us(self) -> int:
        return _microseconds(self.held_from) if self.held_from else NO_TIME

    @property
    def lost_until_us(self) -> int:
        return _microseconds(self.lost_until) if self.lost_until else NO_TIME

    @property
    def partition_offsets(self) -> dict[int, int]:
        (offsets,) = self.offsets.values()
        return {int(partition): offset for partition, offset in offsets.items()}


def spell_counts(min_count: int, min_pair_count: int) -> str:
    return f"count {min_count:,}" + (f" (pairs at {min_pair_count:,})" if min_pair_count < min_count else "")


def _microseconds(text: str) -> int:
    return to_microseconds(datetime.fromisoformat(text))


@dataclass(frozen=True)
class RuleChanges:
    """How one window's rules differ from those last written."""

    added: NamedRules
    updated: NamedRules
    removed: list[RuleKey]
    # Keys that only an aborted update wrote. Subscribers that read uncommitted still hold them.
    withdrawn: list[RuleKey]

    def __len__(self) -> int:
        return len(self.added) + len(self.updated) + len(self.removed) + len(self.withdrawn)


def rule_records(
    rules: NamedRules, change: Literal["added", "updated"], summary: Summary
) -> Iterator[RuleRecord]:
    segment, version, start, end = rules.segment, summary.version, summary.window_start, summary.window_end
    for fields in rules.rows() if len(rules) else ():
        yield RuleRecord(segment, *fields, change=change, version=version, window_start=start, window_end=end)


encode_key = msgspec.json.Encoder().encode
ENCODERS = {"json": msgspec.json.Encoder().encode, "msgpack": msgspec.msgpack.Encoder().encode}


def by_segment[Keyed: Rule | RuleKey](records: Iterable[Keyed]) -> defaultdict[str | None, list[Keyed]]:
    groups = defaultdict(list)
    for record in records:
        groups[record.segment].append(record)
    return groups


def summary_key(segment: str | None) -> bytes:
    return encode_key({"segment": segment})


def is_json(data: bytes) -> bool:
    """No msgpack map begins with a brace."""
    return data.startswith(b"{")


def decode[Record](data: bytes, kind: type[Record]) -> Record:
    encoding: Any = msgspec.json if is_json(data) else msgspec.msgpack
    record: Record = encoding.decode(data, type=kind)
    return record
