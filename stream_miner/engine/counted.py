"""One set of baskets with its counts: all of the window's, or one segment's."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from stream_miner.engine.result import Result, Subject, or_refuse
from stream_miner.mining.baskets import Flags
from stream_miner.mining.budget import smallest_fit
from stream_miner.mining.constraints import Constraints, TraitCache
from stream_miner.mining.counts import WindowCounts
from stream_miner.mining.log import BasketLog
from stream_miner.mining.trends import RecentCounts
from stream_miner.settings import Settings


class CountedBaskets:
    def __init__(
        self,
        settings: Settings,
        constraints: Constraints,
        display_names: Mapping[str, str],
        segment: str | None = None,
        item_names: Iterable[str] = (),
    ) -> None:
        self._settings, self.log = settings, BasketLog(item_names)
        self.counts = WindowCounts(self.log, settings.max_candidates)
        self.recent = RecentCounts(self.log) if settings.trend else None
        traits = TraitCache(constraints, self.log)
        self._subject = Subject(self.counts, self.recent, constraints, traits, segment, display_names)
        # Where the search for a count that fits the budget begins.
        self.last_count = 1

    def move_to(self, rows: Flags, recent: Flags | None) -> None:
        self.counts.move_to(rows, max(self.last_count, self._settings.count_for(int(np.count_nonzero(rows)))))
        if self.recent and recent is not None:
            self.recent.move_to(recent)

    def keep(self, rows: Flags) -> None:
        """Drop the other rows, none of which is in the window."""
        self.log.keep(rows)
        self.counts.keep(rows)
        if self.recent:
            self.recent.keep(rows)

    def count_of(self, items: Collection[str]) -> int:
        wanted = np.array([name in items for name in self.log.names], np.bool_)
        starts, _ = self.log.select(np.flatnonzero(self.counts.inside), wanted)
        return int(np.count_nonzero(np.diff(starts) == len(items)))

    def mine_within_budget(self) -> Result:
        """Rules at the count that the settings ask for or, if that is over budget, the smallest that fits."""
        least = self._settings.count_for(self.counts.baskets)
        result = smallest_fit(lambda count: self._mine(count, with_rules=True), least, self.last_count)
        self.last_count = result.min_count if result.min_count > least else 1
        self.counts.release_scan()
        return self._settled(result)

    def mine_or_refuse(self, with_rules: bool) -> Result:
        least = self._settings.count_for(self.counts.baskets)
        return self._settled(or_refuse(lambda count: self._mine(count, with_rules), least, self._settings))

    def _mine(self, min_count: int, with_rules: bool) -> Result:
        return Result(self._subject, self._settings, min_count, with_rules)

    def _settled(self, result: Result) -> Result:
        self.counts.finish_trees()
        if self.recent:
            # Trends are counted now, before the span moves.
            len(result.rules)
        return result
