"""All baskets, and each segment's apart. Only the segments that change are counted and mined again."""

import heapq
import logging
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from stream_miner.counting.basket_log import BasketLog
from stream_miner.counting.growing_array import GrowingArray
from stream_miner.engine.copies import Copies, new_rows_after_keeping
from stream_miner.engine.counted import CountedBaskets
from stream_miner.engine.items import ItemShaper
from stream_miner.engine.result import Result
from stream_miner.mining.baskets import Baskets, Flags, Int64s, padded, starts_of
from stream_miner.mining.catalogue import Catalogue
from stream_miner.rules.constraints import Constraints
from stream_miner.rules.itemsets import names_of
from stream_miner.settings import Settings

log = logging.getLogger(__name__)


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
        # With `max_basket`, whether each row exceeds it.
        self._is_too_large = GrowingArray(np.bool_)
        self._too_large = self._segments_left_out = 0

    @property
    def limits_basket_size(self) -> bool:
        return self._settings.max_basket is not None

    def add(self, baskets: Baskets, times_us: Int64s, segments: Baskets | None) -> None:
        self.whole.log.append(self._shaper.shape(baskets, times_us))
        if most := self._settings.max_basket:
            self._is_too_large.extend(len(baskets), self._shaper.larger_than(most, baskets))
        if segments is not None:
            self._labels.append(segments)

    def move_to(self, rows: Flags, recent: Flags | None) -> None:
        if self.limits_basket_size:
            too_large = rows & self._is_too_large.values[: len(rows)]
            rows, self._too_large = rows & ~too_large, int(np.count_nonzero(too_large))
            recent = None if recent is None else recent & rows
        if len(self._labels):
            self._move_segments(rows, recent)
        self.whole.move_to(rows, recent)

    def _move_segments(self, rows: Flags, recent: Flags | None) -> None:
        changed = rows != padded(self.whole.counts.inside, len(rows))
        enters = changed & rows
        if self.whole.recent and recent is not None:
            changed |= recent != padded(self.whole.recent.rows, len(rows))
        if self._segments_left_out or len(self._labels.names) > self._settings.max_segments:
            chosen = self._choose_segments(rows)
            self._segments = {name: copies for name, copies in self._segments.items() if name in chosen}
            # A segment that was left out before has no copy of its earlier baskets.
            enters |= rows & self._rows_of(
                label for name, label in chosen.items() if name not in self._segments
            )
            changed = (changed | enters) & self._rows_of(chosen.values())
        for segment, touched in self._by_segment(np.flatnonzero(changed)):
            self._move_segment(segment, rows, touched[enters[touched]], recent)

    def _choose_segments(self, rows: Flags) -> dict[str, int]:
        """The segments that get rules in this window, each with its number among the labels."""
        names, most = self._labels.names, self._settings.max_segments
        sizes = np.zeros(len(names), np.int64)
        self._labels.count_items(np.flatnonzero(rows), 1, sizes)
        present, labels = int(np.count_nonzero(sizes)), np.flatnonzero(sizes)
        if present > most:
            # A segment with fewer baskets than `min_count` has no rule, so it is not worth a place.
            least = max(self._settings.min_count, np.partition(sizes, -most)[-most])
            above, tied = np.flatnonzero(sizes > least).tolist(), np.flatnonzero(sizes == least).tolist()
            labels = np.array(
                above + heapq.nsmallest(most - len(above), tied, key=names.__getitem__), np.int64
            )
            if not self._segments_left_out:
                log.warning(
                    f"there are {present:,} segments, and max_segments is {most:,}: only the largest get "
                    "rules; raise max_segments, or set segment_field to a field with fewer values"
                )
        self._segments_left_out = present - len(labels)
        return {names[label]: label for label in labels.tolist()}

    def _rows_of(self, labels: Iterable[int]) -> Flags:
        wanted = np.zeros(len(self._labels.names), np.bool_)
        wanted[list(labels)] = True
        rows: Flags = np.diff(starts_of(wanted[self._labels.items])[self._labels.starts]) > 0
        return rows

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
        if self.limits_basket_size:
            self._is_too_large.keep(rows)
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
        """The baskets of any segment of the window, even one that `max_segments` leaves out."""
        if segment is None:
            return self.whole
        if segment in self._segments:
            return self._segments[segment].holder
        if segment not in self._labels.names:
            return None
        rows = np.flatnonzero(self.whole.counts.inside & self._rows_of([self._labels.names.index(segment)]))
        if not len(rows):
            return None
        counted = CountedBaskets(self._settings, self._constraints, self._display_names, segment)
        counted.log.append(self.whole.log.take(rows))
        counted.move_to(np.ones(len(rows), np.bool_), None)
        return counted

    def mine(self, mine_one: Callable[[CountedBaskets], Result]) -> Result:
        """A segment that has not changed gives the very result that it gave before."""
        result = mine_one(self.whole)
        self._results = {
            segment: self._results.get(segment) or mine_one(self._segments[segment].holder)
            for segment in sorted(self._segments)
        }
        result.segments = dict(self._results)
        result.too_large, result.segments_left_out = self._too_large, self._segments_left_out
        return result
