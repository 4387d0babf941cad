"""How long a user waits for a small command."""

import time
from statistics import median

from benchmarks.commands import started, stream_miner, wall_time
from benchmarks.datasets import zipf
from benchmarks.events import Stream
from benchmarks.run import Run
from benchmarks.tables import Figure, Row, Table, Target


def measure(run: Run) -> Table:
    repeats = run.size(5, 1)
    file = run.find("groceries.csv") or Stream(zipf(9_835, 169, length=4)).write(run.folder / "generated.dat")
    mine = stream_miner("mine", file)
    wall_time(mine)
    rows = [
        _median("`--help`", stream_miner("--help"), repeats, 0.3),
        _median(f"`mine {file.name}`, kernels cached", mine, repeats, 1.5),
    ]
    if not run.quick:
        rows.append(_first_use(mine, run))
    return Table("Starting up", f"From launch to exit, the median of {repeats}.", rows)


def _median(work: str, command: list[str], repeats: int, limit_s: float) -> Row:
    times_s = [wall_time(command) for _ in range(repeats)]
    return Row(
        work, Figure(median(times_s), "s"), target=Target("at most", limit_s), raw={"times_s": times_s}
    )


def _first_use(command: list[str], run: Run) -> Row:
    began = time.perf_counter()
    with started(command, NUMBA_CACHE_DIR=str(run.folder / "no-kernels-yet")) as process:
        process.finish()
        seconds = time.perf_counter() - began
        if "compiling" not in process.said():
            raise process.failure("did not say that it was compiling")
    return Row("the same on first use, timed once; it says that it is compiling", Figure(seconds, "s"))
