"""Where kafka-python would hang, lose a reply or log a password. Each has a test on a real broker."""

import logging
from collections.abc import Callable
from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.coordinator.consumer import ConsumerCoordinator
from kafka.errors import CorruptRecordError
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.protocol.sasl import SaslAuthenticateRequest
from kafka.record.default_records import DefaultRecordBatch

_contains_abort_marker = Fetcher.PartitionRecords._contains_abort_marker
_next_record = DefaultRecordBatch.__next__
_join_group = ConsumerCoordinator.join_group_async
_need_rejoin = ConsumerCoordinator.need_rejoin
# A killed member can hold up a rebalance until its session ends.
_JOIN_PAST_SESSION_MS = 4_000


def _contains_abort_marker_unless_emptied(self: Any, batch: Any) -> bool:
    """Compaction removes an old transaction marker from its batch, and leaves the batch."""
    return bool(batch.records_count and _contains_abort_marker(self, batch))


class _Lenient(bytearray):
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _Lenient(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _next_record_whatever_its_headers(self: Any) -> Any:
    """The broker accepts a header whose key is not UTF-8."""
    try:
        return _next_record(self)
    except CorruptRecordError:
        self._buffer = _Lenient(self._buffer)
        return _next_record(self)


async def _join_group_to_the_end(self: Any, timeout_ms: float | None = None) -> bool:
    """A join that ends between two short polls is thrown away, and the group rebalances again."""
    return bool(await _join_group(self, self.config["session_timeout_ms"] + _JOIN_PAST_SESSION_MS))


def _need_rejoin_until_joined(self: Any) -> bool:
    """A join that new metadata set off is forgotten if it outlasts its poll, and the member stays mute."""
    return bool(self.rejoining or _need_rejoin(self))


def _keeping_last_reply(receive: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A broker says why it refuses a login and hangs up, and a reply read with the hang-up is dropped."""

    def receive_reply_first(self: Any) -> Any:
        data, error = receive(self)
        return data, None if data else error

    return receive_reply_first


def _is_not_raw_request(record: logging.LogRecord) -> bool:
    """At level DEBUG the client logs each request, the login too, both as an object and as bytes."""
    return record.msg != "%s Send: %r"


def apply() -> None:
    for transport in (KafkaTCPTransport, KafkaSSLTransport):
        transport._sock_recv = _keeping_last_reply(transport._sock_recv)
    logging.getLogger("kafka.protocol.parser").addFilter(_is_not_raw_request)
    SaslAuthenticateRequest.__repr__ = lambda _: "SaslAuthenticateRequest(<hidden>)"
    ConsumerCoordinator.join_group_async = _join_group_to_the_end
    ConsumerCoordinator.need_rejoin = _need_rejoin_until_joined
    Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker_unless_emptied
    DefaultRecordBatch.__next__ = _next_record_whatever_its_headers
