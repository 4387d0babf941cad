"""Two records on which kafka-python's consumer would fail for ever. Each has a test on a real broker."""

from typing import Any

from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatch

_contains_abort_marker = Fetcher.PartitionRecords._contains_abort_marker
_next_record = DefaultRecordBatch.__next__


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


def apply() -> None:
    Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker_unless_emptied
    DefaultRecordBatch.__next__ = _next_record_whatever_its_headers
