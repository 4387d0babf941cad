"""Itemsets and rules into data frames, against mlxtend."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas

from benchmarks.answers import MIN_CONFIDENCE, codes
from benchmarks.contest import checked_times, finalists, winner
from benchmarks.datasets import Dataset
from benchmarks.run import Run
from benchmarks.tables import Figure, Row, Table, Target, speedup
from benchmarks.timing import best_warm_time
from benchmarks.workloads import Workload, available
from stream_miner import mine

# Importing it turns on every library's deprecation warnings.
with warnings.catch_warnings():
    from mlxtend import frequent_patterns

Frames = tuple[pandas.DataFrame, pandas.DataFrame]

_WORKLOADS = [
    Workload("groceries.csv", 10),
    Workload("retail.dat", 88),
    Workload("generated small shop", 20, has_target=False),
]
_SUPPORTS = ["support", "antecedent support", "consequent support"]
# mlxtend computes only the measures that we do.
_MEASURES = [*_SUPPORTS, "confidence", "lift", "leverage", "conviction"]


@dataclass(frozen=True)
class Mlxtend:
    method: str
    sparse: bool
    library = "mlxtend"

    def __str__(self) -> str:
        return f"mlxtend {self.method}" + (", sparse" if self.sparse else "")

    def prepare(self, dataset: Dataset) -> pandas.DataFrame:
        if self.sparse:
            return pandas.DataFrame.sparse.from_spmatrix(dataset.matrix)
        return pandas.DataFrame(dataset.matrix.toarray(order="F"), copy=False)

    def mine(self, prepared: pandas.DataFrame, min_count: int) -> Frames:
        # Without it, apriori asks for baskets times candidates bytes: hundreds of gigabytes on retail.
        options = {"low_memory": True} if self.method == "apriori" else {}
        # Its thresholds are floats, so they are set just below the exact ones.
        support, confidence = (min_count - 0.5) / len(prepared), MIN_CONFIDENCE - 1e-9
        itemsets = getattr(frequent_patterns, self.method)(prepared, min_support=support, **options)
        rules = frequent_patterns.association_rules(
            itemsets, min_threshold=confidence, return_metrics=_MEASURES
        )
        return itemsets, rules

    def answer(self, mined: Frames, dataset: Dataset) -> dict[Any, Any]:
        return _answer(mined, len(dataset))


def measure(run: Run) -> Table:
    return Table(
        "Itemsets and rules into data frames",
        f"At confidence {float(MIN_CONFIDENCE)}. `mine` starts from lists of strings. mlxtend is handed its "
        "one-hot frame ready-made.",
        [_compare(workload, dataset) for workload, dataset in available(_WORKLOADS, run)],
    )


def _compare(workload: Workload, dataset: Dataset) -> Row:
    min_count = workload.min_count
    seconds, frames = best_warm_time(partial(_mine_frames, dataset.name_lists(), min_count))
    forms = (True, False) if dataset.is_dense else (True,)
    methods = [Mlxtend(name, sparse) for name in ("fpgrowth", "apriori", "hmine") for sparse in forms]
    ours = _answer(frames, len(dataset))
    peers_s = checked_times(finalists(methods, dataset, min_count), dataset, min_count, ours)
    return speedup(
        f"{workload}: {len(frames[0]):,} itemsets, {len(frames[1]):,} rules",
        Figure(seconds, "s"),
        winner(peers_s),
        Target("at least", 20) if workload.has_target else None,
        headline=f"data frames, {workload.source.partition('.')[0]} (mlxtend)" if workload.has_target else "",
        raw={"peers_s": peers_s},
    )


def _mine_frames(baskets: list[list[str]], min_count: int) -> Frames:
    result = mine(baskets, min_count=min_count, min_confidence=float(MIN_CONFIDENCE))
    return result.itemsets.to_pandas(), result.rules.to_pandas()


def _answer(frames: Frames, baskets: int) -> dict[Any, Any]:
    itemsets, rules = frames
    counts = (itemsets.support.astype(float) * baskets).round()
    rule_counts = (rules[_SUPPORTS].astype(float) * baskets).round().to_numpy().tolist()
    sides = zip(map(codes, rules.antecedents), map(codes, rules.consequents), strict=True)
    return dict(zip([*map(codes, itemsets.itemsets), *sides], [*counts, *rule_counts], strict=True))
