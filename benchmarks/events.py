"""A data set as a steady stream of events with ids and times, and as files."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.datasets import Dataset

# Midnight on 1 January 2020, which is a multiple of every slide used here.
START_S = 1_577_836_800
RATE = 1_000


def seconds_in(time: str) -> int:
    """How far into the stream a window's start or end lies."""
    return round(datetime.fromisoformat(time).timestamp()) - START_S


@dataclass(frozen=True)
class Stream:
    """Baskets from number `first` on, at `rate` a second of event time."""

    baskets: Dataset
    rate: int = RATE
    first: int = 0

    def part(self, first: int, end: int) -> Stream:
        return Stream(self.baskets[first:end], self.rate, self.first + first)

    def as_json(self) -> list[bytes]:
        ids, times = self._ids_and_times()
        items = pc.binary_join(self.baskets.name_column(), '","')
        pieces = '{"id":"', ids, '","timestamp":"', times, '","items":["', items, '"]}'
        return pc.binary_join_element_wise(*pieces, "").cast(pa.binary()).to_pylist()

    def write(self, file: Path) -> Path:
        """By the suffix: a basket a line, an event a line, or an item a row."""
        if file.suffix == ".dat":
            file.write_text("\n".join(pc.binary_join(self.baskets.name_column(), " ").to_pylist()))
        elif file.suffix == ".jsonl":
            file.write_bytes(b"\n".join(self.as_json()))
        else:
            items = self.baskets.name_column()
            ids, times = (column.take(items.value_parent_indices()) for column in self._ids_and_times())
            pyarrow.csv.write_csv(pa.table({"id": ids, "timestamp": times, "item": items.flatten()}), file)
        return file

    def _ids_and_times(self) -> tuple[pa.Array, pa.Array]:
        numbers = self.first + np.arange(len(self.baskets))
        times = pa.array(START_S * 1000 + numbers * 1000 // self.rate, pa.timestamp("ms")).cast(pa.string())
        return (
            pc.binary_join_element_wise("order-", pa.array(numbers).cast(pa.string()), ""),
            pc.binary_join_element_wise(pc.replace_substring(times, " ", "T"), "Z", ""),
        )
