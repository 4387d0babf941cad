"""A job in a child process. If either process ends, so does the other, even after kill -9."""

import faulthandler
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from threading import Event
from typing import NoReturn

from stream_miner.errors import StreamMinerError

log = logging.getLogger(__name__)

# It runs until the event is set. It is pickled, so it is a function of a module, or a partial of one.
Job = Callable[[Event], None]
_STOP_TIMEOUT_S, _LONGEST_STOP_S = 45, 60


@contextmanager
def child_process(name: str, job: Job, stop: Event, set_up_logs: Callable[[], None]) -> Iterator[None]:
    """Sets `stop` if the child ends first, and raises its error as the block ends."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run_as_child, args=(job, theirs, set_up_logs), name=name)
    process.start()
    theirs.close()
    failures: list[StreamMinerError] = []

    def stop_when_it_ends() -> None:
        with suppress(EOFError, OSError):
            failures.append(ours.recv())
        stop.set()

    watcher = threading.Thread(target=stop_when_it_ends, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        process.terminate()
        process.join(_STOP_TIMEOUT_S)
        process.kill()
        process.join()
        watcher.join()
    if failures:
        raise failures[0]
    if process.exitcode not in (0, -signal.SIGTERM, -signal.SIGINT):
        raise StreamMinerError(f"the {name} process ended with status {process.exitcode}")


def _run_as_child(job: Job, parent: Connection, set_up_logs: Callable[[], None]) -> None:
    stop = stop_on_signals()
    set_up_logs()

    def end_when_orphaned() -> None:
        parent.poll(None)
        # At once: an orderly stop can wait on a server, while the next worker needs the port.
        exit_at_once(1)

    threading.Thread(target=end_when_orphaned, daemon=True).start()
    try:
        job(stop)
    except StreamMinerError as error:
        parent.send(error)
    except Exception:
        log.exception("the %s process has failed", multiprocessing.current_process().name)
        exit_at_once(1)
    exit_at_once(0)


def exit_at_once(status: int) -> NoReturn:
    """A worker has no use for the teardown of Python and its native libraries, which is slow and can hang."""
    os._exit(status)


def stop_on_signals() -> Event:
    stop = Event()

    def begin_stopping(*_: object) -> None:
        # An abrupt end loses nothing, and this one shows what the stop was waiting for.
        faulthandler.dump_traceback_later(_LONGEST_STOP_S, exit=True, file=2)
        # On a thread, since the signal may arrive while this one holds the event's lock.
        threading.Thread(target=stop.set, daemon=True).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, begin_stopping)
    return stop
