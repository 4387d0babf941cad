"""A WindowCounter that adds up the counts of several local ones, and sees none of their baskets.

Each shard numbers its items in its own way, so questions and answers are translated by name.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from stream_miner.counting.counter import Counts, Shortcuts
from stream_miner.counting.levels import Candidates
from stream_miner.data.batch import NO_ID
from stream_miner.engine.local_counter import LocalCounter
from stream_miner.engine.window_counter import WindowSizes
from stream_miner.windows.held import HeldEvents


class Shards:
    def __init__(self, shards, settings, catalogue):
        self._shards = [LocalCounter(settings, catalogue) for _ in range(shards)]
        self.events, self.display_names = HeldEvents(), {}

    def add(self, batch):
        self.events.add(batch)
        self.display_names |= batch.details.names
        # All versions and lines of an order must meet on one shard.
        keys = np.where(batch.ids == NO_ID, batch.offsets.astype(np.uint64), batch.ids)
        for number, shard in enumerate(self._shards):
            rows = np.flatnonzero(keys % len(self._shards) == number)
            columns = {name: getattr(batch, name)[rows] for name in ("times_us", "ids", "offsets")}
            shard.add(
                replace(batch, baskets=batch.baskets.take(rows), details=batch.details.take(rows), **columns)
            )

    def move_to(self, window, span):
        answers, segments = [shard.move_to(window, span) for shard in self._shards], Counter()
        for sizes in answers:
            segments.update(dict(zip(sizes.segments, sizes.baskets.tolist(), strict=True)))
        self.whole = Sum([shard.whole for shard in self._shards])
        too_large = sum(sizes.too_large for sizes in answers)
        return WindowSizes(too_large, list(segments), np.array(list(segments.values()), np.int64))

    def count_segments(self, segments):
        answers = [shard.count_segments(segments) for shard in self._shards]
        return {name: Sum([each[name] for each in answers if name in each]) for name in set().union(*answers)}

    def drop_before(self, extent):
        self.events.keep(self.events.needed_after(extent))
        for shard in self._shards:
            shard.drop_before(extent)

    def restore(self, checkpoint):
        """Saved counts are sums, which no shard can use."""


class Sum:
    """The Counter of several counters' baskets, for as long as none of them moves."""

    def __init__(self, parts, names=None):
        self._parts, totals = parts, Counter()
        for part in parts:
            totals.update(dict(zip(part.names, part.item_counts.tolist(), strict=False)))
        self.names = sorted(+totals) if names is None else names
        self.item_counts = np.array([totals[name] for name in self.names], np.int64)
        self.baskets = sum(part.baskets for part in parts)
        self.revision = tuple(part.revision for part in parts)
        self.span = Sum([part.span for part in parts], self.names) if parts[0].span else None
        # For each part, its number for each of these names, or -1.
        known = [{name: number for number, name in enumerate(part.names)} for part in parts]
        self._numbers = [np.array([each.get(name, -1) for name in self.names], np.int32) for each in known]

    def _each(self):
        return zip(self._parts, self._numbers, strict=True)

    def pairs_at_least(self, items, min_count, limit):
        """A frequent pair has at least its share of the count in some part. All parts then count those."""
        share, nominated = -(-min_count // len(self._parts)), set()
        number_of = {name: number for number, name in enumerate(self.names)}
        for part, numbers in self._each():
            pairs = part.pairs_at_least(_known(numbers[items]), share, 10**6).candidates
            for row in _rows(pairs)[pairs.counts >= share].tolist():
                nominated.add(tuple(sorted((number_of[part.names[item]] for item in row), reverse=True)))
        rows = np.array(sorted(nominated), np.int32).reshape(-1, 2)
        counts = self.count_pairs(*rows.T).astype(np.int32)
        return Counts(_pairs_under(items, rows)._replace(counts=counts))

    def count_pairs(self, items, others):
        counts = np.zeros(len(items), np.int64)
        for part, numbers in self._each():
            known = (numbers[items] >= 0) & (numbers[others] >= 0)
            counts[known] += part.count_pairs(numbers[items[known]], numbers[others[known]])
        return counts

    def count(self, candidates, shortcuts=None):
        counts = np.zeros(candidates.size, np.int32)
        for part, numbers in self._each():
            rows, places = _translated(candidates, numbers)
            prefixes, firsts = np.unique(rows[:, :-1], axis=0, return_index=True)
            asked = Candidates.uncounted(prefixes.copy(), np.append(firsts, len(rows)), rows[:, -1].copy())
            own_shortcuts = None
            if shortcuts:
                items, (pairs, _) = (
                    _known(numbers[shortcuts.pairs.prefixes]),
                    _translated(shortcuts.pairs, numbers),
                )
                own_shortcuts = Shortcuts(_pairs_under(items, pairs))
            counts[places] += part.count(asked, own_shortcuts).candidates.counts
        return Counts(candidates._replace(counts=counts))

    def baskets_by_size(self):
        answers = [part.baskets_by_size() for part in self._parts]
        return sum(np.pad(each, (0, max(map(len, answers)) - len(each))) for each in answers)

    def release(self):
        for part in self._parts:
            part.release()


def _known(numbers):
    return np.sort(numbers[numbers >= 0])


def _rows(candidates):
    return np.column_stack([candidates.prefix_of_each(), candidates.last])


def _translated(candidates, numbers):
    """The candidates whose items a part knows, as sorted rows of its numbers, and where each came from."""
    rows = np.sort(numbers[_rows(candidates)])[:, ::-1]
    places = np.lexsort(rows.T[::-1])
    places = places[rows[places, -1] >= 0]
    return rows[places], places


def _pairs_under(items, rows):
    starts = np.append(np.searchsorted(rows[:, 0], items), len(rows))
    return Candidates.uncounted(items.reshape(-1, 1), starts, rows[:, 1].copy())
