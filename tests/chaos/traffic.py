"""A steady seeded feed, with repeated ids, late and malformed events, and aborted transactions."""

import json
import time
from contextlib import contextmanager
from itertools import count
from random import Random

from confluent_kafka import KafkaException

from tests import oracle
from tests.chaos.background import Background
from tests.chaos.features import STORES
from tests.deployment import START, event

PARTITIONS = range(3)
LIVE_PARTITIONS = PARTITIONS[:2]
MALFORMED = (b'{"items": ["a"', b'{"items": "a"}', b"\xff\xfe")
_TICK_S = 0.1
_EVENT_SECONDS_A_TICK = 0.4


class Traffic(Background):
    def __init__(self, shop, seed, first_second=1000):
        self.first_second, self._opened_at = first_second, None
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
            now = self._event_time(tick)
            # The occasional lull brings provisional updates.
            if self.closing.wait(_TICK_S * (5 if self._random.random() < 0.02 else 1)):
                break
            self._send_tick(tick, now)
            self._producer.poll(0)
        self._abort_transaction()
        # Each partition ends in a basket that the last update must hold.
        for partition in PARTITIONS:
            self._send(partition, self._encode(event(now, "z")))
        assert self._producer.flush(60) == 0
        self.last_ends, self.last_second = dict(self.ends), now
        # An update waits for 1% of the window to change, and these few more see to that.
        for _ in range(8):
            self._send(PARTITIONS[0], self._encode(event(now + 0.01, "z")))
        assert self._producer.flush(60) == 0

    def _event_time(self, tick):
        return self.first_second + tick * _EVENT_SECONDS_A_TICK

    def _send_tick(self, tick, now):
        if self._random.random() < 0.04:
            self._open_transaction(now)
            self._abort_transaction()
        for partition in PARTITIONS:
            self._send(partition, self._draw(tick, now))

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

    def _open_transaction(self, now):
        partition, self._opened_at = self._random.choice(PARTITIONS), now
        with self._transaction_may_fail():
            if self._aborter is None:
                options = {"transactional.id": "aborter", "transaction.timeout.ms": 5_000}
                self._aborter = self._shop.producer(**options)
                self._aborter.init_transactions(3)
            self._aborter.begin_transaction()
            for _ in range(5):
                phantom = self._encode(event(now, ["never", "sold"]))
                self._aborter.produce(self._shop.input, phantom, partition=partition)
            self._aborter.flush(3)

    def _abort_transaction(self):
        with self._transaction_may_fail():
            if self._aborter is not None and self._opened_at is not None:
                self._aborter.abort_transaction(3)
        self._opened_at = None

    @contextmanager
    def _transaction_may_fail(self):
        try:
            yield
        except KafkaException:
            # The broker is away. It aborts the transaction by itself.
            self._aborter = None


class LiveTraffic(Traffic):
    """Trade in real time, beside tills with wrong dates, a slow, sparse partition and open transactions."""

    _WRONG_BY_S = (365 * 86_400, 3000, -8 * 86_400)
    _SLOW_BY_S = 30

    def __init__(self, shop, seed, first_second=None):
        super().__init__(shop, seed, time.time() - START)

    def _event_time(self, tick):
        return time.time() - START

    def _send_tick(self, tick, now):
        random = self._random
        for partition in LIVE_PARTITIONS:
            self._send(partition, self._draw(tick, now))
            if random.random() < 0.2:
                self._send(partition, self._encode(event(now, ["live"])))
        if random.random() < 0.3:
            self._send(PARTITIONS[-1], self._encode(event(now - self._SLOW_BY_S, "ab")))
        if random.random() < 0.02:
            wrong = now + random.choice(self._WRONG_BY_S)
            for _ in range(5):
                # The till stamps its Kafka records too.
                value, stamp_ms = self._encode(event(wrong, ["wrong", "date"])), int((START + wrong) * 1000)
                self._producer.produce(self._shop.input, value, partition=1, timestamp=stamp_ms)
        if self._opened_at is None and random.random() < 0.01:
            self._open_transaction(now)
        elif self._opened_at is not None and now > self._opened_at + 4:
            self._abort_transaction()
