"""A supermarket chain: a billion baskets a day, ten million of them in the window."""

import time
from contextlib import suppress

import psutil

from benchmarks.answers import check_equal
from benchmarks.commands import Process, started
from benchmarks.datasets import zipf
from benchmarks.deployment import Deployment
from benchmarks.events import Stream, seconds_in
from benchmarks.run import Run
from benchmarks.tables import Figure, Row, Table, Target

_CATALOGUE, _RATE = 100_000, 11_600
_WINDOW_S, _DEFAULT_SLIDE_S = 863, 300
# Five slides, of which the last three drop baskets, and then a little more than the default grace.
_LAST_END_S = 5 * _DEFAULT_SLIDE_S
_STREAM_S = _LAST_END_S + 15
_GENERATED_AT_A_TIME_S = 15


def measure(run: Run) -> Table:
    rate = run.size(_RATE, 58)
    events, window = rate * _STREAM_S, rate * _WINDOW_S
    # Compressed, since the topic would otherwise take over 3 GB of disk.
    with Deployment(run, compression="lz4") as deployment:
        for first in range(0, events, step := rate * _GENERATED_AT_A_TIME_S):
            deployment.load(Stream(zipf(step, _CATALOGUE, seed=first), rate, first))
        empty = _redis_bytes(deployment)
        memory, stored = [], []
        began = time.perf_counter()
        with started(
            deployment.daemon(until_idle=True, skip_backlog=False, window=f"{_WINDOW_S}s")
        ) as daemon:
            # At the rate that counts as keeping up, the stream would be over by then.
            while daemon.handle.poll() is None and time.perf_counter() < began + _STREAM_S:
                memory.append(_resident_bytes(daemon))
                stored.append(_redis_bytes(deployment) - empty)
                time.sleep(0.05)
            daemon.finish(timeout_s=0)
        seconds = time.perf_counter() - began
        left = _redis_bytes(deployment) - empty
        closed = [summary for summary in deployment.summaries() if summary["final"]]
    ends_s = range(_DEFAULT_SLIDE_S, _LAST_END_S + 1, _DEFAULT_SLIDE_S)
    check_equal(
        {seconds_in(summary["window_end"]): summary["baskets"] for summary in closed},
        {end_s: rate * min(end_s, _WINDOW_S) for end_s in ends_s},
        "baskets by window's end",
    )

    def in_redis(when: str, size: int) -> Row:
        work = f"Redis, for each basket of the window, {when}"
        return Row(work, Figure(size / window, "bytes"), target=Target("under", 100))

    return Table(
        "A supermarket chain",
        f"{events:,} events with ids and times, {rate:,} a second of event time, each with ten of "
        f"{_CATALOGUE:,} Zipf-distributed items. The window of {_WINDOW_S} s holds {window:,}. Slide and "
        f"thresholds are the defaults, which give {closed[-1]['rules']:,} rules at count "
        f"{closed[-1]['min_count']:,}. The daemon reads the events as a backlog, and publishes every window.",
        [
            Row(
                "baskets, from launch to exit",
                Figure(events / seconds, "/s"),
                target=Target("at least", _RATE),
                raw={"summaries": closed},
            ),
            Row(
                "resident memory of the daemon's processes together, at the peak",
                Figure(max(memory), "bytes"),
                target=Target("under", 2e9),
                raw={"resident_bytes": memory, "redis_bytes": stored},
            ),
            in_redis("after the last update", left),
            in_redis("at the peak, with the next slide and unread backlog", max(stored)),
        ],
    )


def _resident_bytes(daemon: Process) -> int:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(daemon.handle.pid)
        return sum(process.memory_info().rss for process in [parent, *parent.children(recursive=True)])
    return 0


def _redis_bytes(deployment: Deployment) -> int:
    return deployment.redis.info("memory")["used_memory"]
