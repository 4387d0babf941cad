"""What earlier miners published. The output topics say so, not Redis, which may have gone back in time."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from stream_miner.engine.written import WrittenRules
from stream_miner.errors import InputError, UnavailableError
from stream_miner.rules.records import (
    RuleKey,
    RuleRecord,
    Summary,
    by_segment,
    decode,
    encode_key,
    is_json,
    summary_key,
)
from stream_miner.rules.rule_sets import NamedRules, Rule
from stream_miner.rules.snapshot import Snapshot
from stream_miner.settings import Settings
from stream_miner.topics.outputs import OutputReader


class Published(NamedTuple):
    summary: Summary | None
    # By segment.
    written: dict[str | None, WrittenRules]
    # The highest version on the topics, aborted ones too.
    version: int
    # The offset of the last update's newest rule record, unless the rules topic has lost it.
    last_offset: int | None


class LeftOpenError(UnavailableError):
    """Fencing has not ended a transaction on the output topics, so nobody can read past it."""


class _Versioned(msgspec.Struct):
    version: int


def read_published(settings: Settings, saved: Snapshot | None) -> Published:
    """Call once earlier miners are fenced. `saved` is the rules as written at a recent update, if known."""
    try:
        with OutputReader(settings) as committed, OutputReader(settings, committed=False) as everything:
            return _read(committed, everything, saved, wants_json=settings.output_format == "json")
    except msgspec.DecodeError as error:
        raise InputError(
            f"topic {settings.output_topic} holds another program's records ({error}): "
            "set another output_topic"
        ) from None


def _read(
    committed: OutputReader,
    everything: OutputReader,
    saved: Snapshot | None,
    wants_json: bool,
) -> Published:
    rules_end, summaries_end = everything.end(everything.rules), everything.end(everything.summaries)
    if committed.end(committed.rules) < rules_end or committed.end(committed.summaries) < summaries_end:
        raise LeftOpenError(f"Kafka has left a transaction open on the topics of {committed.rules.topic}")
    recent = _recent_summaries(committed, summaries_end)
    summaries = [decode(record.value, Summary) for record in recent]
    last = summaries[-1] if summaries else None
    last_offset = last.last_offset if last and _after(last.last_offset) <= rules_end else None
    rules = _standing_rules(committed, rules_end, saved if saved and saved.summary in summaries else None)
    # Each takeover repairs what was aborted before it, so only what follows the last update matters.
    aborted = list(everything.read(everything.rules, _after(last_offset), rules_end))
    aborted_summaries = everything.read(
        everything.summaries, recent[-1].offset + 1 if recent else 0, summaries_end
    )
    # Subscribers may disagree about the keys that an aborted update wrote, or that are in the other encoding.
    doubtful = {decode(record.key or b"", RuleKey) for record in aborted}
    if recent and is_json(recent[-1].value) != wants_json:
        doubtful.update(map(RuleKey.of, rules))
    version = max([last.version if last else 0, *_versions(aborted), *_versions(aborted_summaries)])
    standing, in_doubt = by_segment(rules), by_segment(doubtful)
    written = {
        segment: WrittenRules(NamedRules.of(standing[segment], segment), in_doubt[segment])
        for segment in {*standing, *in_doubt}
    }
    return Published(last, written, version, last_offset)


def _standing_rules(reader: OutputReader, end: int, saved: Snapshot | None) -> list[Rule]:
    """The rules on the topic. Starting from the snapshot in Redis saves reading many uncompacted updates."""
    values: dict[bytes, bytes | Rule | None] = {}
    first = 0
    if saved and (offset := saved.summary.last_offset) is not None and _holds(reader, offset, end):
        values = {
            encode_key(RuleKey.of(rule)): rule for part in saved.segments.values() for rule in part.rules
        }
        first = offset + 1
    values |= {record.key: record.value for record in reader.read(reader.rules, first, end)}
    return [each if isinstance(each, Rule) else decode(each, RuleRecord) for each in values.values() if each]


def _holds(reader: OutputReader, offset: int, end: int) -> bool:
    """Whether the rules topic has a committed record at this offset. One that was made again has none."""
    record = next(reader.read(reader.rules, offset, end), None)
    return record is not None and record.offset == offset


def _recent_summaries(reader: OutputReader, end: int) -> list[Any]:
    first, stride = end, 100
    while first > 0:
        first, stride = max(0, first - stride), stride * 10
        if found := [
            record for record in reader.read(reader.summaries, first, end) if record.key == summary_key(None)
        ]:
            return found
    return []


def _versions(records: Iterable[Any]) -> list[int]:
    return [decode(record.value, _Versioned).version for record in records if record.value]


def _after(offset: int | None) -> int:
    return 0 if offset is None else offset + 1
