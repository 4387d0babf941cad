"""A steady seeded feed, with repeated ids, late and malformed events, and aborted transactions."""

import json
from itertools import count
from random import Random

from confluent_kafka import KafkaException

from tests import oracle
from tests.chaos.background import Background
from tests.chaos.features import STORES
from tests.deployment import event

PARTITIONS = range(3)
MALFORMED = (b'{"items": ["a"', b'{"items": "a"}', b"\xff\xfe")
_TICK_S = 0.1
_EVENT_SECONDS_A_TICK = 0.4


class Traffic(Background):
    def __init__(self, shop, seed, first_second=1000):
        self.first_second = first_second
        self._shop, self._random, self._aborter = shop, Random(seed), None
        self._producer = shop.producer(**{"reconnect.backoff.max.ms": 500})
        # After the last event that the broker has confirmed.
        self.ends = dict.fromkeys(PARTITIONS, 0)
        # When that event was sent, by the wall clock.
        self.sent_at = dict.fromkeys(PARTITIONS, 0)
        self.malformed = set()
        super().__init__()

    def work(self):
        for tick in count():
            now = self.first_second + tick * _EVENT_SECONDS_A_TICK
            # The occasional lull brings provisional updates.
            if self.closing.wait(_TICK_S * (5 if self._random.random() < 0.02 else 1)):
                break
            if self._random.random() < 0.04:
                self._abort_some(now)
            for partition in PARTITIONS:
                self._send(partition, self._draw(tick, now))
            self._producer.poll(0)
        # Each partition ends in a basket that the last update must hold.
        for partition in PARTITIONS:
            self._send(partition, self._encode(event(now, "z")))
        assert self._producer.flush(60) == 0

    def _draw(self, tick, now):
        random = self._random
        if random.random() < 0.04:
            return random.choice(MALFORMED)
        (items,) = oracle.random_baskets(random, 1, 8, longest=5, shift=tick // 100)
        late_s = random.uniform(0, 90) if random.random() < 0.05 else 0
        # Most have no id, since an id would hide a basket that was stored twice.
        event_id = f"order-{tick - random.randrange(60)}" if random.random() < 0.3 else None
        return self._encode(event(round(now - late_s, 1), items, event_id))

    def _encode(self, order):
        return json.dumps(order | {"store": self._random.choice(STORES)}).encode()

    def _send(self, partition, value):
        self._producer.produce(self._shop.input, value, partition=partition, on_delivery=self._note)

    def _note(self, error, record):
        assert not error, error
        self.ends[record.partition()] = record.offset() + 1
        self.sent_at[record.partition()] = record.timestamp()[1] / 1000
        if record.value() in MALFORMED:
            self.malformed.add((record.partition(), record.offset()))

    def _abort_some(self, now):
        partition = self._random.choice(PARTITIONS)
        try:
            if self._aborter is None:
                options = {"transactional.id": "aborter", "transaction.timeout.ms": 5_000}
                self._aborter = self._shop.producer(**options)
                self._aborter.init_transactions(3)
            self._aborter.begin_transaction()
            for _ in range(5):
                phantom = self._encode(event(now, ["never", "sold"]))
                self._aborter.produce(self._shop.input, phantom, partition=partition)
            self._aborter.flush(3)
            self._aborter.abort_transaction(3)
        except KafkaException:
            # The broker is away. It aborts the transaction by itself.
            self._aborter = None
