"""Each way in which pyfim and rusket find itemsets."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, combinations, count, pairwise
from typing import Any, Protocol

import fim
import numpy as np

# The Rust entry points themselves: the public functions add checks and a data frame.
from rusket import _rusket

from benchmarks.answers import Counts, codes
from benchmarks.datasets import Dataset

# In each library the likely winner comes first, since it sets the time limit for the rest.
_PYFIM_METHODS = ("eclat", "fpgrowth", "relim", "sam", "apriori")
# Its `lcm` finds only the closed itemsets.
_RUSKET_METHODS = ("fpgrowth", "eclat", "negfin", "fin")


class Method(Protocol):
    """Only `mine` is timed."""

    library: str

    def prepare(self, dataset: Dataset) -> Any: ...

    def mine(self, prepared: Any, min_count: int) -> Any: ...

    def answer(self, mined: Any, dataset: Dataset) -> dict[Any, Any]: ...


@dataclass(frozen=True)
class Pyfim:
    method: str
    from_names: bool = False
    # "s" for all frequent itemsets, "c" for the closed and "m" for the maximal.
    target: str = "s"
    max_length: int = -1
    library = "pyfim"

    def __str__(self) -> str:
        return f"pyfim {self.method}"

    def prepare(self, dataset: Dataset) -> Any:
        return dataset.name_lists() if self.from_names else dataset.code_lists()

    def mine(self, prepared: Any, min_count: int) -> Any:
        return getattr(fim, self.method)(prepared, target=self.target, supp=-min_count, zmax=self.max_length)

    def answer(self, mined: Any, dataset: Dataset) -> Counts:
        return {codes(items): held_by for items, held_by in mined} | self._omitted(dataset)

    def _omitted(self, dataset: Dataset) -> Counts:
        """pyfim leaves out the itemsets that are in every basket."""
        everywhere = tuple(np.flatnonzero(np.bincount(dataset.matrix.indices) == len(dataset)).tolist())
        lengths = {"s": range(1, len(everywhere) + 1), "c": [len(everywhere)], "m": []}[self.target]
        return {items: len(dataset) for n in lengths if n for items in combinations(everywhere, n)}


@dataclass(frozen=True)
class Rusket:
    method: str
    layout: str
    from_names: bool = False

    @property
    def library(self) -> str:
        """Each layout keeps a finalist, since the quicker to mine may be the slower to build from lists."""
        return f"rusket on {self.layout} arrays"

    def __str__(self) -> str:
        return f"rusket {self.method}" + (", dense" if self.layout == "dense" else "")

    def prepare(self, dataset: Dataset) -> Any:
        if self.from_names:
            return dataset.name_lists()
        return self._arrange(dataset.matrix.indptr, dataset.matrix.indices, range(dataset.catalogue))

    def mine(self, prepared: Any, min_count: int) -> Any:
        arrays, items = self._encode(prepared) if self.from_names else prepared
        return getattr(_rusket, f"{self.method}_from_{self.layout}")(*arrays, min_count, None), items

    def answer(self, mined: Any, dataset: Dataset) -> Counts:
        (counts, starts, columns), items = mined
        flat = np.array(items, object)[columns].tolist()
        itemsets = (codes(flat[start:end]) for start, end in pairwise(starts.tolist()))
        return dict(zip(itemsets, counts.tolist(), strict=True))

    def _encode(self, baskets: list[list[str]]) -> Any:
        """Much quicker than rusket's own `from_transactions`."""
        column_of: defaultdict[str, int] = defaultdict(count().__next__)
        starts = np.zeros(len(baskets) + 1, np.int32)
        np.cumsum(np.fromiter(map(len, baskets), np.int32, len(baskets)), out=starts[1:])
        columns = np.fromiter(map(column_of.__getitem__, chain.from_iterable(baskets)), np.int32, starts[-1])
        return self._arrange(starts, columns, list(column_of))

    def _arrange(self, starts: Any, columns: Any, items: Any) -> Any:
        if self.layout == "csr":
            return (starts, columns, len(items)), items
        cells = np.zeros((len(starts) - 1, len(items)), np.uint8)
        cells[np.repeat(np.arange(len(cells)), np.diff(starts)), columns] = 1
        return (cells,), items


def itemset_methods(dataset: Dataset) -> list[Method]:
    layouts = ("csr", "dense") if dataset.is_dense else ("csr",)
    return [
        *map(Pyfim, _PYFIM_METHODS),
        *(Rusket(method, layout) for method in _RUSKET_METHODS for layout in layouts),
    ]
