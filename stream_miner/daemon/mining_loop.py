"""The miner loop: stored batches through the engine, and its updates to Kafka and then Redis."""

import logging
import time
from collections.abc import Callable
from threading import Event

from stream_miner.daemon.connections import Servers, open_servers
from stream_miner.daemon.intake import Intake
from stream_miner.daemon.provisional import ProvisionalPace
from stream_miner.data.catalogue import Catalogue
from stream_miner.engine.engine import Engine, Takeover
from stream_miner.engine.playback import warm_up
from stream_miner.engine.standing import MinedUpdate
from stream_miner.errors import InputError, UnavailableError
from stream_miner.inputs.catalogue_file import read_catalogue
from stream_miner.monitoring import metrics
from stream_miner.monitoring.health import State
from stream_miner.monitoring.loop_metrics import LoopMetrics
from stream_miner.real_time import real_time_us
from stream_miner.rules.records import Summary
from stream_miner.settings import Settings
from stream_miner.store.store import Republish
from stream_miner.times import MINUTE_US, NO_TIME, format_time
from stream_miner.topics.admin import Topic
from stream_miner.topics.election import Election
from stream_miner.topics.published import Published
from stream_miner.topics.publisher import Publisher

log = logging.getLogger(__name__)

# Two miners' machines may disagree about the time by this much.
_CLOCK_SKEW_US = MINUTE_US
_WAIT_S = 0.01
_TIDY_EVERY_S = 0.25


def mine(settings: Settings, loop_metrics: LoopMetrics, stop: Event, until_idle: bool) -> None:
    pulse, catalogue = loop_metrics.pulses["miner"], read_catalogue(settings)
    with open_servers(settings) as servers, Election(settings) as election:
        warm_up()
        if not election.won.wait(1):
            log.info("standing by until no other worker is the miner")
        while not election.won.wait(0.1):
            election.check()
            if stop.is_set():
                return
            pulse.beat(State.STANDING_BY)
        with Publisher(settings) as publisher:
            election.check()
            _Miner(settings, catalogue, servers, publisher, election, loop_metrics, stop).run(until_idle)


