"""Runs the roles, and starts each over from stored state whenever a server fails it."""

import gc
import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from threading import Event

from stream_miner.errors import StreamMinerError, UnavailableError
from stream_miner.settings import Settings

log = logging.getLogger(__name__)

Role = Callable[[Settings, Event, bool], None]
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 5.0


def run(
    settings: Settings, role: str, until_idle: bool, stop: Event, set_up_logs: Callable[[], None]
) -> None:
    if role == "ingest":
        from stream_miner.service.ingest import ingest

        _keep_running(ingest, settings, stop, until_idle)
    elif role == "mine":
        from stream_miner.service.miner import mine

        _keep_running(mine, settings, stop, until_idle)
    else:
        with _ingest_beside(settings, stop, set_up_logs):
            run(settings, "mine", until_idle, stop, set_up_logs)


def check_servers(settings: Settings) -> None:
    """For a run that is meant to end, and so must not wait for ever on a wrong address."""
    from stream_miner.service.status import read_status

    read_status(settings)


def _keep_running(role: Role, settings: Settings, stop: Event, until_idle: bool) -> None:
    # The Kafka client makes several objects for each record. By default, collecting takes a third longer.
    # The older generations come round sooner to match, or their garbage would pile up for hours.
    gc.freeze()
    gc.set_threshold(20_000, 2, 2)
    wait_s = _FIRST_WAIT_S
    while not stop.is_set():
        began = time.monotonic()
        try:
            return role(settings, stop, until_idle)
        except UnavailableError as error:
            wait_s = _FIRST_WAIT_S if time.monotonic() > began + 60 else min(2 * wait_s, _LONGEST_WAIT_S)
            log.warning("%s; %s starts over in %.1f s", str(error).rstrip("."), role.__name__, wait_s)
        stop.wait(wait_s)
    return None


@contextmanager
def _ingest_beside(settings: Settings, stop: Event, set_up_logs: Callable[[], None]) -> Iterator[None]:
    """Ingest is all Python, so in a thread it would keep the interpreter from the miner."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_ingest_until_told, args=(settings, theirs, set_up_logs), name="ingest")
    process.start()
    theirs.close()
    failures: list[StreamMinerError] = []

    def stop_when_it_ends() -> None:
        try:
            failures.append(ours.recv())
        except (EOFError, OSError):
            log.debug("ingest has ended")
        stop.set()

    watcher = threading.Thread(target=stop_when_it_ends, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        process.terminate()
        process.join()
        watcher.join()
    if failures:
        raise failures[0]
    if process.exitcode not in (0, -signal.SIGTERM, -signal.SIGINT):
        raise StreamMinerError(f"the ingest process ended with status {process.exitcode}")


def _ingest_until_told(settings: Settings, parent: Connection, set_up_logs: Callable[[], None]) -> None:
    stop = stop_on_signals()
    set_up_logs()

    def stop_when_orphaned() -> None:
        parent.poll(None)
        stop.set()

    threading.Thread(target=stop_when_orphaned, daemon=True).start()
    try:
        run(settings, "ingest", False, stop, set_up_logs)
    except StreamMinerError as error:
        parent.send(error)


def stop_on_signals() -> Event:
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # On a thread, since the signal may arrive while this one holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop
