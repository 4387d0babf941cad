"""Drives an engine by hand, as the daemon would, and holds what a subscriber would."""

from collections import defaultdict

import numpy as np

from stream_miner.data.baskets import Baskets
from stream_miner.data.batch import Batch, hash_ids
from stream_miner.data.details import Details
from stream_miner.engine.engine import Engine, Takeover
from stream_miner.engine.written import WrittenRules
from stream_miner.rules.records import by_segment, rule_records
from stream_miner.rules.rule_sets import NamedRules
from stream_miner.settings import load
from stream_miner.settings.core import CountingSettings
from stream_miner.store.packing import pack_batch, pack_counts, unpack_batch, unpack_counts
from stream_miner.times import NO_TIME
from tests.engine.shards import Shards

SECOND = 1_000_000
DAY = 86_400
# Where real time starts. Events at small times are history.
TODAY = 3650 * DAY


class Stream:
    """Times are in seconds."""

    def __init__(self, partitions=1, catalogue=None, shards=None, **settings):
        self.settings = load(
            settings if "min_support" in settings else {"min_count": 1} | settings,
            {"grace": "0s"} | ({"catalogue": "given"} if catalogue else {}),
        )
        self.partitions = range(partitions)
        self.events, self.summaries, self.rules = [], [], {}
        # The last summary of each segment.
        self.segments, self.catalogue = {}, catalogue
        self.on_update, self.on_part = lambda summary: None, lambda summary, changes: None
        self._shards = shards
        self._batches, self._offsets, self._counts = [], defaultdict(int), None
        self.now, self._blocked = TODAY, {}
        self._start(None)

    def _start(self, takeover):
        counter = self._shards and Shards(self._shards, CountingSettings.of(self.settings), self.catalogue)
        self.engine = Engine(self.settings, self.partitions, takeover, self.catalogue, counter)
        self._tick(0)

    def _tick(self, seconds):
        self.now += seconds
        self.engine.clock.tick(round(self.now * SECOND))

    def send(self, *events, partition=0, behind=False, details=None, written=None):
        """Each event is (time, items) or (time, items, id). Gives the summaries that follow."""
        self._tick(0.001)
        written_us = round((self.now if written is None else written) * SECOND)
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
            written_us=written_us,
            history_written_us=written_us if min(times) < written_us - 300 * SECOND else NO_TIME,
            details=details or Details(),
        )
        if partition in self._blocked:
            self._blocked[partition].append(batch)
        else:
            self._read(batch)
        return self._publish_closed(behind)

    def _read(self, batch):
        self._batches.append(pack_batch(batch))
        self.engine.add(batch)

    def block(self, partition):
        """As an open transaction does: what is sent there from now on cannot be read yet."""
        self._blocked.setdefault(partition, [])

    def unblock(self, partition):
        for batch in self._blocked.pop(partition, ()):
            self._read(batch)

    def wait(self, seconds):
        """Real time passes, and the daemon looks where the partitions end."""
        self._tick(seconds)
        self.engine.clock.note({partition: self._offsets[partition] for partition in self.partitions})
        return self._publish_closed()

    def idle(self):
        return self.wait(3)

    def quiet(self, least_change=0):
        return self._publish(filter(None, [self.engine.provisional_update(least_change)]))

    def pause(self, seconds=3):
        return self.wait(seconds) + self.quiet()

    def finish(self):
        """As `--until-idle` does at the input's end."""
        self.engine.clock.finish()
        return self._publish_closed() + self.quiet()

    def _publish_closed(self, behind=False):
        if self.settings.skip_backlog:
            self.engine.skip_to_newest()
        return [] if self.settings.skip_backlog and behind else self._publish(self.engine.closed_updates())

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
        self._publish_closed()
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
                self.on_part(summary, changes)
            self._counts = pack_counts(self.engine.counts_of(update))
            self.summaries.append(summary)
            self.on_update(summary)
        return self.summaries[before:]


def at(*times, items="ab"):
    return [(time, items) for time in times]


def windows(summaries):
    """(start, end, baskets) of each, with "?" after a provisional one."""
    return [
        (s.start_us / SECOND, s.end_us / SECOND, s.baskets, *([] if s.final else ["?"])) for s in summaries
    ]
