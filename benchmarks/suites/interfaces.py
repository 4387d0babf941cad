"""Every other way in and out, on a small input and a large one."""

import gzip
import sys
import time
from collections.abc import Iterator
from functools import partial

import pyarrow.csv
import pyarrow.parquet

from benchmarks.answers import counts_of
from benchmarks.commands import started, stream_miner, wall_time
from benchmarks.contest import checked_times, winner
from benchmarks.daemon_rules import check_update
from benchmarks.datasets import Dataset, zipf
from benchmarks.deployment import Deployment
from benchmarks.events import RATE, Stream
from benchmarks.peers import Pyfim
from benchmarks.run import Run
from benchmarks.subscriber import Subscriber
from benchmarks.tables import Figure, Row, Table, Target, speedup
from benchmarks.timing import best_warm_time, timed
from benchmarks.workloads import Workload, available
from stream_miner import mine

_WORKLOADS = [Workload("Complete Journey", 31), Workload("mushroom.dat", 813)]
_MOST_CONFIDENT = {"min_confidence": 0.9, "max_consequent": 1}
_MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def measure(run: Run) -> Table:
    sizes = [5_000] if run.quick else [10_000, 500_000]
    rows = [row for workload, dataset in available(_WORKLOADS, run) for row in _python(workload, dataset)]
    rows += [row for size in sizes for row in _files(run, Stream(zipf(size)))]
    rows += _ten_times(run)
    rows += _daemon(run, window_s=run.size(1_000, 10))
    return Table(
        "Interfaces",
        "Commands are timed once, from launch to exit, on generated baskets of ten items. Thresholds are the "
        "defaults unless a row names them.",
        rows,
    )


def _python(workload: Workload, dataset: Dataset) -> Iterator[Row]:
    table, min_count = dataset.code_table(), workload.min_count
    for kind in ("closed", "maximal"):
        seconds, found = best_warm_time(lambda kind=kind: getattr(mine(table, min_count=min_count), kind))
        methods = [Pyfim(name, target=kind[0]) for name in ("eclat", "fpgrowth")]
        peers_s = checked_times(methods, dataset, min_count, counts_of(found))
        yield speedup(f"{workload}: {len(found):,} {kind} itemsets", Figure(seconds, "s"), winner(peers_s))
    # Dense data has too many rules for any budget at the default confidence.
    limits = _MOST_CONFIDENT if dataset.catalogue < 1_000 else {}
    results = [mine(table, min_count=min_count, **limits) for _ in range(3)]
    seconds, rules = min(timed(partial(lambda result: len(result.rules), result)) for result in results)
    named = "".join(f", {name} {value}" for name, value in limits.items())
    yield _per_second(f"{workload}{named}: {rules:,} rules from the itemsets", rules, seconds)


def _files(run: Run, stream: Stream) -> Iterator[Row]:
    size = len(stream.baskets)
    files = {suffix: stream.write(run.folder / f"baskets.{suffix}") for suffix in ("dat", "csv", "jsonl")}
    files["parquet"] = run.folder / "baskets.parquet"
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(files["csv"]), files["parquet"])
    for suffix, file in files.items():
        columns = {"id_field": "id", "items_field": "item"} if suffix in ("csv", "parquet") else {}
        # A high support leaves little but the reading.
        seconds = wall_time(stream_miner("mine", file, min_support=0.05, **columns))
        yield _per_second(f"`mine` at support 0.05, {size:,} baskets as .{suffix}", size, seconds)
    windows = {"window": f"{size * 1000 // RATE // 5}ms", "slide": f"{size * 1000 // RATE // 50}ms"}
    seconds = wall_time(stream_miner("replay", files["jsonl"], min_support=0.01, output="json", **windows))
    yield _per_second(f"`replay` at support 0.01, {size:,} baskets in 50 slides, JSON out", size, seconds)
    with Deployment(run) as deployment:
        feed = stream_miner("feed", files["jsonl"], kafka=deployment.kafka, input_topic=deployment.input)
        yield _per_second(f"`feed`, {size:,} baskets", size, wall_time(feed))


def _ten_times(run: Run) -> Iterator[Row]:
    if not (packed := run.find("online_retail.csv.gz")):
        return
    header, *lines = gzip.decompress(packed.read_bytes()).splitlines(keepends=True)
    lines, file, costs = lines[: run.size(len(lines), 20_000)], run.folder / "retail.csv", []
    for copies in (1, 10):
        with file.open("wb") as written:
            written.write(header)
            # Each copy has invoices and years of its own.
            for copy in range(copies):
                written.writelines(b"%d" % copy + line.replace(b",201", b",2%d1" % copy) for line in lines)
        columns = {"id_field": "InvoiceNo", "items_field": "StockCode", "time_field": "InvoiceDate"}
        costs.append(_cost(stream_miner("mine", file, min_support=0.02, **columns)))
    for what, once, tenfold in zip(("time", "peak memory"), *costs, strict=True):
        ratio = Figure(tenfold.value / once.value, "x")
        yield Row(f"`mine` on ten times Online Retail, {what}", tenfold, once, ratio, Target("at most", 10))


def _cost(command: list[str]) -> tuple[Figure, Figure]:
    # A child's peak starts from its parent's size, so a small process stands between.
    with started([sys.executable, "-c", _MEASURE, *command]) as process:
        process.finish()
        seconds, peak_kib = map(float, process.said().split()[-2:])
    return Figure(seconds, "s"), Figure(peak_kib * 1024, "bytes")


def _daemon(run: Run, window_s: int) -> Iterator[Row]:
    slide_s = max(1, window_s // 100)
    window, slide = window_s * RATE, slide_s * RATE
    stream = Stream(zipf(window + slide))
    settings = {"window": f"{window_s}s", "slide": f"{slide_s}s", "grace": "0s", "skip_backlog": True}
    with Deployment(run) as deployment:
        daemon = deployment.daemon(until_idle=True, **settings)
        deployment.load(stream.part(0, window))
        yield _per_second(f"`run --until-idle`, first start on {window:,} baskets", window, wall_time(daemon))
        deployment.load(stream.part(window, window + slide))
        yield Row("the same restarted, with one more slide to publish", Figure(wall_time(daemon), "s"))
        began = time.perf_counter()
        arrived, update = Subscriber(deployment).wait_for()
        check_update(update, stream)
        rules = f"{len(update.rules):,} rules"
        yield Row(f"`subscribe()`, until it holds the current {rules}", Figure(arrived - began, "s"))
        watch = stream_miner("watch", "--once", kafka=deployment.kafka, output_topic=deployment.output)
        yield Row(f"`watch --once --output json`, {rules}", Figure(wall_time([*watch, "--output=json"]), "s"))


def _per_second(work: str, units: int, seconds: float) -> Row:
    return Row(work, Figure(seconds, "s", str(Figure(units / seconds, "/s"))))
