"""Publishes each update in one transaction."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Self

from msgspec.structs import replace

from stream_miner.errors import InputError, UnavailableError
from stream_miner.rules.records import (
    ENCODERS,
    RuleChanges,
    Summary,
    encode_key,
    rule_records,
    summary_key,
)
from stream_miner.rules.snapshot import Snapshot
from stream_miner.settings import Settings
from stream_miner.topics.bulk import write_all
from stream_miner.topics.clients import (
    TIMEOUT_S,
    TOO_LARGE,
    kafka_errors,
    producer,
    within_timeout,
)
from stream_miner.topics.input_ends import LONGEST_TRANSACTION_S
from stream_miner.topics.internals import Record
from stream_miner.topics.published import LeftOpenError, Published, read_published

# This bounds the memory that unconfirmed records take.
_RECORDS_A_FLUSH = 20_000
_SLOWEST_RECORDS_A_SECOND = 2_000


class Publisher:
    """After any error, close it: only a miner that has won the election again may make a new one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._encode = ENCODERS[settings.output_format]
        self._last_offset: int | None = None
        timeout_s = LONGEST_TRANSACTION_S
        # Each of any number of segments has a budget of its own.
        if not settings.segment_field:
            timeout_s = min(timeout_s, 60 + 2 * settings.max_rules // _SLOWEST_RECORDS_A_SECOND)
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
        self._client.abandon()

    @kafka_errors()
    def take_over(self, saved: Snapshot | None) -> Published:
        """Fence any earlier miner, which also settles its open transaction, and only then read the topics."""
        self._client.init_transactions()
        try:
            published = read_published(self._settings, saved)
        except LeftOpenError:
            # A broker that wakes from a long pause can end a transaction without marking its end in the
            # topics. The next marker of this id covers it, and must not commit what may be half an update.
            self._client.begin_transaction()
            self._client.add_to_transaction(
                [self._settings.output_topic, self._settings.summaries_topic], TIMEOUT_S
            )
            within_timeout(self._client.abort_transaction, "an abort")
            raise
        self._last_offset = published.last_offset
        return published

    @kafka_errors()
    def publish(self, parts: Sequence[tuple[Summary, RuleChanges]], **stamp: str) -> Summary:
        """Gives the last summary as it was written."""
        self._client.begin_transaction()
        records = chain.from_iterable(self._records(changes, summary) for summary, changes in parts)
        while part := list(islice(records, _RECORDS_A_FLUSH)):
            offset = self._write(self._settings.output_topic, part)
            # Lower offsets mean that the topic was made again. Start over, so that it gets every rule.
            if self._last_offset is not None and offset - len(part) < self._last_offset:
                raise UnavailableError(f"topic {self._settings.output_topic} has lost its rules")
            self._last_offset = offset
        summaries = [replace(summary, last_offset=self._last_offset, **stamp) for summary, _ in parts]
        keyed: list[Record] = [(summary_key(each.segment), self._encode(each)) for each in summaries]
        self._write(self._settings.summaries_topic, keyed)
        within_timeout(self._client.commit_transaction, "a commit")
        return summaries[-1]

    def _write(self, topic: str, records: list[Record]) -> int:
        """Gives the offset of the last one."""
        try:
            return write_all(self._client, topic, records)
        except TOO_LARGE:
            largest = max(len(key) + len(value or b"") for key, value in records)
            raise InputError(
                f"topic {topic} cannot take a record of {largest:,} bytes: raise its max.message.bytes, "
                "and kafka_option max_request_size, above that"
            ) from None

    def _records(self, changes: RuleChanges, summary: Summary) -> Iterator[Record]:
        added = rule_records(changes.added, "added", summary)
        for rule in chain(added, rule_records(changes.updated, "updated", summary)):
            yield encode_key(rule.key), self._encode(rule)
        for key in changes.removed + changes.withdrawn:
            yield encode_key(key), None
