"""Wall time of calls in this process."""

import gc
import time
from collections.abc import Callable

_MOST_REPEATS = 7
_ENOUGH_S = 0.7


def timed[Value](call: Callable[[], Value]) -> tuple[float, Value]:
    """With the collector off, as in `timeit`: it would charge the call for walking the benchmark's data."""
    gc.disable()
    try:
        began = time.perf_counter()
        value = call()
        return time.perf_counter() - began, value
    finally:
        gc.enable()


def best_time[Value](call: Callable[[], Value]) -> tuple[float, Value]:
    """The least of several runs, or of fewer if they are slow."""
    times_s: list[float] = []
    while len(times_s) < _MOST_REPEATS and sum(times_s) < _ENOUGH_S:
        seconds, value = timed(call)
        times_s.append(seconds)
    return min(times_s), value


def best_warm_time[Value](call: Callable[[], Value]) -> tuple[float, Value]:
    """For the product, whose first call may load or compile kernels."""
    call()
    return best_time(call)
