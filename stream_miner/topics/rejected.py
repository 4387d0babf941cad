"""Copies the events that ingest refuses to the rejected topic."""

from typing import Any, Self

from stream_miner.settings import Settings
from stream_miner.topics.admin import MAX_REJECTED_BYTES
from stream_miner.topics.clients import TOO_LARGE, confirm, kafka_errors, producer


class RejectedWriter:
    """Records carry the current time: brokers refuse future ones, and retention deletes old ones at once."""

    def __init__(self, settings: Settings) -> None:
        self._topic = settings.rejected_topic
        self._client = producer(settings, max_request_size=MAX_REJECTED_BYTES)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.abandon()

    @kafka_errors()
    def write(self, rejected: list[tuple[Any, str]]) -> None:
        """Each input record's key, value and headers, with headers that say where and why it failed."""
        try:
            sent = [self._send(record, reason) for record, reason in rejected]
            confirm(self._client, sent)
        except TOO_LARGE:
            for record, reason in rejected:
                self._write_what_fits(record, reason)

    def _write_what_fits(self, record: Any, reason: str) -> None:
        try:
            confirm(self._client, [self._send(record, reason)])
        except TOO_LARGE:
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
