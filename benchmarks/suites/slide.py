"""One slide of 1%, against mining the whole window again."""

from functools import partial
from statistics import mean

from benchmarks.answers import Counts, counts_of
from benchmarks.contest import checked_times, finalists, winner
from benchmarks.datasets import Dataset
from benchmarks.peers import itemset_methods
from benchmarks.run import Run
from benchmarks.suites.scratch import itemsets_by
from benchmarks.tables import Figure, Row, Table, Target, speedup, with_mean
from benchmarks.timing import timed
from benchmarks.workloads import Workload, available
from stream_miner import SlidingMiner
from stream_miner.engine.playback import warm_up

_WORKLOADS = [
    Workload("retail.dat", 50, window=50_000),
    Workload("retail.dat", 15, window=50_000),
    Workload("Complete Journey", 20, window=100_000),
    Workload("retail.dat", 1_000, window=1_000_000),
    Workload("BMS-WebView-2.dat", 100, has_target=False, window=50_000),
    Workload("generated Zipf", 100, has_target=False, window=100_000),
    Workload("generated habits", 50, has_target=False, window=50_000),
]
_WARM_UP_SLIDES = 5


def measure(run: Run) -> Table:
    slides = run.size(100, 10)
    # Or the first row would load or compile some kernels amid its slides.
    warm_up()
    rows = [_compare(workload, dataset, slides) for workload, dataset in available(_WORKLOADS, run)]
    return Table(
        "One slide of 1%",
        f"`SlidingMiner.push` with lists of strings: the mean of {slides} consecutive slides. The peers mine "
        "the middle and the last window whole, from the input that they like best. A data set starts over "
        "when it runs out, and one that is smaller than the window is resampled.",
        with_mean(rows, sum(each.has_target for each in _WORKLOADS), 20, "one 1% slide (pyfim, rusket)"),
    )


def _compare(workload: Workload, dataset: Dataset, slides: int) -> Row:
    window, step, min_count = workload.window, workload.window // 100, workload.min_count
    size = window + (_WARM_UP_SLIDES + slides) * step
    stream = dataset.looped(size) if window < len(dataset) else dataset.resampled(size)
    miner = SlidingMiner(window=window, min_count=min_count)
    miner.push(stream[:window].name_lists())
    times_s: list[float] = []
    answers: dict[int, Counts] = {}
    for end in range(window + step, size + 1, step):
        seconds, result = timed(partial(itemsets_by, miner.push, stream[end - step : end].name_lists()))
        times_s.append(seconds)
        if end in (size - slides // 2 * step, size):
            answers[end] = counts_of(result.itemsets)
    times_s = times_s[_WARM_UP_SLIDES:]

    methods = finalists(itemset_methods(stream), stream[-window:], min_count)
    windows_s = [
        checked_times(methods, stream[end - window : end], min_count, ours) for end, ours in answers.items()
    ]
    peers_s = {name: mean(each[name] for each in windows_s) for name in windows_s[0]}
    return speedup(
        str(workload),
        Figure(mean(times_s), "s", f"worst {Figure(max(times_s), 's')}"),
        winner(peers_s),
        Target("at least", 10) if workload.has_target else None,
        raw={"slides_s": times_s, "peers_s": peers_s},
    )
