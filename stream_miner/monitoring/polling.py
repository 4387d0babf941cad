"""Looks at Kafka and Redis once a second, so that no probe or scrape has to wait for either."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from threading import Event, Thread
from typing import NamedTuple

from stream_miner.errors import StreamMinerError, UnavailableError
from stream_miner.monitoring.staleness import NO_INPUT, Input, look_at_input, newest_order_us, why_stale
from stream_miner.monitoring.status import Lag, lag_of
from stream_miner.rules.records import Summary
from stream_miner.settings import Settings
from stream_miner.store.store import Store
from stream_miner.topics.admin import Admin
from stream_miner.topics.input_ends import InputEnds
from stream_miner.topics.outputs import OutputReader

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 1
# A server that hangs must show sooner than a client's timeout.
_TRUSTED_FOR_S = 6
# Rates, and whether the window keeps up, are judged over this many looks.
_SAMPLES = 6
# Enough to reach back past a few aborted updates.
_LAST_SUMMARIES = 100


class Poll[Seen]:
    """The latest of what `looks` yields. After an error it is called afresh, and so connects again."""

    def __init__(self, looks: Callable[[], Iterator[Seen]], stop: Event, log_level: int) -> None:
        self._latest: tuple[float, Seen] | None = None
        Thread(target=self._keep_looking, args=(looks, stop, log_level), daemon=True).start()

    @property
    def latest(self) -> Seen | None:
        """None while the server does not answer."""
        latest = self._latest
        return latest[1] if latest and time.monotonic() < latest[0] + _TRUSTED_FOR_S else None

    def _keep_looking(self, looks: Callable[[], Iterator[Seen]], stop: Event, log_level: int) -> None:
        reported = False
        while not stop.is_set():
            try:
                for seen in looks():
                    self._latest, reported = (time.monotonic(), seen), False
                    if stop.wait(_LOOK_EVERY_S):
                        return
            except StreamMinerError as error:
                if not reported:
                    log.log(
                        log_level if isinstance(error, UnavailableError) else logging.WARNING, "%s", error
                    )
                self._latest, reported = None, True
                stop.wait(_LOOK_EVERY_S)


class InRedis(NamedTuple):
    summary: Summary | None
    lag: Lag | None
    events_per_second: float | None
    stale: str | None


class _Sample(NamedTuple):
    at: float
    events: int
    seen: Input
    newest_us: int


class ServerPolls:
    """Each server has a thread of its own, so that one that hangs does not hide the other."""

    def __init__(self, settings: Settings, stop: Event, outage_log_level: int) -> None:
        self._settings = settings
        self._published_at: float | None = None
        self.kafka = Poll(self._input, stop, outage_log_level)
        self.redis = Poll(self._stored, stop, outage_log_level)

    @property
    def update_age_s(self) -> float | None:
        return None if self._published_at is None else max(0, time.time() - self._published_at)

    def _input(self) -> Iterator[Input]:
        with Admin(self._settings) as admin, OutputReader(self._settings) as outputs:
            read_until, input_ends = 0, InputEnds(admin)
            while True:
                end = outputs.end(outputs.summaries) if admin.exists(self._settings.summaries_topic) else 0
                if end and end != read_until:
                    for record in outputs.read(outputs.summaries, max(0, end - _LAST_SUMMARIES), end):
                        self._published_at = record.timestamp / 1000
                read_until = end
                yield look_at_input(admin, input_ends)

    def _stored(self) -> Iterator[InRedis]:
        samples: deque[_Sample] = deque(maxlen=_SAMPLES)
        with Store(self._settings) as store:
            while True:
                seen = self.kafka.latest or NO_INPUT
                ends = seen.ends.written
                heads = {partition: store.batches(partition).head() for partition in ends}
                events = sum(head.next_offset - head.refused for head in heads.values())
                if samples and (
                    ends.keys() != samples[-1].seen.ends.written.keys() or events < samples[-1].events
                ):
                    samples.clear()
                samples.append(_Sample(time.monotonic(), events, seen, newest_order_us(heads.values())))
                first, summary = samples[0], store.current.summary()
                rate = (
                    (events - first.events) / (samples[-1].at - first.at)
                    if ends and len(samples) > 1
                    else None
                )
                stale = why_stale(first.seen, first.newest_us, summary, heads)
                yield InRedis(summary, lag_of(ends, heads) if ends else None, rate, stale)
