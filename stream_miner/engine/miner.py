"""Held events and their counts, moved and trimmed together."""

from collections.abc import Iterable

import numpy as np

from stream_miner.engine.result import Result, mine_or_raise_count, mine_or_refuse
from stream_miner.mining.baskets import Flags
from stream_miner.mining.counts import WindowCounts
from stream_miner.settings import Settings
from stream_miner.windows.batch import Batch
from stream_miner.windows.held import HeldEvents

# Dropping rows costs a pass over all of them, so it waits until this share is no longer needed.
_SHARE_WORTH_DROPPING = 0.25


class WindowMiner:
    def __init__(self, settings: Settings, item_names: Iterable[str] = ()) -> None:
        self._settings = settings
        self.held = HeldEvents(item_names)
        self.counts = WindowCounts(self.held.log, settings.max_candidates)
        self.last_count = 1

    def move_to(self, rows: Flags) -> None:
        self.counts.move_to(rows, max(self.last_count, self._settings.count_for(int(np.count_nonzero(rows)))))

    def mine_within_budget(self) -> Result:
        result = mine_or_raise_count(self.counts, self._settings, self.last_count)
        self.last_count = (
            result.min_count if result.min_count > self._settings.count_for(result.baskets) else 1
        )
        self.counts.release_scan()
        return result

    def mine_or_refuse(self, with_rules: bool = False) -> Result:
        return mine_or_refuse(self.counts, self._settings, with_rules)

    def keep(self, rows: Flags) -> bool:
        """Drop all other rows if there are enough of them, and say whether they were."""
        if np.count_nonzero(rows) >= (1 - _SHARE_WORTH_DROPPING) * len(rows):
            return False
        inside = np.zeros(len(rows), np.bool_)
        inside[: len(self.counts.inside)] = self.counts.inside
        if (inside > rows).any():
            self.move_to(inside & rows)
        self.held.keep(rows)
        self.counts.keep(rows)
        return True


def mine_batch(batch: Batch, settings: Settings, with_rules: bool = False) -> Result:
    """All of a batch as one window."""
    miner = WindowMiner(settings)
    miner.held.add(batch)
    miner.move_to(miner.held.winners(np.ones(len(batch), np.bool_)))
    return miner.mine_or_refuse(with_rules)
