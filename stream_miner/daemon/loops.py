"""Runs the loops, and starts each over from stored state whenever a server fails it."""

import gc
import logging
import time
from collections.abc import Callable
from functools import partial
from threading import Event

from stream_miner.daemon.processes import child_process
from stream_miner.errors import UnavailableError
from stream_miner.monitoring.health import State
from stream_miner.monitoring.loop_metrics import LoopMetrics
from stream_miner.monitoring.metrics import RESTARTS
from stream_miner.settings import Settings

log = logging.getLogger(__name__)

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 5.0


def run(
    settings: Settings,
    role: str,
    until_idle: bool,
    stop: Event,
    set_up_logs: Callable[[], None],
    loop_metrics: LoopMetrics,
) -> None:
    if role == "ingest":
        _keep_running("ingest", settings, loop_metrics, until_idle, stop)
    elif role == "mine":
        _keep_running("miner", settings, loop_metrics, until_idle, stop)
    else:
        # Ingest is pure Python, so on a thread it would compete with the miner for the interpreter lock.
        ingest = partial(_keep_running, "ingest", settings, loop_metrics, False)
        with child_process("ingest", ingest, stop, set_up_logs):
            _keep_running("miner", settings, loop_metrics, until_idle, stop)


def check_servers(settings: Settings) -> None:
    """Raise unless both servers answer. `--until-idle` must not wait for ever on a wrong address."""
    from stream_miner.store.store import Store
    from stream_miner.topics.admin import Admin

    with Store(settings) as store, Admin(settings) as admin:
        store.current.summary()
        admin.input_topic()


def _keep_running(
    name: str, settings: Settings, loop_metrics: LoopMetrics, until_idle: bool, stop: Event
) -> None:
    if name == "ingest":
        from stream_miner.daemon.ingest import ingest as loop
    else:
        from stream_miner.daemon.mining_loop import mine as loop
    pulse = loop_metrics.pulses[name]
    # The Kafka client makes several objects for each record, so collect young garbage less often. Lower
    # the older generations' thresholds to match, or their garbage would pile up for hours.
    gc.freeze()
    gc.set_threshold(20_000, 2, 2)
    wait_s = _FIRST_WAIT_S
    while not stop.is_set():
        began = time.monotonic()
        try:
            return loop(settings, loop_metrics, stop, until_idle)
        except UnavailableError as error:
            pulse.beat(State.WAITING)
            loop_metrics.add(RESTARTS, label=pulse.loop)
            wait_s = _FIRST_WAIT_S if time.monotonic() > began + 60 else min(2 * wait_s, _LONGEST_WAIT_S)
            log.warning("%s; the %s loop starts over in %.1f s", str(error).rstrip("."), pulse.loop, wait_s)
        stop.wait(wait_s)
    return None
