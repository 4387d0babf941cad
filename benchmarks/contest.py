"""Finds a peer's best method for some data, and times it once its answer has proved equal to ours."""

import math
import multiprocessing
import signal
from collections.abc import Mapping, Sequence
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from benchmarks.answers import check_equal
from benchmarks.datasets import Dataset
from benchmarks.peers import Method
from benchmarks.run import BenchmarkError
from benchmarks.tables import Figure
from benchmarks.timing import best_time, timed

_FIRST_LIMIT_S = 120
# A method goes on if it comes this close to the best of its library.
_CLOSE = 1.2
_COLD_START_S = 0.15
_MOST_TRIAL_BASKETS = 250_000
_SECOND_TRY_BELOW_S = 0.3

# Not forked from this process, since rusket's threads would be missing in the child.
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload([__name__])


def finalists(methods: Sequence[Method], dataset: Dataset, min_count: int) -> list[Method]:
    """Each library's quickest, best first. Some would take hours, so trials run in processes of their own."""
    stride = math.ceil(len(dataset) / _MOST_TRIAL_BASKETS)
    dataset, min_count = dataset[::stride], math.ceil(min_count / stride)
    best_s: dict[str, float] = {}
    times_s: dict[Method, float] = {}
    for method in methods:
        so_far_s = best_s.get(method.library, _FIRST_LIMIT_S)
        times_s[method] = _trial(method, dataset, min_count, limit_s=_CLOSE * so_far_s + _COLD_START_S)
        best_s[method.library] = min(so_far_s, times_s[method])
    close = [method for method in methods if times_s[method] <= _CLOSE * best_s[method.library]]
    if failed := best_s.keys() - {method.library for method in close}:
        raise BenchmarkError(f"no method of {' or '.join(failed)} finished")
    return sorted(close, key=times_s.__getitem__)


def checked_times(
    methods: Sequence[Method], dataset: Dataset, min_count: int, ours: Mapping[Any, Any]
) -> dict[str, float]:
    times_s = {}
    for method in methods:
        times_s[str(method)], mined = best_time(partial(method.mine, method.prepare(dataset), min_count))
        check_equal(ours, method.answer(mined, dataset), f"{method} at count {min_count:,}")
    return times_s


def winner(times_s: Mapping[str, float]) -> Figure:
    name = min(times_s, key=times_s.__getitem__)
    return Figure(times_s[name], "s", name)


def _trial(method: Method, dataset: Dataset, min_count: int, limit_s: float) -> float:
    reader, writer = _processes.Pipe(duplex=False)
    process = _processes.Process(target=_try_within, args=(method, dataset, min_count, limit_s, writer))
    process.start()
    process.join(2 * limit_s + 60)
    process.kill()
    with reader, writer:
        if process.exitcode not in (0, -signal.SIGALRM):
            raise BenchmarkError(f"{method} failed with status {process.exitcode}")
        return reader.recv() if reader.poll() else math.inf


def _try_within(method: Method, dataset: Dataset, min_count: int, limit_s: float, writer: Connection) -> None:
    mine = partial(method.mine, method.prepare(dataset), min_count)
    # Left unhandled, the alarm ends the process even inside C or Rust.
    signal.setitimer(signal.ITIMER_REAL, limit_s)
    seconds = timed(mine)[0]
    signal.setitimer(signal.ITIMER_REAL, 0)
    writer.send(min(seconds, timed(mine)[0]) if seconds < _SECOND_TRY_BELOW_S else seconds)
