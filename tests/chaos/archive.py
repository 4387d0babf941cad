"""All that the topics have ever held. A fault that makes Kafka forget something has it copied here first."""

from collections import defaultdict
from typing import NamedTuple

from tests import audit


class Loss(NamedTuple):
    """Input that retention deleted, and that Redis did not have."""

    after_version: int
    offsets: dict[int, range]
    # Events before this time are too late, even for a window by count that the loss has left short.
    floor_us: int

    def spares(self, time_us, partition, offset):
        return time_us >= self.floor_us and offset not in self.offsets[partition]


class Archive:
    def __init__(self, shop):
        self._shop, self._events, self._records = shop, {}, {}
        self.losses, self.gone_topic_id = [], None

    def forget_input(self, last_summary):
        """For an input topic that was made again. Of the new one, nothing is lost."""
        self._events, self.gone_topic_id = {}, last_summary["input_topic_id"]
        self.losses = [Loss(last_summary["version"], defaultdict(tuple), floor_us=0)]

    def events(self):
        shop = self._shop
        for event in audit.accepted_events(shop.kafka, shop.input, shop.settings.get("segment_field")):
            self._events[event[1:3]] = event
        return list(self._events.values())

    def updates(self):
        """Each summary of all baskets, with the rules of a subscriber that has missed no record."""
        summaries = [audit.decode(record.value()) for record in self._read(f"{self._shop.output}.windows")]
        records, rules, updates = self._read(self._shop.output)[::-1], {}, []
        for summary in (each for each in summaries if each["segment"] is None):
            last_offset = -1 if summary["last_offset"] is None else summary["last_offset"]
            while records and records[-1].offset() <= last_offset:
                audit.apply(rules, records.pop())
            updates.append((summary, dict(rules)))
        return updates

    def _read(self, topic):
        kept = self._records.setdefault(topic, {})
        kept |= {record.offset(): record for record in audit.read_topic(self._shop.kafka, topic)}
        return [kept[offset] for offset in sorted(kept)]
