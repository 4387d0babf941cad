"""The daemon publishing every window of a backlog, against Quix Streams with pyfim."""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import programs
from benchmarks.answers import MIN_CONFIDENCE, check_equal
from benchmarks.commands import wall_time
from benchmarks.contest import finalists
from benchmarks.daemon_rules import MAX_LENGTH
from benchmarks.deployment import Deployment
from benchmarks.events import RATE, seconds_in
from benchmarks.peers import Pyfim
from benchmarks.run import BenchmarkError, Run
from benchmarks.suites.backlog import Backlog
from benchmarks.tables import Figure, Row, Table, Target, speedup

_QUIX_PYTHON = Path(sys.prefix) / "quix" / "bin" / "python"
_QUIX_PROGRAM = Path(programs.__file__).with_name("quix_rules.py")
_COMPARED_FIELDS = ("change", "baskets", "count", "antecedent_count", "consequent_count")


def measure(run: Run) -> Table:
    if not _QUIX_PYTHON.exists():
        raise BenchmarkError("Quix Streams needs an environment of its own, which `make bench` creates")
    backlog = Backlog(run)
    # pyfim makes no rules with longer consequents, and making them in Python would slow the peer.
    settings = backlog.settings(max_consequent=1)
    filling, full = backlog.window_s // backlog.slide_s, run.size(10, 2)
    # A Quix window holds the events of one key, so all have the same one.
    with Deployment(run, partitions=1) as deployment:
        deployment.load(backlog.stream, key=b"all")
        daemon_s = wall_time(deployment.daemon(until_idle=True, skip_backlog=False, grace="0s", **settings))
        quix_output = f"{deployment.name}-quix"
        report = _run_quix(run, deployment, backlog, settings["min_count"], quix_output, filling + full)
        ours, theirs = (dict(_changes(deployment, topic)) for topic in (deployment.output, quix_output))
    windows = backlog.events // (backlog.slide_s * RATE)
    if (len(ours), len(theirs)) != (windows, filling + full):
        raise BenchmarkError(f"the daemon published {len(ours)} windows, and Quix Streams {len(theirs)}")
    for end_s, changes in theirs.items():
        check_equal(ours[end_s], changes, f"the window that ends after {end_s} s")

    filled_s, lead_s = report["finished_s"][filling - 1], report["finished_s"][-1]
    quix_s = lead_s + (windows - len(theirs)) * (lead_s - filled_s) / full
    row = speedup(
        f"{windows} windows",
        Figure(daemon_s, "s", str(Figure(backlog.events / daemon_s, "/s"))),
        Figure(quix_s, "s", f"projected from {Figure(lead_s, 's')} for the first {len(theirs)}"),
        Target("at least", 10),
        headline="every window (Quix Streams with pyfim)",
        raw=report,
    )
    switched_on_s = _with_features(run, backlog, settings, windows)
    switched_on = Row(
        "the same with features on, against plain",
        Figure(switched_on_s, "s", str(Figure(backlog.events / switched_on_s, "/s"))),
        Figure(daemon_s, "s"),
        Figure(switched_on_s / daemon_s, "x"),
    )
    return Table(
        "Publishing every window of a backlog",
        f"{backlog} of one consequent, in one partition. The daemon is timed from launch to exit. "
        f"Quix Streams {report['version']} feeds pyfim and publishes the same records, with no changelog and "
        f"no transactions. It is timed from its first event on the first {len(theirs)} windows only; the "
        f"rest are projected at the pace of the last {full}, which are full. The features are named fields, "
        "`exclude`, `min_lift`, `prune_redundant`, `trend` and the hour as an item; that ratio is of cost.",
        [row, switched_on],
    )


def _with_features(run: Run, backlog: Backlog, settings: dict[str, object], windows: int) -> float:
    fields = {"id_field": "id", "time_field": "timestamp", "items_field": "items"}
    choices = {"exclude": "bag", "min_lift": 0.9, "prune_redundant": True}
    extras = {"trend": f"{2 * backlog.slide_s}s", "time_dimension": "hour"}
    with Deployment(run, partitions=1) as deployment:
        deployment.load(backlog.stream, key=b"all")
        command = deployment.daemon(
            until_idle=True, skip_backlog=False, grace="0s", **settings | fields | choices | extras
        )
        seconds, summaries = wall_time(command), deployment.summaries()
    if len(summaries) != windows or not summaries[-1]["rules"]:
        raise BenchmarkError(f"with features on, {len(summaries)} windows end in {summaries[-1:]}")
    return seconds


def _run_quix(
    run: Run, deployment: Deployment, backlog: Backlog, min_count: Any, output: str, windows: int
) -> dict[str, Any]:
    methods = [Pyfim(name, True, max_length=MAX_LENGTH) for name in ("eclat", "fpgrowth", "apriori")]
    report = run.folder / "quix.json"
    settings = {
        "kafka": deployment.kafka,
        "input": deployment.input,
        "output": output,
        "state": str(run.folder / "quix-state"),
        "report": str(report),
        "window_s": backlog.window_s,
        "slide_s": backlog.slide_s,
        "windows": windows,
        "method": finalists(methods, backlog.stream.baskets[: backlog.window_s * RATE], min_count)[0].method,
        "min_count": min_count,
        "min_confidence": float(MIN_CONFIDENCE),
        "max_length": MAX_LENGTH,
    }
    deployment.create(output)
    deployment.create(f"{output}.windows")
    wall_time([_QUIX_PYTHON, _QUIX_PROGRAM, json.dumps(settings)])
    return json.loads(report.read_bytes())


def _changes(deployment: Deployment, output: str) -> Iterator[tuple[int, dict[bytes, Any]]]:
    """Each window's end, with the rule records that it wrote."""
    records = iter(deployment.read(output))
    for summary in deployment.summaries(output):
        written = islice(records, summary["added"] + summary["updated"] + summary["removed"])
        yield seconds_in(summary["window_end"]), {key: value and _compared(value) for key, value in written}


def _compared(value: bytes) -> list[Any]:
    rule = json.loads(value)
    return [rule[field] for field in _COMPARED_FIELDS]
