"""All frequent itemsets of a data set that every miner must first read from Python lists."""

from benchmarks.run import Run
from benchmarks.suites.scratch import TARGET_ROWS, compare
from benchmarks.tables import Table, with_mean


def measure(run: Run) -> Table:
    rows = list(compare(run, from_names=True))
    return Table(
        "Itemsets from scratch, from Python lists",
        "Every miner starts from the same lists of strings. rusket's time includes turning them into arrays.",
        with_mean(rows, TARGET_ROWS, 2, "from scratch, lists (pyfim, rusket)"),
    )
