"""From the events that close a window to a subscriber that holds its update."""

import gc
import time
from functools import partial

import numpy as np

from benchmarks.commands import started
from benchmarks.daemon_rules import check_update, count_for_rules
from benchmarks.datasets import zipf
from benchmarks.deployment import Deployment
from benchmarks.events import RATE, Stream, seconds_in
from benchmarks.run import BenchmarkError, Run
from benchmarks.subscriber import Subscriber
from benchmarks.tables import Figure, Row, Table, Target
from stream_miner import Update

_WARM_UP_WINDOWS = 3
# Enough for the median of each partition's last few events to pass the window's end.
_CLOSING_EVENTS = 30
# In a live stream a slide's other events would have come over its whole length, and be stored by now.
_PAUSE_S = 0.2


def measure(run: Run) -> Table:
    window_s, slide_s, windows = run.size(1_000, 20), run.size(10, 1), run.size(100, 5)
    ends_s = [window_s + slide_s * number for number in range(_WARM_UP_WINDOWS + windows)]
    stream = Stream(zipf(ends_s[-1] * RATE + _CLOSING_EVENTS))
    wanted_rules = run.size(10_000, 1_000)
    settings = {
        "window": f"{window_s}s",
        "slide": f"{slide_s}s",
        "grace": "0s",
        "max_rules": 2 * wanted_rules,
    }
    settings["min_count"] = count_for_rules(stream.baskets[: window_s * RATE], wanted_rules)
    latencies_s, sent = [], 0
    # The subscriber lives in this process, and should not be charged for collections that walk our data.
    gc.collect()
    gc.freeze()
    with Deployment(run) as deployment, started(deployment.daemon(skip_backlog=True, **settings)) as daemon:
        subscriber = Subscriber(deployment, is_last=partial(_closes, ends_s[-1]))
        for end_s in ends_s:
            deployment.load(stream.part(sent, end_s * RATE))
            sent = end_s * RATE + _CLOSING_EVENTS
            closing_events = stream.part(end_s * RATE, sent).as_json()
            time.sleep(_PAUSE_S)
            began = time.perf_counter()
            deployment.send(closing_events)
            try:
                arrived, update = subscriber.wait_for(partial(_closes, end_s))
            except BenchmarkError as error:
                raise daemon.failure(str(error)) from None
            latencies_s.append(arrived - began)
    check_update(update, stream)

    latencies_s = latencies_s[_WARM_UP_WINDOWS:]
    median, high, worst = (Figure(each, "s") for each in np.percentile(latencies_s, [50, 99, 100]).tolist())
    written = len(update.added) + len(update.updated) + len(update.removed)
    return Table(
        "From a window's close to a subscriber",
        f"{windows} windows of {update.summary.baskets:,} baskets that slide by {slide_s * RATE:,}, with no "
        f"grace. The last has {len(update.rules):,} rules and writes {written:,} records. Timed from "
        "sending the events that close a window until `subscribe()` yields its update. The slide's other "
        f"events are sent {_PAUSE_S} s earlier.",
        [
            Row("median", median),
            Row("99th percentile", high, target=Target("under", 0.5), raw={"latencies_s": latencies_s}),
            Row("worst", worst),
        ],
    )


def _closes(end_s: int, update: Update) -> bool:
    return update.summary.final and seconds_in(update.summary.window_end) == end_s
