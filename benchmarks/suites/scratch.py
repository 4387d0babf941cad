"""All frequent itemsets of a data set that is already in arrays."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

from benchmarks.answers import counts_of
from benchmarks.contest import checked_times, finalists, winner
from benchmarks.datasets import Dataset
from benchmarks.peers import Method, itemset_methods
from benchmarks.run import Run
from benchmarks.tables import Figure, Row, Table, Target, speedup, with_mean
from benchmarks.timing import best_warm_time
from benchmarks.workloads import Workload, available
from stream_miner import Result, mine

_WORKLOADS = [
    Workload("retail.dat", 88),
    Workload("retail.dat", 18),
    Workload("T10I4D100K.dat", 100),
    Workload("BMS-WebView-2.dat", 78),
    Workload("Complete Journey", 31),
    Workload("mushroom.dat", 813),
    Workload("chess.dat", 1_918),
    Workload("T10I4D100K.dat", 20, has_target=False),
    Workload("Complete Journey", 300, has_target=False),
    Workload("generated Zipf", 100, has_target=False),
    Workload("generated habits", 100, has_target=False),
]
TARGET_ROWS = sum(workload.has_target for workload in _WORKLOADS)


def measure(run: Run) -> Table:
    rows = list(compare(run, from_names=False))
    return Table(
        "Itemsets from scratch, from arrays",
        "`mine` on an Arrow table with a list column of integers. rusket gets its own arrays, and pyfim "
        "lists of integers.",
        with_mean(rows, TARGET_ROWS, 3, "from scratch, arrays (pyfim, rusket)"),
    )


def compare(run: Run, from_names: bool) -> Iterator[Row]:
    for workload, dataset in available(_WORKLOADS, run):
        baskets = dataset.name_lists() if from_names else dataset.code_table()
        seconds, result = best_warm_time(partial(itemsets_by, mine, baskets, min_count=workload.min_count))
        methods = [replace(each, from_names=from_names) for each in _finalists(dataset, workload.min_count)]
        peers_s = checked_times(methods, dataset, workload.min_count, counts_of(result.itemsets))
        yield speedup(
            f"{workload}: {len(result.itemsets):,} itemsets",
            Figure(seconds, "s"),
            winner(peers_s),
            Target("at least", 1) if workload.has_target else None,
            raw={"peers_s": peers_s},
        )


def itemsets_by(miner: Callable[..., Result], baskets: Any, **settings: object) -> Result:
    """Asks for their number, so that no work can be put off until after the clock stops."""
    result = miner(baskets, **settings)
    len(result.itemsets)
    return result


@cache
def _finalists(dataset: Dataset, min_count: int) -> list[Method]:
    return finalists(itemset_methods(dataset), dataset, min_count)
