"""All baskets, and each segment's apart. Only the segments that change are counted and mined again."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from stream_miner.engine.copies import Copies, new_rows_after_keeping
from stream_miner.engine.counted import CountedBaskets
from stream_miner.engine.items import ItemShaper
from stream_miner.engine.result import Result
from stream_miner.mining.baskets import Baskets, Flags, Int64s, padded
from stream_miner.mining.catalogue import Catalogue
from stream_miner.mining.constraints import Constraints
from stream_miner.mining.itemsets import names_of
from stream_miner.mining.log import BasketLog
from stream_miner.settings import Settings


class SegmentedBaskets:
    def __init__(self, settings: Settings, catalogue: Catalogue, item_names: Iterable[str]) -> None:
        self._settings, self._shaper = settings, ItemShaper(settings, catalogue)
        self._constraints = Constraints(settings, catalogue)
        self.event_names: dict[str, str] = {}
        self._display_names: Mapping[str, str] = (
            ChainMap(dict(catalogue.names), self.event_names) if catalogue.names else self.event_names
        )
        self.whole = CountedBaskets(settings, self._constraints, self._display_names, None, item_names)
        # A row's one item is its segment.
        self._labels = BasketLog()
        self._segments: dict[str, Copies[CountedBaskets]] = {}
        self._results: dict[str, Result] = {}

    def add(self, baskets: Baskets, times_us: Int64s, segments: Baskets | None) -> None:
        self.whole.log.append(self._shaper.shape(baskets, times_us))
        if segments is not None:
            self._labels.append(segments)

    def move_to(self, rows: Flags, recent: Flags | None) -> None:
        if len(self._labels):
            changed = rows != padded(self.whole.counts.inside, len(rows))
            enters = changed & rows
            if self.whole.recent and recent is not None:
                changed |= recent != padded(self.whole.recent.rows, len(rows))
            for segment, touched in self._by_segment(np.flatnonzero(changed)):
                self._move_segment(segment, rows, touched[enters[touched]], recent)
        self.whole.move_to(rows, recent)

    def _by_segment(self, rows: Int64s) -> Iterable[tuple[str, Int64s]]:
        labels = self._labels.take(rows)
        order = np.argsort(labels.items, kind="stable")
        cuts = np.searchsorted(labels.items[order], np.arange(1, len(labels.names)))
        return zip(labels.names, np.split(rows[np.diff(labels.starts) > 0][order], cuts), strict=False)

    def _move_segment(self, segment: str, rows: Flags, entering: Int64s, recent: Flags | None) -> None:
        copies = self._segments.get(segment) or Copies(
            CountedBaskets(self._settings, self._constraints, self._display_names, segment)
        )
        if len(entering):
            copies.holder.log.append(self.whole.log.take(entering))
        copies.move(rows, entering, recent)
        self._results.pop(segment, None)
        self._segments[segment] = copies
        if not copies.holder.counts.baskets:
            del self._segments[segment]

    def keep(self, rows: Flags) -> None:
        self.whole.keep(rows)
        if len(self._labels):
            self._labels.keep(rows)
            self._labels.forget_unused_names()
            new_rows = new_rows_after_keeping(rows)
            for copies in self._segments.values():
                copies.renumber(new_rows)

    def forget_names_but(self, items: Iterable[str]) -> None:
        kept = names_of(items, self.event_names)
        self.event_names.clear()
        self.event_names |= kept

    def of_segment(self, segment: str | None) -> CountedBaskets | None:
        if segment is None:
            return self.whole
        return self._segments[segment].holder if segment in self._segments else None

    def mine(self, mine_one: Callable[[CountedBaskets], Result]) -> Result:
        """A segment that has not changed gives the very result that it gave before."""
        result = mine_one(self.whole)
        self._results = {
            segment: self._results.get(segment) or mine_one(self._segments[segment].holder)
            for segment in sorted(self._segments)
        }
        result.segments = dict(self._results)
        return result
