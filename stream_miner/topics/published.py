"""What earlier miners published. The output topics say so, not Redis, which may have gone back in time."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from stream_miner.engine.records import (
    ALL_BASKETS_KEY,
    RuleKey,
    RuleRecord,
    Summary,
    decode,
    encode_key,
    is_json,
)
from stream_miner.errors import InputError
from stream_miner.mining.results import NamedRules, Rule
from stream_miner.settings import Settings
from stream_miner.topics.outputs import OutputReader


class Published(NamedTuple):
    summary: Summary | None
    rules: NamedRules
    # Keys that an aborted update wrote last, or that are in the other encoding.
    doubtful: set[RuleKey]
    # The highest version on the topics, aborted ones too.
    version: int


class _Versioned(msgspec.Struct):
    version: int


def read_published(settings: Settings, saved: tuple[Summary, NamedRules] | None) -> Published:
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
    saved: tuple[Summary, NamedRules] | None,
    wants_json: bool,
) -> Published:
    rules_end, summaries_end = everything.end(everything.rules), everything.end(everything.summaries)
    recent = _recent_summaries(committed, summaries_end)
    summaries = [decode(record.value, Summary) for record in recent]
    last = summaries[-1] if summaries else None
    after_last = _after(last.last_offset if last else None)
    # What Redis saved spares reading the topic from its start, which may hold many updates not yet compacted.
    values: dict[bytes, bytes | Rule | None] = {}
    first = 0
    if saved and saved[0] in summaries and after_last <= rules_end:
        values, first = (
            {encode_key(RuleKey.of(rule)): rule for rule in saved[1]},
            _after(saved[0].last_offset),
        )
    values |= {record.key: record.value for record in committed.read(committed.rules, first, rules_end)}
    rules = [
        value if isinstance(value, Rule) else decode(value, RuleRecord) for value in values.values() if value
    ]
    # Each takeover repairs what was aborted before it, so only what follows the last update matters.
    aborted = list(everything.read(everything.rules, after_last, rules_end))
    aborted_summaries = everything.read(
        everything.summaries, recent[-1].offset + 1 if recent else 0, summaries_end
    )
    doubtful = {decode(record.key or b"", RuleKey) for record in aborted}
    if recent and is_json(recent[-1].value) != wants_json:
        doubtful.update(map(RuleKey.of, rules))
    version = max([last.version if last else 0, *_versions(aborted), *_versions(aborted_summaries)])
    return Published(last, NamedRules.of(rules), doubtful, version)


def _recent_summaries(reader: OutputReader, end: int) -> list[Any]:
    first, stride = end, 100
    while first > 0:
        first, stride = max(0, first - stride), stride * 10
        if found := [
            record for record in reader.read(reader.summaries, first, end) if record.key == ALL_BASKETS_KEY
        ]:
            return found
    return []


def _versions(records: Iterable[Any]) -> list[int]:
    return [decode(record.value, _Versioned).version for record in records if record.value]


def _after(offset: int | None) -> int:
    return 0 if offset is None else offset + 1
