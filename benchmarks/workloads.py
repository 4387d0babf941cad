"""Data sets by name, with the thresholds at which they are mined."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import click

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.run import Run

_QUICK_SHRINK = 20

_ALWAYS_THERE: dict[str, Callable[[], Dataset]] = {
    "Complete Journey": datasets.complete_journey,
    "generated Zipf": lambda: datasets.zipf(210_000),
    "generated habits": lambda: datasets.habits(110_000),
    "generated small shop": lambda: datasets.zipf(20_000, catalogue=300, length=5),
}


class Workload(NamedTuple):
    # A file's name, or a data set that needs no file.
    source: str
    min_count: int
    # The others show whether the speed holds on data and thresholds that nothing was tuned to.
    has_target: bool = True
    window: int = 0

    def __str__(self) -> str:
        window = f", window {self.window:,}" if self.window else ""
        return f"{self.source.partition('.')[0]}{window}, count {self.min_count:,}"


def available(workloads: Sequence[Workload], run: Run) -> Iterator[tuple[Workload, Dataset]]:
    """Those whose data is there. A quick run takes only every other one."""
    for workload in workloads[:: run.size(1, 2)]:
        if (dataset := _load(workload.source, run)) is None:
            click.echo(f"no {workload.source} under --data: leaving out {workload}", err=True)
        else:
            yield _shrunk(workload) if run.quick else workload, dataset


@cache
def _load(source: str, run: Run) -> Dataset | None:
    if source in _ALWAYS_THERE:
        dataset = _ALWAYS_THERE[source]()
    elif file := run.find(source):
        dataset = datasets.read(file)
    else:
        return None
    return dataset[::_QUICK_SHRINK] if run.quick else dataset


def _shrunk(workload: Workload) -> Workload:
    # At the same support, a small sample has far more itemsets by chance.
    min_count = 7 + int(1.3 * workload.min_count / _QUICK_SHRINK)
    return workload._replace(min_count=min_count, window=workload.window // _QUICK_SHRINK)
