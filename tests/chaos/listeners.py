"""Readers that stay connected to the output topics through every fault."""

import time

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from stream_miner.client.subscriber import follow
from stream_miner.settings import load
from tests import audit
from tests.chaos.background import Background

_LONGEST_SILENCE_S = 20


class OutsideReader(Background):
    def __init__(self, kafka, topic, isolation):
        self.records, self._topic = [], topic
        self._options = {"bootstrap.servers": kafka, "isolation.level": isolation, "group.id": "outside"}
        self._options |= {"enable.auto.commit": False, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self._options |= {"auto.offset.reset": "earliest"}
        super().__init__()

    def work(self):
        while not self.closing.is_set():
            with Consumer(self._options) as consumer:
                self._read_until_silence(consumer)

    def _read_until_silence(self, consumer):
        """After a broker's restart, librdkafka at times never fetches again."""
        offset = self.records[-1].offset() + 1 if self.records else OFFSET_BEGINNING
        consumer.assign([TopicPartition(self._topic, 0, offset)])
        heard_at = time.monotonic()
        while not self.closing.is_set() and time.monotonic() < heard_at + _LONGEST_SILENCE_S:
            record = consumer.poll(0.2)
            if record is not None and not record.error():
                self.records.append(record)
                heard_at = time.monotonic()


class Summaries(OutsideReader):
    def __init__(self, shop):
        self._input = shop.input
        super().__init__(shop.kafka, f"{shop.output}.windows", "read_committed")

    def last(self):
        newest_first = (audit.decode(record.value()) for record in reversed(self.records))
        return next((each for each in newest_first if each["segment"] is None), None)

    def reach(self, offsets):
        """Whether the last update covers the input up to these offsets."""
        reached = last["offsets"][self._input] if (last := self.last()) else {}
        return all(reached.get(str(partition), 0) >= offset for partition, offset in offsets.items())


class UncommittedRules(OutsideReader):
    def __init__(self, shop):
        super().__init__(shop.kafka, shop.output, "read_uncommitted")

    def rules(self):
        rules = {}
        for record in list(self.records):
            audit.apply(rules, record)
        return audit.integers_by_segment(rules.values())


def _settings(shop):
    return load({"kafka": shop.kafka, "output_topic": shop.output})


def first_update(shop):
    """What a new subscriber starts from."""
    deadline = time.monotonic() + 120
    return next(follow(_settings(shop), lambda: time.monotonic() > deadline))


class Subscriber(Background):
    """What `subscribe()` gives, with a way to end it."""

    def __init__(self, shop):
        self.updates, self._settings = [], _settings(shop)
        super().__init__()

    def work(self):
        for update in follow(self._settings, self.closing.is_set):
            self.updates.append(update)
