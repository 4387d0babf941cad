"""Every use of kafka-python's private parts: where it would hang, lose a reply, log a password or be slow.

All of it is on our own subclasses and instances, so other clients in the program behave as they always do.
A test pins the source of each private part that is relied on here, and fails when an upgrade changes one.
"""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka import errors as kafka
from kafka.consumer.fetcher import Fetcher
from kafka.coordinator.consumer import ConsumerCoordinator
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.sasl import SaslAuthenticateRequest
from kafka.record.default_records import DefaultRecordBatch

from stream_miner.errors import InputError
from stream_miner.topics.diagnosis import refusal

# A key and a value. A tombstone has no value.
Record = tuple[bytes, bytes | None]

# A killed member can hold up a rebalance until its session ends.
_JOIN_PAST_SESSION_MS = 4_000
# A record this small needs none of the client's checks of size.
_SURELY_FITS_BYTES = 1_000
_this_thread = threading.local()


def _cannot_show_our_login(record: logging.LogRecord) -> bool:
    """At level DEBUG the client logs each request, the login too, both as an object and as bytes."""
    is_login = any(isinstance(each, SaslAuthenticateRequest) for each in record.args or ())
    return not (hasattr(_this_thread, "is_ours") and (is_login or record.msg == "%s Send: %r"))


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    """Remembers why connections failed. Left alone, the client reports a wrong password as a timeout."""

    last_failure: BaseException | None = None
    _refusal: InputError | None = None

    def raise_refusal(self) -> None:
        if self._refusal:
            raise self._refusal

    def get_connection(self, *arguments: Any, **options: Any) -> Any:
        if not self.bootstrapped:
            self.raise_refusal()
        return super().get_connection(*arguments, **options)

    async def _connect(self, node: Any, conn: Any, timeout_at: float, **options: Any) -> None:
        _this_thread.is_ours = True
        for name in ("kafka.protocol.parser", "kafka.net.connection"):
            logging.getLogger(name).addFilter(_cannot_show_our_login)
        conn.close_future.add_errback(self._note)
        # The client's TLS handshake has no time limit of its own.
        timer = self._net.call_at(
            timeout_at, lambda: conn.close(kafka.KafkaConnectionError("Connection timed out"))
        )
        await super()._connect(node, conn, timeout_at=timeout_at, **options)
        self._net.cancel(timer)

    async def _build_transport(self, node: Any, timeout_at: float | None = None) -> Any:
        transport = await super()._build_transport(node, timeout_at)
        receive = transport._sock_recv

        def receive_reply_first() -> tuple[bytes, Exception | None]:
            """A broker says why it refuses a login and hangs up. The client would drop that last reply."""
            data, error = receive()
            return data, None if data else error

        transport._sock_recv = receive_reply_first
        return transport

    def _note(self, error: BaseException) -> None:
        # The last try of all is cut short by the deadline, which says less than the tries before it.
        if not (self.last_failure and "timed out" in str(error)):
            self.last_failure = error
        self._refusal = self._refusal or refusal(error)


class Network(KafkaNetClient):  # type: ignore[misc]
    """The sockets and the I/O thread of one client."""

    def __init__(self, **configs: Any) -> None:
        selector = NetworkSelector(**configs)
        self.connections = _Connections(selector, **configs)
        super().__init__(selector, self.connections)

    def close(self, node_id: int | None = None) -> None:
        """The client's own closes sockets and cancels tasks while its I/O thread still uses them."""
        if node_id is None:
            self._net.stop()
        super().close(node_id)


class _LenientBytes(bytearray):
    """Bytes whose slices decode whatever they hold."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return _LenientBytes(found) if isinstance(index, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _records_whatever_their_headers(batch: Any) -> Iterator[Any]:
    """The broker accepts a header whose key is not UTF-8, and the client would stop at it for ever."""
    records = iter(DefaultRecordBatch.__iter__(batch).__next__, None)
    try:
        yield from records
    except kafka.CorruptRecordError:
        batch._buffer = _LenientBytes(batch._buffer)
        yield from records


class _LenientBatch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()
    __iter__ = _records_whatever_their_headers


@dataclass(slots=True)
class _LenientBatches:
    batches: Any

    def next_batch(self) -> Any:
        if type(batch := self.batches.next_batch()) is DefaultRecordBatch:
            batch.__class__ = _LenientBatch
        return batch


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, partition: Any, batches: Any, *deserializers: Any) -> Any:
        return super()._unpack_records(partition, _LenientBatches(batches), *deserializers)

    def _contains_abort_marker(self, batch: Any) -> bool:
        """Compaction removes an old transaction marker from its batch, and leaves the empty batch."""
        return bool(batch.records_count and super()._contains_abort_marker(batch))


class _Coordinator(ConsumerCoordinator):  # type: ignore[misc]
    async def join_group_async(self, timeout_ms: float | None = None) -> bool:
        """A join that ends between two short polls would be thrown away, and the group rebalance again."""
        return bool(await super().join_group_async(self.config["session_timeout_ms"] + _JOIN_PAST_SESSION_MS))

    def need_rejoin(self) -> bool:
        """A join that new metadata set off would be forgotten if it outlasted its poll."""
        return bool(self.rejoining or super().need_rejoin())


class Consumer(KafkaConsumer):  # type: ignore[misc]
    def __init__(self, **configs: Any) -> None:
        super().__init__(**configs)
        self._fetcher.PartitionRecords = _PartitionRecords
        self._coordinator.__class__ = _Coordinator

    def poll(self, *arguments: Any, **options: Any) -> Any:
        """The client's own stays silent while a broker refuses it, as after a change of password."""
        self._manager.raise_refusal()
        return super().poll(*arguments, **options)

    def known_position(self, partition: Any) -> int:
        """Like `position`, but it never waits for the I/O thread."""
        return int(self._subscription.position(partition).offset)


@dataclass(slots=True)
class _StandIn:
    """What the client needs of a record's future when it splits a batch that was too large."""

    batch_future: Any

    def rebind(self, batch_future: Any, _index: int) -> None:
        # A flush may be waiting for the batch that is gone.
        self.batch_future._latch.set()
        self.batch_future = batch_future


class Producer(KafkaProducer):  # type: ignore[misc]
    def fill_batch(self, partition: Any, now_ms: int, records: Iterator[Record]) -> Record | None:
        """Add records to the open batch, with no future for each. Gives the first that needs `send`."""
        with self._accumulator._tp_lock(partition):
            if not (waiting := self._accumulator._batches[partition]):
                return next(records, None)
            batch = waiting[-1]
            for key, value in records:
                is_small = len(key) + len(value or b"") < _SURELY_FITS_BYTES
                if not (is_small and batch.records.append(now_ms, key, value, ())):
                    return key, value
                batch._record_futures.append(_StandIn(batch.produce_future))
        return None

    def add_to_transaction(self, topics: Iterable[str], timeout_s: float) -> None:
        """Have the open transaction end with a marker in these topics, though it writes no record there."""
        manager, partitions = self._transaction_manager, [TopicPartition(topic, 0) for topic in topics]
        for partition in partitions:
            manager.maybe_add_partition_to_transaction(partition)
        self._sender.wakeup()
        deadline = time.monotonic() + timeout_s
        while not all(map(manager.is_partition_added, partitions)) and time.monotonic() < deadline:
            time.sleep(0.01)

    def abandon(self) -> None:
        """Close, and give up on whatever is unsent. Callers confirm what they need before this."""
        with suppress(kafka.KafkaError):
            self.close(timeout=1)
        # `close` raises before it stops the sender if records are still waiting.
        self._sender.force_close()
        self._closed = True
