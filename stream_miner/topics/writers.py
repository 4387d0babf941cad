"""Plain writers: events into the input topic, and refused ones into the rejected topic."""

from collections.abc import Iterable
from typing import Any, Self

from kafka.errors import MessageSizeTooLargeError

from stream_miner.errors import InputError
from stream_miner.settings import Settings
from stream_miner.topics.admin import MAX_REJECTED_BYTES
from stream_miner.topics.clients import close_producer, confirm, kafka_errors, producer


class _Writer:
    """Records carry the current time: brokers refuse future ones, and retention deletes old ones at once."""

    def __init__(self, settings: Settings, topic: str, **options: Any) -> None:
        self._topic = topic
        self._client = producer(settings, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_producer(self._client)


class EventWriter(_Writer):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.input_topic)
        self._written = 0

    @kafka_errors()
    def write(self, events: Iterable[bytes]) -> None:
        """Partitions take turns, so that none falls silent and counts as idle while there is more to come."""
        partitions, send = len(self._client.partitions_for(self._topic)), self._client.send
        try:
            sent = [
                send(self._topic, event, partition=turn % partitions)
                for turn, event in enumerate(events, self._written)
            ]
            confirm(self._client, sent)
        except MessageSizeTooLargeError:
            raise InputError(
                f"a basket is larger than topic {self._topic} or the client's max_request_size allows"
            ) from None
        self._written += len(sent)


class RejectedWriter(_Writer):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, settings.rejected_topic, max_request_size=MAX_REJECTED_BYTES)

    @kafka_errors()
    def write(self, rejected: list[tuple[Any, str]]) -> None:
        """Each input record's key, value and headers, with headers that say where and why it failed."""
        try:
            sent = [self._send(record, reason) for record, reason in rejected]
            confirm(self._client, sent)
        except MessageSizeTooLargeError:
            for record, reason in rejected:
                self._write_what_fits(record, reason)

    def _write_what_fits(self, record: Any, reason: str) -> None:
        try:
            confirm(self._client, [self._send(record, reason)])
        except MessageSizeTooLargeError:
            pointer = record._replace(key=None, value=None, headers=[])
            confirm(self._client, [self._send(pointer, f"{reason}; it is too large to copy here")])

    def _send(self, record: Any, reason: str) -> Any:
        about = {
            "topic": record.topic,
            "partition": record.partition,
            "offset": record.offset,
            "reason": reason,
        }
        # The client sends neither a null header nor a record that is all null.
        headers = [(name, value or b"") for name, value in record.headers]
        headers += [(name, str(value).encode(errors="replace")) for name, value in about.items()]
        value = b"" if record.value is None and record.key is None else record.value
        return self._client.send(self._topic, value, key=record.key, headers=headers)