class _Miner:
    def __init__(
        self,
        settings: Settings,
        catalogue: Catalogue,
        servers: Servers,
        publisher: Publisher,
        election: Election,
        loop_metrics: LoopMetrics,
        stop: Event,
    ) -> None:
        store = servers.store
        self._store, self._publisher, self._election, self._stop = store, publisher, election, stop
        self._loop_metrics, self._pulse = loop_metrics, loop_metrics.pulses["miner"]
        self._pulse.beat(State.RESUMING)
        self._skip_backlog, self._republish = settings.skip_backlog, store.republish()
        published = publisher.take_over(store.current.snapshot(as_written=True))
        # Describe the topics after fencing, so that the last update names no partition that we lack.
        servers = servers.up_to_date()
        topic = servers.topic
        self._stamp = {"miner": settings.name, "input_topic_id": topic.id}
        self._intake = Intake(settings, servers)
        takeover = self._plan_takeover(settings, catalogue, published, topic)
        if takeover.summary:
            servers.check_input_reaches(takeover.summary.partition_offsets)
        self._last, self._engine = takeover.summary, Engine(settings, topic.partitions, takeover, catalogue)
        self._engine.clock.tick(real_time_us())
        self._pace = ProvisionalPace(settings, has_closed=bool(self._last and self._last.rules))
        self._tried_provisional: tuple[float, ...] = ()
        self._saved_version = self._counted_late = 0
        self._tidied_at = 0.0
        log.info("mining %s into %s", settings.input_topic, settings.output_topic)

    def _plan_takeover(
        self, settings: Settings, catalogue: Catalogue, published: Published, topic: Topic
    ) -> Takeover:
        last = published.summary if self._republish in (None, Republish.REST) else None
        if last and last.miner != settings.name:
            raise InputError(
                f"topic {settings.output_topic} holds the rules of miner {last.miner}: set another "
                "output_topic, or take it over with `stream-miner reset --republish`"
            )
        self._check_not_in_the_future(last)
        lost_until_us = last.lost_until_us if last else NO_TIME
        if last and last.input_topic_id != topic.id:
            log.warning(
                "the input is a new topic: windows that reach back before %s are incomplete", last.window_end
            )
            self._loop_metrics.add(metrics.NEW_INPUTS)
            lost_until_us = last.end_us
            last = None
        saved_summary, counts = self._store.current.counts() or (None, None)
        # Categories and hours are not stored with the baskets, and may have changed since they were counted.
        counts_hold = saved_summary == last and not (catalogue.levels or settings.time_dimension)
        return Takeover(
            published.written,
            max(published.version, saved_summary.version if saved_summary else 0),
            last,
            counts if counts_hold else None,
            self._intake.floor_us,
            lost_until_us,
        )

    def _check_not_in_the_future(self, last: Summary | None) -> None:
        """A wrong clock, or release 0.1.0, may have left a window that makes every live order too late."""
        reached_us = max(last.closed_until_us if last else NO_TIME, self._intake.floor_us)
        if reached_us > real_time_us() + _CLOCK_SKEW_US:
            log.warning(
                "the last window reached %s, which is in the future: rebuilding the present one from Kafka",
                format_time(reached_us),
            )
            self._store.reset(Republish.PRESENT)
            raise UnavailableError("the state in Redis is gone")

    def run(self, until_idle: bool) -> None:
        engine, intake = self._engine, self._intake
        self._resume()
        self._pulse.beat(State.WORKING)
        while self._may_go_on():
            fed = intake.step(engine)
            finishing = until_idle and intake.at_end
            if finishing:
                engine.clock.finish()
            self._publish_closed()
            if not (intake.behind or self._stop.is_set()):
                self._publish_provisional(
                    0 if finishing else self._pace.least_change(intake.is_quiet(engine))
                )
                if self._republish is Republish.REST and (finishing or engine.clock.has_caught_up):
                    self._set_republish(None)
            self._tidy(now=finishing)
            if finishing:
                return
            if not fed:
                self._stop.wait(_WAIT_S)

    def _publish_closed(self) -> None:
        if self._skip_backlog and self._republish in (None, Republish.PRESENT):
            self._engine.skip_to_newest()
            if self._intake.behind:
                return
        updates = self._engine.closed_updates()
        while update := self._timed(lambda: next(updates, None)):
            self._publish(update)
            if not self._may_go_on():
                return

    def _publish_provisional(self, least_change: float | None) -> None:
        if least_change is None:
            return
        # Choosing a window is a pass over it, so a quiet stream must not be asked the same again and again.
        attempt = least_change, self._engine.clock.now_us, self._engine.clock.events
        if attempt != self._tried_provisional:
            self._tried_provisional = attempt
            if update := self._timed(lambda: self._engine.provisional_update(least_change)):
                self._publish(update)

    def _may_go_on(self) -> bool:
        self._election.check()
        self._pulse.beat()
        return not self._stop.is_set()

    def _timed(self, mine: Callable[[], MinedUpdate | None]) -> MinedUpdate | None:
        began = time.monotonic()
        if update := mine():
            self._loop_metrics.note_time("mine", time.monotonic() - began)
        return update

    def _resume(self) -> None:
        """Reach the last published update, from Redis or as ingest rebuilds it, before any other."""
        if self._last is None:
            return
        offsets = self._last.partition_offsets
        while not self._intake.has_reached(offsets):
            if not self._may_go_on():
                return
            if not self._intake.catch_up(self._engine, offsets):
                self._stop.wait(_WAIT_S)
            self._tidy()
        log.info("resuming after version %d", self._last.version)
        update = self._timed(self._engine.resume)
        if update and update.summary is self._last:
            self._save(update.summary, update)
        elif update:
            self._publish(update)

    def _publish(self, update: MinedUpdate) -> None:
        # 1. Kafka commits: from here on the update has happened, whatever becomes of this process.
        with self._loop_metrics.timing("publish"):
            summary = self._publisher.publish(update.parts, **self._stamp)
        self._count(update)
        self._pace.note(update)
        # 2. Redis switches. If it does not, the next miner counts the window again.
        with self._loop_metrics.timing("save"):
            self._save(summary, update)
        if self._republish in (Republish.ALL, Republish.PRESENT):
            self._set_republish(Republish.REST if self._republish is Republish.ALL else None)
        # 3. Batches that this window has passed may go.
        self._tidy()
        log.info("%s", summary)

    def _set_republish(self, republish: Republish | None) -> None:
        self._store.set_republish(republish)
        self._republish = republish

    def _count(self, update: MinedUpdate) -> None:
        loop_metrics, summaries = self._loop_metrics, [part.summary for part in update.parts]
        loop_metrics.add(metrics.UPDATES)
        loop_metrics.add(metrics.RAISED_UPDATES, any(summary.min_count_raised for summary in summaries))
        for change in metrics.CHANGES.label_values:
            loop_metrics.add(metrics.CHANGES, sum(getattr(summary, change) for summary in summaries), change)

    def _save(self, summary: Summary, update: MinedUpdate) -> None:
        self._store.current.switch(summary, update.snapshot, update.written, self._engine.counts_of(update))
        self._saved_version = summary.version

    def _tidy(self, now: bool = False) -> None:
        if now or time.monotonic() > self._tidied_at + _TIDY_EVERY_S:
            stored = self._store.current.summary()
            if (stored.version if stored else 0) < self._saved_version:
                raise UnavailableError("Redis has lost the current window")
            self._loop_metrics.add(metrics.LATE, self._engine.too_late - self._counted_late)
            self._counted_late = self._engine.too_late
            self._intake.tidy(self._engine.floor_us)
            self._tidied_at = time.monotonic()
