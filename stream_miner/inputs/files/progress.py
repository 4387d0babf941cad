"""A progress bar on standard error, if that is a terminal and the reading takes long."""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_DELAY_S = 0.5
_REFRESH_S = 0.1
_ROWS_PER_REPORT = 10_000


@dataclass
class _Step:
    name: str = "opening"
    done: int = 0
    total: int | None = None


_step: ContextVar[_Step | None] = ContextVar("step", default=None)


def report(name: str, done: int = 0, total: int | None = None) -> None:
    """Say how far the reading is. Without a total, the bar only pulses."""
    if step := _step.get():
        step.name, step.done, step.total = name, done, total


def reported[Row](name: str, rows: Iterable[Row], total: int) -> Iterator[Row]:
    for done, row in enumerate(rows):
        if not done % _ROWS_PER_REPORT:
            report(name, done, total)
        yield row


@contextmanager
def showing_progress(title: str) -> Iterator[None]:
    if not sys.stderr or not sys.stderr.isatty():
        yield
        return
    step, ended = _Step(), threading.Event()
    token = _step.set(step)
    painter = threading.Thread(target=_paint, args=(title, step, ended), daemon=True)
    painter.start()
    try:
        yield
    finally:
        ended.set()
        painter.join()
        _step.reset(token)


def _paint(title: str, step: _Step, ended: threading.Event) -> None:
    if ended.wait(_DELAY_S):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    terminal = sys.stderr
    logs: list[logging.StreamHandler] = [  # type: ignore[type-arg]
        handler
        for handler in logging.getLogger().handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is terminal
    ]
    with bar:
        # Rich has replaced standard error with a stream that prints above the bar.
        for handler in logs:
            handler.setStream(sys.stderr)
        while True:
            task = bar.add_task(f"{title}: {step.name}", completed=step.done, total=step.total)
            if ended.wait(_REFRESH_S):
                break
            bar.remove_task(task)
        for handler in logs:
            handler.setStream(terminal)
