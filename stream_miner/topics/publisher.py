"""Publishes each update in one transaction."""

import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import Self

import msgspec

from stream_miner.engine.records import (
    ALL_BASKETS_KEY,
    ENCODERS,
    Changes,
    Summary,
    encode_key,
    rule_records,
)
from stream_miner.mining.results import NamedRules
from stream_miner.settings import Settings
from stream_miner.topics.clients import close_producer, confirm, kafka_errors, producer, within_timeout
from stream_miner.topics.published import Published, read_published

# About one of the client's batches. While a second is waiting, it wakes its sender for every record.
_RECORDS_A_FLUSH = 1_800
_SLOWEST_RECORDS_A_SECOND = 2_000
_BROKERS_LONGEST_TRANSACTION_S = 900


_Record = tuple[bytes, bytes | None]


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
    def take_over(self, saved: tuple[Summary, NamedRules] | None) -> Published:
        """Fence any earlier miner, which also settles its open transaction, and only then read the topics."""
        self._client.init_transactions()
        published = read_published(self._settings, saved)
        self._last_offset = published.summary.last_offset if published.summary else None
        return published

    @kafka_errors()
    def publish(self, changes: Changes, summary: Summary) -> Summary:
        """Gives the summary as it was written."""
        self._client.begin_transaction()
        records = self._records(changes, summary)
        while part := list(islice(records, _RECORDS_A_FLUSH)):
            self._last_offset = self._write(self._settings.output_topic, part)
        summary = msgspec.structs.replace(summary, last_offset=self._last_offset)
        self._write(self._settings.summaries_topic, [(ALL_BASKETS_KEY, self._encode(summary))])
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
