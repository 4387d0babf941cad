"""A worker's probes and metrics, from its loops' reports and its polls of the servers. Nothing here waits."""

import logging
from collections.abc import Iterator, Mapping
from itertools import accumulate
from threading import Event

import prometheus_client
from prometheus_client.registry import Collector

from stream_miner.monitoring import metrics
from stream_miner.monitoring.health import State
from stream_miner.monitoring.loop_metrics import LoopMetrics
from stream_miner.monitoring.metrics import Metric
from stream_miner.monitoring.polling import ServerPolls
from stream_miner.settings import Settings
from stream_miner.times import SECOND_US

_Gauges = dict[tuple[Metric, str], float | None]


class Monitor(Collector):
    """Reasons are fixed phrases, since anyone may read them. The log has the details."""

    def __init__(self, settings: Settings, loop_metrics: LoopMetrics, stop: Event) -> None:
        self._name, self._loop_metrics, self._pulses = settings.name, loop_metrics, loop_metrics.pulses
        # Loops report outages themselves.
        self._polls = ServerPolls(settings, stop, logging.DEBUG if self._pulses else logging.WARNING)

    def not_alive(self) -> str | None:
        return next(filter(None, (pulse.not_alive() for pulse in self._pulses.values())), None)

    def not_ready(self) -> str | None:
        if self._polls.redis.latest is None:
            return "Redis does not answer"
        # The API needs only Redis.
        if self._pulses and self._polls.kafka.latest is None:
            return "Kafka does not answer"
        # Old rules are better than none, so a worker that only serves them stays in its load balancer.
        stale = self.stale() if "miner" in self._pulses else None
        return next(filter(None, (pulse.not_ready() for pulse in self._pulses.values())), stale)

    def stale(self) -> str | None:
        stored = self._polls.redis.latest
        return stored.stale if stored else None

    def flow(self) -> Mapping[str, float | None]:
        stored = self._polls.redis.latest
        return {
            "baskets_per_second": stored.events_per_second if stored else None,
            "lag": sum(stored.lag) if stored and stored.lag else None,
            "update_age_seconds": self._polls.update_age_s,
        }

    def metrics(self) -> bytes:
        return prometheus_client.generate_latest(self)

    def collect(self) -> Iterator[prometheus_client.Metric]:
        gauges = self._of_worker() | self._of_service()
        for metric in metrics.ALL:
            name = metrics.PREFIX + metric.name
            family = prometheus_client.Metric(name.removesuffix("_total"), metric.meaning, metric.kind)
            for value in metric.label_values or [value for each, value in gauges if each is metric]:
                labels = {"miner": self._name} | ({metric.label: value} if metric.label else {})
                if metric.kind == "histogram":
                    _add_histogram(family, labels, *self._loop_metrics.read(metric, value))
                elif metric.kind == "counter":
                    family.add_sample(name, labels, self._loop_metrics.read(metric, value)[0])
                elif (level := gauges.get((metric, value))) is not None:
                    family.add_sample(name, labels, level)
            yield family

    def _of_worker(self) -> _Gauges:
        miner = self._pulses.get("miner")
        return {
            (metrics.ALIVE, ""): not self.not_alive(),
            (metrics.READY, ""): not self.not_ready(),
            (metrics.MINING, ""): miner is not None and miner.state in (State.RESUMING, State.WORKING),
            (metrics.SERVER_UP, "kafka"): self._polls.kafka.latest is not None,
            (metrics.SERVER_UP, "redis"): self._polls.redis.latest is not None,
        }

    def _of_service(self) -> _Gauges:
        stored = self._polls.redis.latest
        gauges: _Gauges = {(metrics.UPDATE_AGE, ""): self._polls.update_age_s}
        if seen := self._polls.kafka.latest:
            gauges |= {(metrics.OPEN_TRANSACTION, str(p)): age_s for p, age_s in seen.ends.blocked_s.items()}
        if stored and stored.lag:
            gauges[metrics.STALE, ""] = stored.stale is not None
            gauges |= {(metrics.LAG, loop): offsets for loop, offsets in stored.lag._asdict().items()}
        if stored and (summary := stored.summary):
            gauges |= {
                (metrics.VERSION, ""): summary.version,
                (metrics.WINDOW_END, ""): summary.end_us / SECOND_US,
                (metrics.BASKETS, ""): summary.baskets,
                (metrics.COMPLETE, ""): summary.complete,
                (metrics.RULES, ""): summary.rules,
                (metrics.MIN_COUNT, ""): summary.min_count,
                (metrics.RAISED, ""): summary.min_count_raised,
            }
        return gauges


def _add_histogram(
    family: prometheus_client.Metric, labels: dict[str, str], total: float, *counts: float
) -> None:
    for limit, count in zip(metrics.BUCKETS_S, accumulate(counts), strict=True):
        family.add_sample(f"{family.name}_bucket", labels | {"le": str(limit).replace("inf", "+Inf")}, count)
    family.add_sample(f"{family.name}_count", labels, sum(counts))
    family.add_sample(f"{family.name}_sum", labels, total)
