"""Drives an engine by hand, as the daemon would, and holds what a subscriber would."""

from collections import defaultdict

import numpy as np

from stream_miner.engine.engine import Engine, Takeover
from stream_miner.engine.records import by_segment, rule_records
from stream_miner.engine.written import WrittenRules
from stream_miner.mining.baskets import Baskets
from stream_miner.mining.results import NamedRules
from stream_miner.settings import load
from stream_miner.store.values import pack_batch, pack_counts, unpack_batch, unpack_counts
from stream_miner.windows.batch import Batch, hash_ids
from stream_miner.windows.details import Details

SECOND = 1_000_000


class Stream:
    """Times are in seconds."""

    def __init__(self, partitions=1, catalogue=None, **settings):
        self.settings = load(
            settings if "min_support" in settings else {"min_count": 1} | settings,
            {"grace": "0s"} | ({"catalogue": "given"} if catalogue else {}),
        )
        self.partitions = range(partitions)
        self.events, self.summaries, self.rules = [], [], {}
        # The last summary of each segment.
        self.segments, self.catalogue = {}, catalogue
        self.on_update = lambda summary: None
        self._batches, self._offsets, self._counts = [], defaultdict(int), None
        self._start(None)

    def _start(self, takeover):
        self.engine = Engine(self.settings, self.partitions, takeover, self.catalogue)

    def send(self, *events, partition=0, behind=False, details=None, arrived=10**10):
        """Each event is (time, items) or (time, items, id). Gives the summaries that follow."""
        first = self._offsets[partition]
        self._offsets[partition] += len(events)
        events = [
            (round(e[0] * SECOND), partition, first + n, (*e, "")[2], list(e[1]))
            for n, e in enumerate(events)
        ]
        self.events += events
        times, _, offsets, ids, items = zip(*events, strict=True)
        columns = Baskets.from_lists(items), np.array(times), hash_ids(ids), np.array(offsets)
        batch = Batch(
            partition,
            first,
            first + len(events),
            *columns,
            arrived_us=arrived * SECOND + len(self.events),
            details=details or Details(),
        )
        self._batches.append(pack_batch(batch))
        self.engine.add(batch)
        return self._publish(self.engine.closed_updates(behind))

    def idle(self, *partitions):
        self.engine.clock.advance(self.engine.clock.times_us(), partitions or self.partitions)
        return self._publish(self.engine.closed_updates())

    def quiet(self):
        return self._publish(filter(None, [self.engine.provisional_update()]))

    def finish(self):
        return self.idle() + self.quiet()

    def restart(self, with_counts=True):
        """A new engine takes over from the last summary and the batches that trimming would have left."""
        last, floor = self.summaries[-1], self.engine.floor_us
        standing = by_segment(self.rules.values())
        written = {name: WrittenRules(NamedRules.of(rules, name)) for name, rules in standing.items()}
        counts = unpack_counts(self._counts) if with_counts else None
        self._start(Takeover(written, last.version, last, counts, floor))
        batches, offsets = [unpack_batch(packed) for packed in self._batches], last.partition_offsets
        batches = [
            batch.between(batch.next_offset, 2**40) if batch.newest_us < floor else batch for batch in batches
        ]
        for batch in batches:
            if batch.first_offset <= offsets[batch.partition]:
                self.engine.add(batch.between(0, offsets[batch.partition]))
        resumed = self.engine.resume()
        if resumed and resumed.summary is not last:
            self._publish([resumed])
        for batch in batches:
            if batch.next_offset > offsets[batch.partition]:
                self.engine.add(batch.between(offsets[batch.partition], 2**40))
        self._publish(self.engine.closed_updates())
        return resumed

    def _publish(self, updates):
        before = len(self.summaries)
        for update in updates:
            for summary, changes in update.parts:
                for change in ("added", "updated"):
                    for record in rule_records(getattr(changes, change), change, summary):
                        assert (record.key in self.rules) == (change == "updated")
                        self.rules[record.key] = record
                for key in changes.removed:
                    del self.rules[key]
                self.segments[summary.segment] = summary
            self._counts = pack_counts(self.engine.counts_of(update))
            self.summaries.append(summary)
            self.on_update(summary)
        return self.summaries[before:]


def windows(summaries):
    """(start, end, baskets) of each, with "?" after a provisional one."""
    return [
        (s.start_us / SECOND, s.end_us / SECOND, s.baskets, *([] if s.final else ["?"])) for s in summaries
    ]
