"""The daemon clearing a backlog, against a loop that only polls it."""

import sys

from benchmarks.commands import wall_time
from benchmarks.daemon_rules import check_update, count_for_rules
from benchmarks.datasets import zipf
from benchmarks.deployment import Deployment
from benchmarks.events import RATE, Stream, seconds_in
from benchmarks.programs import bare_poll
from benchmarks.run import BenchmarkError, Run
from benchmarks.subscriber import Subscriber
from benchmarks.tables import Figure, Row, Table, Target


class Backlog:
    """The events and windows that the `publishing` suite also uses."""

    def __init__(self, run: Run) -> None:
        self.slide_s = run.size(10, 1)
        self.window_s = 20 * self.slide_s
        self.events = run.size(2_000_000, 60_000)
        self.stream = Stream(zipf(self.events))

    def settings(self, **mining: object) -> dict[str, object]:
        min_count = count_for_rules(self.stream.baskets[: self.window_s * RATE], 1_000, **mining)
        return {"window": f"{self.window_s}s", "slide": f"{self.slide_s}s", "min_count": min_count, **mining}

    def __str__(self) -> str:
        return (
            f"{self.events:,} JSON events of ten items, {self.window_s * RATE:,} a window and "
            f"{self.slide_s * RATE:,} a slide, with about 1,000 rules"
        )


def measure(run: Run) -> Table:
    backlog = Backlog(run)
    settings, events = backlog.settings(), backlog.events
    if not run.quick:
        # Not counted: it may compile kernels, and meets a cold broker.
        _clear(run, backlog.stream.part(0, backlog.window_s * RATE), settings)
    idle_s = _clear(run, backlog.stream.part(0, 10), settings)
    whole_s = _clear(run, backlog.stream, settings)
    net_s = [max(whole - idle, 1e-3) for whole, idle in zip(whole_s, idle_s, strict=True)]
    return Table(
        "Clearing a backlog",
        f"{backlog}, in three partitions. `run --skip-backlog --until-idle` against a kafka-python loop that "
        "only polls.",
        [
            _rates("from launch to exit", events, *whole_s, Target("at least", 0.55)),
            _rates("less the time that each takes on ten events", events, *net_s),
        ],
    )


def _clear(run: Run, stream: Stream, settings: dict[str, object]) -> tuple[float, float]:
    """The seconds that the daemon takes, and the bare loop."""
    events = len(stream.baskets)
    with Deployment(run) as deployment:
        deployment.load(stream)
        topic = deployment.kafka, deployment.input, deployment.partitions
        bare_s = wall_time([sys.executable, bare_poll.__file__, *topic, events])
        daemon_s = wall_time(deployment.daemon(until_idle=True, skip_backlog=True, **settings))
        _, update = Subscriber(deployment).wait_for()
    if seconds_in(update.summary.window_end) * stream.rate < events:
        raise BenchmarkError(f"the daemon stopped short, at {update.summary}")
    check_update(update, stream)
    return daemon_s, bare_s


def _rates(work: str, events: int, daemon_s: float, bare_s: float, target: Target | None = None) -> Row:
    ours, theirs = Figure(events / daemon_s, "/s"), Figure(events / bare_s, "/s", "bare loop")
    return Row(
        work, ours, theirs, Figure(bare_s / daemon_s, "%"), target, raw={"seconds": [daemon_s, bare_s]}
    )
