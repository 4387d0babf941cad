"""The time that one cart takes among 100,000 rules, and how often the answer holds a hidden item."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from random import Random
from statistics import mean, quantiles

from benchmarks import datasets
from benchmarks.run import Run
from benchmarks.tables import Figure, Row, Table, Target
from benchmarks.timing import timed
from stream_miner import Recommender
from stream_miner.data.baskets import Baskets
from stream_miner.data.batch import Batch
from stream_miner.data.catalogue import Catalogue
from stream_miner.engine.segment_miner import Request
from stream_miner.engine.window_miner import mine_batch
from stream_miner.inputs.files import read_file
from stream_miner.recommend.tuning import Backtest
from stream_miner.rules.snapshot import Snapshot
from stream_miner.settings import STREAM_DEFAULTS, load

_BAKERY, _ONLINE_RETAIL = "BreadBasket_DMS.csv", "online_retail.csv.gz"
_FIELDS: dict[str, dict[str, str]] = {
    _BAKERY: {"id_field": "Transaction", "items_field": "Item", "time_field": "Date+Time"},
    _ONLINE_RETAIL: {"id_field": "InvoiceNo", "items_field": "StockCode", "time_field": "InvoiceDate"},
    "groceries.csv": {},
    "retail.dat": {},
}
_JOURNEY = "Complete Journey"
_SEEDS = 5


def measure(run: Run) -> Table:
    sources = dict(_sources(run))
    seeds = run.size(_SEEDS, 1)
    times = [_cart_times(name, sources[name], run) for name in (_JOURNEY, _ONLINE_RETAIL) if name in sources]
    return Table(
        "Recommending",
        "The mean time of `Recommender.recommend` for five items, each kind of cart on a recommender that "
        "has answered none before. Hit rates are those of `tune` at the daemon's defaults, against plain "
        f"popularity: the mean of {seeds} seed(s).",
        [
            *chain.from_iterable(times),
            *(_hit_rate(name, baskets, seeds) for name, baskets in sources.items()),
        ],
    )


def _sources(run: Run) -> Iterator[tuple[str, Baskets]]:
    yield _JOURNEY, Baskets.from_lists(datasets.complete_journey()[:: run.size(1, 10)].name_lists())
    for name, fields in _FIELDS.items():
        if file := run.find(name):
            yield name, read_file(file, load(fields)).in_time_order().baskets


def _snapshot(baskets: Baskets, rules: int) -> Snapshot:
    """Exactly this many rules, if the baskets have them."""
    settings = {"min_count": 2, "max_rules": 2 * rules, "top": rules, "by": "count"}
    return mine_batch(Batch.numbered(baskets), load(settings, STREAM_DEFAULTS), Request()).snapshot()


def _cart_times(name: str, baskets: Baskets, run: Run) -> Iterator[Row]:
    snapshot, lists = _snapshot(baskets, run.size(100_000, 5_000)), baskets.to_lists()
    chance, size = Random(0), run.size(2_000, 100)
    popular = [item for item, _ in Counter(chain.from_iterable(lists)).most_common(200)]
    kinds = {
        "its own baskets": chance.sample(lists, size),
        "5 of the 20 most popular items": [chance.sample(popular[:20], 5) for _ in range(size)],
        "100 of the 200 most popular items": [chance.sample(popular, 100) for _ in range(size)],
    }
    work = f"{name.partition('.')[0]}, {snapshot.summary.rules:,} rules"
    for kind, carts in kinds.items():
        recommender = Recommender(snapshot)
        indexing_s, _ = timed(partial(recommender.recommend, []))
        times_s = [timed(partial(recommender.recommend, cart))[0] for cart in carts]
        figure = Figure(mean(times_s), "s", f"99th percentile {Figure(quantiles(times_s, n=100)[-1], 's')}")
        yield Row(f"{work}: {kind}", figure, target=Target("under", 200e-6))
    yield Row(f"{work}: indexing, once for each update", Figure(indexing_s, "s"))


def _hit_rate(name: str, baskets: Baskets, seeds: int) -> Row:
    settings = load({}, STREAM_DEFAULTS)
    backtests = [Backtest(Batch.numbered(baskets), settings, Catalogue(), seed) for seed in range(seeds)]
    trials = [backtest.current_trial() for backtest in backtests]
    ours = mean(float(trial.hits.mean()) for trial in trials)
    popularity = mean(float(backtest.popular_hits.mean()) for backtest in backtests)
    return Row(
        f"{name.partition('.')[0]}: hit rate at 5 in {len(backtests[0].cases):,} carts",
        Figure(ours, "%", f"{trials[0].rules:,} rules"),
        Figure(popularity, "%", "popularity"),
        Figure(ours / popularity, "x"),
        Target("at least", 1) if name in (_BAKERY, _ONLINE_RETAIL, _JOURNEY) else None,
    )
