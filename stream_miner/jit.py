"""How kernels are compiled, cached and spread over cores."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray
from platformdirs import user_cache_path
from xxhash import xxh3_64_hexdigest

log = logging.getLogger(__name__)


# numba misses an edit to a kernel that is called from another file. So only those in `counting/bits.py`
# are called that way. That file, the constants in `counting/levels.py` and the options here name the cache.
_SHARED = b"".join(
    (Path(__file__).parent / name).read_bytes()
    for name in ("jit.py", "counting/bits.py", "counting/levels.py")
)
_CACHE = (
    Path(numba.config.CACHE_DIR or user_cache_path("stream-miner")) / f"kernels-{xxh3_64_hexdigest(_SHARED)}"
)

_CORES = min(8, numba.config.NUMBA_NUM_THREADS)
# Steps of about a nanosecond. Below this, waking a thread costs more than it saves.
_STEPS_WORTH_A_THREAD = 150_000


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use. Callers allocate, so that a kernel needs no reference counting."""
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, forceinline=True)(function)
    if not numba.config.DISABLE_JIT:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
        try:
            compiled.enable_caching()
        except RuntimeError:
            log.debug("no writable folder for compiled kernels; they are compiled at each start")
        finally:
            numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def in_parts[Part](work: Callable[[int, int], Part], steps: NDArray[Any], each: int = 1) -> list[Part]:
    """Call `work(first, end)` on ranges of equal cost, side by side. Unit i begins at `each * steps[i]`."""
    units, total = len(steps) - 1, int(steps[-1] - steps[0])
    parts = min(_CORES, each * total // _STEPS_WORTH_A_THREAD)
    if parts < 2:
        return [work(0, units)]
    cuts = np.searchsorted(steps, steps[0] + total * np.arange(1, parts) // parts).tolist()
    others = [begin(partial(work, first, end), each * total) for first, end in pairwise([*cuts, units])]
    return [work(0, cuts[0]), *(finish() for finish in others)]


def begin[Part](job: Callable[[], Part], steps: int) -> Callable[[], Part]:
    """Do a job, on another thread if its `steps` make that worth while. Gives a call for its result."""
    if _CORES < 2 or steps < _STEPS_WORTH_A_THREAD:
        result = job()
        return lambda: result
    future = _threads().submit(job)
    # Whoever asks does the job, if no thread has got to it.
    return cache(lambda: job() if future.cancel() else future.result())


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_CORES - 1, thread_name_prefix="kernel")


# A forked child inherits the pool but none of its threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.cache_clear)


class _FirstCompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("stream_miner."):
            self.said = True
            log.info("compiling the mining kernels; this takes some seconds, on first use only")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompileNotice())
