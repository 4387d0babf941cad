"""A progress bar on standard error, if that is a terminal and the reading takes long."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from threading import Timer
from typing import Any

_DELAY_S = 0.5
_ROWS_PER_REPORT = 10_000

_task: ContextVar[Any] = ContextVar("task", default=None)


def report(name: str, done: int = 0, total: int | None = None) -> None:
    """Say how far the reading is. Without a total, the bar only pulses."""
    if task := _task.get():
        task.description, task.completed, task.total = name, done, total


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
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    text = TextColumn("{task.fields[title]}: {task.description}", markup=False)
    console, terminal = Console(stderr=True), sys.stderr
    bar = Progress(text, BarColumn(), TaskProgressColumn(), console=console, transient=True)
    bar.add_task("opening", total=None, title=title)

    def show() -> None:
        shown.enter_context(bar)
        # Rich has replaced standard error with a stream that prints above the bar. The log must use it too.
        for handler in logging.getLogger().handlers:
            if isinstance(handler, logging.StreamHandler) and handler.stream is terminal:
                shown.callback(handler.setStream, handler.setStream(sys.stderr))

    with ExitStack() as shown, _task.set(bar.tasks[0]):
        (timer := Timer(_DELAY_S, show)).start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
