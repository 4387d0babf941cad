"""`subscribe()` on a thread, so that the wait for an update can time out."""

import time
from collections.abc import Callable
from contextlib import closing
from queue import Empty, SimpleQueue
from threading import Thread

from benchmarks.commands import TIMEOUT_S
from benchmarks.deployment import Deployment
from benchmarks.run import BenchmarkError
from stream_miner import Update, subscribe

Wanted = Callable[[Update], bool]


class Subscriber:
    """Reads until it holds an update that `is_last`."""

    def __init__(self, deployment: Deployment, is_last: Wanted = lambda _: True) -> None:
        self._arrivals: SimpleQueue[tuple[float, Update] | Exception] = SimpleQueue()
        self._thread = Thread(target=self._follow, args=(deployment, is_last), daemon=True)
        self._is_last = is_last
        self._thread.start()

    def wait_for(self, wanted: Wanted = lambda _: True) -> tuple[float, Update]:
        """The next such update, and the `perf_counter` time at which `subscribe()` gave it."""
        while True:
            try:
                arrival = self._arrivals.get(timeout=TIMEOUT_S)
            except Empty:
                raise BenchmarkError(f"no update came within {TIMEOUT_S} s") from None
            if isinstance(arrival, Exception):
                raise arrival
            if self._is_last(arrival[1]):
                self._thread.join(TIMEOUT_S)
            if wanted(arrival[1]):
                return arrival

    def _follow(self, deployment: Deployment, is_last: Wanted) -> None:
        try:
            with closing(subscribe(kafka=deployment.kafka, output_topic=deployment.output)) as updates:
                for update in updates:
                    self._arrivals.put((time.perf_counter(), update))
                    if is_last(update):
                        return
        except Exception as error:
            self._arrivals.put(error)
