"""Publishes each update in one transaction, after finding out what earlier miners published."""

import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import msgspec

from stream_miner.engine.records import (
    ENCODERS,
    Changes,
    RuleKey,
    RuleRecord,
    Summary,
    decode,
    encode_key,
    rule_records,
)
from stream_miner.errors import InputError
from stream_miner.mining.results import NamedRules
from stream_miner.settings import Settings
from stream_miner.topics.clients import close_producer, confirm, kafka_errors, producer, within_timeout
from stream_miner.topics.outputs import OutputReader

_ALL_BASKETS_KEY = b'{"segment":null}'
# About one of the client's batches. While a second is waiting, it wakes its sender for every record.
_RECORDS_A_FLUSH = 1_800
_SLOWEST_RECORDS_A_SECOND = 2_000
_BROKERS_LONGEST_TRANSACTION_S = 900


_Record = tuple[bytes, bytes | None]


class Published(NamedTuple):
    summary: Summary | None
    rules: NamedRules
    # Keys that an aborted update wrote last, or that are in the other encoding.
    doubtful: set[RuleKey]
    # The highest version on the topics, aborted ones too.
    version: int


class Publisher:
    """After any error, close it: only a miner that has won the election again may make a new one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._encode = ENCODERS[settings.output_format]
        self._last_offset: int | None = None
        timeout_s = min(
            60 + 2 * settings.max_rules // _SLOWEST_RECORDS_A_SECOND, _BROKERS_LONGEST_TRANSACTION_S
        )
        # The broker turns a transaction away until it has finished the last, which takes a few milliseconds.
        self._client = producer(
            settings,
            transactional_id=settings.name,
            transaction_timeout_ms=timeout_s * 1000,
            retry_backoff_ms=3,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_producer(self._client)

    @kafka_errors()
    def take_over(self) -> Published:
        """Fence any earlier miner, which also settles its open transaction, and only then read the topics."""
        self._client.init_transactions()
        with (
            OutputReader(self._settings) as committed,
            OutputReader(self._settings, committed=False) as everything,
        ):
            rules_end, summaries_end = everything.end(everything.rules), everything.end(everything.summaries)
            last = self._last_summary(committed, summaries_end)
            values = {record.key: record.value for record in committed.read(committed.rules, 0, rules_end)}
            summary = last and self._decode(last.value, Summary)
            self._last_offset = summary.last_offset if summary else None
            # Each takeover repairs what was aborted before it, so only what follows the last update matters.
            aborted = list(everything.read(everything.rules, _after(self._last_offset), rules_end))
            aborted_summaries = list(
                everything.read(everything.summaries, _after(last and last.offset), summaries_end)
            )
        is_json = self._settings.output_format == "json"
        other_encoding = [key for key, value in values.items() if value and value.startswith(b"{") != is_json]
        versions = [
            self._decode(record.value, _Versioned).version
            for record in aborted + aborted_summaries
            if record.value
        ]
        return Published(
            summary,
            NamedRules.of([self._decode(value, RuleRecord) for value in values.values() if value]),
            {self._decode(key, RuleKey) for key in other_encoding + [record.key for record in aborted]},
            max([summary.version if summary else 0, *versions]),
        )

    def _last_summary(self, reader: OutputReader, end: int) -> Any:
        first, stride = end, 100
        while first > 0:
            first, stride = max(0, first - stride), stride * 10
            found = [
                record
                for record in reader.read(reader.summaries, first, end)
                if record.key == _ALL_BASKETS_KEY
            ]
            if found:
                return found[-1]
        return None

    def _decode(self, data: bytes | None, kind: Any) -> Any:
        try:
            return decode(data or b"", kind)
        except msgspec.DecodeError as error:
            topic = self._settings.output_topic
            raise InputError(
                f"the topics of {topic} hold another program's records ({error}): set output_topic"
            ) from None

    @kafka_errors()
    def publish(self, changes: Changes, summary: Summary) -> Summary:
        """Gives the summary as it was written."""
        self._client.begin_transaction()
        records = self._records(changes, summary)
        while part := list(islice(records, _RECORDS_A_FLUSH)):
            self._last_offset = self._write(self._settings.output_topic, part)
        summary = msgspec.structs.replace(summary, last_offset=self._last_offset)
        self._write(self._settings.summaries_topic, [(_ALL_BASKETS_KEY, self._encode(summary))])
        within_timeout(self._client.commit_transaction, "a commit")
        return summary

    def _write(self, topic: str, records: list[_Record]) -> int:
        """Gives the offset of the last one."""
        send, now_ms = self._client.send, time.time_ns() // 1_000_000
        sent = [send(topic, value, key, partition=0, timestamp_ms=now_ms) for key, value in records]
        confirm(self._client, sent)
        return int(sent[-1].value.offset)

    def _records(self, changes: Changes, summary: Summary) -> Iterator[_Record]:
        added = rule_records(changes.added, "added", summary)
        for rule in chain(added, rule_records(changes.updated, "updated", summary)):
            yield encode_key(rule.key), self._encode(rule)
        for key in changes.removed + changes.withdrawn:
            yield encode_key(key), None


class _Versioned(msgspec.Struct):
    version: int


def _after(offset: int | None) -> int:
    return 0 if offset is None else offset + 1
