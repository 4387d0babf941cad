"""Where a worker's loops leave their figures for its HTTP process: shared memory, with no file behind it.

Each number has one writer, so none needs a lock, and a frozen or killed process holds nobody up.
"""

import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.sharedctypes import RawArray

from stream_miner.monitoring.health import Pulse
from stream_miner.monitoring.metrics import BUCKETS_S, OF_LOOPS, STAGES, Metric

_LOOPS = {"all": ("ingest", "miner"), "ingest": ("ingest",), "mine": ("miner",), "serve": ()}


class LoopMetrics:
    """A child process can be given it only as the child starts."""

    def __init__(self, role: str) -> None:
        self.pulses = {loop: Pulse(loop) for loop in _LOOPS[role]}
        # A total, and for a histogram then each bucket's own count.
        self._numbers = {
            (metric.name, label): RawArray("d", 1 + len(BUCKETS_S) if metric.kind == "histogram" else 1)
            for metric in OF_LOOPS
            for label in metric.label_values
        }

    def add(self, metric: Metric, amount: float = 1, label: str = "") -> None:
        self._numbers[metric.name, label][0] += amount

    def note_time(self, stage: str, seconds: float) -> None:
        numbers = self._numbers[STAGES.name, stage]
        numbers[0] += seconds
        numbers[1 + bisect_left(BUCKETS_S, seconds)] += 1

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        began = time.monotonic()
        yield
        self.note_time(stage, time.monotonic() - began)

    def read(self, metric: Metric, label: str = "") -> list[float]:
        return list(self._numbers[metric.name, label])
