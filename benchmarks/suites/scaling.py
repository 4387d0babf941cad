"""How the engine's cost grows with the window, the catalogue and the number of slides."""

from collections.abc import Callable
from functools import partial
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.datasets import zipf
from benchmarks.events import START_S
from benchmarks.run import BenchmarkError, Run
from benchmarks.tables import Figure, Row, Table, Target
from benchmarks.timing import timed
from stream_miner.apriori.budget import Budget
from stream_miner.data.baskets import Baskets
from stream_miner.data.batch import Batch
from stream_miner.engine.engine import Engine
from stream_miner.rules.mined import Mined
from stream_miner.rules.records import Summary
from stream_miner.settings import STREAM_DEFAULTS, load
from stream_miner.times import SECOND_US

_WARM_UP_SLIDES = 5
# Each batch reaches this far past a window's end, which the clock needs in order to close it.
_CLOSING_EVENTS = 5


class _Slides(NamedTuple):
    times_s: list[float]
    # Those of the warm-up too.
    summaries: list[Summary]

    @property
    def last(self) -> Summary:
        return self.summaries[-1]

    def row(
        self, work: str, base: _Slides | None = None, target: Target | None = None, times: int = 1
    ) -> Row:
        """`times` of these slides do the work of one of the base's."""
        seconds = times * mean(self.times_s)
        worst = f"worst {Figure(max(self.times_s), 's')}"
        return Row(
            f"{work}: {self.last.rules:,} rules",
            Figure(seconds, "s", worst if times == 1 else f"for {times} slides"),
            base and Figure(mean(base.times_s), "s"),
            base and Figure(seconds / mean(base.times_s), "x"),
            target,
            raw={"slides_s": self.times_s},
        )


def measure(run: Run) -> Table:
    size, slides = run.size(100_000, 5_000), run.size(100, 5)
    usual = {"window": "1000s", "slide": "10s", "min_support": 0.005}
    base, tenfold = _slide(size, slides, **usual), Target("at most", 10)
    tight = usual | {"min_support": 0.0001}
    at_budget = _slide(size, slides, **tight)
    if not at_budget.last.min_count_raised:
        raise BenchmarkError("the window that should sit at the budget fits it")
    told_count = _told_the_counts(at_budget, partial(_slide, size, slides, **tight))
    return Table(
        "Scaling",
        f"Batches in and updates out of the engine alone: the mean of {slides} consecutive slides. "
        "Baskets have ten Zipf-distributed items. Ratios are of cost, so lower is better.",
        [
            base.row(f"{size:,} baskets, 10,000 items, 100 slides a window, support 0.005"),
            _slide(10 * size, slides, **usual).row("tenfold window and slide", base, tenfold),
            _slide(size, slides, 100_000, **usual).row("tenfold catalogue", base, tenfold),
            _slide(size, slides, **usual | {"slide": "1s"}).row("tenfold slides a window", base, tenfold, 10),
            _slide(10 * size, slides).row(f"all defaults (7d by 5m), {10 * size:,} baskets"),
            at_budget.row("at the budget, against being told the counts that fit", told_count),
        ],
    )


def _told_the_counts(searched: _Slides, slide: Callable[[], _Slides]) -> _Slides:
    """The same slides with no search. No setting gives pairs a count of their own, so this replaces it."""
    found = iter(searched.summaries)

    def at_found_counts(mine_pairs: Callable[[int, Budget], Mined], budget: Budget, *_: object) -> Mined:
        summary = next(found)
        return mine_pairs(summary.min_pair_count, budget).with_longer(summary.min_count, budget)

    with patch("stream_miner.engine.segment_miner.serve_pairs_first", at_found_counts):
        told = slide()
    if told.summaries != searched.summaries:
        raise BenchmarkError("the counts that the search found gave other updates when they were told")
    return told


def _slide(held: int, slides: int, catalogue: int = 10_000, **given: object) -> _Slides:
    # The window fills in one step. After that each batch closes one window, so none is skipped.
    settings = load({"grace": "0s", **given}, STREAM_DEFAULTS)
    window_us, slide_us = settings.window.size, settings.slide.size
    ends_us = window_us + slide_us * np.arange(_WARM_UP_SLIDES + slides)
    size = int(ends_us[-1]) * held // window_us + 2 * _CLOSING_EVENTS
    times_us = (np.arange(size) * (window_us / held)).astype(np.int64)
    baskets = Baskets.from_lists(zipf(size, catalogue).name_lists())
    events = Batch.numbered(baskets, START_S * SECOND_US + times_us)
    engine, first, times_s, published = Engine(settings, [0]), 0, [], []

    def step(batch: Batch) -> list[Summary]:
        engine.add(batch)
        engine.skip_to_newest()
        return [update.summary for update in engine.closed_updates()]

    for end in (np.searchsorted(times_us, ends_us) + _CLOSING_EVENTS).tolist():
        seconds, summaries = timed(partial(step, events.between(first, end)))
        if len(summaries) != 1:
            raise BenchmarkError(f"one slide gave {len(summaries)} updates")
        times_s.append(seconds)
        published += summaries
        first = end
    return _Slides(times_s[_WARM_UP_SLIDES:], published)
