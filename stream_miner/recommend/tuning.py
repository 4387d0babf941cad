"""Which thresholds predict best: mine the past, hide an item of each later basket, and try to guess it."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np

from stream_miner.counting.counted_log import CountedLog
from stream_miner.data.baskets import Baskets, Flags
from stream_miner.data.batch import Batch
from stream_miner.data.catalogue import Catalogue
from stream_miner.engine.local_counter import LocalCounter
from stream_miner.engine.result import Result
from stream_miner.engine.segment_miner import Request, SegmentMiner
from stream_miner.errors import InputError
from stream_miner.recommend.recommender import Recommender
from stream_miner.rules.constraints import Constraints
from stream_miner.settings import Settings, least_fraction
from stream_miner.settings.core import CountingSettings, RuleSettings
from stream_miner.windows.extent import Extent

GUESSES = 5
MOST_CARTS = 5_000
_SUPPORTS = [float(f"{digit}e-{power}") for power in range(1, 7) for digit in (5, 2, 1)]
_CONFIDENCES = (0.3, 0.1, 0.02)


class Case(NamedTuple):
    cart: list[str]
    hidden: str


@dataclass(frozen=True)
class Trial:
    min_support: float
    min_confidence: float
    # The counts really used, which the budget may have raised.
    min_count: int
    min_pair_count: int
    raised: bool
    # Whether the settings as they stand give these rules.
    current: bool
    rules: int
    # For each case, whether the hidden item was among the guesses.
    hits: Flags


class Backtest:
    """A batch in time order, split into the past and the cases that its later baskets give."""

    def __init__(
        self,
        batch: Batch,
        settings: Settings,
        catalogue: Catalogue,
        seed: int = 0,
        segment: str | None = None,
    ) -> None:
        settings, self._catalogue = msgspec.structs.replace(settings, trend=None), catalogue
        self._settings, self._counting = RuleSettings.of(settings), CountingSettings.of(settings)
        self._constraints = Constraints(self._settings, catalogue)
        baskets = _as_mined(batch, self._counting, catalogue, segment)
        self.baskets = len(baskets) * 4 // 5
        self._past = baskets.take(np.arange(self.baskets))
        later = baskets.take(np.arange(self.baskets, len(baskets)))
        self.cases = list(islice(_cases(later, self._constraints, random.Random(seed)), MOST_CARTS))
        if not (self.baskets and self.cases):
            raise InputError(
                f"too little to tune on in {len(baskets):,} basket(s): it takes some to mine, "
                "and one of two items or more in the last fifth"
            )
        # No itemset reaches this count, which leaves only the popular items.
        self.popular_hits = self._hits(self._mine(self.baskets + 1, 1.0))

    def _mine(self, count: int, min_confidence: float) -> Result:
        thresholds = {"min_support": 0.0, "min_count": count, "min_confidence": min_confidence}
        miner = SegmentMiner(msgspec.structs.replace(self._settings, **thresholds), self._constraints)
        return miner.mine(CountedLog.of_all(self._past, self._counting).counter, Request(), {})

    def _hits(self, result: Result) -> Flags:
        recommender = Recommender(result.snapshot(), self._catalogue)
        return np.array(
            [
                hidden in [guess.item for guess in recommender.recommend(cart, GUESSES)]
                for cart, hidden in self.cases
            ]
        )

    def trials(self) -> Iterator[Trial]:
        """For each confidence, ever lower supports until pairs fill the budget. Those with no rules go."""
        settings = self._settings
        supports = {math.ceil(least_fraction(support) * self.baskets): support for support in _SUPPORTS[::-1]}
        supports.pop(1, None)
        for confidence in sorted({*_CONFIDENCES, settings.min_confidence}, reverse=True):
            steps = dict(supports)
            if confidence == settings.min_confidence:
                count = settings.count_for(self.baskets)
                steps.setdefault(count, count / self.baskets)
            for count in sorted(steps, reverse=True):
                trial = self._trial(count, steps[count], confidence)
                if trial.rules or trial.current:
                    yield trial
                if trial.min_pair_count > count:
                    break

    def current_trial(self) -> Trial:
        count = self._settings.count_for(self.baskets)
        return self._trial(count, count / self.baskets, self._settings.min_confidence)

    def _trial(self, count: int, min_support: float, min_confidence: float) -> Trial:
        result, current_count = self._mine(count, min_confidence), self._settings.count_for(self.baskets)
        raised, rules = result.min_count > count, len(result.rules)
        current = min_confidence == self._settings.min_confidence and (
            current_count == count or current_count < count < result.min_pair_count
        )
        hits = self._hits(result) if rules else self.popular_hits
        counts = result.min_count, result.min_pair_count
        return Trial(min_support, min_confidence, *counts, raised, current, rules, hits)


def lead_in_errors(hits: Flags, other_hits: Flags) -> float:
    """How far ahead the first is, in standard errors. Only cases on which the two differ say anything."""
    won, lost = np.count_nonzero(hits > other_hits), np.count_nonzero(hits < other_hits)
    return float(won - lost) / math.sqrt(max(1, int(won + lost)))


def pick(trials: Sequence[Trial]) -> Trial | None:
    """The fewest rules that come within one standard error of the best, since the best was partly lucky."""
    if not (trials := [trial for trial in trials if trial.rules]):
        return None
    best = max(trials, key=lambda trial: (int(trial.hits.sum()), -trial.rules))
    close = [trial for trial in trials if lead_in_errors(best.hits, trial.hits) <= 1]
    return min(close, key=lambda trial: (trial.rules, not trial.current))


def _as_mined(batch: Batch, settings: CountingSettings, catalogue: Catalogue, segment: str | None) -> Baskets:
    """One basket for each order, with the items that the settings add and leave out."""
    counter = LocalCounter(settings, catalogue)
    counter.add(batch)
    counter.move_to(Extent(), None)
    baskets = counter.baskets_of(segment)
    if segment is not None and not len(baskets):
        raise InputError(f"there is no basket of segment {segment!r}")
    return baskets


def _cases(later: Baskets, constraints: Constraints, chance: random.Random) -> Iterator[Case]:
    """A cart keeps its dimensions but not its categories, which would give the hidden item away."""
    for basket in chance.sample(later.to_lists(), len(later)):
        if len(cart := sorted(item for item in basket if not item.startswith(constraints.derived))) > 1:
            hidden = cart.pop(chance.randrange(len(cart)))
            yield Case(cart + [item for item in basket if item.startswith(constraints.dimensions)], hidden)
